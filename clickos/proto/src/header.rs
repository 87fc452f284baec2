//! The first page of a guest's shared area. All of it is atomic, since the other side may write it at any time.

use alloc::string::String;
use alloc::vec::Vec;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU8, AtomicU32};

/// On a cache line of its own, so that one side's writes do not slow the other's.
#[repr(C, align(64))]
pub(crate) struct Word(pub AtomicU32);

/// What one side tells the other.
#[repr(C)]
pub(crate) struct Progress {
    /// The bytes that it has ever written to its ring, and read from the other's. They wrap.
    pub written: Word,
    pub read: Word,
    /// What it sleeps for. Whoever brings that about clears this, and rings the doorbell.
    pub wanted: Word,
}

#[repr(C)]
pub struct Header {
    pub protocol: AtomicU32,
    /// Set when the guest has stopped for good. The cause is the last line of its console.
    pub has_stopped: AtomicU32,
    pub(crate) sides: [Progress; 2],
    pub console: Transcript,
}

const _: () = assert!(size_of::<Header>() <= crate::PAGE);

const TRANSCRIPT_BYTES: usize = 2048;

/// The end of what the guest has printed. It outlives the guest for as long as the fabric has it mapped.
#[repr(C)]
pub struct Transcript {
    printed: AtomicU32,
    bytes: [AtomicU8; TRANSCRIPT_BYTES],
}

impl Transcript {
    pub fn append(&self, text: &str) {
        let start = self.printed.load(Relaxed);
        for (byte, offset) in text.bytes().zip(start as usize..) {
            self.bytes[offset % TRANSCRIPT_BYTES].store(byte, Relaxed);
        }
        self.printed.store(start.wrapping_add(text.len() as u32), Release);
    }

    /// Whole lines, without characters that would command a terminal.
    pub fn text(&self) -> String {
        let end = self.printed.load(Acquire) as usize;
        let start = end.saturating_sub(TRANSCRIPT_BYTES);
        let bytes: Vec<_> = (start..end).map(|at| self.bytes[at % TRANSCRIPT_BYTES].load(Relaxed)).collect();
        let text = String::from_utf8_lossy(&bytes);
        let whole = text.split_once('\n').filter(|_| start > 0).map_or(&*text, |(_, rest)| rest);
        whole.replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
    }
}
