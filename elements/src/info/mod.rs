//! Elements that carry no packets, and give names to addresses and ports.

mod address;
mod port;

use click::Class;

pub(crate) use address::address_or_prefix;
pub(crate) use port::named_port;

pub(crate) static CLASSES: &[&Class] = &[&address::ADDRESS_INFO, &port::PORT_INFO];

/// What is left of such an element once it has defined its names.
struct Info;

impl click::Element for Info {}
