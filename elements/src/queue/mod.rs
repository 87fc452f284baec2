//! Queues, and the elements that decide when packets leave them.

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
