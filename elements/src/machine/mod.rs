//! The devices and sockets of the machine that a router runs on.

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
