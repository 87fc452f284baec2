//! Finding and calling handlers.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::{Context, globals, standard};
use crate::args::Scope;
use crate::{Access, Handler, text};

/// Who looks for a handler: an element, or with `None` the router's host.
pub(super) type Caller = Option<usize>;

/// The element whose handler a path names, or `None` for a global handler; and the handler's own name.
type Target<'a> = (Option<usize>, &'a str);

/// A path is `ELEMENT.HANDLER`, or the bare name of a global handler or of one of the caller's own.
fn locate<'a>(cx: &Context, caller: Caller, path: &'a str) -> Result<Target<'a>, String> {
    match path.split_once('.') {
        Some(("", name)) => Ok((None, name)),
        Some((element, name)) => {
            let from = caller.map_or("", |caller| &cx.graph.config.elements[caller].name);
            Ok((Some(Scope { element: from, ..cx.scope() }.find_element(element)?), name))
        }
        None => {
            // Extra handlers come last, since an element may answer to every name.
            let is_own = |&caller: &usize| {
                standard::handlers_of(cx, caller).any(|handler| handler.name == path)
                    || (globals::access(cx, path) == Access::NONE
                        && cx.elements[caller].extra_access(path) != Access::NONE)
            };
            Ok((caller.filter(is_own), path))
        }
    }
}

fn declared<F>(cx: &Context, element: usize, name: &str, function: fn(&Handler) -> Option<F>) -> Option<F> {
    standard::handlers_of(cx, element).filter(|handler| handler.name == name).find_map(function)
}

fn access_to(cx: &Context, (element, name): Target) -> Access {
    let Some(element) = element else { return globals::access(cx, name) };
    let read = declared(cx, element, name, |handler| handler.read).is_some();
    let write = declared(cx, element, name, |handler| handler.write).is_some();
    let extra = cx.elements[element].extra_access(name);
    Access { read: read || extra.read, write: write || extra.write }
}

pub(super) fn access(cx: &Context, caller: Caller, path: &str) -> Access {
    locate(cx, caller, path).map_or(Access::NONE, |target| access_to(cx, target))
}

pub(super) fn full_name(cx: &Context, caller: Caller, path: &str) -> String {
    match locate(cx, caller, path) {
        Ok((Some(element), name)) => format!("{}.{name}", cx.graph.config.elements[element].name),
        _ => path.into(),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Read,
    Write,
}

/// As `locate`, for a handler that exists and works in that direction.
pub(super) fn find<'a>(
    cx: &Context,
    caller: Caller,
    path: &'a str,
    direction: Direction,
) -> Result<Target<'a>, String> {
    let (element, name) = locate(cx, caller, path)?;
    let reads = direction == Direction::Read;
    let works = |handler: &Handler| if reads { handler.read.is_some() } else { handler.write.is_some() };
    // An element may take long to list its extra handlers.
    let is_declared = element.is_some_and(|element| {
        standard::handlers_of(cx, element).any(|handler| handler.name == name && works(handler))
    });
    let allows = |access: Access| if reads { access.read } else { access.write };
    if is_declared || allows(access_to(cx, (element, name))) {
        return Ok((element, name));
    }
    let Some(element) = element else {
        return Err(if reads {
            format!("no handler '{name}': give ELEMENT.HANDLER, or 'list' for the elements")
        } else {
            format!("no write handler '{name}': give ELEMENT.HANDLER")
        });
    };
    let candidates = standard::handlers_of(cx, element).filter(|handler| works(handler));
    let names: Vec<_> = candidates.filter(standard::is_public).map(|handler| handler.name).collect();
    Err(format!(
        "'{}' has no {} handler '{name}'; it has {}",
        cx.graph.config.elements[element].name,
        if reads { "read" } else { "write" },
        names.join(", ")
    ))
}

/// Calls `call`, which is `HANDLER [PARAMETER]`.
pub(super) fn read_call(cx: &mut Context, caller: Caller, call: &str) -> Result<String, String> {
    let (path, parameter) = text::first_word(call);
    read(cx, caller, path, parameter)
}

pub(super) fn read(cx: &mut Context, caller: Caller, path: &str, parameter: &str) -> Result<String, String> {
    let (element, name) = find(cx, caller, path, Direction::Read)?;
    let Some(element) = element else { return globals::read(cx, name) };
    let read = declared(cx, element, name, |handler| handler.read);
    check_depth(cx)?;
    cx.enter(element, |element, cx| match read {
        Some(read) => read(element, cx, parameter),
        None => element.read_extra(cx, name, parameter),
    })
    .map_err(|problem| format!("{path}: {problem}"))
}

pub(super) fn write(cx: &mut Context, caller: Caller, path: &str, value: &str) -> Result<(), String> {
    let (element, name) = find(cx, caller, path, Direction::Write)?;
    let Some(element) = element else { return globals::write(cx, name, value) };
    let write = declared(cx, element, name, |handler| handler.write);
    check_depth(cx)?;
    cx.revise();
    cx.enter(element, |element, cx| match write {
        Some(write) => write(element, cx, value),
        None => element.write_extra(cx, name, value),
    })
    .map_err(|problem| format!("{path}: {problem}"))
}

pub(super) fn check_depth(cx: &mut Context) -> Result<(), String> {
    if cx.too_deep() { Err("handlers call each other too deeply".into()) } else { Ok(()) }
}
