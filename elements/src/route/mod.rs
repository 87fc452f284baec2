//! IPv4 route tables.

mod direct;
mod lookup;
mod order;
mod prefix_map;
mod routes;
pub(crate) mod text;

use click::Class;
pub use prefix_map::PrefixMap;

pub(crate) static CLASSES: &[&Class] = &[
    &lookup::DIRECT_IP_LOOKUP,
    &lookup::LINEAR_IP_LOOKUP,
    &lookup::RADIX_IP_LOOKUP,
    &lookup::RANGE_IP_LOOKUP,
    &lookup::SORTED_IP_LOOKUP,
    &lookup::STATIC_IP_LOOKUP,
];
