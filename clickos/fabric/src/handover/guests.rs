//! Attaches Xen guests as they boot, configures them and starts them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{io, thread};

use click::lang::Diagnostic;
use click::{MILLISECOND, Nanos};
use proto::message::{self, Reply, Request};
use serde::Deserialize;

use super::failure;
use crate::compile::Faults;
use crate::fault::Fault;
use crate::lab::Network;
use crate::plan::Plan;
use crate::routing::Routes;
use crate::xen::Xen;

/// How long the guests may take to boot after the last has been built, if none of them does.
const BOOT_TIME: Duration = Duration::from_secs(30);
const BOOT_POLL: Nanos = MILLISECOND;

#[derive(Clone, Copy, Deserialize)]
pub struct PlannedGuest {
    pub node: usize,
    pub memory: usize,
}

struct Booting {
    guest: PlannedGuest,
    id: u32,
    configure: [Vec<u8>; 2],
}

/// Has another core work out the guests' route tables, from the last on, while their configurations are checked.
pub fn prepare_tables(plan: &Plan, routes: &Arc<Routes>, guests: &[PlannedGuest]) {
    let nodes = guests.iter().rev().map(|guest| guest.node);
    let nodes: Vec<_> = nodes.filter(|&node| !plan.nodes[node].kind.is_bridge()).collect();
    if !nodes.is_empty() {
        let routes = routes.clone();
        // Without a thread, each is worked out when it is needed.
        let _ =
            thread::Builder::new().spawn(move || nodes.into_iter().for_each(|node| drop(routes.table(node))));
    }
}

impl Network {
    /// Gives each guest its configuration as soon as it has booted. `domains` waits for each to be built.
    pub fn configure_guests(
        &mut self,
        guests: &[PlannedGuest],
        mut domains: impl FnMut() -> io::Result<u32>,
    ) -> Result<(), Fault> {
        let unavailable = |error: io::Error| Fault::Lab(error.to_string());
        if guests.is_empty() {
            return Ok(());
        }
        let xen = self.worker.xen().map_or_else(Xen::open, Ok).map_err(unavailable)?;
        // While the builder gets under way.
        let mut graphs = HashMap::new();
        let configure = |guest: &PlannedGuest| {
            let router = self.worker.nodes()[guest.node].router()?;
            let graph = graphs
                .entry(Arc::as_ptr(router.graph()))
                .or_insert_with(|| message::encode(&Request::Graph(Cow::Borrowed(router.graph()))));
            Some([graph.clone(), message::encode(&Request::Configure(self.worker.describe(router.node())))])
        };
        let requests: Vec<_> = guests.iter().filter_map(configure).collect();
        let mut booting = Vec::new();
        for (&guest, configure) in guests.iter().zip(requests) {
            let id = domains().map_err(|error| failure(&self.plan, guest.node, error))?;
            booting.push(Booting { guest, id, configure });
            self.attach_booted(&xen, &mut booting)?;
        }
        let mut last_boot = Instant::now();
        while let Some(Booting { guest, .. }) = booting.first() {
            if last_boot.elapsed() > BOOT_TIME {
                return Err(failure(&self.plan, guest.node, "its guest did not boot; see `xl dmesg`"));
            }
            self.worker.pass_time(BOOT_POLL);
            if self.attach_booted(&xen, &mut booting)? {
                last_boot = Instant::now();
            }
        }
        // Only now, since the builder's every write to xenstore would be news.
        self.worker.listen_to_guests(xen).map_err(unavailable)?;
        self.await_configured(&Vec::from_iter(guests.iter().map(|guest| guest.node)))
    }

    /// The faults that those of `nodes` which are guests have found in their configurations.
    pub fn await_configured(&mut self, nodes: &[usize]) -> Result<(), Fault> {
        let plan = self.plan.clone();
        let mut faults = Faults::default();
        for &node in nodes {
            if self.worker.nodes()[node].router().is_some() {
                continue;
            }
            let expect = |reply| if let Reply::Configured(problems) = reply { Some(problems) } else { None };
            faults.add(
                &plan.nodes[node].name,
                self.worker.reply(node, expect).ok_or_else(|| self.stopped(node))?,
            );
        }
        faults.into_result()
    }

    /// Returns whether there were any.
    fn attach_booted(&mut self, xen: &Arc<Xen>, booting: &mut Vec<Booting>) -> Result<bool, Fault> {
        let before = booting.len();
        for Booting { guest, id, configure } in std::mem::take(booting) {
            let refuse = |cause: String| failure(&self.plan, guest.node, cause);
            let domain = xen.attach(id, guest.memory);
            let Some(domain) =
                domain.map_err(|error| refuse(format!("cannot attach domain {id}: {error}")))?
            else {
                booting.push(Booting { guest, id, configure });
                continue;
            };
            if domain.channel.header().protocol.load(Relaxed) != proto::PROTOCOL {
                return Err(refuse("its image is from another release of clicknet".into()));
            }
            self.worker.hand_to_guest(guest.node, domain, configure);
        }
        Ok(booting.len() < before)
    }

    /// Tells a guest to initialise its router. The frames that are sent to it from now on find it running.
    pub fn start_guest(&mut self, node: usize) {
        let clock = self.worker.clock().shared().unwrap_or_default();
        self.worker.request(node, &Request::Start { clock, links: self.worker.links_of(node) });
    }

    /// The faults that a guest has found in initialising. It was told to at `began`.
    pub fn await_guest(&mut self, node: usize, began: Nanos) -> Result<Vec<Diagnostic>, Fault> {
        let expect =
            |reply| if let Reply::Started(problems, time) = reply { Some((problems, time)) } else { None };
        let (problems, time) = self.worker.reply(node, expect).ok_or_else(|| self.stopped(node))?;
        // Emulated or old processors' counters differ a little.
        if !(began.saturating_sub(MILLISECOND)..self.worker.wall() + MILLISECOND).contains(&time) {
            let cause = "its time-stamp counter is not dom0's; clicknet needs a paravirtual dom0, and a counter \
                         that is the same on all cores";
            return Err(failure(&self.plan, node, cause));
        }
        Ok(problems)
    }

    pub fn wipe_guests(&mut self, guests: &[PlannedGuest]) -> Result<(), Fault> {
        guests.iter().for_each(|guest| self.worker.request(guest.node, &Request::Wipe));
        for &PlannedGuest { node, .. } in guests {
            self.worker.await_wiped(node).ok_or_else(|| self.stopped(node))?;
        }
        Ok(())
    }
}
