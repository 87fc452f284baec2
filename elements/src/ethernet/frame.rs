//! Making Ethernet headers.

use alloc::string::String;
use core::any::Any;
use core::cell::Cell;

use click::{Context, Element, Mac, Packet, Ports, Reason, Verdict, element};

use crate::headers::{EthernetHeader, View};
use crate::ip::BAD_HEADER;
use crate::ip::args::rewrite;
use crate::support::settings;

element! {
    /// Puts a fixed Ethernet header before each packet. For IP, ARPQuerier finds the destination itself.
    pub static ETHER_ENCAP = "EtherEncap" for EtherEncap {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The type, such as 0x0800 for IP.
            required ethertype: u16;
            /// The source address.
            required src: Mac;
            /// The destination address.
            required dst: Mac;
        },
        new: |_| Ok(EtherEncap::new(ethertype, src, dst)),
        handlers: {
            /// The ETHERTYPE argument.
            read ethertype: |encap, _| encap.ethertype.get();
            /// Sets the ETHERTYPE argument.
            write ethertype: |encap, cx, text| rewrite(cx, "ETHERTYPE", &encap.ethertype, text);
            /// An old name for `ethertype`.
            cell etht: |encap| &encap.ethertype;
            /// The SRC argument.
            read src: |encap, _| encap.source.get();
            /// Sets the SRC argument.
            write src: |encap, cx, text| rewrite(cx, "SRC", &encap.source, text);
            /// The DST argument.
            read dst: |encap, _| encap.destination.get();
            /// Sets the DST argument.
            write dst: |encap, cx, text| rewrite(cx, "DST", &encap.destination, text);
        },
    }
}

pub struct EtherEncap {
    pub ethertype: Cell<u16>,
    pub source: Cell<Mac>,
    pub destination: Cell<Mac>,
}

impl EtherEncap {
    pub fn new(ethertype: u16, source: Mac, destination: Mac) -> Self {
        Self { ethertype: ethertype.into(), source: source.into(), destination: destination.into() }
    }

    #[inline]
    fn header(&self) -> EthernetHeader {
        EthernetHeader::new(self.ethertype.get(), self.source.get(), self.destination.get())
    }
}

/// Makes a new frame of `packet`.
#[inline]
pub fn encapsulate(cx: &mut Context, packet: &mut Packet, header: EthernetHeader) -> Result<(), Reason> {
    cx.extend(packet, EthernetHeader::LEN, 0)?;
    header.write(packet.data_mut().first_chunk_mut().ok_or(BAD_HEADER)?);
    packet.mark_mac(0);
    packet.set_flooded(false);
    Ok(())
}

/// Marks a link-layer header of `len` bytes at the start. As in Click, what follows it becomes the network header.
#[inline]
pub fn mark_frame(packet: &mut Packet, len: usize) {
    packet.mark_mac(0);
    packet.mark_network_start(len);
}

impl Element for EtherEncap {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        if let Err(reason) = encapsulate(cx, packet, self.header()) {
            return Verdict::Drop(reason);
        }
        mark_frame(packet, EthernetHeader::LEN);
        Verdict::PASS
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.ethertype.swap(&fresh.ethertype);
        self.source.swap(&fresh.source);
        self.destination.swap(&fresh.destination);
        Ok(())
    }
}

element! {
    /// Sees to it that each IP packet has an Ethernet header. Packets without a marked IP header pass unchanged.
    ///
    /// A header of type IPv4 or IPv6 just before the IP header is kept, or brought back if it was all stripped.
    /// Anything else there gives way to the header that the arguments describe.
    pub static ENSURE_ETHER = "EnsureEther" for EnsureEther {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The type.
            optional ethertype: u16 = 0x0800;
            /// The source address, by default 1:1:1:1:1:1.
            optional src: Mac = Mac([1; 6]);
            /// The destination address, by default 2:2:2:2:2:2.
            optional dst: Mac = Mac([2; 6]);
        },
        new: |_| Ok(EnsureEther(EthernetHeader::new(ethertype, src, dst))),
    }
}

struct EnsureEther(EthernetHeader);

impl Element for EnsureEther {
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(Ok(offset)) = packet.network_offset().map(usize::try_from) else { return Verdict::PASS };
        packet.strip(offset);
        if let Err(reason) = cx.extend(packet, EthernetHeader::LEN, 0) {
            return Verdict::Drop(reason);
        }
        if let Some(header) = EthernetHeader::view_mut(packet.data_mut()) {
            let is_ip = matches!(header.ethertype.get(), EthernetHeader::IPV4 | EthernetHeader::IPV6);
            if !is_ip || !matches!(offset, 0 | EthernetHeader::LEN) {
                *header = self.0;
            }
        }
        packet.mark_mac(0);
        Verdict::PASS
    }
}
