//! Encrypting and authenticating ESP packets.

use aes::cipher::{BlockDecrypt, BlockEncrypt};
use click::{Context, Element, Packet, Ports, Reason, Verdict, element};
use hmac::Mac;

use super::marks::Tables;
use super::{BAD_ESP, HEADER_LEN, IV_LEN, NO_TUNNEL};
use crate::support::tally::Tally;

element! {
    /// Encrypts or decrypts ESP packets with AES-128, under the key of the tunnel that RadixIPsecLookup chose.
    ///
    /// It covers every whole 16-byte block after the ESP header. Encrypt after `IPsecAuthHMACSHA1(0)`, whose digest
    /// fills the last block; without it, up to 6 bytes of the packet stay in the clear. A packet without a tunnel is
    /// dropped.
    ///
    /// It keeps Click's old cipher mode, which is not the CBC of standard IPsec, and is weak: only the first 8 bytes
    /// of each block are chained, from an 8-byte IV, so repeated data shows far sooner, and a packet is decrypted
    /// before it is authenticated. Do not protect real traffic with it.
    pub static IPSEC_AES = "IPsecAES" for Cipher {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// 1 to encrypt, or 0 to decrypt.
            required encrypt: i32;
        },
        new: |setup| Ok(Cipher { tables: Tables::new(setup), encrypts: encrypt != 0 }),
    }
}

element! {
    /// Appends a digest to ESP packets, or checks and removes it, under the key of the tunnel that RadixIPsecLookup
    /// chose.
    ///
    /// A packet with a wrong digest goes to output 1, or is dropped. A packet without a tunnel is dropped.
    ///
    /// It keeps Click's old digest, the first 12 bytes of HMAC-SHA-1, with a 16-byte key where RFC 2404 asks for 20.
    /// SHA-1 is being retired. Click's tunnels also digest the packet before they encrypt it, which is weaker than
    /// standard IPsec's order. Do not protect real traffic with it.
    pub static IPSEC_AUTH_HMAC_SHA1 = "IPsecAuthHMACSHA1" for Authenticator {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// 0 to append the digest, or 1 to check it.
            required verify: i32;
        },
        new: |setup| Ok(Authenticator { tables: Tables::new(setup), verifies: verify != 0, drops: Tally::default() }),
        handlers: {
            /// How many packets had a wrong digest.
            read drops: |authenticator, _| authenticator.drops.get();
        },
    }
}

const BAD_DIGEST: Reason = Reason(&"bad_digest");
const BLOCK_LEN: usize = 16;
const DIGEST_LEN: usize = 12;

struct Cipher {
    tables: Tables,
    encrypts: bool,
}

type Block = [u8; BLOCK_LEN];
type Chain = [u8; IV_LEN];

#[inline]
fn chain_of(block: &Block) -> Chain {
    core::array::from_fn(|index| block[index])
}

#[inline]
fn mix(block: &mut Block, chain: Chain) {
    block.iter_mut().zip(chain).for_each(|(byte, other)| *byte ^= other);
}

impl Element for Cipher {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(association) = self.tables.association(cx, packet) else { return Verdict::Drop(NO_TUNNEL) };
        let Some((header, body)) = packet.data_mut().split_first_chunk_mut::<HEADER_LEN>() else {
            return Verdict::Drop(BAD_ESP);
        };
        let mut chain: Chain = core::array::from_fn(|index| header[HEADER_LEN - IV_LEN + index]);
        for block in body.as_chunks_mut::<BLOCK_LEN>().0 {
            if self.encrypts {
                mix(block, chain);
                association.cipher.encrypt_block(block.into());
                chain = chain_of(block);
            } else {
                let earlier = core::mem::replace(&mut chain, chain_of(block));
                association.cipher.decrypt_block(block.into());
                mix(block, earlier);
            }
        }
        Verdict::PASS
    }
}

struct Authenticator {
    tables: Tables,
    verifies: bool,
    drops: Tally,
}

impl Authenticator {
    #[cold]
    fn reject(&self, cx: &mut Context) -> Verdict {
        if self.drops.add() == 1 {
            cx.log("Invalid SHA1 authentication digest");
        }
        Verdict::Reject(BAD_DIGEST)
    }
}

impl Element for Authenticator {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(association) = self.tables.association(cx, packet) else { return Verdict::Drop(NO_TUNNEL) };
        let mut digest = association.digest.clone();
        if !self.verifies
            && let Err(reason) = cx.extend(packet, 0, DIGEST_LEN)
        {
            return Verdict::Drop(reason);
        }
        let Some((message, field)) = packet.data_mut().split_last_chunk_mut::<DIGEST_LEN>() else {
            return self.reject(cx);
        };
        digest.update(message);
        if !self.verifies {
            field.copy_from_slice(&digest.finalize().into_bytes()[..DIGEST_LEN]);
        } else if digest.verify_truncated_left(field).is_ok() {
            packet.truncate(packet.len() - DIGEST_LEN);
        } else {
            return self.reject(cx);
        }
        Verdict::PASS
    }
}
