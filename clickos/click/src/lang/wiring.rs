//! Turns connections that pass through compounds and groups into direct ones.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec;
use alloc::vec::Vec;

use super::diagnostic::{Report, Stop};
use super::limits::{Budget, Resource};
use super::{Connection, Landmark};

/// One end of a connection, before junctions are removed.
#[derive(Clone, Copy)]
pub enum Terminal {
    /// An index into the flat elements.
    Element(usize),
    Junction(usize),
}

/// Where a packet goes next.
#[derive(Clone, Copy)]
enum Target {
    Input {
        element: usize,
        port: u32,
    },
    /// An index into [`Wiring::relays`].
    Relay(usize),
}

#[derive(Default)]
pub struct Wiring<'a> {
    junction_count: usize,
    /// The connections that leave an element: the element, its output, the target and the place.
    sources: Vec<(usize, u32, Target, &'a Landmark)>,
    /// A relay is one port of a junction. These are the targets of each.
    relays: Vec<Vec<Target>>,
    relay_of_port: BTreeMap<(usize, u32), usize>,
}

impl<'a> Wiring<'a> {
    pub fn add_junction(&mut self) -> Terminal {
        self.junction_count += 1;
        Terminal::Junction(self.junction_count - 1)
    }

    pub fn connect(
        &mut self,
        (from, output): (Terminal, u32),
        (to, input): (Terminal, u32),
        at: &'a Landmark,
    ) {
        let target = match to {
            Terminal::Element(element) => Target::Input { element, port: input },
            Terminal::Junction(junction) => Target::Relay(self.relay(junction, input)),
        };
        match from {
            Terminal::Element(element) => self.sources.push((element, output, target, at)),
            Terminal::Junction(junction) => {
                let relay = self.relay(junction, output);
                self.relays[relay].push(target);
            }
        }
    }

    /// One connection for each output and each input that it reaches.
    pub fn into_connections(mut self, report: &mut Report) -> Result<Vec<Connection>, Stop> {
        self.shorten_chains();
        let mut budget = Budget::default();
        let mut connections = Vec::new();
        let mut seen = BTreeSet::new();
        let mut last_visitor = vec![usize::MAX; self.relays.len()];
        let mut pending = Vec::new();
        for (visitor, &(from, output, target, at)) in self.sources.iter().enumerate() {
            pending.push(target);
            while let Some(target) = pending.pop() {
                budget.spend(Resource::Steps, 1, at, report)?;
                match target {
                    Target::Input { element: to, port: input } if seen.insert((from, output, to, input)) => {
                        budget.spend(Resource::Connections, 1, at, report)?;
                        let (output, input) = (output as usize, input as usize);
                        connections.push(Connection { from, output, to, input, at: at.clone() });
                    }
                    Target::Relay(relay) if last_visitor[relay] != visitor => {
                        last_visitor[relay] = visitor;
                        pending.extend(self.relays[relay].iter().rev());
                    }
                    _ => {}
                }
            }
        }
        Ok(connections)
    }

    fn relay(&mut self, junction: usize, port: u32) -> usize {
        *self.relay_of_port.entry((junction, port)).or_insert_with(|| {
            self.relays.push(Vec::new());
            self.relays.len() - 1
        })
    }

    /// Points each relay that has one target at the end of its run of such relays. Many outputs that feed one long
    /// run would otherwise each walk all of it.
    fn shorten_chains(&mut self) {
        let mut visited = vec![false; self.relays.len()];
        let mut run = Vec::new();
        for start in 0..self.relays.len() {
            let mut end = Target::Relay(start);
            while let Target::Relay(relay) = end
                && let [next] = self.relays[relay][..]
            {
                end = next;
                if visited[relay] {
                    break;
                }
                visited[relay] = true;
                run.push(relay);
            }
            for relay in run.drain(..) {
                self.relays[relay][0] = end;
            }
        }
    }
}
