//! Patterns: what a new flow's addresses and ports become.

use alloc::string::String;
use core::cell::Cell;
use core::fmt;
use core::net::Ipv4Addr;

use click::args::{FromArg, Scope};
use click::{Context, Prefix};

use super::flow_id::FlowId;
use super::kind::{Kind, ping_ports};
use super::table::{Key, Table};

/// Where the search for a free port or address starts.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Start {
    /// At the flow's own port, if that is in the range and free, and otherwise at random.
    #[default]
    Own,
    Random,
    AfterLast,
}

/// In each field, zero leaves the packet's own value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Shape {
    source: u32,
    source_port: u16,
    destination: u32,
    destination_port: u16,
    /// Whether it was written with ports. If so its range is of source ports, and otherwise of source addresses.
    has_ports: bool,
    /// How many values follow the first of the range.
    spread: u32,
    start: Start,
}

pub struct Pattern {
    shape: Shape,
    /// The place in the range after the one that was given last.
    next: Cell<u32>,
}

impl Pattern {
    /// Reads `SADDR SPORT DADDR DPORT`, `SADDR DADDR IDENTIFIER` or `SADDR DADDR`. The errors are Click's.
    pub fn parse(words: &[&str], scope: &Scope) -> Result<Self, String> {
        let (source, source_port, destination, destination_port) = match *words {
            [source, destination] => (source, "-", destination, "-"),
            [source, destination, identifier] => (source, identifier, destination, "-"),
            [source, source_port, destination, port] => (source, source_port, destination, port),
            _ => return Err("syntax error".into()),
        };
        let mut shape = Shape { has_ports: words.len() > 2, ..Shape::default() };
        if source != "-" {
            (shape.source, shape.spread, shape.start) =
                addresses(source, scope).ok_or("bad source address")?;
        }
        if shape.has_ports {
            (shape.source_port, shape.spread, shape.start) =
                ports(source_port, scope).ok_or("bad source port")?;
        }
        if destination != "-" {
            shape.destination = address(destination, scope).ok_or("bad destination address")?;
        }
        shape.destination_port = port(destination_port, scope).ok_or("bad destination port")?;
        Ok(Self { shape, next: Cell::new(0) })
    }

    /// Goes on through the range from where `old` was, if that is the same pattern.
    pub fn follow(&self, old: &Self) {
        if self.shape == old.shape {
            self.next.set(old.next.get());
        }
    }

    /// What `key` becomes, such that the replies are those of no other flow. None if the whole range is taken.
    /// Without a range there is no choice, and the new flow will take over from any other.
    pub fn choose(&self, cx: &mut Context, kind: Kind, table: &mut Table, key: Key) -> Option<FlowId> {
        let Shape { spread, start, has_ports, source_port, .. } = self.shape;
        let candidate = |place| self.shape.apply(kind, key.id, place);
        if spread == 0 {
            return Some(candidate(0));
        }
        let reply = |place| Key { id: candidate(place).reversed(), ..key };
        let is_free = |&place: &u32| table.find(reply(place)).is_none();
        let own = key.id.source_port().checked_sub(source_port).map(u32::from);
        let own = own.filter(|&place| has_ports && start == Start::Own && place <= spread).filter(is_free);
        let first = own.unwrap_or_else(|| match start {
            Start::AfterLast if self.next.get() <= spread => self.next.get(),
            Start::AfterLast => 0,
            Start::Own | Start::Random => draw(cx, spread),
        });
        let range = Some([reply(0), reply(spread)]);
        let mut place = None;
        if table.exhausted != range {
            place = (first..=spread).chain(0..first).find(is_free);
        }
        if place.is_none() {
            table.exhausted = range;
        }
        // As in Click, pings never run out of identifiers: a new one takes over from an old one.
        let place = place.or((kind == Kind::Ping).then_some(first))?;
        self.next.set(place.wrapping_add(1));
        Some(candidate(place))
    }
}

