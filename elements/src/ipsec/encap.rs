//! A tunnel's outer IP header.

use alloc::string::String;
use core::any::Any;
use core::net::Ipv4Addr;

use click::{Annotations, Context, Element, Packet, Ports, Verdict, element};

use crate::ip::args::{Destination, Protocol};
use crate::ip::encap::{Fields, IpEncap};
use crate::support::settings;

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
        new: |_| Ok(OuterHeader(IpEncap::new(Fields::plain(proto.0, TTL), Ipv4Addr::UNSPECIFIED, Destination(None)))),
    }
}

const TTL: u8 = 250;

struct OuterHeader(IpEncap);

impl Element for OuterHeader {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        if let Err(reason) = self.0.wrap(cx, packet, 0) {
            return Verdict::Drop(reason);
        }
        packet.annotations_mut().bytes[Annotations::FIX_IP_SRC] = 1;
        Verdict::PASS
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        self.0.take_settings(&settings::fresh::<Self>(fresh)?.0);
        Ok(())
    }

    /// Identifiers that started again could mix up fragments that are still on their way.
    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.0.next_id.set(old.0.next_id.get());
        }
    }
}
