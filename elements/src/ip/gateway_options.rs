use alloc::boxed::Box;
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::{Annotations, Context, Effect, Element, MILLISECOND, Packet, Ports, Verdict, element};

use crate::headers::{Ipv4Header, View, options};
use crate::support::tally::Tally;

element! {
    /// Fills in the Record Route and Timestamp options, as every router on a packet's path must.
    ///
    /// A packet with a malformed option goes to output 1, or is dropped. Its annotation then points at the bad byte,
    /// for `ICMPError(ADDRESS, parameterproblem)`.
    pub static IP_GW_OPTIONS = "IPGWOptions" for IpGwOptions {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// The address to record: that of the outgoing interface.
            required myaddr: Ipv4Addr;
            /// The router's other addresses, which a Timestamp option may also ask for.
            optional otheraddrs: Vec<Ipv4Addr> = Vec::new();
        },
        new: |_| Ok(IpGwOptions::new(myaddr, otheraddrs)),
        handlers: {
            /// How many packets had a malformed option.
            read drops: |element, _| element.drops.get();
        },
    }
}

// Offsets within an option. The pointer counts from 1.
const POINTER: usize = 2;
const OVERFLOW_AND_FLAGS: usize = 3;

const MILLISECONDS_A_DAY: u64 = 86_400_000;

pub struct IpGwOptions {
    address: Ipv4Addr,
    others: Box<[Ipv4Addr]>,
    drops: Tally,
}

impl IpGwOptions {
    pub fn new(address: Ipv4Addr, others: Vec<Ipv4Addr>) -> Self {
        Self { address, others: others.into(), drops: Tally::default() }
    }

    /// The error, here and in the next two, is the offset of the byte at fault.
    fn record_route(&self, option: &mut [u8]) -> Result<(), usize> {
        let next = option.get(POINTER).and_then(|&pointer| usize::from(pointer).checked_sub(1));
        let next = next.filter(|&next| next > POINTER).ok_or(POINTER)?;
        if next != option.len() {
            option.get_mut(next..next + 4).ok_or(POINTER)?.copy_from_slice(&self.address.octets());
            option[POINTER] += 4;
        }
        Ok(())
    }

    fn stamp(&self, option: &mut [u8], time: u32) -> Result<(), usize> {
        const TIMES: u8 = 0;
        const ADDRESSES_AND_TIMES: u8 = 1;
        const NAMED_ROUTERS: u8 = 3;
        let flags = option.get(OVERFLOW_AND_FLAGS).ok_or(OVERFLOW_AND_FLAGS)? & 0xf;
        let next = usize::from(option[POINTER]).saturating_sub(1);
        let len = match flags {
            _ if next <= OVERFLOW_AND_FLAGS => return Err(POINTER),
            TIMES => 4,
            ADDRESSES_AND_TIMES | NAMED_ROUTERS => 8,
            _ => return Err(OVERFLOW_AND_FLAGS),
        };
        let Some(entry) = option.get_mut(next..next + len) else {
            if flags == NAMED_ROUTERS {
                return Err(OVERFLOW_AND_FLAGS);
            }
            option[OVERFLOW_AND_FLAGS] =
                option[OVERFLOW_AND_FLAGS].checked_add(0x10).ok_or(OVERFLOW_AND_FLAGS)?;
            return Ok(());
        };
        let (address, slot) = entry.split_at_mut(len - 4);
        if flags == ADDRESSES_AND_TIMES {
            address.copy_from_slice(&self.address.octets());
        }
        if flags == TIMES || self.others.iter().chain([&self.address]).any(|own| own.octets() == *address) {
            slot.copy_from_slice(&time.to_be_bytes());
            option[POINTER] += len as u8;
        }
        Ok(())
    }

    fn fill_in(&self, header: &mut [u8], time: u32) -> Result<(), usize> {
        let (mut from, mut is_changed) = (Ipv4Header::LEN, false);
        while let Some(option) = options::next(header, from)? {
            let start = option.start;
            from = option.end;
            let outcome = match header[start] {
                options::RECORD_ROUTE => self.record_route(&mut header[option]),
                options::TIMESTAMP => self.stamp(&mut header[option], time),
                _ => continue,
            };
            outcome.map_err(|offset| start + offset)?;
            is_changed = true;
        }
        if is_changed {
            Ipv4Header::set_checksum(header);
        }
        Ok(())
    }

    #[cold]
    fn process_options(&self, cx: &Context, packet: &mut Packet) -> Verdict {
        let Some((header, _)) = Ipv4Header::split(packet.network()) else {
            return Verdict::Drop(super::NOT_IP);
        };
        let len = header.len();
        let time = cx.timestamp() / MILLISECOND % MILLISECONDS_A_DAY;
        let Err(offset) = self.fill_in(&mut packet.network_mut()[..len], time as u32) else {
            return Verdict::PASS;
        };
        packet.annotations_mut().bytes[Annotations::ICMP_PARAMPROB] = offset as u8;
        self.drops.add();
        Verdict::Reject(super::BAD_OPTION)
    }
}

impl Element for IpGwOptions {
    fn fuse(&self, effect: &mut Effect) -> Option<usize> {
        effect.is_checked.then_some(0)
    }

    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        match packet.network().first() {
            Some(version_and_length) if version_and_length & 0xf <= 5 => Verdict::PASS,
            _ => self.process_options(cx, packet),
        }
    }
}
