//! Finding and calling handlers, and the ones that every element and router has.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::Context;
use crate::args::Scope;
use crate::{Access, Handler, text};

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
        read: Some(|_, cx, _| Ok(config(cx))),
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
    let extra = cx.elements[cx.current].extra_handlers();
    access.extend(extra.iter().map(|(name, access)| (name.as_str(), (access.read, access.write))));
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
    let (element, name, read) = find_read(cx, caller, path)?;
    check_depth(cx)?;
    cx.enter(element, |element, cx| match read {
        Some(read) => read(element, cx, parameter),
        None => element.read_extra(cx, name, parameter),
    })
    .map_err(|problem| format!("{path}: {problem}"))
}

pub(super) fn check_read(cx: &Context, call: &str) -> Result<(), String> {
    match text::first_word(call).0 {
        global if !global.contains('.') => read_global(cx, global).map(drop),
        path => find_read(cx, "", path).map(drop),
    }
}

pub(super) fn write(cx: &mut Context, caller: &str, path: &str, value: &str) -> Result<(), String> {
    let (element, name, write) = find_write(cx, caller, path)?;
    check_depth(cx)?;
    cx.enter(element, |element, cx| match write {
        Some(write) => write(element, cx, value),
        None => element.write_extra(cx, name, value),
    })
    .map_err(|problem| format!("{path}: {problem}"))
}

pub(super) fn check_write(cx: &Context, caller: &str, path: &str) -> Result<(), String> {
    find_write(cx, caller, path).map(drop)
}

fn config(cx: &Context) -> String {
    cx.state.configs.get(&cx.current).unwrap_or(&cx.graph.config.elements[cx.current].config).clone()
}

pub(super) fn note_argument(cx: &mut Context, keyword: &str, value: &str) {
    let mut arguments = text::split_args(&config(cx));
    arguments.retain(|argument| text::first_word(argument).0 != keyword);
    arguments.push(format!("{keyword} {value}"));
    cx.state.configs.insert(cx.current, arguments.join(", "));
}

/// The element, the handler's name, and its function unless it is one of the element's extra handlers.
type Found<'a, F> = Result<(usize, &'a str, Option<F>), String>;

fn find_read<'a>(cx: &Context, caller: &str, path: &'a str) -> Found<'a, crate::class::Read> {
    find(cx, caller, path, "read", |handler| handler.read, |access| access.read)
}

fn find_write<'a>(cx: &Context, caller: &str, path: &'a str) -> Found<'a, crate::class::Write> {
    find(cx, caller, path, "write", |handler| handler.write, |access| access.write)
}

fn check_depth(cx: &mut Context) -> Result<(), String> {
    if cx.too_deep() { Err("handlers call each other too deeply".into()) } else { Ok(()) }
}

fn find<'a, F>(
    cx: &Context,
    caller: &str,
    path: &'a str,
    direction: &str,
    function: impl Fn(&Handler) -> Option<F>,
    allows: fn(Access) -> bool,
) -> Found<'a, F> {
    let (element_name, name) = path
        .split_once('.')
        .ok_or_else(|| format!("no {direction} handler '{path}': give ELEMENT.HANDLER"))?;
    let element = Scope { element: caller, ..cx.scope() }.find_element(element_name)?;
    let candidates = handlers_of(cx, element).filter(|handler| function(handler).is_some());
    let declared = candidates.clone().find(|handler| handler.name == name).and_then(&function);
    if declared.is_some() || allows(cx.elements[element].extra_access(name)) {
        return Ok((element, name, declared));
    }
    let names: Vec<_> = candidates.filter(is_public).map(|handler| handler.name).collect();
    let known = if names.is_empty() { "none".into() } else { names.join(", ") };
    Err(format!("'{element_name}' has no {direction} handler '{name}'; it has {known}"))
}
