//! Holds our declarations of Xen's interface against Xen's own headers, by having a C compiler check each.
#![cfg(target_arch = "x86_64")]

use std::io::Write;
use std::mem::offset_of;
use std::path::Path;
use std::process::{Command, Stdio};

use minios::xen::abi::*;
use proto::xenstore;

const HEADERS: &str = "
    #define __XEN_TOOLS__ 1
    #include <stddef.h>
    #include <stdint.h>
    #include <xenctrl.h>
    #include <xen/elfnote.h>
    #include <xen/io/console.h>
    #include <xen/io/netif.h>
    #include <xen/io/xenbus.h>
    #include <xen/io/xs_wire.h>
";

/// Each field of ours, with its name in C if that differs.
macro_rules! layout {
    ($ours:ty = $theirs:literal: $($field:ident $(= $name:literal)?),+) => {
        [$((
            format!("offsetof(struct {}, {})", $theirs, [stringify!($field) $(, $name)?].last().unwrap()),
            offset_of!($ours, $field) as u64,
        )),+].to_vec()
    };
}

macro_rules! values {
    ($($theirs:literal = $ours:expr),+ $(,)?) => { [$(($theirs.to_string(), $ours as u64)),+].to_vec() };
}

fn claims() -> Vec<(String, u64)> {
    [
        layout!(StartInfo = "start_info": nr_pages, shared_info, flags, store_mfn, store_evtchn,
            console_mfn = "console.domU.mfn", console_evtchn = "console.domU.evtchn", pt_base, nr_pt_frames, mfn_list,
            mod_start, mod_len, cmd_line),
        layout!(VcpuInfo = "vcpu_info": evtchn_upcall_mask, evtchn_pending_sel, cr2 = "arch.cr2",
            version = "time.version", tsc_timestamp = "time.tsc_timestamp", system_time = "time.system_time",
            tsc_to_system_mul = "time.tsc_to_system_mul", tsc_shift = "time.tsc_shift"),
        layout!(SharedInfo = "shared_info": evtchn_pending, evtchn_mask, wc_version, wc_sec, wc_nsec, wc_sec_hi),
        layout!(TrapInfo = "trap_info": vector, flags, cs, address),
        layout!(SchedPoll = "sched_poll": ports, nr_ports, timeout),
        layout!(AllocUnbound = "evtchn_alloc_unbound": dom, remote_dom, port),
        layout!(SetupTable = "gnttab_setup_table": dom, nr_frames, status, frame_list),
        layout!(GrantEntry = "grant_entry_v1": flags, domid, frame),
        layout!(ConsoleInterface = "xencons_interface": input = "in", out, in_cons, in_prod, out_cons, out_prod),
        layout!(StoreInterface = "xenstore_domain_interface": req, rsp, req_cons, req_prod, rsp_cons, rsp_prod),
        layout!(xenstore::Head = "xsd_sockmsg": kind = "type", request = "req_id", transaction = "tx_id", len),
        layout!(NetRing<TxSlot> = "netif_tx_sring": req_prod, req_event, rsp_prod, rsp_event, ring),
        layout!(NetRing<RxSlot> = "netif_rx_sring": ring),
        layout!(TxSlot = "netif_tx_request": gref, offset, flags, id, size),
        layout!(TxSlot = "netif_tx_response": gref = "id"),
        layout!(RxSlot = "netif_rx_request": id, gref),
        layout!(RxSlot = "netif_rx_response": id, offset, gref = "flags"),
        values!(
            "offsetof(struct netif_rx_response, status)" = offset_of!(RxSlot, gref) + 2,
            "sizeof(union netif_tx_sring_entry)" = size_of::<TxSlot>(),
            "sizeof(union netif_rx_sring_entry)" = size_of::<RxSlot>(),
            "sizeof(struct grant_entry_v1)" = size_of::<GrantEntry>(),
            "sizeof(struct trap_info)" = size_of::<TrapInfo>(),
            "__CONST_RING_SIZE(netif_tx, 4096)" = NET_RING_SLOTS,
            "__CONST_RING_SIZE(netif_rx, 4096)" = NET_RING_SLOTS,
            "__HYPERVISOR_set_trap_table" = hypercall::SET_TRAP_TABLE,
            "__HYPERVISOR_mmu_update" = hypercall::MMU_UPDATE,
            "__HYPERVISOR_update_va_mapping" = hypercall::UPDATE_VA_MAPPING,
            "__HYPERVISOR_grant_table_op" = hypercall::GRANT_TABLE_OP,
            "__HYPERVISOR_sched_op" = hypercall::SCHED_OP,
            "__HYPERVISOR_event_channel_op" = hypercall::EVENT_CHANNEL_OP,
            "XEN_ELFNOTE_ENTRY" = note::ENTRY,
            "XEN_ELFNOTE_VIRT_BASE" = note::VIRT_BASE,
            "XEN_ELFNOTE_PADDR_OFFSET" = note::PADDR_OFFSET,
            "XEN_ELFNOTE_XEN_VERSION" = note::XEN_VERSION,
            "XEN_ELFNOTE_GUEST_OS" = note::GUEST_OS,
            "XEN_ELFNOTE_LOADER" = note::LOADER,
            "DOMID_SELF" = DOMID_SELF,
            "FLAT_KERNEL_CS" = KERNEL_CODE_SEGMENT,
            "__MACH2PHYS_VIRT_START" = MACHINE_TO_PHYSICAL,
            "UVMF_INVLPG" = UVMF_INVLPG,
            "SCHEDOP_yield" = SCHEDOP_YIELD,
            "SCHEDOP_shutdown" = SCHEDOP_SHUTDOWN,
            "SCHEDOP_poll" = SCHEDOP_POLL,
            "SHUTDOWN_poweroff" = SHUTDOWN_POWEROFF,
            "SHUTDOWN_reboot" = SHUTDOWN_REBOOT,
            "SHUTDOWN_crash" = SHUTDOWN_CRASH,
            "EVTCHNOP_send" = EVTCHNOP_SEND,
            "EVTCHNOP_alloc_unbound" = EVTCHNOP_ALLOC_UNBOUND,
            "GNTTABOP_setup_table" = GNTTABOP_SETUP_TABLE,
            "GTF_permit_access" = GTF_PERMIT_ACCESS,
            "GNTTAB_NR_RESERVED_ENTRIES" = proto::FIRST_GRANT,
            "XenbusStateConnected" = XENBUS_CONNECTED,
            "XS_DIRECTORY" = xenstore::DIRECTORY,
            "XS_READ" = xenstore::READ,
            "XS_WATCH" = xenstore::WATCH,
            "XS_WRITE" = xenstore::WRITE,
            "XS_MKDIR" = xenstore::MKDIR,
            "XS_RM" = xenstore::RM,
            "XS_WATCH_EVENT" = xenstore::WATCH_EVENT,
            "XS_ERROR" = xenstore::ERROR,
            "XENSTORE_PAYLOAD_MAX" = xenstore::MAX_PAYLOAD,
        ),
    ]
    .concat()
}

#[test]
fn our_declarations_are_xen_s() {
    if !Path::new("/usr/include/xenctrl.h").exists() {
        assert!(std::env::var_os("CI").is_none(), "libxen-dev is missing");
        // Past the test harness, which would hide it.
        return writeln!(std::io::stderr(), "SKIPPED: Xen's interface is not checked without libxen-dev")
            .unwrap();
    }
    let check =
        |(theirs, ours): &(String, u64)| format!("_Static_assert(({theirs}) == {ours}ul, \"{theirs}\");\n");
    let program = HEADERS.to_owned() + &claims().iter().map(check).collect::<String>();
    let mut compiler =
        Command::new("cc").args(["-fsyntax-only", "-xc", "-"]).stdin(Stdio::piped()).spawn().unwrap();
    compiler.stdin.take().unwrap().write_all(program.as_bytes()).unwrap();
    assert!(compiler.wait().unwrap().success());
}
