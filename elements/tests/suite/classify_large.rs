//! Long and awkward lists of rules, which are indexed, mean what they would if they were tried in turn.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use click::harness::Harness;
use click::{Prefix, Random};

const OUTPUTS: usize = 3;

struct Dice(Random);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0.next_u64() as usize % limit
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// Within a few sites, so that rules overlap.
    fn address(&mut self) -> u32 {
        self.pick(&[0x0a00_0000, 0x0a40_0000, 0xac10_0000, 0xc0a8_0000]) | self.below(1 << 18) as u32
    }
}

/// Checks that each packet leaves by the output that `expected` gives, or by none.
fn check(element: &str, packets: &[Vec<u8>], expected: impl Fn(&[u8]) -> Option<usize>) {
    let config =
        format!("FromDevice(0) -> MarkIPHeader -> {element} => ToDevice(0), ToDevice(1), ToDevice(2)");
    let mut node = Harness::new(&elements::registry(), &config).unwrap();
    node.receive(0, packets);
    let outputs: Vec<_> = packets.iter().map(|packet| expected(packet)).collect();
    for output in 0..OUTPUTS {
        let wanted = packets.iter().zip(&outputs).filter(|&(_, &goes)| goes == Some(output));
        let wanted: Vec<_> = wanted.map(|(packet, _)| packet.clone()).collect();
        assert!(!wanted.is_empty(), "no packet is for output {output}");
        assert!(node.frames(output) == wanted, "output {output}");
    }
}

struct Rule {
    networks: [Prefix; 2],
    protocol: u8,
    ports: Option<RangeInclusive<u16>>,
}

impl Rule {
    fn new(dice: &mut Dice) -> Self {
        let lengths: [&[u8]; 2] = [&[0, 0, 9, 16, 19, 24, 27, 32], &[15, 20, 23, 24, 30, 32, 32]];
        let networks =
            lengths.map(|lengths| Prefix { address: dice.address().into(), len: dice.pick(lengths) });
        let (low, span) = (dice.below(3000) as u16, dice.below(2000) as u16);
        let ports =
            dice.pick(&[None, Some(low..=low), Some(80..=80), Some(low..=low + span), Some(1024..=65535)]);
        Self { networks, protocol: dice.pick(&[6, 6, 17]), ports }
    }

    fn text(&self) -> String {
        let ports =
            self.ports.iter().map(|ports| format!("dst port >= {} and <= {}", ports.start(), ports.end()));
        let [source, destination] = self.networks;
        format!("src {source} dst {destination} proto {} {}", self.protocol, ports.collect::<String>())
    }

    /// One that matches, or nearly.
    fn packet(&self, dice: &mut Dice) -> Vec<u8> {
        let mut packet =
            vec![0x45, 0, 0, 24, 0, 0, 0, u8::from(dice.below(20) == 0), 64, self.protocol, 0, 0];
        for network in self.networks {
            let mask = network.mask() << u32::from(dice.below(8) == 0);
            packet.extend((network.address.to_bits() & mask | dice.address() & !mask).to_be_bytes());
        }
        let (low, high) = self.ports.clone().unwrap_or(0..=9).into_inner();
        let port = dice.pick(&[low, high, low.midpoint(high), low.wrapping_sub(1), high.wrapping_add(1)]);
        packet.extend([1, port].map(u16::to_be_bytes).concat());
        packet.truncate(dice.pick(&[24, 24, 24, 24, 24, 24, 22]));
        packet
    }

    fn matches(&self, packet: &[u8]) -> bool {
        let address = |at: usize| Ipv4Addr::new(packet[at], packet[at + 1], packet[at + 2], packet[at + 3]);
        let port = || {
            packet.get(22..24).filter(|_| packet[7] == 0).map(|port| u16::from_be_bytes([port[0], port[1]]))
        };
        packet[9] == self.protocol
            && self.networks[1].contains(address(16))
            && self.networks[0].contains(address(12))
            && self.ports.as_ref().is_none_or(|ports| port().is_some_and(|port| ports.contains(&port)))
    }
}

#[test]
fn access_lists_of_any_length() {
    let dice = &mut Dice(Random::new(1));
    for length in [10, 100, 2000] {
        let rules: Vec<_> = (0..length).map(|_| Rule::new(dice)).collect();
        let actions = ["0", "1", "2", "deny"].iter().cycle();
        let texts: Vec<_> =
            actions.zip(&rules).map(|(action, rule)| format!("{action} {}", rule.text())).collect();
        let packets: Vec<_> = rules.iter().cycle().take(2000).map(|rule| rule.packet(dice)).collect();
        check(&format!("IPFilter({})", texts.join(",")), &packets, |packet| {
            rules.iter().position(|rule| rule.matches(packet)).map(|number| number % 4)
        });
    }
}

fn noise(dice: &mut Dice) -> Vec<Vec<u8>> {
    let packet = |_| [0x45].into_iter().chain((0..39).map(|_| dice.below(4) as u8)).collect();
    (0..400).map(packet).collect()
}

#[test]
fn a_rule_that_would_expand_to_a_million_alternatives() {
    let pairs = (1..=20).map(|at| format!("(ip[{at}] > 0 or ip[{}] > 0)", at + 19));
    let filter = format!("IPFilter(0 ip[1] 3, 1 {}, 2 ip[2] < 3)", pairs.collect::<String>());
    check(&filter, &noise(&mut Dice(Random::new(2))), |packet| {
        let has_all_pairs = (1..=20).all(|at| packet[at] > 0 || packet[at + 19] > 0);
        [packet[1] == 3, has_all_pairs, packet[2] < 3].iter().position(|&holds| holds)
    });
}

#[test]
fn choices_that_ask_choices() {
    let nest = |inner, at| format!("({inner} ? ip[{at}] > 0 : ip[{at}] > 2)");
    let filter = format!("IPFilter(0 ip[1] 3, 1 {}, 2 -)", (1..40).fold("true".into(), nest));
    check(&filter, &noise(&mut Dice(Random::new(3))), |packet| {
        let holds = (1..40).fold(true, |inner, at| packet[at] > if inner { 0 } else { 2 });
        [packet[1] == 3, holds, true].iter().position(|&holds| holds)
    });
}

#[test]
fn masks_that_no_fork_can_tell_apart() {
    let dice = &mut Dice(Random::new(4));
    let rules: Vec<[_; 8]> =
        (0..300).map(|_| [(); 8].map(|()| (1 + dice.below(39), 1 << dice.below(2)))).collect();
    let text = |(number, bits): (usize, &[(usize, u8); 8])| {
        format!(
            "{} {}",
            number % OUTPUTS,
            bits.map(|(at, bit)| format!("ip[{at}] & {bit} != 0")).join(" and ")
        )
    };
    let texts: Vec<_> = rules.iter().enumerate().map(text).collect();
    check(&format!("IPFilter({})", texts.join(",")), &noise(dice), |packet| {
        let first = rules.iter().position(|bits| bits.iter().all(|&(at, bit)| packet[at] & bit != 0));
        first.map(|number| number % OUTPUTS)
    });
}
