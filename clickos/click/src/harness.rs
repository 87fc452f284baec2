//! Runs one configuration on a virtual clock, for tests of elements.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::net::{Ipv4Addr, Ipv6Addr};

use crate::args::Prefix6;
use crate::lang::{Diagnostic, Program};
use crate::{
    Batch, Credit, Graph, Host, Interface, Limits, Mac, Nanos, NodeInfo, Platform, Pool, Prefix, Registry,
    Router, SECOND, System,
};

/// More rounds of tasks and timers than this in one instant mean that the configuration never rests.
const RESTLESS: usize = 200_000;

/// A frame that left on a device, and when.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sent {
    pub at: Nanos,
    pub data: Vec<u8>,
}

#[derive(Default)]
struct Recorder {
    now: Nanos,
    sent: Vec<Vec<Sent>>,
    log: Vec<String>,
    printed: Vec<u8>,
    system: Option<Box<dyn System>>,
}

impl Platform for Recorder {
    fn clock(&mut self) -> Nanos {
        self.now
    }

    fn transmit(&mut self, device: usize, batch: &mut Batch, _credited: bool, pool: &mut Pool) {
        self.sent[device]
            .extend(batch.iter().map(|packet| Sent { at: self.now, data: packet.data().into() }));
        pool.free_batch(batch);
    }

    fn credit(&mut self, _device: usize) -> Credit {
        Credit::Packets(usize::MAX)
    }

    fn log(&mut self, line: &str) {
        self.log.push(line.into());
    }

    fn print(&mut self, bytes: &[u8]) {
        self.printed.extend_from_slice(bytes);
    }

    fn system(&mut self) -> Option<&mut dyn System> {
        Some(self.system.as_mut()?.as_mut())
    }

    fn announce(&mut self, _element: &str, _flow: u32) {}
}

/// A router whose devices are lists of frames. After each call it runs until nothing more is due.
pub struct Harness {
    // Dropped before the pool, so that queued packets find their way back.
    router: Router,
    pool: Pool,
    recorder: Recorder,
}

impl Harness {
    /// Starts `config`, named `test.click`, on [`Harness::node`]. The error has a line for each fault.
    pub fn new(registry: &Registry, config: &str) -> Result<Self, String> {
        Self::with(registry, config, Self::node(), Limits::default())
    }

    /// A node with `eth0` to `eth7`. `ethN` is 10.0.N.1/24, fd00:0:0:N::1/64 and 02:00:00:00:00:0N. Time 0 is Click's
    /// 1000000000.
    pub fn node() -> NodeInfo {
        let interface = |number: u8| Interface {
            name: format!("eth{number}"),
            mac: Mac([2, 0, 0, 0, 0, number]),
            addresses: vec![Prefix { address: Ipv4Addr::new(10, 0, number, 1), len: 24 }],
            addresses6: vec![Prefix6 {
                address: Ipv6Addr::new(0xfd00, 0, 0, number.into(), 0, 0, 0, 1),
                len: 64,
            }],
            ..Interface::default()
        };
        NodeInfo {
            seed: 1,
            epoch: 1_000_000_000 * SECOND,
            interfaces: (0..8).map(interface).collect(),
            ..NodeInfo::default()
        }
    }

    pub fn with(registry: &Registry, config: &str, node: NodeInfo, limits: Limits) -> Result<Self, String> {
        Self::start(registry, config, node, limits, None)
    }

    /// As `new`, with files. Without them the router is in the position of a Xen guest.
    pub fn with_system(registry: &Registry, config: &str, system: Box<dyn System>) -> Result<Self, String> {
        Self::start(registry, config, Self::node(), Limits::default(), Some(system))
    }

    fn start(
        registry: &Registry,
        config: &str,
        node: NodeInfo,
        limits: Limits,
        system: Option<Box<dyn System>>,
    ) -> Result<Self, String> {
        let recorder =
            Recorder { sent: vec![Vec::new(); node.interfaces.len()], system, ..Recorder::default() };
        let router = configure(registry, config, node, limits)?;
        let mut harness = Self { router, pool: Pool::new(256 << 20), recorder };
        harness.initialize()?;
        Ok(harness)
    }

