//! Sorting packets by their contents.

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
