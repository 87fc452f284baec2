//! A tunnel's outer IP header.

use alloc::string::String;
use core::any::Any;
use core::cell::Cell;
use core::net::Ipv4Addr;

use click::{Annotations, Context, Element, Packet, Ports, Verdict, element, reason};
use zerocopy::IntoBytes;

use crate::headers::{Ipv4Header, View, checksum};
use crate::ip::args::Protocol;

element! {
    /// Puts a tunnel's outer IP header before each packet, and marks it.
    ///
    /// The destination is the packet's destination annotation, where RadixIPsecLookup left the tunnel's far end. The
    /// source is 0.0.0.0, for a FixIPSrc on the way out to fill in, and the time to live is 250.
    ///
    /// It protects nothing itself. The tunnels that it ends keep Click's old ciphers and format, which are too weak
    /// for real traffic; see RadixIPsecLookup.
    pub static IPSEC_ENCAP = "IPsecEncap" for OuterHeader {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        traits: [Stateful],
        args: {
            /// The protocol, by number or name: 50 or `esp`.
            required proto: Protocol;
        },
        new: |_| Ok(OuterHeader { protocol: Cell::new(proto.0), next_id: Cell::new(0) }),
    }
}

const TTL: u8 = 250;

struct OuterHeader {
    protocol: Cell<u8>,
    next_id: Cell<u16>,
}

impl Element for OuterHeader {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let Ok(len) = u16::try_from(Ipv4Header::LEN + packet.len()) else {
            return Verdict::Drop(reason::MTU);
        };
        if let Err(reason) = cx.extend(packet, Ipv4Header::LEN, 0) {
            return Verdict::Drop(reason);
        }
        let destination = packet.annotations().dst_ip();
        let mut ip = Ipv4Header::new(self.protocol.get(), Ipv4Addr::UNSPECIFIED, destination, TTL, len);
        ip.id.set(self.next_id.replace(self.next_id.get().wrapping_add(1)));
        ip.checksum.set(checksum::of(ip.as_bytes()));
        packet.data_mut()[..Ipv4Header::LEN].copy_from_slice(ip.as_bytes());
        packet.mark_network(0, Ipv4Header::LEN);
        packet.annotations_mut().bytes[Annotations::FIX_IP_SRC] = 1;
        Verdict::PASS
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        if let Some(fresh) = fresh.downcast_ref::<Self>() {
            self.protocol.set(fresh.protocol.get());
        }
        Ok(())
    }

    /// Identifiers that started again could mix up fragments that are still on their way.
    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.next_id.set(old.next_id.get());
        }
    }
}
