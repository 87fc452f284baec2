//! Scripts, and what they and the driver use.

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
