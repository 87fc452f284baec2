ENTRY(_start)

PHDRS {
    image PT_LOAD FLAGS(7);
    notes PT_NOTE FLAGS(4);
}

SECTIONS {
    /* BASE in memory.rs. */
    . = 0x400000;
    .text : { *(.text .text.*) } :image
    .rodata : { *(.rodata .rodata.* .data.rel.ro .data.rel.ro.* .got .got.plt) } :image
    .note.Xen : { KEEP(*(.note.Xen)) } :image :notes
    . = ALIGN(4096);
    .data : { *(.data .data.*) } :image
    .bss : { *(.bss .bss.*) } :image
    /DISCARD/ : { *(.eh_frame .eh_frame_hdr .gcc_except_table* .comment .note.*) }
}

memcpy = minios_move_bytes;
memmove = minios_move_bytes;
memset = minios_fill_bytes;
memcmp = minios_compare_bytes;
bcmp = minios_compare_bytes;

/* The precompiled libraries name these, but a panic stops the guest and nothing unwinds. */
rust_eh_personality = 0;
_Unwind_Resume = 0;
