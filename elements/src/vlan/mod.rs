//! 802.1Q tags.

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
