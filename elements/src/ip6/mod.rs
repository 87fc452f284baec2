//! IPv6 and neighbour discovery.

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
