use alloc::string::String;
use core::any::Any;
use core::cell::Cell;

use click::{Context, Effect, Element, Mac, Packet, PacketType, Ports, Reason, Verdict, element};

use crate::headers::{EthernetHeader, View};
use crate::ip::BAD_HEADER;
use crate::support::settings;

element! {
    /// Passes the frames that an Ethernet card would: those for its address, broadcasts and multicasts.
    ///
    /// It notes which of these each frame is, for DropBroadcasts and ICMPError. Other frames go to output 1, or are
    /// dropped. One that a switch or hub sent to every port is then no loss, and is not counted as a drop.
    pub static HOST_ETHER_FILTER = "HostEtherFilter" for HostEtherFilter {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// This station's address.
            required ether: Mac;
            /// If true, frames from this station's address do not pass.
            optional drop_own: bool = false;
            /// If false, frames for other stations pass too.
            optional drop_other: bool = true;
            /// Where the Ethernet header starts, in bytes.
            keyword offset: usize = 0;
        },
        new: |_| Ok(HostEtherFilter {
            address: ether.into(),
            drop_own: drop_own.into(),
            drop_other: drop_other.into(),
            offset: offset.into(),
        }),
        handlers: {
            /// The ETHER argument.
            cell ether: |filter| &filter.address;
        },
    }
}

struct HostEtherFilter {
    address: Cell<Mac>,
    drop_own: Cell<bool>,
    drop_other: Cell<bool>,
    offset: Cell<usize>,
}

impl HostEtherFilter {
    #[inline]
    fn header<'a>(&self, packet: &'a Packet) -> Option<&'a EthernetHeader> {
        EthernetHeader::view(packet.data().get(self.offset.get()..)?)
    }

    #[inline]
    fn is_unwanted_echo(&self, header: &EthernetHeader) -> bool {
        self.drop_own.get() && header.source == self.address.get().0
    }

    #[cold]
    fn process_unusual(&self, cx: &Context, packet: &mut Packet) -> Verdict {
        let Some(header) = self.header(packet) else { return Verdict::Reject(BAD_HEADER) };
        if !self.is_unwanted_echo(header) {
            let packet_type = match Mac(header.destination) {
                Mac::BROADCAST => PacketType::Broadcast,
                destination if destination.is_group() => PacketType::Multicast,
                _ => PacketType::OtherHost,
            };
            packet.set_packet_type(packet_type);
            if packet_type != PacketType::OtherHost || !self.drop_other.get() {
                return Verdict::PASS;
            }
        }
        if packet.flooded() && cx.outputs() == 1 {
            Verdict::Consume
        } else {
            Verdict::Reject(Reason(&"wrong_mac"))
        }
    }
}

impl Element for HostEtherFilter {
    fn fuse(&self, effect: &mut Effect) -> Option<usize> {
        let is_first = effect.station.replace(self.address.get()).is_none();
        (is_first && !effect.is_stripped && self.offset.get() == 0 && !self.drop_own.get()).then_some(0)
    }

    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        match self.header(packet) {
            Some(header) if header.destination == self.address.get().0 && !self.is_unwanted_echo(header) => {
                packet.set_packet_type(PacketType::Host);
                Verdict::PASS
            }
            _ => self.process_unusual(cx, packet),
        }
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.address.swap(&fresh.address);
        self.drop_own.swap(&fresh.drop_own);
        self.drop_other.swap(&fresh.drop_other);
        self.offset.swap(&fresh.offset);
        Ok(())
    }
}
