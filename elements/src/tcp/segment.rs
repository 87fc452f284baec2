//! A look at a TCP segment, and the option by which a SYN says that it is test traffic.

use core::net::SocketAddr;

use click::{Context, Packet};
use smoltcp::wire::TcpPacket;

use crate::headers::{FlowKey, Ipv4Header, TcpHeader, View, transport_of};
use crate::ip6::header::Ipv6Header;
use crate::traffic::MAGIC;

/// An experimental option (RFC 6994): its kind, its length and its identifier. Other stacks ignore it.
const OFFER: [u8; 4] = [253, OFFER_LEN as u8, MAGIC.to_be_bytes()[0], MAGIC.to_be_bytes()[1]];
const OFFER_LEN: usize = 12;

/// What a receiver needs to know. It travels in the SYN, so whichever node gets that can answer.
#[derive(Clone, Copy)]
pub struct Offer {
    pub flow: u32,
    pub window: u32,
}

pub struct Segment<'a> {
    pub packet: &'a [u8],
    pub from: SocketAddr,
    pub to: SocketAddr,
    pub tcp: TcpPacket<&'a [u8]>,
}

impl<'a> Segment<'a> {
    pub fn parse(packet: &'a [u8]) -> Option<Self> {
        let flow = FlowKey::of(packet).filter(|flow| flow.protocol == Ipv4Header::TCP)?;
        let (from, to) = flow.ports?;
        let tcp = TcpPacket::new_checked(transport_of(packet)?.1).ok()?;
        Some(Self { packet, from: (flow.source, from).into(), to: (flow.destination, to).into(), tcp })
    }

    pub fn is_sound(&self) -> bool {
        self.tcp.verify_checksum(&self.from.ip().into(), &self.to.ip().into())
    }

    pub fn is_first(&self) -> bool {
        self.tcp.syn() && !self.tcp.ack()
    }

    pub fn payload_len(&self) -> usize {
        self.tcp.payload().len()
    }

    pub fn offer(&self) -> Option<Offer> {
        let option = self.tcp.options().first_chunk::<OFFER_LEN>().filter(|_| self.is_first())?;
        let &[OFFER, flow, window] = option.as_chunks::<4>().0 else { return None };
        Some(Offer { flow: u32::from_be_bytes(flow), window: u32::from_be_bytes(window) })
    }
}

impl Offer {
    /// Makes it the first option of a SYN, whose headers are marked.
    pub fn add_to(self, cx: &mut Context, syn: &mut Packet) -> Option<()> {
        let flow = FlowKey::of(syn.data())?;
        cx.extend(syn, 0, OFFER_LEN).ok()?;
        let (len, options) = (syn.len() as u16, &mut syn.transport_mut()[TcpHeader::LEN..]);
        options.rotate_right(OFFER_LEN);
        options[..OFFER_LEN]
            .copy_from_slice([OFFER, self.flow.to_be_bytes(), self.window.to_be_bytes()].as_flattened());
        if flow.source.is_ipv6() {
            Ipv6Header::view_mut(syn.data_mut())?.payload_len.set(len - Ipv6Header::LEN as u16);
        } else {
            Ipv4Header::view_mut(syn.data_mut())?.total_len.set(len);
            Ipv4Header::set_checksum(syn.data_mut());
        }
        let mut tcp = TcpPacket::new_unchecked(syn.transport_mut());
        tcp.set_header_len(tcp.header_len() + OFFER_LEN as u8);
        tcp.fill_checksum(&flow.source.into(), &flow.destination.into());
        Some(())
    }
}
