//! IPv6 packets for tests.

use std::net::Ipv6Addr;

use super::naive_checksum;

pub const ICMP: u8 = 58;

pub fn octets(address: &str) -> [u8; 16] {
    address.parse::<Ipv6Addr>().unwrap().octets()
}

#[derive(Clone, Copy)]
pub struct Ip6<'a> {
    pub next_header: u8,
    pub hop_limit: u8,
    pub source: &'a str,
    pub destination: &'a str,
}

pub const IP6: Ip6 =
    Ip6 { next_header: 17, hop_limit: 64, source: "2001:db8::1", destination: "2001:db8::2" };

impl Ip6<'_> {
    pub fn packet(&self, payload: &[u8]) -> Vec<u8> {
        let [high, low] = (payload.len() as u16).to_be_bytes();
        let start = [0x60, 0, 0, 0, high, low, self.next_header, self.hop_limit];
        [&start[..], &octets(self.source), &octets(self.destination), payload].concat()
    }

    /// With the payload's checksum written `at` bytes into it.
    pub fn summed(&self, payload: &[u8], at: usize) -> Vec<u8> {
        let mut packet = self.packet(payload);
        let sum = naive_checksum(&[&packet[4..6], &[0, self.next_header], &packet[8..]].concat());
        packet[40 + at..][..2].copy_from_slice(&sum.to_be_bytes());
        packet
    }
}