    /// Replaces the configuration, letting the new elements take over from the old. After an error the old runs on.
    pub fn swap(&mut self, registry: &Registry, config: &str) -> Result<(), String> {
        let successor = configure(registry, config, Self::node(), Limits::default())?;
        self.call(|router, host| router.hot_swap(host, successor)).map_err(Diagnostic::lines)
    }

    fn initialize(&mut self) -> Result<(), String> {
        let (router, host) = self.lend();
        router.initialize(host).map_err(Diagnostic::lines)?;
        self.call(|_, _| Ok(()))
    }

    fn lend(&mut self) -> (&mut Router, Host<'_>) {
        (
            &mut self.router,
            Host { now: self.recorder.now, platform: &mut self.recorder, pool: &mut self.pool },
        )
    }

    fn call<R>(&mut self, call: impl FnOnce(&mut Router, Host) -> R) -> R {
        let (router, host) = self.lend();
        let result = call(router, host);
        for _ in 0..RESTLESS {
            let (router, host) = self.lend();
            if router.has_tasks() {
                router.run_tasks(host);
            } else if router.next_timer().is_some_and(|deadline| deadline <= host.now) {
                router.run_timer(host);
            } else {
                return result;
            }
        }
        panic!("the configuration never rests");
    }

    /// Delivers `frames` to `device`, all at once.
    pub fn receive(&mut self, device: usize, frames: &[impl AsRef<[u8]>]) {
        let mut batch = Batch::default();
        for frame in frames {
            let mut packet = self.pool.packet(frame.as_ref()).expect("the frame fits a buffer");
            packet.set_due(self.recorder.now);
            batch.push(packet);
        }
        self.call(|router, host| router.receive(host, device, &mut batch));
        assert!(batch.is_empty(), "no element receives from device {device}");
    }

    pub fn advance(&mut self, time: Nanos) {
        let end = self.recorder.now + time;
        while let Some(deadline) = self.router.next_timer().filter(|&deadline| deadline <= end) {
            self.recorder.now = deadline;
            self.call(Router::run_timer);
        }
        self.recorder.now = end;
    }

    /// Takes what has left on `device` since the last such call.
    pub fn sent(&mut self, device: usize) -> Vec<Sent> {
        core::mem::take(&mut self.recorder.sent[device])
    }

    /// As `sent`, without the times.
    pub fn frames(&mut self, device: usize) -> Vec<Vec<u8>> {
        self.sent(device).into_iter().map(|sent| sent.data).collect()
    }

    pub fn read(&mut self, handler: &str) -> Result<String, String> {
        self.call(|router, host| router.read(host, handler))
    }

    pub fn write(&mut self, handler: &str, value: &str) -> Result<(), String> {
        self.call(|router, host| router.write(host, handler, value))
    }

    /// Each element that has dropped packets, with the reason and the count.
    pub fn drops(&self) -> Vec<(&str, &str, u64)> {
        self.router.drops().map(|drops| (drops.element, drops.reason.name(), drops.packets)).collect()
    }

    pub fn log(&self) -> &[String] {
        &self.recorder.log
    }

    /// What the driver would have written to standard output.
    pub fn printed(&self) -> String {
        String::from_utf8_lossy(&self.recorder.printed).into()
    }

    pub fn has_stopped(&self) -> bool {
        self.router.has_stopped()
    }

    pub fn finish(&mut self) {
        self.call(Router::finish);
    }

    /// Whether nothing will happen until a frame arrives or a handler is written.
    pub fn is_idle(&self) -> bool {
        self.router.next_timer().is_none()
    }

    /// How many packets the elements hold, or have dropped without telling the context.
    pub fn packets_held(&self) -> usize {
        self.pool.in_use()
    }
}

fn configure(registry: &Registry, config: &str, node: NodeInfo, limits: Limits) -> Result<Router, String> {
    Program::parse("test.click", config, registry)
        .and_then(|program| program.flatten(&[]))
        .and_then(|flat| Graph::new(flat, registry))
        .and_then(|graph| Router::new(Arc::new(graph), node, limits))
        .map_err(Diagnostic::lines)
}
