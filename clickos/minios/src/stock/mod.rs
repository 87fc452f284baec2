//! A guest by itself, under a plain `xl create`: routers on Xen's stock network devices.

mod clickos;
mod netfront;
mod routers;

use alloc::string::String;
use alloc::vec::Vec;

use click::{CompactSort, Limits, Registry};

use crate::heap;
use crate::xen::abi::{NET_RING_SLOTS, SHUTDOWN_POWEROFF, SHUTDOWN_REBOOT, StartInfo};
use crate::xen::grants::Grants;
use crate::xen::store::Store;
use crate::xen::{self, call, console};
use clickos::Control;
use netfront::Netfront;
use routers::Routers;

const SHUTDOWN: &str = "control/shutdown";
/// Xen polls at most 128 event channels, and xenstore has one.
const MAX_DEVICES: usize = 127;
const MIN_SLOTS: usize = 8;

pub fn serve(start: &'static StartInfo, registry: &Registry, limits: Limits) -> ! {
    let mut store = Store::new(start);
    let devices = connect_devices(&mut store);
    let ports: Vec<_> = devices.iter().map(|device| device.port).chain([store.port]).collect();
    let mut routers = Routers::new(registry, limits, devices);
    let mut control = Control::new(&mut store);
    if let Some(text) = ramdisk(start)
        && !control.start_with(&mut store, &mut routers, &text)
    {
        xen::stop(format_args!("the configuration in its ramdisk is faulty"));
    }
    store.watch(SHUTDOWN);
    loop {
        routers.run();
        while let Some(path) = store.next_change() {
            if path == SHUTDOWN {
                obey_shutdown(&mut store);
            } else {
                control.follow(&mut store, &mut routers, &path);
            }
        }
        let time = routers.idle_time();
        if time != Some(0) {
            ports.iter().for_each(|&port| xen::clear(port));
            if routers.may_sleep() && !store.has_news() {
                xen::wait(&ports, time);
            }
        }
    }
}

fn connect_devices(store: &mut Store) -> Vec<Netfront> {
    let mut numbers: Vec<usize> =
        store.list("device/vif").iter().filter_map(|name| name.parse().ok()).collect();
    numbers.compact_sort();
    if numbers.len() > MAX_DEVICES {
        xen::stop(format_args!("it has {} vifs, and can use {MAX_DEVICES}", numbers.len()));
    }
    // Half of the memory is for the devices.
    let slots = heap::free_bytes() / 2 / numbers.len().max(1) / netfront::BYTES_PER_SLOT;
    let slots = slots.clamp(MIN_SLOTS, NET_RING_SLOTS) & !1;
    let mut grants = Grants::default();
    let connect = |number| {
        Netfront::connect(store, &mut grants, number, slots)
            .unwrap_or_else(|| xen::stop(format_args!("xenstore does not describe vif {number}")))
    };
    numbers.into_iter().map(connect).collect()
}

#[allow(unsafe_code)]
fn ramdisk(start: &'static StartInfo) -> Option<String> {
    let address = core::ptr::with_exposed_provenance(start.mod_start);
    // SAFETY: the domain builder has mapped the module there, before the memory that the kernel uses.
    let bytes =
        (start.mod_len > 0).then(|| unsafe { core::slice::from_raw_parts(address, start.mod_len) })?;
    Some(click::text::decode(bytes))
}

/// For `xl shutdown` and `xl reboot`.
fn obey_shutdown(store: &mut Store) {
    let reason = match store.read(SHUTDOWN).as_deref() {
        Some("poweroff" | "halt") => SHUTDOWN_POWEROFF,
        Some("reboot") => SHUTDOWN_REBOOT,
        _ => return,
    };
    store.write(SHUTDOWN, "");
    console::say(format_args!("shutting down"));
    console::flush();
    call::shut_down(reason)
}
