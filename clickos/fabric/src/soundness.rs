//! Checks that a plan or a request keeps to what the toolstack promises, on which the rest of the fabric relies: that
//! its numbers name things that exist, and that its quantities are in range. A user never gets these faults.

use std::collections::HashSet;

use click::Nanos;
use elements::link::WireSettings;
use elements::traffic::Size;

use crate::apply::Amendment;
use crate::change::Change;
use crate::clock::MAX_TIME;
use crate::control::Request;
use crate::fault::Fault;
use crate::plan::{End, Link, Node, Plan};
use crate::traffic::spec::{Kind, Rate, Spec, Target};

type Checked = Result<(), Fault>;

fn require(holds: bool, what: &str) -> Checked {
    if holds { Ok(()) } else { Err(Fault::Lab(format!("clicknetd: a message has an impossible {what}"))) }
}

fn check_times(times: &[Option<Nanos>]) -> Checked {
    require(times.iter().flatten().all(|&time| time <= MAX_TIME), "time")
}

fn check_size(size: u16) -> Checked {
    require(size >= 64, "size")
}

fn check_rate(rate: Rate) -> Checked {
    require(rate.bps(1.0).is_none_or(|rate| (1e-6..=1e18).contains(&rate)), "rate")
}

pub fn check_way(way: &WireSettings) -> Checked {
    check_times(&[Some(way.delay_ns), Some(way.jitter_ns)])?;
    require((68..=u16::MAX.into()).contains(&way.mtu), "MTU")?;
    require(way.trace.iter().all(|trace| !trace.times_ms.is_empty() && trace.times_ms.is_sorted()), "trace")
}

impl Plan {
    pub(crate) fn check(&self) -> Checked {
        self.nodes.iter().try_for_each(|node| self.check_planned_node(node))?;
        let mut taken = HashSet::new();
        self.present_links().try_for_each(|(_, link)| self.check_planned_link(link, &mut taken))
    }

    fn check_planned_node(&self, node: &Node) -> Checked {
        require(node.config < self.configs.len(), "configuration")?;
        require(node.routes.iter().all(|route| (route.port as usize) < node.interfaces.len()), "route")
    }

    fn check_planned_link(&self, link: &Link, taken: &mut HashSet<End>) -> Checked {
        for end in link.ends {
            self.check_node(end.node)?;
            require(end.port < self.nodes[end.node].interfaces.len() && taken.insert(end), "port")?;
        }
        require(
            link.tagged.iter().chain([&link.segment]).all(|&segment| segment < self.links.len()),
            "segment",
        )?;
        require(link.cost <= u32::MAX.into(), "cost")?;
        link.ways.iter().try_for_each(check_way)
    }

    fn check_node(&self, node: usize) -> Checked {
        require(node < self.nodes.len(), "node")
    }

    fn check_link(&self, link: usize) -> Checked {
        require(link < self.links.len(), "link")
    }

    fn check_change(&self, change: &Change) -> Checked {
        match *change {
            Change::Link { link, .. } => self.check_link(link),
            Change::Node { node, .. } | Change::Write { node, .. } => self.check_node(node),
        }
    }

    fn check_ends(&self, from: usize, to: Target) -> Checked {
        self.check_node(from)?;
        match to {
            Target::Node(to) | Target::Node6(to) => self.check_node(to),
            Target::Address(_) => Ok(()),
        }
    }

    pub(crate) fn check_traffic(&self, specs: &[Spec]) -> Checked {
        specs.iter().try_for_each(|spec| {
            let is_possible = |after: usize| specs.get(after).is_some_and(|other| !other.is_final());
            require(spec.after.is_none_or(is_possible), "`after`")?;
            check_times(&[spec.start_ns, spec.timeout_ns])?;
            self.check_entry(&spec.kind)
        })
    }

    fn check_entry(&self, kind: &Kind) -> Checked {
        match kind {
            Kind::Ping(probing) | Kind::Traceroute(probing) => {
                self.check_ends(probing.from, probing.to)?;
                require(probing.ttl > 0 && probing.count > 0, "probe").and(check_size(probing.size))
            }
            &Kind::Pingall { size, .. } => check_size(size),
            Kind::Udp(udp) => {
                let (Size::Fixed(size) | Size::Imix(size)) = udp.size;
                self.check_ends(udp.from, udp.to)?;
                check_times(&[udp.on_ns, udp.off_ns, udp.duration_ns])?;
                require(udp.flows > 0, "number of flows").and(check_size(size)).and(check_rate(udp.rate))
            }
            Kind::Tcp(tcp) => self.check_ends(tcp.from, tcp.to).and(check_times(&[tcp.duration_ns])),
            Kind::Rfc2544(search) => {
                self.check_ends(search.from, search.to)?;
                search.sizes.iter().copied().try_for_each(check_size)?;
                require(search.flows > 0, "number of flows")?;
                check_times(&[Some(search.trial_ns)]).and(check_rate(search.rate))
            }
            &Kind::Read { from, .. } | &Kind::Exec { from, .. } => self.check_node(from),
            Kind::Event { change } => self.check_change(change),
        }
    }

    pub(crate) fn check_successor(&self, successor: &Plan, amendment: &Amendment) -> Checked {
        successor.check()?;
        require(
            successor.nodes.len() >= self.nodes.len() && successor.links.len() >= self.links.len(),
            "plan",
        )?;
        let is_kept = |(old, new): (&Link, &Link)| new.removed || (!old.removed && old.ends == new.ends);
        require(self.links.iter().zip(&successor.links).all(is_kept), "change of a link")?;
        amendment.reconfigured.iter().try_for_each(|&node| self.check_node(node))?;
        amendment.guests.iter().try_for_each(|guest| successor.check_node(guest.node))
    }

    /// Its traffic and any new plan are checked where they are taken up.
    pub(crate) fn check_request(&self, request: &Request) -> Checked {
        match request {
            Request::Routes { node }
            | Request::Read { node, .. }
            | Request::Write { node, .. }
            | Request::Load { node, .. }
            | Request::Launcher { node } => self.check_node(*node),
            Request::Links { links } => links.iter().try_for_each(|&link| self.check_link(link)),
            Request::Change { change } => self.check_change(change),
            Request::Capture { tap } => {
                self.check_link(tap.link).and(require(tap.end.is_none_or(|end| end < 2), "end"))
            }
            Request::Play { sample_ns, .. } => require(*sample_ns != Some(0), "interval"),
            _ => Ok(()),
        }
    }
}
