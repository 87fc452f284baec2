//! Moving the start of a packet to one of its marked headers.

use click::{Context, Element, Packet, Ports, Verdict, element};

use super::NOT_IP;

element! {
    /// Removes everything up to the end of the marked IP header.
    ///
    /// The mark stays on the header that was removed, so follow it with CheckIPHeader or MarkIPHeader at the end of a
    /// tunnel. A packet without a mark is dropped.
    pub static STRIP_IP_HEADER = "StripIPHeader" for StripIpHeader {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        new: |_| Ok(StripIpHeader),
    }
}

struct StripIpHeader;

impl Element for StripIpHeader {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        if packet.network_offset().is_none() {
            return Verdict::Drop(NOT_IP);
        }
        packet.strip(packet.len().saturating_sub(packet.transport().len()));
        Verdict::PASS
    }
}

element! {
    /// Brings back the marked IP header, if it was stripped. A packet without a mark is dropped.
    pub static UNSTRIP_IP_HEADER = "UnstripIPHeader" for ToNetworkHeader {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        new: |_| Ok(ToNetworkHeader { strips: false }),
    }
}

element! {
    /// Makes each packet start at its marked network header, whether that lies ahead or was stripped.
    ///
    /// A packet without a mark is dropped.
    pub static STRIP_TO_NETWORK_HEADER = "StripToNetworkHeader" for ToNetworkHeader {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        new: |_| Ok(ToNetworkHeader { strips: true }),
    }
}

struct ToNetworkHeader {
    strips: bool,
}

impl Element for ToNetworkHeader {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(offset) = packet.network_offset() else { return Verdict::Drop(NOT_IP) };
        if offset < 0 {
            return cx
                .extend(packet, offset.unsigned_abs(), 0)
                .map_or_else(Verdict::Drop, |()| Verdict::PASS);
        }
        if self.strips {
            packet.strip(offset.unsigned_abs());
        }
        Verdict::PASS
    }
}
