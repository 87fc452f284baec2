//! ESP tunnels, in the format of Click's, which is its own.
//!
//! A packet is the SPI, the sequence number and an 8-byte IV; the inner packet; padding to a multiple of 8 bytes with
//! its length and a protocol number; and 12 bytes of digest.

mod association;
mod crypto;
mod encap;
mod esp;
mod lookup;
mod marks;
mod routes;

use click::reason::NO_TUNNEL;
use click::{Class, Reason};

pub(crate) static CLASSES: &[&Class] = &[
    &crypto::IPSEC_AES,
    &crypto::IPSEC_AUTH_HMAC_SHA1,
    &encap::IPSEC_ENCAP,
    &esp::IPSEC_ESP_ENCAP,
    &esp::IPSEC_ESP_UNENCAP,
    &lookup::RADIX_IPSEC_LOOKUP,
];

const HEADER_LEN: usize = 16;
const IV_LEN: usize = 8;

/// The packet is too short for ESP, a later fragment, or wrongly padded.
const BAD_ESP: Reason = Reason(&"bad_esp");
