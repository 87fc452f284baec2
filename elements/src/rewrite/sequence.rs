//! The sequence numbers of TCP connections in which data has changed its length.

use arrayvec::ArrayVec;
use hashbrown::HashTable;

use super::flow_id::Change;
use super::table::{Mapping, Slot, has_memory_for};
use crate::headers::{TcpHeader, View, checksum, options};

/// How many changes in one direction are remembered for data that is sent again.
const STEPS: usize = 8;
/// Data this far behind cannot be sent again, since no window is larger (RFC 7323).
const LARGEST_WINDOW: i32 = 1 << 30;
const SACK: u8 = 5;

fn distance(from: u32, to: u32) -> i32 {
    to.wrapping_sub(from) as i32
}

/// What is added to the sequence numbers of one direction.
#[derive(Default)]
struct Shift {
    before_steps: i32,
    /// In order: the sender's number from which an amount is added, and that amount.
    steps: ArrayVec<(u32, i32), STEPS>,
}

impl Shift {
    fn latest(&self) -> i32 {
        self.steps.last().map_or(self.before_steps, |&(_, amount)| amount)
    }

    fn add(&mut self, from: u32, growth: i32) {
        match self.steps.last().map(|&(last, _)| distance(last, from)) {
            // The same data again.
            Some(0) => drop(self.steps.pop()),
            Some(..0) => return,
            _ if self.steps.is_full() => self.forget_oldest(),
            _ => {}
        }
        self.steps.push((from, self.latest().wrapping_add(growth)));
    }

    fn forget_oldest(&mut self) {
        self.before_steps = self.steps.remove(0).1;
    }

    fn sent(&mut self, number: u32) -> u32 {
        while self.steps.first().is_some_and(|&(from, _)| distance(from, number) >= LARGEST_WINDOW) {
            self.forget_oldest();
        }
        let step = self.steps.iter().rfind(|&&(from, _)| distance(from, number) >= 0);
        number.wrapping_add_signed(step.map_or(self.before_steps, |&(_, amount)| amount))
    }

    fn acknowledged(&self, number: u32) -> u32 {
        let less = |amount: i32| number.wrapping_sub(amount as u32);
        let step = self.steps.iter().rfind(|&&(from, amount)| distance(from, less(amount)) >= 0);
        less(step.map_or(self.before_steps, |&(_, amount)| amount))
    }
}

/// The shifts of the few flows that have any, for both directions.
#[derive(Default)]
pub struct ShiftTable(HashTable<(Slot, [Shift; 2])>);

fn hash(slot: Slot) -> u64 {
    click::scramble(slot.into())
}

impl ShiftTable {
    /// Whether there is memory for `add`.
    pub fn has_room(&self) -> bool {
        self.0.len() < self.0.capacity() || has_memory_for(2 * self.0.allocation_size())
    }

    pub fn add(&mut self, mapping: Mapping, from: u32, growth: i32) {
        let slot = mapping.slot();
        let entry = self.0.entry(hash(slot), |entry| entry.0 == slot, |entry| hash(entry.0));
        entry.or_insert_with(|| (slot, Default::default())).get_mut().1[mapping.direction()]
            .add(from, growth);
    }

    pub fn remove(&mut self, slot: Slot) {
        if let Ok(entry) = self.0.find_entry(hash(slot), |entry| entry.0 == slot) {
            entry.remove();
        }
    }

    /// What is added to the numbers of new data.
    pub fn latest(&self, mapping: Mapping) -> i32 {
        let entry = self.0.find(hash(mapping.slot()), |entry| entry.0 == mapping.slot());
        entry.map_or(0, |(_, shifts)| shifts[mapping.direction()].latest())
    }

    /// Shifts the sequence number of `segment`, and all that it acknowledges.
    #[cold]
    pub fn apply(&mut self, mapping: Mapping, segment: &mut [u8]) -> Option<()> {
        let (_, shifts) = self.0.find_mut(hash(mapping.slot()), |entry| entry.0 == mapping.slot())?;
        let header_len = TcpHeader::view(segment)?.header_len().clamp(TcpHeader::LEN, segment.len());
        let header = &mut segment[..header_len];
        let sum_before = checksum::sum(header);
        let tcp = TcpHeader::view_mut(header)?;
        tcp.sequence.set(shifts[mapping.direction()].sent(tcp.sequence.get()));
        let opposite = &shifts[mapping.direction() ^ 1];
        tcp.acknowledgment.set(opposite.acknowledged(tcp.acknowledgment.get()));
        // TCP's options have the form of IP's.
        let mut at = TcpHeader::LEN;
        while let Ok(Some(option)) = options::next(header, at) {
            at = option.end;
            if let [SACK, _, edges @ ..] = &mut header[option] {
                for edge in edges.as_chunks_mut().0 {
                    *edge = opposite.acknowledged(u32::from_be_bytes(*edge)).to_be_bytes();
                }
            }
        }
        let change = Change::between_sums(sum_before, checksum::sum(header));
        change.update(&mut TcpHeader::view_mut(header)?.checksum);
        Some(())
    }
}
