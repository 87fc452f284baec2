use alloc::string::String;
use core::cell::Cell;

use click::args::{Device, Raw};
use click::{Batch, Context, Credit, Element, MAX_BATCH, Ports, element};

use crate::machine::{DeviceUse, json};

element! {
    /// Sends Ethernet frames on an interface.
    ///
    /// Frames that are pushed wait in the link's queue. When it pulls, it takes a frame only once the link is free
    /// for it, so the backlog builds in the node's own Queue, where a scheduler can reorder it. Output 0, if it
    /// is connected, gets a copy of each frame that is sent. Output 1 gets nothing.
    pub static TO_DEVICE = "ToDevice" for ToDevice {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::PUSH.between(0, 2),
        args: {
            /// The interface: `eth0`, or just `0`.
            required devname: Device;
            /// Has no effect: the link's rate decides how much is pulled.
            keyword _burst: u32 = 1;
            /// Has no effect: there is one way to send.
            keyword _method: Option<Raw> = None;
            /// Has no effect.
            keyword _debug: bool = false;
        },
        new: |setup| {
            setup.send_on(devname)?;
            Ok(ToDevice { device: devname, pulls: setup.input_pulls(0), copies: setup.outputs() > 0, count: Cell::new(0) })
        },
        handlers: {
            /// How many frames it has given to the link.
            read count: |device, _| device.count.get();
            /// Sets `count` to zero.
            write reset_counts: |device, _, ()| device.count.set(0);
            /// Whether the interface's link is up. Not in Click.
            read carrier: |device, cx| !cx.node().interfaces[device.device.0].is_down;
            /// How the driver is to open the interface.
            read _device: |to, _| json(&DeviceUse { device: to.device.0, ..DeviceUse::default() });
        },
    }
}

pub struct ToDevice {
    device: Device,
    pulls: bool,
    pub copies: bool,
    count: Cell<u64>,
}

impl ToDevice {
    #[cold]
    fn transmit_and_copy(&self, cx: &mut Context, batch: &mut Batch) {
        let mut copies = Batch::default();
        copies.extend(batch.iter().filter_map(|frame| cx.duplicate(frame)));
        cx.transmit(self.device, batch, self.pulls);
        cx.push(0, &mut copies);
    }
}

impl Element for ToDevice {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        if self.pulls {
            cx.schedule();
        }
        Ok(())
    }

    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        self.count.update(|count| count + batch.len() as u64);
        if self.copies {
            self.transmit_and_copy(cx, batch)
        } else {
            cx.transmit(self.device, batch, self.pulls)
        }
    }

    fn run_task(&self, cx: &mut Context) {
        let wanted = match cx.credit(self.device) {
            Credit::Packets(packets) => packets.min(MAX_BATCH),
            Credit::At(free) => return cx.set_timer(free),
        };
        let mut batch = cx.pool().batch();
        if cx.pull(0, wanted, &mut batch) == wanted {
            cx.schedule();
        }
        if !batch.is_empty() {
            self.push(cx, 0, &mut batch);
        }
        cx.pool().recycle(batch);
    }

    fn run_timer(&self, cx: &mut Context) {
        cx.schedule();
    }
}
