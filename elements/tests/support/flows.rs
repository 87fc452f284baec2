//! Packets of flows, and a NAT to send them through.

use click::harness::Harness;

use super::{IP, Ip, configured, fed, naive_checksum, send_to, with_checksum};

/// An address and a port.
pub type End = ([u8; 4], u16);

pub const INSIDE: End = ([10, 0, 0, 2], 5000);
pub const SERVER: End = ([8, 0, 0, 8], 53);
pub const PUBLIC: [u8; 4] = [9, 0, 0, 1];

pub const FIN: u8 = 1;
pub const SYN: u8 = 2;
pub const RST: u8 = 4;
pub const ACK: u8 = 16;

pub fn transport(protocol: u8, from: End, to: End, after_ports: &[u8], checksum_at: usize) -> Vec<u8> {
    let mut segment = [&from.1.to_be_bytes(), &to.1.to_be_bytes(), after_ports].concat();
    let len = (segment.len() as u16).to_be_bytes();
    let sum = naive_checksum(&[&from.0[..], &to.0, &[0, protocol], &len, &segment].concat());
    let sum = if sum == 0 && protocol == 17 { 0xffff } else { sum };
    segment[checksum_at..][..2].copy_from_slice(&sum.to_be_bytes());
    Ip { protocol, source: from.0, destination: to.0, ..IP }.packet(&segment)
}

pub fn udp(from: End, to: End, data: &[u8]) -> Vec<u8> {
    transport(17, from, to, &[&(8 + data.len() as u16).to_be_bytes(), &[0, 0], data].concat(), 6)
}

pub fn tcp(from: End, to: End, flags: u8, data: &[u8]) -> Vec<u8> {
    transport(6, from, to, &[&[0; 8][..], &[0x50, flags], &[0; 6], data].concat(), 16)
}

pub fn ping(kind: u8, source: [u8; 4], destination: [u8; 4], identifier: u8) -> Vec<u8> {
    let message = with_checksum(vec![kind, 0, 0, 0, 0, identifier, 0, 0], 2);
    Ip { protocol: 1, source, destination, ..IP }.packet(&message)
}

pub fn ends_of(packet: &[u8]) -> (End, End) {
    let end = |address: usize, port: usize| {
        (packet[address..][..4].try_into().unwrap(), u16::from_be_bytes([packet[port], packet[port + 1]]))
    };
    (end(12, 20), end(16, 22))
}

/// The rewriter `nat`, with `rule` for device 0. From device 1 it takes only known flows. Output N is device N.
pub fn nat_config(class: &str, rule: &str, keywords: &str) -> String {
    fed(&format!(
        "MarkIPHeader -> nat :: {class}({rule}, drop, {keywords}) -> ToDevice(0);
         FromDevice(1) -> Strip(14) -> MarkIPHeader -> [1]nat[1] -> ToDevice(1);"
    ))
}

pub fn nat(class: &str, rule: &str, keywords: &str) -> Harness {
    configured(&nat_config(class, rule, keywords))
}

/// What leaves on device 1 when `packets` arrive there.
pub fn reply(node: &mut Harness, packets: &[Vec<u8>]) -> Vec<Vec<u8>> {
    send_to(node, 1, packets);
    node.frames(1)
}
