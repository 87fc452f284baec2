//! `memmove`, `memset` and `memcmp`, under the names that `image.ld` gives them.
//!
//! They are in assembly because the compiler would turn their loops into calls of themselves. They need only SSE2, and
//! avoid `rep movsb`, which is slow to start on short frames.
#![allow(unsafe_code)]

use core::arch::naked_asm;

/// # Safety
/// As for C's `memmove`.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn minios_move_bytes(to: *mut u8, from: *const u8, len: usize) -> *mut u8 {
    naked_asm!(
        "mov rax, rdi; cmp rdx, 16; jb 4f",
        // The first and last 16 bytes are read before anything is written.
        "movups xmm1, [rsi]; movups xmm2, [rsi + rdx - 16]; lea r8, [rdx - 16]",
        "mov rcx, rdi; sub rcx, rsi; cmp rcx, rdx; jb 3f",
        "xor ecx, ecx",
        "2: movups xmm0, [rsi + rcx]; movups [rdi + rcx], xmm0; add rcx, 16; cmp rcx, r8; jb 2b",
        "movups [rdi + r8], xmm2; ret",
        // The target begins inside the source, so go backwards.
        "3: movups xmm0, [rsi + r8]; movups [rdi + r8], xmm0; sub r8, 16; ja 3b",
        "movups [rdi], xmm1; ret",
        "4: cmp edx, 8; jb 5f",
        "mov rcx, [rsi]; mov r8, [rsi + rdx - 8]; mov [rdi], rcx; mov [rdi + rdx - 8], r8; ret",
        "5: cmp edx, 4; jb 6f",
        "mov ecx, [rsi]; mov r8d, [rsi + rdx - 4]; mov [rdi], ecx; mov [rdi + rdx - 4], r8d; ret",
        // The first, middle and last byte are all of one, two or three.
        "6: test edx, edx; jz 7f",
        "mov r9, rdx; shr r9, 1; mov cl, [rsi]; mov r8b, [rsi + r9]; mov sil, [rsi + rdx - 1]",
        "mov [rdi], cl; mov [rdi + r9], r8b; mov [rdi + rdx - 1], sil",
        "7: ret",
    )
}

/// # Safety
/// As for C's `memset`.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn minios_fill_bytes(to: *mut u8, byte: i32, len: usize) -> *mut u8 {
    naked_asm!(
        "movzx esi, sil; mov rax, 0x0101010101010101; imul rsi, rax; mov rax, rdi; cmp rdx, 16; jb 3f",
        "2: mov [rdi + rdx - 8], rsi; mov [rdi + rdx - 16], rsi; sub rdx, 16; cmp rdx, 16; ja 2b",
        "mov [rdi], rsi; mov [rdi + 8], rsi; ret",
        "3: sub edx, 1; jb 4f; mov [rdi + rdx], sil; jmp 3b",
        "4: ret",
    )
}

/// # Safety
/// As for C's `memcmp`.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn minios_compare_bytes(left: *const u8, right: *const u8, len: usize) -> i32 {
    naked_asm!(
        "xor ecx, ecx; xor eax, eax",
        "2: cmp rcx, rdx; je 3f",
        "movzx eax, byte ptr [rdi + rcx]; movzx r8d, byte ptr [rsi + rcx]; inc rcx; sub eax, r8d; jz 2b",
        "3: ret",
    )
}
