//! The hypercalls.
#![allow(unsafe_code)]

use core::arch::asm;

use super::abi::*;
use super::stop;

/// # Safety
/// The arguments suit the call, and what it changes in memory breaks none of Rust's rules.
unsafe fn call(number: usize, arguments: [usize; 4]) -> isize {
    let result;
    // SAFETY: in a paravirtual kernel `syscall` enters Xen, which may overwrite the registers of the arguments.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number => result,
            inlateout("rdi") arguments[0] => _,
            inlateout("rsi") arguments[1] => _,
            inlateout("rdx") arguments[2] => _,
            inlateout("r10") arguments[3] => _,
            lateout("r8") _,
            lateout("rcx") _,
            lateout("r11") _,
            options(nostack),
        );
    }
    result
}

/// # Safety
/// `operation` of hypercall `number` takes a `T`, and any pointer in that is valid.
unsafe fn operate<T>(number: usize, operation: usize, argument: &mut T) -> isize {
    // SAFETY: the caller vouches for the type. Calls that take a count get 1, and others ignore it.
    unsafe { call(number, [operation, (&raw mut *argument).expose_provenance(), 1, 0]) }
}

fn require(result: isize, purpose: &str) {
    if result < 0 {
        stop(format_args!("Xen refused {purpose} (error {})", -result));
    }
}

/// The table ends with an entry whose address is 0.
pub fn set_trap_table(table: &[TrapInfo]) {
    assert!(table.last().is_some_and(|last| last.address == 0));
    // SAFETY: Xen only reads the table, up to that entry.
    let result = unsafe { call(hypercall::SET_TRAP_TABLE, [table.as_ptr().expose_provenance(), 0, 0, 0]) };
    require(result, "the trap table");
}

/// # Safety
/// Nothing relies on the old mapping of the page at `address`.
pub unsafe fn map(address: usize, entry: u64) {
    // SAFETY: the caller gives the old mapping up.
    let result = unsafe { call(hypercall::UPDATE_VA_MAPPING, [address, entry as usize, UVMF_INVLPG, 0]) };
    require(result, "to map a page");
}

/// # Safety
/// `place` is the machine address of a page-table entry that is not in use.
pub unsafe fn set_entry(place: u64, entry: u64) {
    let update = [place, entry];
    // SAFETY: Xen reads one update, which takes no mapping away.
    let result = unsafe {
        call(hypercall::MMU_UPDATE, [update.as_ptr().expose_provenance(), 1, 0, DOMID_SELF.into()])
    };
    require(result, "a page table");
}

/// Grows the grant table to the length of `frames`, and fills that with its frames.
pub fn set_up_grant_table(frames: &mut [u64]) {
    let mut setup = SetupTable {
        dom: DOMID_SELF,
        nr_frames: frames.len() as u32,
        status: 0,
        frame_list: frames.as_mut_ptr(),
    };
    // SAFETY: the list has room for `nr_frames`.
    let result = unsafe { operate(hypercall::GRANT_TABLE_OP, GNTTABOP_SETUP_TABLE, &mut setup) };
    require(result.min(setup.status.into()), "a larger grant table; raise max_grant_frames");
}

/// A new event channel, which `domain` may bind.
pub fn open_port(domain: u16) -> u32 {
    let mut request = AllocUnbound { dom: DOMID_SELF, remote_dom: domain, port: 0 };
    // SAFETY: that is the operation's type.
    require(
        unsafe { operate(hypercall::EVENT_CHANNEL_OP, EVTCHNOP_ALLOC_UNBOUND, &mut request) },
        "an event channel",
    );
    request.port
}

/// If nobody is at the other end, nothing happens.
pub fn notify(mut port: u32) {
    // SAFETY: that is the operation's type.
    unsafe { operate(hypercall::EVENT_CHANNEL_OP, EVTCHNOP_SEND, &mut port) };
}

/// Blocks until one of at most 128 `ports` is pending, or the system time is `timeout` unless that is 0. It may return
/// sooner.
pub fn poll(ports: &[u32], timeout: u64) {
    let mut request = SchedPoll { ports: ports.as_ptr(), nr_ports: ports.len() as u32, timeout };
    // SAFETY: that is the operation's type, and the list is as long as it says.
    require(unsafe { operate(hypercall::SCHED_OP, SCHEDOP_POLL, &mut request) }, "to wait for events");
}

/// Lets another domain have the processor.
pub fn give_way() {
    // SAFETY: the operation has no argument.
    unsafe { operate(hypercall::SCHED_OP, SCHEDOP_YIELD, &mut ()) };
}

pub fn shut_down(mut reason: u32) -> ! {
    loop {
        // SAFETY: that is the operation's type.
        unsafe { operate(hypercall::SCHED_OP, SCHEDOP_SHUTDOWN, &mut reason) };
    }
}
