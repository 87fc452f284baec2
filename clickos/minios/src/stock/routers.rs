//! The routers of a guest by itself, and the platform that they share.

use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use click::lang::{Diagnostic, Program};
use click::{
    Batch, Credit, Graph, Host, Interface, Limits, Nanos, NodeInfo, Platform, Pool, Registry, Router,
    derive_seed,
};
use proto::message::Call;

use super::netfront::Netfront;
use crate::heap;
use crate::xen::{self, console};

const TIMERS_PER_TURN: usize = 64;

struct Devices {
    devices: Vec<Netfront>,
    /// The system time at boot, which is the routers' time 0.
    origin: Nanos,
}

impl Platform for Devices {
    fn clock(&mut self) -> Nanos {
        xen::system_time().saturating_sub(self.origin)
    }

    fn transmit(&mut self, device: usize, batch: &mut Batch, _: bool, pool: &mut Pool) {
        self.devices[device].send(batch);
        pool.free_batch(batch);
    }

    /// With a full ring, `transmit` waits.
    fn credit(&mut self, device: usize) -> Credit {
        Credit::Packets(self.devices[device].room().max(1))
    }

    fn log(&mut self, line: &str) {
        console::say(format_args!("{line}"));
    }

    /// Only a lab collects figures.
    fn announce(&mut self, _: &str, _: u32) {}
}

pub struct Routers<'a> {
    registry: &'a Registry,
    limits: Limits,
    /// By name, in the order of starting. A device's frames go to the first that reads it.
    running: Vec<(String, Router)>,
    platform: Devices,
    now: Nanos,
    batch: Batch,
    pool: Pool,
}

impl<'a> Routers<'a> {
    pub fn new(registry: &'a Registry, limits: Limits, devices: Vec<Netfront>) -> Self {
        Self {
            registry,
            limits,
            running: Vec::new(),
            platform: Devices { devices, origin: xen::system_time() },
            now: 0,
            batch: Batch::default(),
            pool: Pool::new(heap::free_bytes() / 2),
        }
    }

    pub fn is_running(&self, name: &str) -> bool {
        self.running.iter().any(|(known, _)| known == name)
    }

    /// Errors call the text `file`.
    pub fn start(&mut self, name: &str, file: &str, text: &str) -> Result<(), Vec<Diagnostic>> {
        let config = Program::parse(file, text, self.registry)?.flatten(&[])?;
        let interface = |(port, device): (usize, &Netfront)| Interface {
            name: format!("eth{port}"),
            mac: device.mac,
            addresses: device.addresses.clone(),
            ..Interface::default()
        };
        let info = NodeInfo {
            seed: derive_seed(xen::system_time(), name),
            epoch: xen::epoch() + self.platform.origin,
            interfaces: self.platform.devices.iter().enumerate().map(interface).collect(),
            ..NodeInfo::default()
        };
        let mut router = Router::new(Arc::new(Graph::new(config, self.registry)?), info, self.limits)?;
        self.now = self.now.max(self.platform.clock());
        router.initialize(Host { platform: &mut self.platform, pool: &mut self.pool, now: self.now })?;
        self.running.push((name.into(), router));
        Ok(())
    }

    pub fn stop(&mut self, name: &str) {
        for (_, mut router) in self.running.extract_if(.., |(known, _)| known == name) {
            router.finish(Host { platform: &mut self.platform, pool: &mut self.pool, now: self.now });
        }
        self.pool.exchange();
    }

    pub fn names(&self) -> Vec<String> {
        self.running.iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn call(&mut self, name: &str, call: Call) -> Result<String, String> {
        let (_, router) =
            self.running.iter_mut().find(|(known, _)| known == name).ok_or("it is not running")?;
        self.now = self.now.max(self.platform.clock());
        call.make(router, Host { platform: &mut self.platform, pool: &mut self.pool, now: self.now })
    }

    /// Gives the tasks, the timers that are due and each device one turn.
    pub fn run(&mut self) {
        self.now = self.now.max(self.platform.clock());
        let Self { running, platform, pool, batch, now, .. } = self;
        let now = *now;
        for (_, router) in running.iter_mut() {
            router.run_tasks(Host { platform, pool, now });
            for _ in 0..TIMERS_PER_TURN {
                let Some(deadline) = router.next_timer().filter(|&deadline| deadline <= now) else { break };
                router.run_timer(Host { platform, pool, now });
                if deadline == now {
                    break;
                }
            }
        }
        for device in 0..platform.devices.len() {
            platform.devices[device].receive(batch, pool, now);
            for (_, router) in running.iter_mut() {
                if !batch.is_empty() {
                    router.receive(Host { platform, pool, now }, device, batch);
                }
            }
            pool.free_batch(batch);
        }
    }

    /// How long it is until a router wants to run.
    pub fn idle_time(&mut self) -> Option<Nanos> {
        let next = self.running.iter().filter_map(|(_, router)| router.next_turn(0)).min()?;
        Some(next.saturating_sub(self.platform.clock()))
    }

    pub fn may_sleep(&self) -> bool {
        self.platform.devices.iter().all(Netfront::may_sleep)
    }
}
