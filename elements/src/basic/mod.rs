//! Counting, copying, marking and switching packets of any protocol.

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
