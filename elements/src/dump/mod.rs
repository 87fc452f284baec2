//! Reading and writing packets as files.

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
