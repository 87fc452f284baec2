//! Matching what packets carry.

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
