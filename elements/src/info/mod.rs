//! Names for addresses and ports.

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
