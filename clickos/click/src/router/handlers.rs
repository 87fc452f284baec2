//! Finding and calling handlers, and the ones that every element and router has.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::Context;
use crate::args::enclosing_compounds;
use crate::{Handler, text};

static EVERY_ELEMENT: [Handler; 4] = [
    Handler {
        name: "name",
        manual: "The element's name.",
        read: Some(|_, cx, _| Ok(cx.name().into())),
        write: None,
    },
    Handler {
        name: "class",
        manual: "The element's class.",
        read: Some(|_, cx, _| Ok(cx.graph.classes[cx.current].name.into())),
        write: None,
    },
    Handler {
        name: "config",
        manual: "The arguments that it was configured with.",
        read: Some(|_, cx, _| Ok(cx.graph.config.elements[cx.current].config.clone())),
        write: None,
    },
    Handler {
        name: "handlers",
        manual: "Its handlers, each with `r`, `w` or both.",
        read: Some(|_, cx, _| Ok(list_handlers(cx))),
        write: None,
    },
];

fn handlers_of(cx: &Context, element: usize) -> impl Iterator<Item = &'static Handler> + Clone + use<> {
    cx.graph.classes[element].handlers.iter().chain(&EVERY_ELEMENT)
}

/// A name that starts with `_` is between an element and its host. It is not listed, and may change.
fn is_public(handler: &&Handler) -> bool {
    !handler.name.starts_with('_')
}

fn list_handlers(cx: &Context) -> String {
    let mut access = BTreeMap::<&str, (bool, bool)>::new();
    for handler in handlers_of(cx, cx.current).filter(is_public) {
        let (readable, writable) = access.entry(handler.name).or_default();
        *readable |= handler.read.is_some();
        *writable |= handler.write.is_some();
    }
    let line = |(name, (readable, writable))| {
        format!("{name}\t{}{}\n", if readable { "r" } else { "" }, if writable { "w" } else { "" })
    };
    access.into_iter().map(line).collect()
}

fn read_global(cx: &Context, name: &str) -> Result<String, String> {
    let elements = &cx.graph.config.elements;
    match name {
        "list" => {
            Ok(elements.iter().fold(format!("{}\n", elements.len()), |list, next| list + &next.name + "\n"))
        }
        "flatconfig" => Ok(cx.graph.config.to_string()),
        _ => Err(format!("no handler '{name}': give ELEMENT.HANDLER, or 'list' for the elements")),
    }
}

/// Calls `call`, which is `HANDLER [PARAMETER]`, looking for its element from that of the name `caller`.
pub(super) fn read(cx: &mut Context, caller: &str, call: &str) -> Result<String, String> {
    let (path, parameter) = text::first_word(call);
    if !path.contains('.') {
        return read_global(cx, path);
    }
    let (element, read) = find(cx, caller, path, "read", |handler| handler.read)?;
    check_depth(cx)?;
    cx.enter(element, |element, cx| read(element, cx, parameter))
        .map_err(|problem| format!("{path}: {problem}"))
}

pub(super) fn check_read(cx: &Context, call: &str) -> Result<(), String> {
    match text::first_word(call).0 {
        global if !global.contains('.') => read_global(cx, global).map(drop),
        path => find(cx, "", path, "read", |handler| handler.read).map(drop),
    }
}

pub(super) fn write(cx: &mut Context, caller: &str, path: &str, value: &str) -> Result<(), String> {
    let (element, write) = find_write(cx, caller, path)?;
    check_depth(cx)?;
    cx.enter(element, |element, cx| write(element, cx, value)).map_err(|problem| format!("{path}: {problem}"))
}

pub(super) fn find_write(
    cx: &Context,
    caller: &str,
    path: &str,
) -> Result<(usize, crate::class::Write), String> {
    find(cx, caller, path, "write", |handler| handler.write)
}

fn check_depth(cx: &mut Context) -> Result<(), String> {
    if cx.too_deep() { Err("handlers call each other too deeply".into()) } else { Ok(()) }
}

fn find<F>(
    cx: &Context,
    caller: &str,
    path: &str,
    direction: &str,
    function: impl Fn(&Handler) -> Option<F>,
) -> Result<(usize, F), String> {
    let (element_name, name) = path
        .split_once('.')
        .ok_or_else(|| format!("no {direction} handler '{path}': give ELEMENT.HANDLER"))?;
    let element = enclosing_compounds(caller)
        .find_map(|compound| cx.graph.find(&format!("{compound}{element_name}")))
        .ok_or_else(|| {
            let names = cx.graph.config.elements.iter().map(|element| element.name.as_str());
            match text::nearest(element_name, names) {
                Some(meant) => format!("no element '{element_name}'; did you mean '{meant}'?"),
                None => format!("no element '{element_name}'; the handler 'list' names them"),
            }
        })?;
    let candidates = handlers_of(cx, element).filter(|handler| function(handler).is_some());
    let found = candidates.clone().find(|handler| handler.name == name).and_then(&function);
    found.map(|function| (element, function)).ok_or_else(|| {
        let names: Vec<_> = candidates.filter(is_public).map(|handler| handler.name).collect();
        let known = if names.is_empty() { "none".into() } else { names.join(", ") };
        format!("'{element_name}' has no {direction} handler '{name}'; it has {known}")
    })
}
