//! The machine's network interfaces: those that it has, and TUN and TAP devices that elements add.

pub mod configure;
mod nics;
mod tunnels;

use std::io;

pub use nics::{Nics, interfaces};
pub use tunnels::Tunnels;

/// Names the capability that is missing, if that is the cause.
pub fn explain(what: &str, error: io::Error, capability: &str) -> String {
    let cause = crate::files::cause(&error);
    match error.kind() {
        io::ErrorKind::PermissionDenied => format!("{what}: {cause}; this needs root, or {capability}"),
        _ => format!("{what}: {cause}"),
    }
}