impl Shape {
    fn apply(&self, kind: Kind, flow: FlowId, place: u32) -> FlowId {
        let (address_step, port_step) = if self.has_ports { (0, place as u16) } else { (place, 0) };
        let port_is_set = self.source_port != 0 || (self.has_ports && self.spread > 0);
        let address_is_set = self.source != 0 || (!self.has_ports && self.spread > 0);
        let new = FlowId::new(
            if address_is_set { (self.source + address_step).into() } else { flow.source() },
            if port_is_set { self.source_port + port_step } else { flow.source_port() },
            if self.destination != 0 { self.destination.into() } else { flow.destination() },
            if self.destination_port != 0 { self.destination_port } else { flow.destination_port() },
        );
        if kind == Kind::Ping { ping_ports(new, new.source_port()) } else { new }
    }
}

/// A number up to `most`. It is the one that Click would draw after the same RandomSeed.
fn draw(cx: &mut Context, most: u32) -> u32 {
    if most == 1 {
        return cx.shared_random().draw() >> 14 & 1;
    }
    let share = ((1 << 31) / (u64::from(most) + 1)).max(1) as u32;
    loop {
        let number = cx.shared_random().draw() / share;
        if number <= most {
            return number;
        }
    }
}

fn split_start(word: &str) -> (&str, Start) {
    let marked = |mark, start| word.strip_suffix(mark).map(|range| (range, start));
    marked('#', Start::AfterLast).or(marked('?', Start::Random)).unwrap_or((word, Start::Own))
}

fn address(word: &str, scope: &Scope) -> Option<u32> {
    Ipv4Addr::from_arg(word, scope).ok().map(Ipv4Addr::to_bits)
}

/// The first address, how many follow, and where a search starts.
fn addresses(word: &str, scope: &Scope) -> Option<(u32, u32, Start)> {
    let (range, start) = split_start(word);
    let subnet = || {
        let prefix = Prefix::from_arg(range, scope).ok().filter(|prefix| prefix.len > 0)?.network();
        // The subnet's own address and its broadcast address are left out.
        let margin = u32::from(prefix.len < 31);
        Some((prefix.address.to_bits() + margin, prefix.last_address().to_bits() - margin))
    };
    let ends = || range.split_once('-').and_then(|(low, high)| address(low, scope).zip(address(high, scope)));
    // The name of a subnet alone also reads as an address, one without host bits.
    let is_host = |&one: &u32| subnet().is_none_or(|(low, _)| low != one.wrapping_add(1));
    let (low, high) =
        address(range, scope).filter(is_host).map(|one| (one, one)).or_else(ends).or_else(subnet)?;
    Some((low, high.checked_sub(low)?, start))
}

fn port(word: &str, scope: &Scope) -> Option<u16> {
    if word == "-" { Some(0) } else { u16::from_arg(word, scope).ok().filter(|&port| port > 0) }
}

/// As `addresses`.
fn ports(word: &str, scope: &Scope) -> Option<(u16, u32, Start)> {
    if let Some(port) = port(word, scope) {
        return Some((port, 0, Start::Own));
    }
    let (range, start) = split_start(word);
    let (low, high) = range.split_once('-')?;
    let (low, high) = (u16::from_arg(low, scope).ok()?, u16::from_arg(high, scope).ok()?);
    Some((low, high.checked_sub(low)?.into(), start))
}

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Shape { source, source_port, destination, destination_port, has_ports, spread, .. } = self.shape;
        let field =
            |out: &mut fmt::Formatter<'_>, first: u32, spread: u32, is_port: bool| match (first, spread) {
                (0, 0) => write!(out, "-"),
                (_, 0) if is_port => write!(out, "{first}"),
                (_, 0) => write!(out, "{}", Ipv4Addr::from(first)),
                _ if is_port => write!(out, "{first}-{}", first + spread),
                _ => write!(out, "{}-{}", Ipv4Addr::from(first), Ipv4Addr::from(first + spread)),
            };
        field(out, source, if has_ports { 0 } else { spread }, false)?;
        if has_ports {
            out.write_str(" ")?;
            field(out, source_port.into(), spread, true)?;
        }
        out.write_str(" ")?;
        field(out, destination, 0, false)?;
        if has_ports {
            out.write_str(" ")?;
            field(out, destination_port.into(), 0, true)?;
        }
        Ok(())
    }
}
