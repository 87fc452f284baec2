//! Adding and removing ESP's header and padding.

use core::any::Any;
use core::cell::RefCell;

use click::args::Raw;
use click::{Context, Element, Packet, Ports, Random, Reason, Verdict, element};

use super::marks::Tables;
use super::{BAD_ESP, HEADER_LEN, IV_LEN, NO_TUNNEL};
use crate::headers::{Ipv4Header, View};

element! {
    /// Puts an ESP header before each packet, and padding after it, for the tunnel that RadixIPsecLookup chose.
    ///
    /// The header has the SPI, the tunnel's next sequence number and an IV. A packet without a tunnel is dropped.
    ///
    /// It keeps Click's old format, which standard IPsec does not read: the IV and the unit of padding are 8 bytes,
    /// and the next-header byte repeats the inner packet's protocol. It is weak, too. IVs come from the node's seeded
    /// random numbers and can be foretold, and sequence numbers start again under the same keys when they run out.
    pub static IPSEC_ESP_ENCAP = "IPsecESPEncap" for EspEncap {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        traits: [Stateful],
        args: {
            /// Ignored, as in Click: the route gives the SPI.
            optional _spi: Option<Raw> = None;
        },
        new: |setup| Ok(EspEncap { tables: Tables::new(setup), random: setup.random().into() }),
    }
}

element! {
    /// Removes the ESP header and padding from each packet, and drops replays.
    ///
    /// It drops a packet that has no tunnel or wrong padding, or whose sequence number has been seen or is behind the
    /// tunnel's window. Put it after `IPsecAuthHMACSHA1(1)`, so that no forged packet moves the window.
    ///
    /// It keeps Click's old format, in which a tunnel's first sequence number means that the peer has started again.
    /// That is weak: whoever replays the first packet empties the window, and can then replay all the others.
    pub static IPSEC_ESP_UNENCAP = "IPsecESPUnencap" for EspUnencap {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        traits: [Stateful],
        new: |setup| Ok(EspUnencap { tables: Tables::new(setup) }),
    }
}

const REPLAY: Reason = Reason(&"replay");
const ALIGNMENT: usize = 8;
/// The padding's length and the next header.
const TRAILER_LEN: usize = 2;

struct EspEncap {
    tables: Tables,
    random: RefCell<Random>,
}

impl Element for EspEncap {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(association) = self.tables.association(cx, packet) else { return Verdict::Drop(NO_TUNNEL) };
        let protocol = Ipv4Header::view(packet.network()).map_or(0, |ip| ip.protocol);
        let len = packet.len();
        let padding = (len + TRAILER_LEN).next_multiple_of(ALIGNMENT) - TRAILER_LEN - len;
        if let Err(reason) = cx.extend(packet, HEADER_LEN, padding + TRAILER_LEN) {
            return Verdict::Drop(reason);
        }
        let (header, rest) = packet.data_mut().split_at_mut(HEADER_LEN);
        header[..4].copy_from_slice(&association.tunnel.identity.spi.to_be_bytes());
        header[4..8].copy_from_slice(&association.take_sequence().to_be_bytes());
        header[HEADER_LEN - IV_LEN..].copy_from_slice(&self.random.borrow_mut().next_u64().to_be_bytes());
        let tail = (1..=padding as u8).chain([padding as u8, protocol]);
        rest[len..].iter_mut().zip(tail).for_each(|(byte, value)| *byte = value);
        Verdict::PASS
    }

    /// A fresh stream would repeat the IVs.
    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.random.swap(&old.random);
        }
    }
}

struct EspUnencap {
    tables: Tables,
}

/// The sequence number and the inner packet's length, if the padding is right.
fn parse(esp: &[u8]) -> Option<(u32, usize)> {
    let (header, rest) = esp.split_at_checked(HEADER_LEN)?;
    let (padded, &[padding, _]) = rest.split_last_chunk::<TRAILER_LEN>()?;
    let len = padded.len().checked_sub(padding.into())?;
    let sequence = u32::from_be_bytes(*header[4..].first_chunk()?);
    padded[len..].iter().copied().eq(1..=padding).then_some((sequence, len))
}

impl Element for EspUnencap {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(association) = self.tables.association(cx, packet) else { return Verdict::Drop(NO_TUNNEL) };
        let Some((sequence, len)) = parse(packet.data()) else { return Verdict::Drop(BAD_ESP) };
        if !association.admit(sequence) {
            return Verdict::Drop(REPLAY);
        }
        packet.strip(HEADER_LEN);
        packet.truncate(len);
        Verdict::PASS
    }
}
