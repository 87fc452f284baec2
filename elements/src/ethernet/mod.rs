//! Ethernet and ARP.

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[];
