//! Elements that choose among patterns for a rewriter, as a load balancer does.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::Cell;
use core::net::Ipv4Addr;

use click::args::{FromArg, Raw, Scope};
use click::{Context, Element, Ports, element, scramble, text};

use super::rule::Target;

element! {
    /// Gives a rewriter's new flows to several patterns in turn.
    ///
    /// Write its name in the place of a rewriter's input rule. A pattern whose range is used up is passed over.
    pub static ROUND_ROBIN_IP_MAPPER = "RoundRobinIPMapper" for Mapper {
        inputs: Ports::NONE,
        outputs: Ports::NONE,
        args: {
            /// Each is a pattern or its name, and then two outputs of the rewriter, as in
            /// `SADDR SPORT DADDR DPORT FORWARD REPLY`.
            rest patterns: Vec<Raw>;
        },
        new: |setup| Mapper::new(&patterns, None, &setup.scope()),
    }
}

element! {
    /// Gives a rewriter's new flows to one of several patterns by their source address.
    ///
    /// Write its name in the place of a rewriter's input rule. The hash is consistent: when a pattern is added or
    /// taken away, only the sources that it gains or had will move. It is not Click's hash.
    pub static SOURCE_IP_HASH_MAPPER = "SourceIPHashMapper" for Mapper {
        inputs: Ports::NONE,
        outputs: Ports::NONE,
        args: {
            /// Two numbers, `NODES SEED`. Another SEED spreads the sources in another way. NODES, with which Click
            /// evens out the shares, must be above 0 and has no effect, since they are even without it.
            required hash: Vec<i64>;
            /// Each is as in RoundRobinIPMapper, and then a number that identifies its server:
            /// `SADDR SPORT DADDR DPORT FORWARD REPLY ID`.
            rest patterns: Vec<Raw>;
        },
        new: |setup| match hash[..] {
            [nodes, seed] if nodes > 0 => Mapper::new(&patterns, Some(seed as u64), &setup.scope()),
            _ => Err("the first argument must be NODES SEED, with NODES above 0".into()),
        },
    }
}

pub struct Mapper {
    targets: Vec<Target>,
    /// If it hashes, the seed of each target. A source goes to the one that gives it the highest hash.
    seeds: Vec<u64>,
    turn: Cell<usize>,
}

impl Mapper {
    fn new(patterns: &[Raw], seed: Option<u64>, scope: &Scope) -> Result<Self, String> {
        let mut mapper = Self { targets: Vec::new(), seeds: Vec::new(), turn: Cell::new(0) };
        for Raw(pattern) in patterns {
            mapper.add(pattern, seed, scope).map_err(|problem| format!("'{pattern}': {problem}"))?;
        }
        if patterns.is_empty() { Err("no patterns given".into()) } else { Ok(mapper) }
    }

    fn add(&mut self, pattern: &str, seed: Option<u64>, scope: &Scope) -> Result<(), String> {
        let mut words = text::split_words(pattern);
        if let Some(seed) = seed {
            let server = words.pop().unwrap_or_default();
            self.seeds.push(click::derive_seed(seed, &format!("{}", i64::from_arg(server, scope)?)));
        }
        self.targets.push(Target::parse(&words, scope)?);
        Ok(())
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.targets.iter()
    }

    /// The targets to try for a new flow. Each that is taken has had its turn.
    pub fn candidates(&self, source: Ipv4Addr) -> impl Iterator<Item = &Target> {
        let weight = |&number: &usize| scramble(scramble(self.seeds[number] ^ u64::from(source.to_bits())));
        let hashed = (0..self.seeds.len()).rev().max_by_key(weight);
        let count = if hashed.is_some() { 1 } else { self.targets.len() };
        let in_turn = || self.turn.replace((self.turn.get() + 1) % self.targets.len());
        (0..count).map(move |_| &self.targets[hashed.unwrap_or_else(in_turn)])
    }
}

impl Element for Mapper {
    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        let Some(old) = old.downcast_ref::<Self>() else { return };
        self.turn.set(old.turn.get() % self.targets.len());
        self.targets().zip(old.targets()).for_each(|(target, old)| target.pattern.follow(&old.pattern));
    }
}
