//! A security association: one tunnel's keys, sequence number and replay window.

use core::cell::Cell;

use aes::Aes128;
use aes::cipher::KeyInit;
use hmac::Hmac;
use sha1::Sha1;

/// What makes two tunnels the same one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    pub spi: u32,
    pub encryption_key: [u8; 16],
    pub authentication_key: [u8; 16],
}

/// A tunnel, as a route describes it.
#[derive(Clone, Copy)]
pub struct Tunnel {
    pub identity: Identity,
    /// Not 0.
    pub first_sequence: u32,
    pub window: u8,
}

pub struct Association {
    pub tunnel: Tunnel,
    pub cipher: Aes128,
    /// Has taken the key, and is cloned for each packet.
    pub digest: Hmac<Sha1>,
    next_sequence: Cell<u32>,
    received: Cell<Window>,
}

impl Association {
    pub fn new(tunnel: Tunnel) -> Self {
        // HMAC pads a short key with zeros to the hash's block.
        let mut padded = [0; 64];
        padded[..16].copy_from_slice(&tunnel.identity.authentication_key);
        Self {
            tunnel,
            cipher: Aes128::new(&tunnel.identity.encryption_key.into()),
            digest: KeyInit::new(&padded.into()),
            next_sequence: Cell::new(tunnel.first_sequence),
            received: Cell::new(Window::at(tunnel.first_sequence)),
        }
    }

    /// Goes on from where `old` is, if that is the same tunnel.
    pub fn resume(&self, old: &Self) {
        if self.tunnel.identity == old.tunnel.identity {
            self.next_sequence.set(old.next_sequence.get());
            self.received.set(old.received.get());
        }
    }

    pub fn take_sequence(&self) -> u32 {
        let next = self.next_sequence.get().checked_add(1).unwrap_or(self.tunnel.first_sequence);
        self.next_sequence.replace(next)
    }

    /// Whether a packet with this number is new. If so, the next with it is not.
    pub fn admit(&self, sequence: u32) -> bool {
        let mut window = self.received.get();
        // The first number is all that tells of a Click peer that has restarted, or has run out of numbers.
        if sequence == self.tunnel.first_sequence && sequence != window.highest {
            window = Window::at(sequence);
        }
        let is_new = sequence != 0 && window.admit(sequence, self.tunnel.window);
        if is_new {
            self.received.set(window);
        }
        is_new
    }
}

#[derive(Clone, Copy)]
struct Window {
    highest: u32,
    /// A ring of bits for `highest` and the 255 numbers before it.
    seen: [u64; 4],
}

impl Window {
    const BITS: u32 = 256;

    fn at(highest: u32) -> Self {
        Self { highest, seen: [0; 4] }
    }

    fn place(sequence: u32) -> (usize, u64) {
        ((sequence % Self::BITS / 64) as usize, 1 << (sequence % 64))
    }

    fn admit(&mut self, sequence: u32, size: u8) -> bool {
        if sequence > self.highest {
            for back in 0..(sequence - self.highest).min(Self::BITS) {
                let (word, bit) = Self::place(sequence - back);
                self.seen[word] &= !bit;
            }
            self.highest = sequence;
        } else if self.highest - sequence >= size.into() {
            return false;
        }
        let (word, bit) = Self::place(sequence);
        let is_new = self.seen[word] & bit == 0;
        self.seen[word] |= bit;
        is_new
    }
}
