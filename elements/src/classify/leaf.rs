//! Tries up to 64 cubes at once.

use alloc::boxed::Box;
use alloc::vec::Vec;

use click::Packet;

use super::cube::{MISSING, Place, VALUES};
use super::rule::Layer;
use super::tree::Entry;

pub const LEAF_CUBES: usize = u64::BITS as usize;

pub struct Leaf {
    /// By layer.
    columns: [Box<[Column]>; 4],
    /// The bits of the cubes that are not exact.
    pub inexact: u64,
    /// The rule of each cube; then a number beyond all rules.
    pub rules: Box<[u32; LEAF_CUBES + 1]>,
}

/// Which cubes allow each value of one byte. Most values share their word, so each word is kept once.
struct Column {
    offset: u16,
    if_missing: u64,
    words: Box<[u64]>,
    word_of: [u8; MISSING],
}

impl Leaf {
    /// `entries` are in the order of their rules, and no more than `LEAF_CUBES`.
    pub fn new(entries: &[&Entry]) -> Self {
        let mut leaf =
            Self { columns: Default::default(), inexact: 0, rules: Box::new([u32::MAX; LEAF_CUBES + 1]) };
        let mut places = Vec::new();
        for (bit, entry) in entries.iter().enumerate() {
            leaf.rules[bit] = entry.rule;
            leaf.inexact |= u64::from(!entry.is_exact) << bit;
            for &(place, _) in entry.cube.terms() {
                if let Err(index) = places.binary_search(&place) {
                    places.insert(index, place);
                }
            }
        }
        for places in places.chunk_by(|a, b| a.layer == b.layer) {
            leaf.columns[places[0].layer as usize] =
                places.iter().map(|&place| Column::new(place, entries)).collect();
        }
        leaf
    }

    pub fn bytes(&self) -> usize {
        let columns = self.columns.iter().flatten();
        size_of_val(&*self.rules)
            + columns.map(|column| size_of::<Column>() + size_of_val(&*column.words)).sum::<usize>()
    }

    #[inline(always)]
    pub fn matches(&self, packet: &Packet) -> u64 {
        // Written out, since the compiler would choose each layer's bytes through a table of jumps.
        self.matches_in(Layer::Data, packet)
            & self.matches_in(Layer::Link, packet)
            & self.matches_in(Layer::Network, packet)
            & self.matches_in(Layer::Transport, packet)
    }

    #[inline(always)]
    fn matches_in(&self, layer: Layer, packet: &Packet) -> u64 {
        let columns = &self.columns[layer as usize];
        if columns.is_empty() {
            return u64::MAX;
        }
        let bytes = layer.of(packet);
        columns.iter().fold(u64::MAX, |matches, column| match bytes.get(usize::from(column.offset)) {
            Some(&byte) => matches & column.words[usize::from(column.word_of[usize::from(byte)])],
            None => matches & column.if_missing,
        })
    }
}

impl Column {
    fn new(place: Place, entries: &[&Entry]) -> Self {
        let (mut allowing, mut indifferent) = ([0u64; VALUES], 0);
        for (bit, entry) in entries.iter().enumerate() {
            match entry.cube.values_at(place) {
                Some(values) => values.for_each(|value| allowing[value] |= 1 << bit),
                None => indifferent |= 1 << bit,
            }
        }
        let mut words = Vec::new();
        let word_of = core::array::from_fn(|value| {
            let word = allowing[value] | indifferent;
            words.iter().position(|&known| known == word).unwrap_or_else(|| {
                words.push(word);
                words.len() - 1
            }) as u8
        });
        Self {
            offset: place.offset,
            if_missing: allowing[MISSING] | indifferent,
            words: words.into(),
            word_of,
        }
    }
}

/// A leaf that looks only at IP addresses and at a few bytes around them, and has few words. Most short access lists
/// make one. Its loops are of fixed length, and need no check of any bound.
pub struct HeaderLeaf {
    /// By byte of the IP header, and of what follows; then by its value: a place in `words`.
    network: [[u8; MISSING]; NETWORK_BYTES.len()],
    transport: [[u8; MISSING]; TRANSPORT_BYTES],
    words: [u64; 1 << u8::BITS],
}

/// The version, the fragment offset, the protocol and the addresses.
const NETWORK_BYTES: [usize; 12] = [0, 6, 7, 9, 12, 13, 14, 15, 16, 17, 18, 19];
/// The ports, or ICMP's type and code.
const TRANSPORT_BYTES: usize = 4;

impl HeaderLeaf {
    pub fn of(leaf: &Leaf) -> Option<Box<Self>> {
        let mut words = alloc::vec![u64::MAX];
        let (network, transport) = ([[0; MISSING]; NETWORK_BYTES.len()], [[0; MISSING]; TRANSPORT_BYTES]);
        let mut made = Box::new(Self { network, transport, words: [0; 1 << u8::BITS] });
        for (layer, column) in
            leaf.columns.iter().enumerate().flat_map(|(layer, all)| all.iter().map(move |one| (layer, one)))
        {
            let offset = usize::from(column.offset);
            let places = match layer {
                _ if layer == Layer::Network as usize => {
                    &mut made.network[NETWORK_BYTES.binary_search(&offset).ok()?]
                }
                _ if layer == Layer::Transport as usize => made.transport.get_mut(offset)?,
                _ => return None,
            };
            for (place, &own) in places.iter_mut().zip(&column.word_of) {
                *place = (words.len() + usize::from(own)).try_into().ok()?;
            }
            words.extend(&column.words);
        }
        made.words.get_mut(..words.len())?.copy_from_slice(&words);
        Some(made)
    }

    /// None if the packet lacks any of the bytes.
    #[inline(always)]
    pub fn matches(&self, packet: &Packet) -> Option<u64> {
        let (ip, ports) =
            (packet.network().first_chunk::<20>()?, packet.transport().first_chunk::<TRANSPORT_BYTES>()?);
        let word = |places: &[u8; MISSING], byte: u8| self.words[usize::from(places[usize::from(byte)])];
        let mut matches = u64::MAX;
        for (places, &offset) in self.network.iter().zip(&NETWORK_BYTES) {
            matches &= word(places, ip[offset]);
        }
        Some(
            self.transport
                .iter()
                .zip(ports)
                .fold(matches, |matches, (places, &byte)| matches & word(places, byte)),
        )
    }
}
