//! Where packets begin and end.

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
