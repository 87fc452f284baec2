//! Sound frames to start from, and the repair of others, so that they get past the checks of lengths and checksums.

use std::net::Ipv6Addr;

use elements::headers::{Ipv4Header, View, checksum};
use elements::ip6::header::Ipv6Header;

const ETHERNET: usize = 14;

pub fn hex(digits: &str) -> Vec<u8> {
    let digits = digits.replace(' ', "");
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}

fn frame(payload: &str) -> Vec<u8> {
    let mut frame = hex(&format!("020000000000 020000000102 {payload}"));
    repair(&mut frame);
    frame
}

/// From the neighbour on eth0 of `Harness::node`.
pub fn ipv4(destination: [u8; 4], protocol: u8, message: &str) -> Vec<u8> {
    let destination = u32::from_be_bytes(destination);
    frame(&format!("0800 4500 0000 0001 0000 40{protocol:02x} 0000 0a000002 {destination:08x} {message}"))
}

fn ipv6(source: &str, destination: &str, protocol: u8, message: &str) -> Vec<u8> {
    let [source, destination] = [source, destination].map(|text| text.parse::<Ipv6Addr>().unwrap().to_bits());
    frame(&format!("86dd 60000000 0000 {protocol:02x}ff {source:032x} {destination:032x} {message}"))
}

/// The answers of the neighbour on `device` to ARP and to IPv6's discovery.
pub fn introductions(device: u8) -> [Vec<u8>; 2] {
    let [theirs, ours] = [2, 1].map(|host| format!("fd00:0:0:{device}::{host}"));
    [
        frame(&format!(
            "0806 0001 0800 0604 0002 020000000102 0a000{device}02 02000000000{device} 0a000{device}01"
        )),
        ipv6(
            &theirs,
            &ours,
            58,
            &format!("8800 0000 60000000 fd0000000000000{device} 0000000000000002 0201 020000000102"),
        ),
    ]
}

const PROBE: &str = "c11c 00000001 00000000 0000000000000000";
const SYN: &str = "c000 0015 00000001 00000000 9002 ffff 0000 0000 fd0cc11c 00000002 00010000 020405b4";

/// UDP, TCP, a ping, and an error about that UDP's answer.
pub fn ipv4_to(destination: [u8; 4]) -> [Vec<u8>; 4] {
    [
        ipv4(destination, 17, &format!("c000 0050 0000 0000 {PROBE}")),
        ipv4(destination, 6, SYN),
        ipv4(destination, 1, &format!("0800 0000 0001 0001 {PROBE}")),
        ipv4(
            destination,
            1,
            "0303 0000 00000000 4500001c 00000000 40110000 0a000102 0a000002 0050 c000 0008 0000",
        ),
    ]
}

/// One of each kind that a built-in node knows.
pub fn samples() -> Vec<Vec<u8>> {
    let mut frames = vec![
        frame("0806 0001 0800 0604 0001 020000000102 0a000002 000000000000 0a000001"),
        frame("0800 4500 0000 0002 2000 4011 0000 0a000002 0a000001 c000 0050 0010 0000"),
        frame("0800 4500 0000 0002 0001 4011 0000 0a000002 0a000001 0001020304050607"),
        frame(
            "0800 4900 0000 0003 0000 4011 0000 0a000002 0a000102 07070400 00000001 44080500 00000000 c000 0050 0000 0000",
        ),
        ipv4(
            [224, 0, 0, 9],
            17,
            "0208 0208 0000 0000 0202 0000 0002 0000 c0a80100 ffffff00 00000000 00000001",
        ),
        ipv6(
            "fe80::2",
            "ff02::9",
            17,
            "0209 0209 0000 0000 0201 0000 20010db8000000000000000000000000 0000 2001",
        ),
        ipv6(
            "fd00::2",
            "ff02::1:ff00:1",
            58,
            "8700 0000 00000000 fd000000000000000000000000000001 0101 020000000102",
        ),
        ipv6("fd00::2", "fd00::1", 58, &format!("8000 0000 0001 0001 {PROBE}")),
        ipv6("fd00::2", "fd00::1", 6, SYN),
        ipv6("fd00::2", "fd00:0:0:1::2", 17, &format!("c000 0050 0000 0000 {PROBE}")),
    ];
    frames.extend(introductions(0).into_iter().chain(ipv4_to([10, 0, 0, 1])));
    frames
}

