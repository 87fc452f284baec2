//! The handlers of the router as a whole. Its host may add more, or replace these.

use alloc::format;
use alloc::string::{String, ToString};

use super::{Context, standard};
use crate::{Access, value};

const GLOBALS: [(&str, Access); 6] = [
    ("config", Access::READ),
    ("flatconfig", Access::READ),
    ("handlers", Access::READ),
    ("list", Access::READ),
    ("stop", Access::WRITE),
    ("version", Access::READ),
];

pub(super) fn access(cx: &Context, name: &str) -> Access {
    let own = GLOBALS.iter().find(|(known, _)| *known == name).map_or(Access::NONE, |&(_, access)| access);
    let hosts = cx.platform.global_access(name);
    Access { read: own.read || hosts.read, write: own.write || hosts.write }
}

/// Called only with a name that `access` calls readable.
pub(super) fn read(cx: &mut Context, name: &str) -> Result<String, String> {
    if cx.platform.global_access(name).read {
        return cx.platform.read_global(name);
    }
    let elements = &cx.graph.config.elements;
    Ok(match name {
        "config" | "flatconfig" => cx.graph.config.to_string(),
        "handlers" => GLOBALS.into_iter().map(standard::listing_line).collect(),
        "list" => {
            elements.iter().fold(format!("{}\n", elements.len()), |list, next| list + &next.name + "\n")
        }
        // The version of Click whose configurations run here.
        "version" => "2.1".into(),
        _ => String::new(),
    })
}

/// Called only with a name that `access` calls writable.
pub(super) fn write(cx: &mut Context, name: &str, value: &str) -> Result<(), String> {
    if cx.platform.global_access(name).write {
        return cx.platform.write_global(name, value);
    }
    cx.request_stops(value::integer(value.trim()).unwrap_or(1).clamp(i32::MIN.into(), i32::MAX.into()) as i32);
    Ok(())
}
