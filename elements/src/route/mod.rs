//! IPv4 route tables.

mod lookup;
mod prefix_map;
mod routes;

use click::Class;
pub use prefix_map::PrefixMap;

pub(crate) static CLASSES: &[&Class] =
    &[&lookup::LINEAR_IP_LOOKUP, &lookup::RADIX_IP_LOOKUP, &lookup::STATIC_IP_LOOKUP];
