//! Where packets begin and end.

mod sink;

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[&sink::DISCARD, &sink::IDLE];
