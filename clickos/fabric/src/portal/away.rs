//! Test traffic that has gone into a kernel, where a packet cannot keep its tag.
//!
//! Its flow stays open until as many packets have come back, as they are or as answers, and taken the tag again; or until
//! no more can be expected.

use std::collections::BTreeMap;

use click::{Nanos, Packet, Pool, SECOND, Tag};
use elements::traffic::flow_of;

use super::Portal;
use crate::worker::NEVER;

/// How long after a flow's last packet went in the missing ones are given up.
const PATIENCE: Nanos = SECOND;

struct Absent {
    tag: Tag,
    count: i64,
    last_departure: Nanos,
}

#[derive(Default)]
pub struct Away {
    /// By node and flow.
    flows: BTreeMap<(usize, u32), Absent>,
    /// None expires before this.
    expiry: Option<Nanos>,
}

fn flow(packet: &Packet, portal: &dyn Portal) -> Option<u32> {
    flow_of(&packet.data()[portal.ip_offset(packet.data())?..])
}

impl Away {
    pub fn note_departures(
        &mut self,
        node: usize,
        packets: &[Packet],
        portal: &dyn Portal,
        now: Nanos,
        pool: &mut Pool,
    ) {
        for packet in packets.iter().filter(|packet| packet.tag() != Tag::NONE) {
            let Some(flow) = flow(packet, portal) else { continue };
            let absent = self.flows.entry((node, flow)).or_insert(Absent {
                tag: packet.tag(),
                count: 0,
                last_departure: now,
            });
            (absent.count, absent.last_departure) = (absent.count + 1, now);
            pool.count_elsewhere(absent.tag, 1);
            self.expiry.get_or_insert(now + PATIENCE);
        }
    }

    pub fn note_returns(
        &mut self,
        node: usize,
        packets: &mut [Packet],
        portal: &dyn Portal,
        pool: &mut Pool,
    ) {
        for packet in packets {
            if self.flows.is_empty() {
                return self.expiry = None;
            }
            let Some(key) = flow(packet, portal).map(|flow| (node, flow)) else { continue };
            let Some(absent) = self.flows.get_mut(&key) else { continue };
            pool.set_tag(packet, absent.tag);
            pool.count_elsewhere(absent.tag, -1);
            absent.count -= 1;
            if absent.count == 0 {
                self.flows.remove(&key);
            }
        }
    }

    #[inline]
    pub fn next_expiry(&self) -> Nanos {
        self.expiry.unwrap_or(NEVER)
    }

    pub fn expire(&mut self, now: Nanos, pool: &mut Pool) {
        if self.next_expiry() <= now {
            for (_, absent) in self.flows.extract_if(.., |_, absent| absent.last_departure + PATIENCE <= now)
            {
                pool.count_elsewhere(absent.tag, -absent.count);
            }
            self.expiry = self.flows.values().map(|absent| absent.last_departure + PATIENCE).min();
        }
    }
}
