//! ClickOS's control protocol, in xenstore. `docs/xen.md` lists its keys.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::lang::Diagnostic;
use proto::message::Call;

use super::routers::Routers;
use crate::xen::console::say;
use crate::xen::store::Store;

const ROOT: &str = "data/clickos";
/// By default xenstored keeps at most 2,048 bytes for a guest's key, with its permissions and children.
const MAX_VALUE: usize = 1900;

pub struct Control {
    /// The replies whose own watch events are still to come. They are not a tool's writes.
    replies: Vec<String>,
}

impl Control {
    pub fn new(store: &mut Store) -> Self {
        store.make_folder(ROOT);
        store.watch(ROOT);
        Self { replies: Vec::new() }
    }

    /// Starts `text` as router 0. Returns whether that worked.
    pub fn start_with(&mut self, store: &mut Store, routers: &mut Routers, text: &str) -> bool {
        let has_started = start(store, routers, "0", "ramdisk", text);
        if has_started {
            store.write(&format!("{ROOT}/0/config_name"), "ramdisk");
            store.write(&format!("{ROOT}/0/status"), "Running");
        }
        has_started
    }

    /// Does what a change of `path` asks for.
    pub fn follow(&mut self, store: &mut Store, routers: &mut Routers, path: &str) {
        if let Some(index) = self.replies.iter().position(|reply| reply == path) {
            self.replies.remove(index);
            return;
        }
        let below = path.strip_prefix(ROOT).unwrap_or_default().trim_start_matches('/');
        let (router, key) = below.split_once('/').unwrap_or((below, ""));
        if router.is_empty() {
            let mut known = store.list(ROOT);
            known.extend(routers.names());
            known.iter().for_each(|router| follow_status(store, routers, router));
        } else if key.is_empty() || key == "status" {
            follow_status(store, routers, router);
        } else if let Some(handler) = key.strip_prefix("control/read/") {
            // A removal is a change too.
            if store.read(path).is_some() {
                self.read(store, routers, router, handler);
            }
        } else if let Some(handler) = key.strip_prefix("elements/").filter(|key| !key.ends_with("/lock"))
            && let Some(value) = store.read(path).filter(|value| !value.is_empty())
            && let Err(problem) = routers.call(router, Call::Write(&dotted(handler), &value))
        {
            complain(store, router, &problem);
        }
    }

    fn read(&mut self, store: &mut Store, routers: &mut Routers, router: &str, handler: &str) {
        let value = routers.call(router, Call::Read(&dotted(handler))).unwrap_or_else(|problem| {
            complain(store, router, &problem);
            String::new()
        });
        if value.len() > MAX_VALUE {
            complain(store, router, &format!("{} is cut to {MAX_VALUE} bytes", dotted(handler)));
        }
        let path = format!("{ROOT}/{router}/elements/{handler}");
        if store.write(&path, shortened(&value)) {
            store.write(&format!("{path}/lock"), "0");
            self.replies.push(path);
        }
    }
}

fn dotted(handler: &str) -> String {
    handler.rsplit_once('/').map_or_else(|| handler.into(), |(element, name)| format!("{element}.{name}"))
}

fn shortened(text: &str) -> &str {
    (0..=MAX_VALUE).rev().find_map(|len| text.get(..len)).unwrap_or_default()
}

fn complain(store: &mut Store, router: &str, problem: &str) {
    say(format_args!("router {router}: {problem}"));
    store.write(&format!("{ROOT}/{router}/error"), shortened(problem));
}

fn follow_status(store: &mut Store, routers: &mut Routers, router: &str) {
    let is_wanted = store.read(&format!("{ROOT}/{router}/status")).as_deref() == Some("Running");
    if is_wanted && !routers.is_running(router) {
        // Joined as bytes, since a chunk may end inside a character.
        let chunks =
            (0..).map_while(|chunk: u32| store.read_bytes(&format!("{ROOT}/{router}/config/{chunk}")));
        let text = click::text::decode(&chunks.flatten().collect::<Vec<_>>());
        let name = store.read(&format!("{ROOT}/{router}/config_name")).filter(|name| !name.is_empty());
        start(store, routers, router, name.as_deref().unwrap_or("config"), &text);
    } else if !is_wanted && routers.is_running(router) {
        routers.stop(router);
        say(format_args!("router {router} has stopped"));
    }
}

fn start(store: &mut Store, routers: &mut Routers, router: &str, file: &str, text: &str) -> bool {
    let problems = match (!text.is_empty()).then(|| routers.start(router, file, text)) {
        None => "it has no configuration".into(),
        Some(Ok(())) => {
            store.remove(&format!("{ROOT}/{router}/error"));
            say(format_args!("router {router} is running"));
            return true;
        }
        Some(Err(problems)) => Diagnostic::lines(problems),
    };
    complain(store, router, &problems);
    store.write(&format!("{ROOT}/{router}/status"), "Error");
    false
}
