//! Setting the two parts of the type-of-service byte: the DSCP (RFC 2474) and ECN (RFC 3168).

use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::{Cell, RefCell};

use click::args::{FromArg, Raw, Scope};
use click::{Context, Element, Packet, Ports, Reason, Verdict, element};

use super::NOT_IP;
use crate::headers::{Ipv4Header, View};
use crate::support::settings;
use crate::support::tally::Tally;

const ECN: u8 = 0b11;
const DSCP: u8 = !ECN;

element! {
    /// Sets the differentiated services code point of IP packets, and updates their checksum.
    pub static SET_IP_DSCP = "SetIPDSCP" for SetBits {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The code point, up to 63.
            required dscp: Raw;
        },
        new: |setup| SetBits::new(DSCP, dscp, &setup.scope()),
        handlers: {
            /// The DSCP argument.
            read dscp: |element, _| element.written.borrow().clone();
            /// Sets the DSCP argument.
            write dscp: |element, cx, value| element.change(cx, "DSCP", value);
        },
    }
}

element! {
    /// Sets the ECN bits of IP packets, and updates their checksum.
    pub static SET_IP_ECN = "SetIPECN" for SetBits {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// 0 or `no`; 1, `ect1` or `ECT(1)`; 2, `ect2` or `ECT(0)`; 3, `ce` or `CE`.
            required ecn: Raw;
        },
        new: |setup| SetBits::new(ECN, ecn, &setup.scope()),
        handlers: {
            /// The ECN argument.
            read ecn: |element, _| element.written.borrow().clone();
            /// Sets the ECN argument.
            write ecn: |element, cx, value| element.change(cx, "ECN", value);
        },
    }
}

struct SetBits {
    /// `DSCP` or `ECN`.
    mask: u8,
    bits: Cell<u8>,
    /// Click's handler gives the argument back as it was written.
    written: RefCell<String>,
}

impl SetBits {
    fn new(mask: u8, Raw(written): Raw, scope: &Scope) -> Result<Self, String> {
        let bits = if mask == DSCP { dscp_bits(&written, scope)? } else { ecn_bits(&written)? };
        Ok(Self { mask, bits: bits.into(), written: written.into() })
    }

    fn change(&self, cx: &mut Context, keyword: &str, value: Raw) -> Result<(), String> {
        let fresh = Self::new(self.mask, value, &cx.scope())?;
        cx.note_argument(keyword, fresh.written.borrow());
        self.reconfigure(cx, &fresh)
    }
}

fn dscp_bits(text: &str, scope: &Scope) -> Result<u8, String> {
    let bits = u8::from_arg(text, scope).ok().and_then(|dscp| dscp.checked_mul(4));
    bits.ok_or_else(|| format!("DSCP: expected a number between 0 and 63, not '{text}'"))
}

fn ecn_bits(text: &str) -> Result<u8, String> {
    match text {
        "0" | "no" | "-" => Ok(0),
        "1" | "ect1" | "ECT(1)" => Ok(1),
        "2" | "ect2" | "ECT(0)" => Ok(2),
        "3" | "ce" | "CE" => Ok(3),
        _ => Err(format!("ECN: expected 0 to 3, no, ect1, ect2 or ce, not '{text}'")),
    }
}

impl Element for SetBits {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(ip) = Ipv4Header::view_mut(packet.network_mut()) else { return Verdict::Drop(NOT_IP) };
        ip.set_tos(ip.tos & !self.mask | self.bits.get());
        Verdict::PASS
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.bits.swap(&fresh.bits);
        self.written.swap(&fresh.written);
        Ok(())
    }
}

element! {
    /// Marks IP packets with ECN's Congestion Experienced, and drops those that are not capable of ECN.
    pub static MARK_IP_CE = "MarkIPCE" for MarkIpCe {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// If true, those packets are marked too.
            optional force: bool = false;
        },
        new: |_| Ok(MarkIpCe { force, drops: Tally::default() }),
        handlers: {
            /// How many packets were not capable of ECN, and were dropped.
            read drops: |element, _| element.drops.get();
        },
    }
}

struct MarkIpCe {
    force: bool,
    drops: Tally,
}

impl Element for MarkIpCe {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(ip) = Ipv4Header::view_mut(packet.network_mut()) else { return Verdict::Drop(NOT_IP) };
        match ip.tos & ECN {
            ECN => {}
            0 if !self.force => {
                self.drops.add();
                return Verdict::Drop(Reason(&"not_ecn"));
            }
            _ => ip.set_tos(ip.tos | ECN),
        }
        Verdict::PASS
    }
}
