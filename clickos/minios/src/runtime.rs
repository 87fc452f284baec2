//! What makes the library an image: the notes that Xen reads, the entry point and the panic handler.
#![allow(unsafe_code)]

use core::panic::PanicInfo;

use crate::xen::abi::note;
use crate::{heap, memory, xen};

core::arch::global_asm!(
    r#"
    .macro xen_note kind, directive, value:vararg
        .balign 4
        .long 4, 3f - 2f, \kind
        .asciz "Xen"
    2:  \directive \value
    3:  .balign 4
    .endm

    .pushsection .note.Xen, "a", @note
    xen_note {guest_os}, .asciz, "clicknet"
    xen_note {loader}, .asciz, "generic"
    xen_note {xen_version}, .asciz, "xen-3.0"
    xen_note {virt_base}, .quad, {base}
    xen_note {paddr_offset}, .quad, {base}
    xen_note {entry}, .quad, _start
    .popsection

    .pushsection .bss.boot_stack, "aw", @nobits
    .balign 16
    .skip 8192
    minios_boot_stack:
    .popsection

    .globl _start
    _start:
        cld
        lea rsp, [rip + minios_boot_stack]
        mov rdi, rsi
        call minios_main
    "#,
    guest_os = const note::GUEST_OS,
    loader = const note::LOADER,
    xen_version = const note::XEN_VERSION,
    virt_base = const note::VIRT_BASE,
    paddr_offset = const note::PADDR_OFFSET,
    entry = const note::ENTRY,
    base = const memory::BASE,
);

#[panic_handler]
fn panic(panic: &PanicInfo) -> ! {
    if let Some(bytes) = heap::refused() {
        xen::stop(format_args!("it ran out of memory, asking for {bytes} bytes; give it more `memory`"));
    }
    if let Some(place) = panic.location() {
        xen::console::say(format_args!("panic at {}:{}", place.file(), place.line()));
    }
    xen::stop(format_args!("it panicked: {}", panic.message()))
}
