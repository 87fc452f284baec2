//! Finding and checking the IP header.

use alloc::boxed::Box;
use alloc::format;
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::{Context, Effect, Element, Packet, Ports, Prefix, Setup, Verdict, element};

use super::faults::{Catalogue, Faults};
use super::{BAD_CHECKSUM, BAD_HEADER, BAD_SOURCE};
use crate::headers::{Ipv4Header, View, checksum};

macro_rules! header_check {
    ($(#[doc = $manual:literal])+ $id:ident = $name:literal, checksum: $checksum:tt) => {
        element! {
            $(#[doc = $manual])+
            pub static $id = $name for CheckIpHeader {
                inputs: Ports::AGNOSTIC,
                outputs: Ports::AGNOSTIC.with_rejects(),
                args: {
                    /// Where the header starts, in bytes.
                    optional offset: usize = 0;
                    /// If false, the checksum is not checked.
                    keyword checksum: bool = $checksum;
                    /// Source addresses that make a packet bad.
                    keyword badsrc: Vec<Ipv4Addr> = Vec::new();
                    /// Destinations to which BADSRC does not apply.
                    keyword gooddst: Vec<Ipv4Addr> = Vec::new();
                    /// The router's addresses with their prefix lengths. They join GOODDST, and their subnets'
                    /// broadcast addresses, 0.0.0.0 and 255.255.255.255 join BADSRC.
                    keyword interfaces: Vec<Prefix> = Vec::new();
                    /// If true, every bad packet is logged.
                    keyword verbose: bool = false;
                    /// Has no effect: `drop_details` is always there.
                    keyword _details: bool = false;
                },
                new: |setup| {
                    let sources = SourceRule::new(badsrc, gooddst, &interfaces);
                    Ok(CheckIpHeader::new(setup, offset, checksum, sources, verbose))
                },
                handlers: {
                    /// How many packets were bad.
                    read drops: |check, _| check.faults.total();
                    /// How many had each fault.
                    read drop_details: |check, _| check.faults.details();
                },
            }
        }
    };
}

header_check! {
    /// Checks the version, lengths and checksum of the IP header, and marks it for later elements.
    ///
    /// It also removes any padding after the IP packet, and sets the destination annotation. A bad packet goes to
    /// output 1, or is dropped; the first is logged.
    CHECK_IP_HEADER = "CheckIPHeader", checksum: true
}

header_check! {
    /// CheckIPHeader that leaves the checksum unchecked, unless it is told otherwise.
    CHECK_IP_HEADER_2 = "CheckIPHeader2", checksum: false
}

/// In the order of `CATALOGUE`.
enum Fault {
    Tiny,
    Version,
    HeaderLength,
    Length,
    Checksum,
    Source,
}

static CATALOGUE: Catalogue = Catalogue {
    heading: |name| format!("{name}: IP"),
    faults: &[
        ("tiny packet", BAD_HEADER),
        ("bad IP version", BAD_HEADER),
        ("bad IP header length", BAD_HEADER),
        ("bad IP length", BAD_HEADER),
        ("bad IP checksum", BAD_CHECKSUM),
        ("bad source address", BAD_SOURCE),
    ],
};

/// RFC 1812, 5.3.7.
pub struct SourceRule {
    bad_sources: Vec<Ipv4Addr>,
    good_destinations: Vec<Ipv4Addr>,
}

impl SourceRule {
    pub fn new(
        mut bad_sources: Vec<Ipv4Addr>,
        mut good_destinations: Vec<Ipv4Addr>,
        own: &[Prefix],
    ) -> Option<Box<Self>> {
        if !own.is_empty() {
            bad_sources.extend([Ipv4Addr::UNSPECIFIED, Ipv4Addr::BROADCAST]);
            bad_sources.extend(own.iter().filter_map(|&subnet| super::broadcast_address(subnet)));
            good_destinations.extend(own.iter().map(|subnet| subnet.address));
        }
        (!bad_sources.is_empty()).then(|| Box::new(Self { bad_sources, good_destinations }))
    }

    fn forbids(&self, ip: &Ipv4Header) -> bool {
        self.bad_sources.contains(&ip.source()) && !self.good_destinations.contains(&ip.destination())
    }
}

pub struct CheckIpHeader {
    offset: usize,
    checksum: bool,
    sources: Option<Box<SourceRule>>,
    pub faults: Faults,
}

impl CheckIpHeader {
    pub fn new(
        setup: &mut Setup,
        offset: usize,
        checksum: bool,
        sources: Option<Box<SourceRule>>,
        verbose: bool,
    ) -> Self {
        Self { offset, checksum, sources, faults: Faults::new(setup, &CATALOGUE, verbose) }
    }

    #[inline(always)]
    fn accept(
        &self,
        packet: &mut Packet,
        header_len: usize,
        total_len: usize,
        destination: Ipv4Addr,
    ) -> Verdict {
        let end = self.offset + total_len;
        packet.mark_network(self.offset, header_len);
        packet.truncate(end);
        packet.annotations_mut().set_dst_ip(destination);
        Verdict::PASS
    }

    fn examine(&self, bytes: &[u8]) -> Result<Ipv4Header, Fault> {
        let ip = Ipv4Header::view(bytes).ok_or(Fault::Tiny)?;
        if ip.version_and_length >> 4 != 4 {
            Err(Fault::Version)
        } else if ip.header_len() < Ipv4Header::LEN {
            Err(Fault::HeaderLength)
        } else if !(ip.header_len()..=bytes.len()).contains(&ip.total_len.get().into()) {
            Err(Fault::Length)
        } else if self.checksum && !checksum::is_right(&bytes[..ip.header_len()]) {
            Err(Fault::Checksum)
        } else if self.sources.as_ref().is_some_and(|rule| rule.forbids(ip)) {
            Err(Fault::Source)
        } else {
            Ok(*ip)
        }
    }

    #[cold]
    #[inline(never)]
    fn process_unusual(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        match self.examine(packet.data().get(self.offset..).unwrap_or_default()) {
            Ok(ip) => self.accept(packet, ip.header_len(), ip.total_len.get().into(), ip.destination()),
            Err(fault) => self.faults.reject(cx, fault as usize),
        }
    }
}

impl Element for CheckIpHeader {
    fn fuse(&self, effect: &mut Effect) -> Option<usize> {
        let is_first = !core::mem::replace(&mut effect.is_checked, true);
        (is_first && self.offset == effect.ip_offset() && self.sources.is_none()).then_some(0)
    }

    #[inline(always)]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        if let Some(bytes) = packet.data().get(self.offset..)
            && let Some(ip) = Ipv4Header::view(bytes)
            && ip.version_and_length == 0x45
            && let total_len = usize::from(ip.total_len.get())
            && (Ipv4Header::LEN..=bytes.len()).contains(&total_len)
            && (checksum::is_right_in_words::<5>(zerocopy::transmute_ref!(ip)) || !self.checksum)
            && self.sources.as_ref().is_none_or(|rule| !rule.forbids(ip))
        {
            let destination = ip.destination();
            return self.accept(packet, Ipv4Header::LEN, total_len, destination);
        }
        self.process_unusual(cx, packet)
    }
}

element! {
    /// Marks the IP header for later elements, and checks nothing.
    pub static MARK_IP_HEADER = "MarkIPHeader" for MarkIpHeader {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// Where the header starts, in bytes.
            optional offset: usize = 0;
        },
        new: |_| Ok(MarkIpHeader { offset }),
    }
}

struct MarkIpHeader {
    offset: usize,
}

impl Element for MarkIpHeader {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let header_len = packet.data().get(self.offset).map_or(0, |first| usize::from(first & 0xf) * 4);
        packet.mark_network(self.offset, header_len);
        Verdict::PASS
    }
}
