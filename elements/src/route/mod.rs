//! IPv4 route tables.

mod direct;
mod lookup;
mod order;
mod prefix_map;
mod routes;
pub(crate) mod text;

use click::{Class, Context};
pub(crate) use lookup::RouteTable;
pub use prefix_map::PrefixMap;
pub use routes::first_hops;
pub(crate) use routes::planned_routes;

use crate::headers::FlowKey;

pub(crate) static CLASSES: &[&Class] = &[
    &lookup::DIRECT_IP_LOOKUP,
    &lookup::LINEAR_IP_LOOKUP,
    &lookup::RADIX_IP_LOOKUP,
    &lookup::RANGE_IP_LOOKUP,
    &lookup::SORTED_IP_LOOKUP,
    &lookup::STATIC_IP_LOOKUP,
];

/// Picks among equal next hops. Each node hashes differently, or the flows that one has kept together would never part.
pub(crate) fn flow_hash(cx: &Context, packet: &[u8]) -> u64 {
    FlowKey::of(packet).map_or(0, |flow| flow.hash(cx.node().seed))
}
