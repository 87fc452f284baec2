//! What a guest can write to the memory that it shares with the fabric.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use click::Pool;
use proto::message::{self, Call, Drops, FromGuest, Reply, Report, Request};
use proto::{Channel, Nonsense, PAGE, Side, xenstore};

use crate::records::records;

const RING: usize = 1 << 16;
const AREA: usize = PAGE + 2 * RING;

#[derive(Clone)]
#[repr(align(4096))]
struct Page(#[expect(dead_code, reason = "it is reached through pointers")] [u8; PAGE]);

/// What a guest would grant.
pub struct Area(NonNull<[Page]>);

impl Area {
    pub fn new() -> Self {
        Self(Box::leak(vec![Page([0; PAGE]); AREA / PAGE].into_boxed_slice()).into())
    }

    /// # Safety
    /// The area outlives the channel.
    pub unsafe fn channel(&self, side: Side) -> Channel {
        // SAFETY: it has that size and alignment, and is reached only through pointers.
        unsafe { Channel::new(self.0.cast(), RING, side) }
    }

    /// As much as fits.
    fn write(&self, place: usize, bytes: &[u8]) {
        let place = place % AREA;
        // SAFETY: they end within the area.
        unsafe {
            self.0.cast::<u8>().add(place).as_ptr().copy_from(bytes.as_ptr(), bytes.len().min(AREA - place))
        };
    }
}

impl Drop for Area {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and its channels have gone.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

/// Each record is a place in the area, as three bytes, a length, and the bytes that the guest writes there. After each
/// the fabric takes a turn.
pub fn read_ring(input: &[u8]) {
    let area = Area::new();
    // SAFETY: it is dropped first.
    let mut fabric = unsafe { area.channel(Side::Fabric) };
    let mut pool = Pool::new(1 << 20);
    for ([high, middle, low], bytes) in records(input) {
        area.write(u32::from_be_bytes([0, high, middle, low]) as usize, bytes);
        if take_turn(&mut fabric, &mut pool).is_err() {
            break;
        }
    }
    fabric.header().console.text();
}

/// Takes all that the guest has sent, and sends it back.
fn take_turn(fabric: &mut Channel, pool: &mut Pool) -> Result<(), Nonsense> {
    fabric.refresh()?;
    while let Some(incoming) = fabric.peek()? {
        if !incoming.is_frame() {
            let message = fabric.take_piece(incoming)?.unwrap_or_default();
            decode(&message);
            fabric.send_message(&message)?;
        } else if let Some(frame) = fabric.take_frame(incoming, pool) {
            let sent = fabric.send_frame(incoming.port(), &frame, incoming.is_credited());
            pool.free(frame);
            sent?;
        }
    }
    let _ = fabric.publish();
    Ok(())
}

pub fn rings() -> Vec<Vec<u8>> {
    // A frame and a message, and then the write index. Longest frames, round the ends of both rings.
    [
        "001000 32 0400 0000 0000 0000 0000000000000000 ffffffff 000000000000000000000000 0200 0c00 0000 0000 0000000000000000 0100 \
         000040 04 40000000",
        "001000 02 0024  000040 04 00ff0000  000080 04 00ff0000  010f00 02 0024  000040 04 10230100",
    ]
    .map(crate::frames::hex)
    .into()
}

/// A message of either side, or of XenStore.
pub fn decode(bytes: &[u8]) {
    let _ = message::decode::<FromGuest>(bytes);
    let _ = message::decode::<Request>(bytes);
    let mut received = bytes.to_vec();
    while let Some((_, payload)) = xenstore::take_message(&mut received) {
        xenstore::fields(&payload).for_each(drop);
    }
}

pub fn messages() -> Vec<Vec<u8>> {
    let drops = Drops { element: Some("q".into()), reason: "queue_full".into(), packets: 1 };
    let report = Report { tags: vec![(1, -1)], announcements: vec![("sink".into(), 1)], ..Report::default() };
    vec![
        message::encode(&FromGuest::Reply(Reply::Drops(vec![drops]))),
        message::encode(&FromGuest::Report(report)),
        message::encode(&Request::Call(Call::Write("q.capacity", "5"))),
        xenstore::request(2, "device/vif", b"0\0"),
    ]
}
