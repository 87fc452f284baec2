//! Packets for tests, built without the library's own code.
#![allow(dead_code, reason = "each test program uses its own part")]

pub mod disk;
pub mod flows;
pub mod ip6;

use click::harness::Harness;
use proptest::test_runner::{Config, RngSeed};

pub const NONE: [Vec<u8>; 0] = [];

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn hex(text: &str) -> Vec<u8> {
    let digits = text.replace(char::is_whitespace, "");
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}

/// RFC 1071, a byte at a time.
pub fn naive_checksum(bytes: &[u8]) -> u16 {
    let mut sum: u64 =
        bytes.iter().zip([8, 0].iter().cycle()).map(|(&byte, shift)| u64::from(byte) << shift).sum();
    while sum > 0xffff {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    !sum as u16
}

/// `bytes` with their checksum written at `at`.
pub fn with_checksum(mut bytes: Vec<u8>, at: usize) -> Vec<u8> {
    let sum = naive_checksum(&bytes);
    bytes[at..at + 2].copy_from_slice(&sum.to_be_bytes());
    bytes
}

#[derive(Clone)]
pub struct Ip {
    pub id: u16,
    pub fragment: u16,
    pub ttl: u8,
    pub protocol: u8,
    pub source: [u8; 4],
    pub destination: [u8; 4],
    /// In hex.
    pub options: &'static str,
}

pub const IP: Ip =
    Ip { id: 1, fragment: 0, ttl: 64, protocol: 9, source: [1; 4], destination: [2; 4], options: "" };

impl Ip {
    pub fn packet(&self, payload: &[u8]) -> Vec<u8> {
        let options = hex(self.options);
        let mut header = vec![0x45 + options.len() as u8 / 4, 0];
        for word in [(20 + options.len() + payload.len()) as u16, self.id, self.fragment] {
            header.extend(word.to_be_bytes());
        }
        header.extend([self.ttl, self.protocol, 0, 0]);
        header.extend([&self.source[..], &self.destination, &options].concat());
        [&with_checksum(header, 10), payload].concat()
    }
}

pub fn packet_to(destination: [u8; 4], payload: &[u8]) -> Vec<u8> {
    Ip { destination, ..IP }.packet(payload)
}

/// A configuration that takes what `send` sends into `chain`.
pub fn fed(chain: &str) -> String {
    format!("FromDevice(0) -> Strip(14) -> {chain}")
}

#[track_caller]
pub fn configured(config: &str) -> Harness {
    Harness::new(&elements::registry(), config).unwrap()
}

#[track_caller]
pub fn start(chain: &str) -> Harness {
    configured(&fed(chain))
}

#[track_caller]
pub fn assert_refused(chain: &str, cause: &str) {
    let error = Harness::new(&elements::registry(), &fed(chain)).err().expect("an error");
    assert!(error.contains(cause), "{error}");
}

/// Delivers `packets` in unicast frames, all at once.
pub fn send(node: &mut Harness, packets: &[Vec<u8>]) {
    send_to(node, 0, packets);
}

pub fn send_to(node: &mut Harness, device: usize, packets: &[Vec<u8>]) {
    let frames: Vec<_> = packets.iter().map(|packet| [&[2; 14][..], packet].concat()).collect();
    node.receive(device, &frames);
}

/// What leaves on device 0 when `packets` are sent.
pub fn pass(node: &mut Harness, packets: &[Vec<u8>]) -> Vec<Vec<u8>> {
    send(node, packets);
    node.frames(0)
}

/// What `chain` makes of one packet.
pub fn through(chain: &str, packet: Vec<u8>) -> Vec<Vec<u8>> {
    pass(&mut start(&format!("{chain} -> ToDevice(0)")), &[packet])
}
