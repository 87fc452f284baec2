//! An image whose `Counter` breaks its guest on request. The tests boot it, by `CLICKNET_IMAGE`, to see that a guest's
//! failure is reported and harms no other node.
#![no_std]
#![no_main]
#![allow(unsafe_code)]

extern crate alloc;

use alloc::vec;
use core::arch::asm;
use core::hint::black_box;

use click::{Context, Element, Packet, Ports, Registry, Verdict, element};

element! {
    /// Passes packets.
    static BREAKER = "Counter" for Breaker {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        new: |_| Ok(Breaker),
        handlers: {
            /// Panics.
            write panic: |_, _, ()| -> () { panic!("broken by hand") };
            /// Reads from address 8.
            write fault: |_, _, ()| read_unmapped();
            /// Takes all memory.
            write hoard: |_, _, ()| -> () { loop { black_box(vec![1u8; 50_000].leak()); } };
            /// Never returns.
            write hang: |_, _, ()| -> () { loop { core::hint::spin_loop() } };
        },
    }
}

struct Breaker;

impl Element for Breaker {
    fn process(&self, _: &mut Context, _: &mut Packet) -> Verdict {
        Verdict::PASS
    }
}

fn read_unmapped() {
    // SAFETY: it changes only `rax`, if it returns at all.
    unsafe { asm!("mov rax, [8]", out("rax") _) }
}

fn registry() -> Registry {
    let mut registry = elements::registry();
    registry.add(&[&BREAKER]);
    registry
}

minios::image!(registry);
