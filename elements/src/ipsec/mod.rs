//! ESP tunnels.

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
