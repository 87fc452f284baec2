//! Address and port translation.

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