/// Sets the lengths and checksums of an IP frame, as far as it has them.
pub fn repair(frame: &mut [u8]) {
    match frame.split_at_mut_checked(ETHERNET) {
        Some(([.., 0x08, 0x00], packet)) => repair_ipv4(packet),
        Some(([.., 0x86, 0xdd], packet)) => repair_ipv6(packet),
        _ => None,
    };
}

/// The same for a packet without an Ethernet header.
pub fn repair_packet(packet: &mut [u8]) {
    if is_ipv6(packet) {
        repair_ipv6(packet)
    } else {
        repair_ipv4(packet)
    };
}

fn is_ipv6(packet: &[u8]) -> bool {
    packet.first().is_some_and(|first| first >> 4 == 6)
}

pub fn garble(bytes: &mut [u8], changes: &[u8]) {
    bytes.iter_mut().zip(changes).for_each(|(byte, change)| *byte ^= change);
}

/// An ICMP error about a sound packet, from its destination. `header` has the type, the code and any MTU.
pub fn complaint(header: &[u8], packet: &[u8]) -> Vec<u8> {
    let (start, addresses) = if is_ipv6(packet) {
        ("60000000 0000 3a40", &packet[8..40])
    } else {
        ("4500 0000 0000 0000 4001 0000", &packet[12..20])
    };
    let (source, destination) = addresses.split_at(addresses.len() / 2);
    [&hex(start), destination, source, header, packet].concat()
}

fn set(bytes: &mut [u8], at: usize, value: u16) -> Option<()> {
    bytes.get_mut(at..at + 2).map(|field| field.copy_from_slice(&value.to_be_bytes()))
}

fn repair_ipv4(packet: &mut [u8]) -> Option<()> {
    set(packet, 2, packet.len() as u16)?;
    Ipv4Header::set_checksum(packet);
    let ip = *Ipv4Header::view(packet).filter(|ip| !ip.is_fragment())?;
    let message = packet.get_mut(ip.header_len()..)?;
    let len = message.len() as u16;
    let (at, pseudo_header) = match ip.protocol {
        Ipv4Header::ICMP => (2, 0),
        Ipv4Header::TCP => (16, ip.pseudo_header_sum(len)),
        Ipv4Header::UDP => set(message, 4, len).map(|()| (6, ip.pseudo_header_sum(len)))?,
        _ => return None,
    };
    set(message, at, 0)?;
    set(message, at, checksum::finish(pseudo_header + checksum::sum(message)))
}

fn repair_ipv6(packet: &mut [u8]) -> Option<()> {
    let len = packet.len().checked_sub(Ipv6Header::LEN)? as u16;
    set(packet, 4, len)?;
    if Ipv6Header::view(packet)?.next_header == Ipv4Header::UDP {
        set(packet, Ipv6Header::LEN + 4, len)?;
    }
    Ipv6Header::set_checksum(packet)
}

/// Makes a frame that host 1 of a subnet has sent to host 2 into one from host 2 to host 1.
pub fn turn_round(frame: &mut [u8]) {
    let (source, destination, is_multicast) = match frame.get(12..ETHERNET) {
        Some([0x86, 0xdd]) if frame.len() >= 54 => (37, 53, frame[38] == 0xff),
        Some([0x08, 0x00]) if frame.len() >= 34 => (29, 33, frame[30] >= 224),
        _ => return,
    };
    frame[source] ^= 3;
    frame[destination] ^= if is_multicast { 0 } else { 3 };
}
