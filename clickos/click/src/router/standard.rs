//! The handlers that elements have without declaring them.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::Write;

use super::{Context, MAX_TICKETS, Setup};
use crate::args::{Arguments, FromArg};
use crate::graph::Vertex;
use crate::lang::plural;
use crate::{Access, Element, Handler, text};

static EVERY_ELEMENT: [Handler; 5] = [
    Handler {
        name: "name",
        manual: "The element's name.",
        read: Some(|_, cx, _| Ok(cx.name().into())),
        write: None,
    },
    Handler {
        name: "class",
        manual: "The element's class.",
        read: Some(|_, cx, _| Ok(cx.class().name.into())),
        write: None,
    },
    Handler {
        name: "config",
        manual: "Its arguments. Some classes take new ones while they run.",
        read: Some(|_, cx, _| Ok(cx.config())),
        write: Some(reconfigure),
    },
    Handler {
        name: "ports",
        manual: "Its inputs and outputs, and what they are connected to.",
        read: Some(|_, cx, _| Ok(list_ports(cx))),
        write: None,
    },
    Handler {
        name: "handlers",
        manual: "Its handlers, each with `r`, `w` or both.",
        read: Some(|_, cx, _| Ok(list_handlers(cx))),
        write: None,
    },
];

static EVERY_TASK: [Handler; 2] = [
    Handler {
        name: "scheduled",
        manual: "Whether its task is waiting for a turn.",
        read: Some(|_, cx, _| Ok(cx.state.agenda.is_scheduled(cx.current as u32).to_string())),
        write: None,
    },
    Handler {
        name: "tickets",
        manual: "Its task's share of turns, from 1 to 32768; -1 if it never runs.",
        read: Some(|_, cx, _| {
            Ok(match cx.state.agenda.tickets(cx.current as u32) {
                0 => "-1".into(),
                tickets => tickets.to_string(),
            })
        }),
        write: Some(|_, cx, text| {
            let tickets = i32::from_arg(text.trim(), &cx.scope())?.clamp(1, MAX_TICKETS.into());
            cx.state.agenda.set_tickets(cx.current as u32, tickets as u16);
            Ok(())
        }),
    },
];

/// Whether the element moves packets of its own accord: it pulls without being pulled, or only pushes.
fn has_task(vertex: &Vertex) -> bool {
    let only_pushes = vertex.inputs.is_empty() && !vertex.outputs.is_empty();
    (only_pushes || vertex.input_pulls.contains(&true)) && !vertex.output_pulls.contains(&true)
}

pub(super) fn handlers_of(cx: &Context, element: usize) -> impl Iterator<Item = &'static Handler> + use<> {
    let of_task = if has_task(&cx.graph.vertices[element]) { &EVERY_TASK[..] } else { &[] };
    cx.graph.classes[element].handlers.iter().chain(&EVERY_ELEMENT).chain(of_task)
}

/// A name that starts with `_` is between an element and its host. It is not listed, and may change.
pub(super) fn is_public(handler: &&Handler) -> bool {
    !handler.name.starts_with('_')
}

pub(super) fn listing_line((name, access): (&str, Access)) -> String {
    format!("{name}\t{}{}\n", if access.read { "r" } else { "" }, if access.write { "w" } else { "" })
}

fn list_handlers(cx: &Context) -> String {
    let extra = cx.elements[cx.current].extra_handlers();
    let declared = handlers_of(cx, cx.current).filter(is_public).map(|handler| {
        (handler.name, Access { read: handler.read.is_some(), write: handler.write.is_some() })
    });
    let mut all = BTreeMap::<&str, Access>::new();
    for (name, access) in declared.chain(extra.iter().map(|(name, access)| (name.as_str(), *access))) {
        let known = all.entry(name).or_default();
        known.read |= access.read;
        known.write |= access.write;
    }
    all.into_iter().map(listing_line).collect()
}

fn list_ports(cx: &Context) -> String {
    let (config, vertex, class) = (&cx.graph.config, cx.vertex(), cx.class());
    let mut text = String::new();
    for (side, pulls, ports) in
        [("input", &vertex.input_pulls, class.inputs), ("output", &vertex.output_pulls, class.outputs)]
    {
        let mut peers = alloc::vec![Vec::new(); pulls.len()];
        for link in config.sorted_connections() {
            if side == "input" && link.to == cx.current {
                peers[link.input].push(format!("{} [{}]", config.elements[link.from].name, link.output));
            } else if side == "output" && link.from == cx.current {
                peers[link.output].push(format!("[{}] {}", link.input, config.elements[link.to].name));
            }
        }
        let _ = writeln!(text, "{}", plural(pulls.len(), side));
        for (port, (&pull, peers)) in pulls.iter().zip(peers).enumerate() {
            let agnostic = if ports.mode(port) == crate::Mode::Agnostic { "~" } else { "" };
            let _ =
                writeln!(text, "{}{agnostic}\t-\t{}", if pull { "pull" } else { "push" }, peers.join(", "));
        }
    }
    text
}

pub(super) fn config<'a>(cx: &'a Context, element: usize) -> &'a str {
    cx.state.configs.get(&element).unwrap_or(&cx.graph.config.elements[element].config)
}

fn reconfigure(element: &dyn Element, cx: &mut Context, config: &str) -> Result<(), String> {
    let arguments = Arguments::new(config, cx.class().args)?;
    // The fresh element only carries settings: what it claims while it is made must not last.
    let claims = (cx.state.readers.clone(), cx.state.names.clone(), cx.state.driver.manager);
    cx.state.readers.fill(None);
    let mut writers = cx.state.readers.clone();
    let (construct, limits) = (cx.class().construct, cx.state.limits);
    let mut setup = Setup {
        graph: cx.graph,
        index: cx.current,
        state: cx.state,
        writers: &mut writers,
        is_for_settings: true,
    };
    let fresh = construct(&arguments, &mut setup);
    (cx.state.readers, cx.state.names, cx.state.driver.manager) = claims;
    // Its need for lockstep does last, if its settings are taken.
    fresh.and_then(|fresh| element.reconfigure(cx, &*fresh)).inspect_err(|_| cx.state.limits = limits)?;
    cx.state.configs.insert(cx.current, config.to_string());
    Ok(())
}

pub(super) fn note_argument(cx: &mut Context, keyword: &str, value: &str) {
    let mut arguments = text::split_args(config(cx, cx.current));
    let position =
        cx.class().args.iter().filter(|spec| spec.is_positional()).position(|spec| spec.keyword() == keyword);
    let is_keyword = |argument: &String| {
        let (word, value) = text::first_word(argument);
        !value.is_empty() && cx.class().args.iter().any(|spec| spec.keyword() == word)
    };
    let positional = arguments.iter().take_while(|argument| !is_keyword(argument)).count();
    let named = arguments.iter().rposition(|argument| text::first_word(argument).0 == keyword);
    match (named, position.filter(|&position| position < positional)) {
        (Some(place), _) => arguments[place] = format!("{keyword} {value}"),
        (None, Some(place)) => arguments[place] = value.into(),
        (None, None) => arguments.push(format!("{keyword} {value}")),
    }
    cx.state.configs.insert(cx.current, arguments.join(", "));
}
