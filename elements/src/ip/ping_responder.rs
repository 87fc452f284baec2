use click::{Annotations, Context, Element, Packet, Ports, Verdict, element};

use crate::headers::{IcmpHeader, Ipv4Header, View, checksum};

element! {
    /// Turns ICMP echo requests into replies, with a time to live of 255.
    ///
    /// It sets the reply's destination annotation and timestamp, and clears its paint. Any other packet goes to
    /// output 1, or is dropped. It takes a fragment for a whole packet, so put an IPReassembler before it.
    pub static ICMP_PING_RESPONDER = "ICMPPingResponder" for PingResponder {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        new: |_| Ok(PingResponder),
    }
}

struct PingResponder;

/// Changes nothing unless `packet` is an echo request.
fn turn_round(packet: &mut Packet) -> Option<()> {
    Ipv4Header::view(packet.network()).filter(|ip| ip.protocol == Ipv4Header::ICMP)?;
    let message = packet.transport_mut();
    let is_blank = message.iter().skip(4).all(|&byte| byte == 0);
    let icmp = IcmpHeader::view_mut(message).filter(|icmp| icmp.kind == IcmpHeader::ECHO)?;
    let sum = checksum::update(icmp.checksum.get(), u16::from_be_bytes([icmp.kind, icmp.code]), 0);
    // An update cannot tell a message of all zeros, whose checksum is all ones, from one that sums to minus zero.
    icmp.checksum.set(if sum == 0 && is_blank { u16::MAX } else { sum });
    (icmp.kind, icmp.code) = (IcmpHeader::ECHO_REPLY, 0);

    let ip = Ipv4Header::view_mut(packet.network_mut())?;
    core::mem::swap(&mut ip.source, &mut ip.destination);
    ip.ttl = u8::MAX;
    ip.fragment.set(0);
    let destination = ip.destination();
    Ipv4Header::set_checksum(packet.network_mut());
    packet.annotations_mut().set_dst_ip(destination);
    Some(())
}

impl Element for PingResponder {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        if turn_round(packet).is_none() {
            return Verdict::Reject(super::NOT_ECHO);
        }
        let annotations = packet.annotations_mut();
        annotations.bytes[Annotations::PAINT] = 0;
        annotations.timestamp = cx.timestamp();
        Verdict::PASS
    }
}
