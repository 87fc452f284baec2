//! Measuring and reordering traces of packets.

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
