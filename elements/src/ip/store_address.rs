use alloc::format;
use alloc::string::String;
use core::mem::offset_of;
use core::net::Ipv4Addr;

use click::args::Raw;
use click::{Context, Element, Packet, Ports, Reason, Setup, Verdict, element};

use super::args::Place;
use super::{NOT_IP, TOO_SHORT};
use crate::headers::{Ipv4Header, TcpHeader, UdpHeader, View, checksum};

element! {
    /// Writes an IP address into each packet: a fixed one, or the destination annotation.
    ///
    /// At `src` or `dst` it updates the checksums of IP, and of TCP or UDP; at an offset it updates none. A packet that
    /// lacks the place, or whose annotation for an offset is 0.0.0.0, goes to output 1 or is dropped.
    pub static STORE_IP_ADDRESS = "StoreIPAddress" for StoreIpAddress {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// The address. Leave it out, giving OFFSET alone, for the destination annotation.
            optional addr: Option<Raw> = None;
            /// Where to write it: an offset in bytes, or `src` or `dst` of the marked IP header.
            optional offset: Option<Place> = None;
        },
        new: |setup| StoreIpAddress::new(setup, addr, offset),
    }
}

struct StoreIpAddress {
    address: Option<Ipv4Addr>,
    place: Place,
}

impl StoreIpAddress {
    fn new(setup: &Setup, first: Option<Raw>, place: Option<Place>) -> Result<Self, String> {
        let (address, place) = match (first, place) {
            (None, None) => return Err("the OFFSET argument is missing".into()),
            (None, Some(place)) => (None, place),
            (Some(Raw(place)), None) => (None, setup.parse(&place).map_err(|why| format!("OFFSET: {why}"))?),
            (Some(Raw(address)), Some(place)) => {
                (setup.parse(&address).map_err(|why| format!("ADDR: {why}"))?, place)
            }
        };
        Ok(Self { address, place })
    }

    #[inline]
    fn store(&self, packet: &mut Packet) -> Result<(), Reason> {
        let address = self.address.unwrap_or(packet.annotations().dst_ip()).octets();
        if let Place::Offset(offset) = self.place {
            if self.address.is_none() && address == [0; 4] {
                return Err(Reason(&"no_address"));
            }
            let field = packet.data_mut().get_mut(offset..).and_then(<[u8]>::first_chunk_mut);
            *field.ok_or(TOO_SHORT)? = address;
            return Ok(());
        }
        let ip = Ipv4Header::view_mut(packet.network_mut()).ok_or(NOT_IP)?;
        let field = if matches!(self.place, Place::Source) { &mut ip.source } else { &mut ip.destination };
        let old = core::mem::replace(field, address);
        ip.checksum.set(updated(ip.checksum.get(), old, address));
        let protocol = ip.protocol;
        let at = match protocol {
            _ if ip.fragment_offset() != 0 => return Ok(()),
            Ipv4Header::TCP => offset_of!(TcpHeader, checksum),
            Ipv4Header::UDP => offset_of!(UdpHeader, checksum),
            _ => return Ok(()),
        };
        let sum = packet.transport_mut().get_mut(at..).and_then(<[u8]>::first_chunk_mut);
        if let Some(sum) = sum.filter(|sum| protocol == Ipv4Header::TCP || **sum != [0; 2]) {
            *sum = updated(u16::from_be_bytes(*sum), old, address).to_be_bytes();
        }
        Ok(())
    }
}

fn updated(sum: u16, old: [u8; 4], new: [u8; 4]) -> u16 {
    let (old, new) = (u32::from_be_bytes(old), u32::from_be_bytes(new));
    checksum::update(checksum::update(sum, (old >> 16) as u16, (new >> 16) as u16), old as u16, new as u16)
}

impl Element for StoreIpAddress {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        self.store(packet).map_or_else(Verdict::Reject, |()| Verdict::PASS)
    }
}
