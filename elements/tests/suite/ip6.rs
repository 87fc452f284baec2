//! IPv6 headers, routes and errors.

use std::collections::BTreeMap;
use std::net::Ipv6Addr;

use crate::support::ip6::{ICMP, IP6, Ip6, octets};
use crate::support::{NONE, assert_refused, hex, pass, seeded, start, through};
use proptest::prelude::*;

#[test]
fn the_check_trims_padding_and_refuses_bad_headers() {
    let mut node = start(r#"check :: CheckIP6Header("::5 ::6") -> ToDevice(0)"#);
    let good = IP6.packet(b"data");
    let packets = [
        [&good[..], b"padding"].concat(),
        good[..43].to_vec(),
        good[..39].to_vec(),
        [&[0x40], &good[1..]].concat(),
        Ip6 { source: "::6", ..IP6 }.packet(b""),
        Ip6 { source: "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff", ..IP6 }.packet(b""),
    ];
    assert_eq!(pass(&mut node, &packets), [good]);
    assert_eq!(node.drops(), [("check", "bad_header", 3), ("check", "bad_source", 2)]);
    assert_eq!(node.log(), ["IP6 header check failed"]);
    assert_eq!(through("CheckIP6Header(OFFSET 18446744073709551615)", IP6.packet(b"")), NONE);
}

#[test]
fn the_hop_limit_runs_out_at_one() {
    let with_limit = |hop_limit| Ip6 { hop_limit, ..IP6 }.packet(b"");
    let mut node = start("MarkIP6Header -> dec :: DecIP6HLIM -> ToDevice(0); dec[1] -> ToDevice(1)");
    assert_eq!(pass(&mut node, &[0, 1, 2].map(with_limit)), [with_limit(1)]);
    assert_eq!(node.frames(1), [0, 1].map(with_limit));
}

#[test]
fn the_mirror_swaps_ports_only_for_tcp_and_udp() {
    for (next_header, mirrored) in [(6, b"CDABEFGH"), (17, b"CDABEFGH"), (ICMP, b"ABCDEFGH")] {
        let back = Ip6 { next_header, source: IP6.destination, destination: IP6.source, ..IP6 };
        let packet = Ip6 { next_header, ..IP6 }.packet(b"ABCDEFGH");
        assert_eq!(through("MarkIP6Header -> IP6Mirror", packet), [back.packet(mirrored)]);
    }
}

#[test]
fn headers_are_added_and_can_be_changed() {
    let chain =
        "SetIP6Address(2001:db8::2) -> e :: IP6Encap(udp, 2001:db8::1, DST_ANNO, HLIM 64) -> ToDevice(0)";
    let mut node = start(chain);
    assert_eq!(pass(&mut node, &[hex("aa")]), [IP6.packet(&[0xaa])]);
    node.write("e.dst", "::7").unwrap();
    assert_eq!(pass(&mut node, &[vec![]]), [Ip6 { destination: "::7", ..IP6 }.packet(b"")]);
    assert_eq!(node.read("e.dst").unwrap(), "::0.0.0.7");
    assert_eq!(through("IP6Encap(4, ::1, ::2, CLASS 0xab)", vec![])[0][..4], hex("6ab00000"));
    assert_eq!(through("UDPIP6Encap(::1, 1, ::2, 2)", vec![0; 65528]), NONE);
}

#[test]
fn a_udp_checksum_is_right_and_never_zero() {
    let chain = "UDPIP6Encap(2001:db8::1, 1, 2001:db8::2, 2)";
    let expected = Ip6 { hop_limit: 255, ..IP6 }.summed(&hex("0001 0002 000b 0000 616263"), 6);
    assert_eq!(through(chain, b"abc".to_vec()), [expected]);
    let cancelling = through(chain, vec![0, 0])[0][46..48].to_vec();
    assert_eq!(through(chain, cancelling)[0][46..48], [0xff; 2]);
}

fn error(start: &str, quote: &[u8]) -> Vec<u8> {
    let ip = Ip6 { next_header: ICMP, hop_limit: 255, source: "9::9", destination: IP6.source };
    ip.summed(&[&hex(start), quote].concat(), 2)
}

#[test]
fn an_error_quotes_up_to_568_bytes() {
    let mut node = start("MarkIP6Header -> e :: ICMP6Error(9::9, 3, 0) -> ToDevice(0)");
    let (short, long) = (IP6.packet(b"odd"), IP6.packet(&[7; 1400]));
    let expected = [error("03000000 00000000", &short), error("03000000 00000000", &long[..568])];
    assert_eq!(pass(&mut node, &[short, long]), expected);
    assert_eq!(node.drops(), [("e", "ttl", 2)]);
    assert_refused("ICMP6Error(9::9, 128, 0) -> Discard", "not an error");
}

#[test]
fn each_type_of_error_has_its_own_fields() {
    let packet = IP6.packet(b"");
    let made = |kind| {
        let chain =
            format!("Paint(6, 17) -> SetIP6Address(7::7) -> MarkIP6Header -> ICMP6Error(9::9, {kind}, 0)");
        through(&chain, packet.clone())
    };
    assert_eq!(made(2), [error("02000000 dc050000", &packet)]);
    assert_eq!(made(4), [error("04000000 00000006", &packet)]);
    let body = [&octets("7::7")[..], &octets(IP6.destination), &packet].concat();
    assert_eq!(made(137), [error("89000000 00000000", &body)]);
}

#[test]
fn errors_and_multicasts_get_no_error() {
    let answers =
        |kind, packet| through(&format!("MarkIP6Header -> ICMP6Error(9::9, {kind}, 0)"), packet).len();
    let carrying = |next_header, payload| Ip6 { next_header, ..IP6 }.packet(&hex(payload));
    let multicast = Ip6 { destination: "ff05::2", ..IP6 }.packet(b"");
    for packet in [
        carrying(ICMP, "01000000"),
        carrying(ICMP, "89000000"),
        carrying(0, "2c00 0104 00000000  3a00 0001 00000000  03000000"),
        Ip6 { source: "::", ..IP6 }.packet(b""),
        Ip6 { source: "ff02::1", ..IP6 }.packet(b""),
        multicast.clone(),
    ] {
        assert_eq!(answers(3, packet), 0);
    }
    assert_eq!(answers(3, carrying(ICMP, "80000000")), 1);
    assert_eq!(answers(3, carrying(44, "3a00 0008 00000000  03000000")), 1);
    assert_eq!(answers(2, multicast), 1);
}

#[test]
fn the_printer_shows_what_click_does() {
    let mut node = start("MarkIP6Header -> IP6Print(a, CONTENTS true, NBYTES 26) -> Discard");
    pass(&mut node, &[IP6.packet(b"")]);
    let expected = "a: 2001:db8::1 -> 2001:db8::2 plen 0, next 17, hlim 64\n  \
                    60000000 00001140 20010db8 00000000 00000000 00000001\n  2001";
    assert_eq!(node.log().join("\n"), expected);
}

#[test]
fn route_changes_are_all_or_none() {
    let mut node = start("rt :: LookupIP6Route(1::1/16 0, 2::/ffff:: fe80::1 0, 1::/16 ::5 0) -> Discard");
    let table = "# Active routes\n1::/16\t::0.0.0.5\t0\n2::/16\tfe80::1\t0\n";
    assert_eq!(node.read("rt.table").unwrap(), table);
    assert!(node.write("rt.ctrl", "remove 1::/16\nadd 3::/16 1").unwrap_err().contains("no output 1"));
    assert_eq!(node.read("rt.table").unwrap(), table);
    node.write("rt.ctrl", "remove 1::/16\nadd 3:: 0").unwrap();
    assert_eq!(node.read("rt.table").unwrap(), "# Active routes\n3::/128\t::\t0\n2::/16\tfe80::1\t0\n");
    for route in ["::/129 0", "::/ffff:0:ffff:: 0", "1.2.3.4/8 0"] {
        assert_refused(&format!("LookupIP6Route({route}) -> Discard"), "expected an IPv6 prefix");
    }
}

/// Addresses that often share long prefixes.
fn addresses() -> impl Strategy<Value = u128> {
    prop::collection::vec(0..128u32, 0..3).prop_map(|bits| bits.iter().fold(0, |sum, bit| sum | 1 << bit))
}

fn network(address: u128, len: u32) -> u128 {
    address & !u128::MAX.checked_shr(len).unwrap_or(0)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn the_longest_prefix_wins(
        routes in prop::collection::vec((addresses(), prop_oneof![0..=128u32, (0..5u32).prop_map(|n| 32 * n)]), 1..30),
        removed in prop::collection::vec(any::<prop::sample::Index>(), 0..10),
        others in prop::collection::vec(addresses(), 20),
    ) {
        let mut node = start("GetIP6Address(0) -> rt :: LookupIP6Route -> IP6Encap(4, ::1, DST_ANNO) -> ToDevice(0)");
        let mut gateways = BTreeMap::new();
        for (gateway, &(address, len)) in (1u128..).zip(&routes) {
            node.write("rt.add", &format!("{}/{len} {} 0", Ipv6Addr::from(address), Ipv6Addr::from(gateway))).unwrap();
            gateways.insert((len, network(address, len)), gateway);
        }
        for &(address, len) in removed.iter().map(|index| index.get(&routes)) {
            node.write("rt.remove", &format!("{}/{len}", Ipv6Addr::from(address))).unwrap();
            gateways.remove(&(len, network(address, len)));
        }
        for address in routes.iter().map(|route| route.0).chain(others) {
            let expected = gateways.iter().rfind(|&(&(len, prefix), _)| network(address, len) == prefix);
            let sent = pass(&mut node, &[address.to_be_bytes().to_vec()]);
            let found = sent.first().map(|packet| u128::from_be_bytes(packet[24..40].try_into().unwrap()));
            prop_assert_eq!(found, expected.map(|(_, &gateway)| gateway));
        }
    }
}
