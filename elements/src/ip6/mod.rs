//! IPv6 and neighbour discovery.

pub(crate) mod header;

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
