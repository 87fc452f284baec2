//! The clock of a lab with guests. The time-stamp counter is the one clock that dom0 and its guests all read without
//! a call, so a packet's times mean the same everywhere.
#![allow(unsafe_code)]

use click::{MILLISECOND, Nanos};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct TscClock {
    origin: u64,
    /// With 32 bits after the point.
    nanos_per_tick: u64,
}

impl TscClock {
    /// A clock that reads 0 now.
    pub fn start(khz: u32) -> Self {
        Self { origin: Self::ticks(), nanos_per_tick: (MILLISECOND << 32) / u64::from(khz.max(1)) }
    }

    #[inline]
    pub fn read(self) -> Nanos {
        ((u128::from(Self::ticks().saturating_sub(self.origin)) * u128::from(self.nanos_per_tick)) >> 32)
            as Nanos
    }

    /// Guests exist only on x86-64.
    #[inline]
    pub fn ticks() -> u64 {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        return unsafe { core::arch::x86_64::_rdtsc() };
        #[cfg(not(target_arch = "x86_64"))]
        0
    }
}
