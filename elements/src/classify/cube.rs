//! Conditions as unions of cubes. A cube says, of some bytes of a packet, which values each may have.

use alloc::vec;
use alloc::vec::Vec;

use super::rule::{Condition, Layer, Test};

/// The value of a byte that lies beyond the packet's end.
pub const MISSING: usize = 256;
/// How many values a byte can have, with that one.
pub const VALUES: usize = MISSING + 1;

/// How many cubes the `and` of two unions may have, unless one of them has more already.
const MAX_PRODUCT: usize = 64;
const MAX_TERMS: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub layer: Layer,
    pub offset: u16,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Values([u64; VALUES.div_ceil(64)]);

impl Values {
    fn only(value: usize) -> Self {
        let mut values = Self::default();
        values.0[value / 64] = 1 << (value % 64);
        values
    }

    /// The bytes whose bits under `mask` are from `low` to `high`.
    fn between(mask: u8, low: u8, high: u8) -> Self {
        if mask == u8::MAX && low == high {
            return Self::only(low.into());
        }
        let mut values = Self::default();
        for byte in 0..MISSING {
            let masked = byte as u8 & mask;
            values.0[byte / 64] |= u64::from(low <= masked && masked <= high) << (byte % 64);
        }
        values
    }

    fn combine(self, other: Self, operator: fn(u64, u64) -> u64) -> Self {
        Self(core::array::from_fn(|word| operator(self.0[word], other.0[word])))
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn for_each(&self, mut visit: impl FnMut(usize)) {
        for (index, mut word) in self.0.into_iter().enumerate() {
            while word != 0 {
                visit(index * 64 + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }
}

/// Its terms are sorted by place. Without any it holds for every packet.
#[derive(Clone, Default)]
pub struct Cube(Vec<(Place, Values)>);

impl Cube {
    pub fn terms(&self) -> &[(Place, Values)] {
        &self.0
    }

    pub fn values_at(&self, place: Place) -> Option<&Values> {
        self.position(place).ok().map(|index| &self.0[index].1)
    }

    fn position(&self, place: Place) -> Result<usize, usize> {
        self.0.binary_search_by_key(&place, |&(place, _)| place)
    }

    /// None if no packet is in both.
    fn and(&self, terms: &[(Place, Values)]) -> Option<Self> {
        let mut both = Self(Vec::with_capacity(self.0.len() + terms.len()));
        both.0.extend_from_slice(&self.0);
        for &(place, mut values) in terms {
            match both.position(place) {
                Ok(index) => {
                    values = values.combine(both.0[index].1, |a, b| a & b);
                    both.0[index].1 = values;
                }
                Err(index) => both.0.insert(index, (place, values)),
            }
            if values == Values::default() {
                return None;
            }
        }
        Some(both)
    }

    /// Grows to hold `other` too, if the two differ only in the values of one byte.
    fn absorb(&mut self, other: &Self) -> bool {
        if self.0.len() != other.0.len() {
            return false;
        }
        let mut differing = self.0.iter_mut().zip(&other.0).filter(|(own, other)| *own != *other);
        match (differing.next(), differing.next()) {
            (None, _) => true,
            (Some((own, other)), None) if own.0 == other.0 => {
                own.1 = own.1.combine(other.1, |a, b| a | b);
                true
            }
            _ => false,
        }
    }
}

/// Cubes that between them hold every packet that meets a condition.
pub struct Cover {
    pub cubes: Vec<Cube>,
    /// Whether they hold no other packets. An exact cover can be exponentially large.
    pub is_exact: bool,
}

impl Cover {
    /// Takes one of `fuel` for each term that it makes, and settles for less than exactness once there is none.
    pub fn new(condition: &Condition, fuel: &mut usize) -> Self {
        let mut expansion = Expansion { fuel, is_exact: true };
        let cubes = expansion.expand(condition, true);
        Self { cubes, is_exact: expansion.is_exact }
    }
}

struct Expansion<'a> {
    fuel: &'a mut usize,
    is_exact: bool,
}

impl Expansion<'_> {
    fn spend(&mut self, amount: usize) {
        *self.fuel = self.fuel.saturating_sub(amount);
    }

    /// The cubes in which `condition` is `wanted`.
    fn expand(&mut self, condition: &Condition, wanted: bool) -> Vec<Cube> {
        if *self.fuel == 0 {
            self.is_exact = false;
            return vec![Cube::default()];
        }
        self.spend(1);
        match (condition, wanted) {
            (Condition::Test(test), _) => {
                let cubes = test_cubes(test, wanted);
                self.spend(cubes.iter().map(|cube| cube.0.len()).sum());
                cubes
            }
            (Condition::Not(inner), _) => self.expand(inner, !wanted),
            (Condition::All(parts) | Condition::Any(parts), _) if parts.len() == 1 => {
                self.expand(&parts[0], wanted)
            }
            (Condition::All(parts), true) | (Condition::Any(parts), false) => {
                parts.iter().fold(vec![Cube::default()], |cubes, part| self.restrict(cubes, part, wanted))
            }
            (Condition::Any(parts), true) | (Condition::All(parts), false) => {
                let mut cubes = Vec::new();
                parts
                    .iter()
                    .flat_map(|part| self.expand(part, wanted))
                    .for_each(|cube| add(&mut cubes, cube));
                cubes
            }
            (Condition::Choice(parts), _) => {
                let [question, then, otherwise] = &**parts;
                let mut branch = |answer, outcome| {
                    let cubes = self.expand(question, answer);
                    self.restrict(cubes, outcome, wanted)
                };
                let mut cubes = branch(true, then);
                cubes.extend(branch(false, otherwise));
                cubes
            }
        }
    }

    /// The parts of `cubes` in which `condition` is `wanted`; or all of them, if those parts are too many.
    fn restrict(&mut self, cubes: Vec<Cube>, condition: &Condition, wanted: bool) -> Vec<Cube> {
        let others = self.expand(condition, wanted);
        let is_large = cubes.len().min(others.len()) > 1 && cubes.len() * others.len() > MAX_PRODUCT;
        if is_large || *self.fuel == 0 {
            self.is_exact = false;
            return cubes;
        }
        let mut product = Vec::new();
        for cube in &cubes {
            for other in &others {
                self.spend(1 + cube.0.len() + other.0.len());
                let Some(mut both) = cube.and(&other.0) else { continue };
                self.is_exact &= both.0.len() <= MAX_TERMS;
                both.0.truncate(MAX_TERMS);
                add(&mut product, both);
            }
            if *self.fuel == 0 {
                self.is_exact = false;
                return cubes;
            }
        }
        product
    }
}

fn add(cubes: &mut Vec<Cube>, cube: Cube) {
    if !cubes.last_mut().is_some_and(|last| last.absorb(&cube)) {
        cubes.push(cube);
    }
}

fn test_cubes(test: &Test, passes: bool) -> Vec<Cube> {
    let mut cubes = Vec::new();
    let (mut low, mut high) = (test.low, test.low.wrapping_add(test.span));
    if !passes {
        let last = Place { layer: test.layer, offset: (test.end() - 1) as u16 };
        cubes.push(Cube(vec![(last, Values::only(MISSING))]));
        if test.span == u32::MAX {
            return cubes;
        }
        (low, high) = (high.wrapping_add(1), low.wrapping_sub(1));
    }
    let ranges: &[_] = if low <= high { &[(low, high)] } else { &[(0, high), (low, u32::MAX)] };
    for &(low, high) in ranges {
        let rest = Rest { layer: test.layer, offset: test.offset, mask: test.mask, low, high };
        rest.split(&Cube::default(), &mut cubes);
    }
    cubes
}

/// What a test asks of the bytes from `offset` on, which are at the top of these words.
#[derive(Clone, Copy)]
struct Rest {
    layer: Layer,
    offset: u16,
    mask: u32,
    low: u32,
    high: u32,
}

impl Rest {
    /// Adds the parts of `cube` that are in the range: where this byte is that of `low`, where it is that of `high`,
    /// and where it is between.
    fn split(self, cube: &Cube, cubes: &mut Vec<Cube>) {
        if self.mask == 0 {
            if self.low == 0 {
                add(cubes, cube.clone());
            }
            return;
        }
        let [mask, first, last] = [self.mask, self.low, self.high].map(|word| (word >> 24) as u8);
        let next = Self {
            offset: self.offset.wrapping_add(1),
            mask: self.mask << 8,
            low: self.low << 8,
            high: self.high << 8 | 0xff,
            ..self
        };
        let mut descend = |from: u8, to: u8, next: Self| {
            let place = Place { layer: self.layer, offset: self.offset };
            // The test's last byte is always looked at, which shows that the earlier ones are there.
            if from == 0 && to >= mask && next.mask != 0 {
                next.split(cube, cubes);
            } else if let Some(narrower) =
                (mask != 0).then(|| cube.and(&[(place, Values::between(mask, from, to))])).flatten()
            {
                next.split(&narrower, cubes);
            }
        };
        if first == last {
            return descend(first, first, next);
        }
        let (binds_low, binds_high) = (next.low != 0, next.high < next.mask);
        if binds_low {
            descend(first, first, Self { high: u32::MAX, ..next });
        }
        let (from, to) = (first + u8::from(binds_low), last - u8::from(binds_high));
        descend(from, to, Self { low: 0, high: u32::MAX, ..next });
        if binds_high {
            descend(last, last, Self { low: 0, ..next });
        }
    }
}
