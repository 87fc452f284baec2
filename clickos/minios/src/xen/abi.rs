//! The part of Xen's public interface for x86-64 that the kernel uses, under Xen's names. `tests/abi.rs` holds it
//! against Xen's headers. Fields that somebody else writes while the guest runs are atomic.

use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

pub mod hypercall {
    pub const SET_TRAP_TABLE: usize = 0;
    pub const MMU_UPDATE: usize = 1;
    pub const UPDATE_VA_MAPPING: usize = 14;
    pub const GRANT_TABLE_OP: usize = 20;
    pub const SCHED_OP: usize = 29;
    pub const EVENT_CHANNEL_OP: usize = 32;
}

pub mod note {
    pub const ENTRY: u32 = 1;
    pub const VIRT_BASE: u32 = 3;
    pub const PADDR_OFFSET: u32 = 4;
    pub const XEN_VERSION: u32 = 5;
    pub const GUEST_OS: u32 = 6;
    pub const LOADER: u32 = 8;
}

pub const DOMID_SELF: u16 = 0x7ff0;
pub const KERNEL_CODE_SEGMENT: u16 = 0xe033;
pub const MACHINE_TO_PHYSICAL: usize = 0xffff_8000_0000_0000;
pub const UVMF_INVLPG: usize = 2;

pub const SCHEDOP_YIELD: usize = 0;
pub const SCHEDOP_SHUTDOWN: usize = 2;
pub const SCHEDOP_POLL: usize = 3;
pub const SHUTDOWN_POWEROFF: u32 = 0;
pub const SHUTDOWN_REBOOT: u32 = 1;
pub const SHUTDOWN_CRASH: u32 = 3;

pub const EVTCHNOP_SEND: usize = 4;
pub const EVTCHNOP_ALLOC_UNBOUND: usize = 6;

pub const GNTTABOP_SETUP_TABLE: usize = 2;
pub const GTF_PERMIT_ACCESS: u16 = 1;

pub const XENBUS_CONNECTED: u32 = 4;

#[repr(C)]
pub struct StartInfo {
    pub magic: [u8; 32],
    pub nr_pages: u64,
    pub shared_info: u64,
    pub flags: u32,
    pub store_mfn: u64,
    pub store_evtchn: u32,
    pub console_mfn: u64,
    pub console_evtchn: u32,
    pub pt_base: usize,
    pub nr_pt_frames: u64,
    pub mfn_list: usize,
    pub mod_start: usize,
    pub mod_len: usize,
    pub cmd_line: [u8; 1024],
}

#[repr(C)]
pub struct VcpuInfo {
    pub evtchn_upcall_pending: AtomicU8,
    pub evtchn_upcall_mask: AtomicU8,
    pub evtchn_pending_sel: AtomicU64,
    pub cr2: AtomicU64,
    pub pad: u64,
    /// Odd while Xen changes the fields that follow.
    pub version: AtomicU32,
    pub tsc_timestamp: AtomicU64,
    pub system_time: AtomicU64,
    pub tsc_to_system_mul: AtomicU32,
    /// Signed.
    pub tsc_shift: AtomicU8,
}

#[repr(C)]
pub struct SharedInfo {
    pub vcpu_info: [VcpuInfo; 32],
    pub evtchn_pending: [AtomicU64; 64],
    pub evtchn_mask: [AtomicU64; 64],
    pub wc_version: AtomicU32,
    pub wc_sec: AtomicU32,
    pub wc_nsec: AtomicU32,
    pub wc_sec_hi: AtomicU32,
}

#[derive(Default)]
#[repr(C)]
pub struct TrapInfo {
    pub vector: u8,
    pub flags: u8,
    pub cs: u16,
    pub address: usize,
}

#[repr(C)]
pub struct SchedPoll {
    pub ports: *const u32,
    pub nr_ports: u32,
    pub timeout: u64,
}

#[repr(C)]
pub struct AllocUnbound {
    pub dom: u16,
    pub remote_dom: u16,
    pub port: u32,
}

#[repr(C)]
pub struct SetupTable {
    pub dom: u16,
    pub nr_frames: u32,
    pub status: i16,
    pub frame_list: *mut u64,
}

#[repr(C)]
pub struct GrantEntry {
    pub flags: AtomicU16,
    pub domid: AtomicU16,
    pub frame: AtomicU32,
}

#[repr(C)]
pub struct ConsoleInterface {
    pub input: [AtomicU8; 1024],
    pub out: [AtomicU8; 2048],
    pub in_cons: AtomicU32,
    pub in_prod: AtomicU32,
    pub out_cons: AtomicU32,
    pub out_prod: AtomicU32,
}

#[repr(C)]
pub struct StoreInterface {
    pub req: [AtomicU8; 1024],
    pub rsp: [AtomicU8; 1024],
    pub req_cons: AtomicU32,
    pub req_prod: AtomicU32,
    pub rsp_cons: AtomicU32,
    pub rsp_prod: AtomicU32,
}

pub const NET_RING_SLOTS: usize = 256;

/// A slot holds a request, and later a response.
#[repr(C)]
pub struct NetRing<Slot> {
    pub req_prod: AtomicU32,
    pub req_event: AtomicU32,
    pub rsp_prod: AtomicU32,
    pub rsp_event: AtomicU32,
    pub pad: [u8; 48],
    pub ring: [Slot; NET_RING_SLOTS],
}

/// The response has the request's `id` in the low half of `gref`.
#[repr(C)]
pub struct TxSlot {
    pub gref: AtomicU32,
    pub offset: AtomicU16,
    pub flags: AtomicU16,
    pub id: AtomicU16,
    pub size: AtomicU16,
}

/// The response has its flags in the low half of `gref`, and its length or a negative status in the high half.
#[repr(C)]
pub struct RxSlot {
    pub id: AtomicU16,
    pub offset: AtomicU16,
    pub gref: AtomicU32,
}
