//! The handlers of the router as a whole. Its host may add more, or replace these.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::{String, ToString};

use super::{Context, standard};
use crate::{Access, value};

/// The names that are listed, and what the engine itself offers of each.
const GLOBALS: [(&str, Access); 12] = [
    ("classes", Access::NONE),
    ("config", Access::READ),
    ("driver", Access::NONE),
    ("flatconfig", Access::READ),
    ("handlers", Access::READ),
    ("hotconfig", Access::NONE),
    ("list", Access::READ),
    ("packages", Access::READ),
    ("requirements", Access::READ),
    ("stop", Access::WRITE),
    ("timewarp", Access::NONE),
    ("version", Access::READ),
];

pub(super) fn access(cx: &Context, name: &str) -> Access {
    let own = GLOBALS.iter().find(|(known, _)| *known == name).map_or(Access::NONE, |&(_, access)| access);
    let hosts = cx.platform.global_access(name);
    Access { read: own.read || hosts.read, write: own.write || hosts.write }
}

/// Called only with a name that `access` calls readable.
pub(super) fn read(cx: &mut Context, name: &str) -> Result<String, String> {
    if cx.platform.global_access(name).read && !(name == "config" && cx.graph.config.is_compact) {
        return cx.platform.read_global(name);
    }
    let elements = &cx.graph.config.elements;
    Ok(match name {
        "config" | "flatconfig" => flat_config(cx),
        "handlers" => {
            let all = GLOBALS.into_iter().map(|(name, _)| (name, access(cx, name)));
            all.filter(|&(_, access)| access != Access::NONE).map(standard::listing_line).collect()
        }
        "list" => {
            elements.iter().fold(format!("{}\n", elements.len()), |list, next| list + &next.name + "\n")
        }
        // The version of Click whose configurations run here.
        "version" => "2.1".into(),
        "requirements" if cx.graph.config.is_compact => "compact_config\n".into(),
        // No package is ever loaded.
        _ => String::new(),
    })
}

/// With the arguments as handlers have left them.
fn flat_config(cx: &Context) -> String {
    let mut config = Cow::Borrowed(&cx.graph.config);
    for (&element, text) in &cx.state.configs {
        config.to_mut().elements[element].config.clone_from(text);
    }
    if cx.state.node.standalone { format!("{config:#}") } else { config.to_string() }
}

/// Called only with a name that `access` calls writable.
pub(super) fn write(cx: &mut Context, name: &str, value: &str) -> Result<(), String> {
    if cx.platform.global_access(name).write {
        return cx.platform.write_global(name, value);
    }
    cx.request_stops(value::integer(value.trim()).unwrap_or(1).clamp(i32::MIN.into(), i32::MAX.into()) as i32);
    Ok(())
}
