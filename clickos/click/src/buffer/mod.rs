//! Packets, the pools that their buffers come from, and batches of them.

mod batch;
mod packet;
mod pool;
mod tags;

pub use batch::Batch;
pub use packet::{Annotations, Packet, PacketType};
pub use pool::{MAX_PACKET, Pool};
pub use tags::Tag;
