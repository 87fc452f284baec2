//! A processor's exception stops the guest, with its cause on the console.
#![allow(unsafe_code)]

use core::arch::naked_asm;

use crate::xen::abi::{KERNEL_CODE_SEGMENT, TrapInfo};
use crate::xen::{self, call};

const PAGE_FAULT: u8 = 14;

/// Xen pushes `rcx` and `r11`, then an error code for some exceptions, and then the instruction's address.
extern "C" fn report(vector: u8, instruction: usize) -> ! {
    let cause = match vector {
        0 => "a division by zero",
        3 => "a breakpoint",
        6 => "an invalid instruction",
        12 => "a stack fault",
        13 => "a general protection fault",
        16 | 19 => "a floating-point exception",
        17 => "an unaligned access",
        PAGE_FAULT => {
            let address = xen::shared().vcpu_info[0].cr2.load(core::sync::atomic::Ordering::Relaxed);
            xen::stop(format_args!("it crashed with a page fault on {address:#x}, at {instruction:#x}"))
        }
        _ => "an exception",
    };
    xen::stop(format_args!("it crashed with {cause} (vector {vector}), at {instruction:#x}"))
}

#[unsafe(naked)]
extern "C" fn entry<const VECTOR: u8, const HAS_CODE: usize>() -> ! {
    naked_asm!(
        "mov edi, {vector}; mov rsi, [rsp + 16 + 8 * {has_code}]; and rsp, -16; call {report}",
        vector = const VECTOR,
        has_code = const HAS_CODE,
        report = sym report,
    )
}

fn trap<const VECTOR: u8, const HAS_CODE: usize>() -> TrapInfo {
    // Its own `int3` may raise it too.
    TrapInfo {
        vector: VECTOR,
        flags: 3,
        cs: KERNEL_CODE_SEGMENT,
        address: entry::<VECTOR, HAS_CODE> as *const () as usize,
    }
}

pub fn install() {
    call::set_trap_table(&[
        trap::<0, 0>(),
        trap::<1, 0>(),
        trap::<3, 0>(),
        trap::<6, 0>(),
        trap::<7, 0>(),
        trap::<11, 1>(),
        trap::<12, 1>(),
        trap::<13, 1>(),
        trap::<PAGE_FAULT, 1>(),
        trap::<16, 0>(),
        trap::<17, 1>(),
        trap::<19, 0>(),
        TrapInfo::default(),
    ]);
}
