//! What the rewriters do to packets. `rewrite_tables.rs` is about how long they remember.

use crate::support::flows::{ACK, End, INSIDE, PUBLIC, SERVER, ends_of, nat, ping, reply, tcp, udp};
use crate::support::{IP, Ip, NONE, assert_refused, hex, pass, seeded, start, through, with_checksum};
use click::harness::Harness;
use proptest::prelude::*;

const IN_ORDER: &str = "pattern 9.0.0.1 1024-65535# - - 0 1";

#[test]
fn a_flow_is_translated_and_its_replies_are_translated_back() {
    let mut node = nat("IPRewriter", IN_ORDER, "");
    let sent = [udp(INSIDE, SERVER, b"a"), tcp(INSIDE, SERVER, ACK, b"b"), udp(INSIDE, SERVER, b"c")];
    let expected = [
        udp((PUBLIC, 1024), SERVER, b"a"),
        tcp((PUBLIC, 1025), SERVER, ACK, b"b"),
        udp((PUBLIC, 1024), SERVER, b"c"),
    ];
    assert_eq!(pass(&mut node, &sent), expected);
    let answers = [udp(SERVER, (PUBLIC, 1024), b"d"), udp(SERVER, (PUBLIC, 1025), b"that is TCP's port")];
    assert_eq!(reply(&mut node, &answers), [udp(SERVER, INSIDE, b"d")]);
    assert_eq!(node.drops(), [("nat", "no_mapping", 1)]);
    assert_eq!(node.read("nat.tcp_lookup 10.0.0.2 5000 8.0.0.8 53").unwrap(), "9.0.0.1 1025 8.0.0.8 53");
    assert_eq!(node.read("nat.patterns").unwrap(), "9.0.0.1 1024-65535 - - [2]\n<drop>\n");
}

#[test]
fn a_port_is_kept_if_it_can_be_and_a_range_runs_out_until_a_flow_leaves() {
    let mut node = nat("IPRewriter", "pattern 9.0.0.1 5000-5001 - - 0 1", "");
    let hosts: Vec<_> = (2..6).map(|host| udp(([10, 0, 0, host], 5000), SERVER, b"")).collect();
    assert_eq!(pass(&mut node, &hosts), [5000, 5001].map(|port| udp((PUBLIC, port), SERVER, b"")));
    assert_eq!(node.drops(), [("nat", "no_free_port", 2)]);
    let elsewhere = ([8, 0, 0, 9], 53);
    assert_eq!(pass(&mut node, &[udp(INSIDE, elsewhere, b"")]), [udp((PUBLIC, 5000), elsewhere, b"")]);
    node.advance(900 * click::SECOND - 1);
    pass(&mut node, &hosts[..1]);
    node.advance(1);
    assert_eq!(pass(&mut node, &hosts[3..]), [udp((PUBLIC, 5001), SERVER, b"")]);
}

#[test]
fn what_has_no_ports_only_passes() {
    let fragment = Ip { protocol: 17, fragment: 1, ..IP }.packet(&[0; 8]);
    let others = [fragment, IP.packet(&[0; 8]), Ip { protocol: 6, ..IP }.packet(&[0; 7])];
    let mut node = nat("IPRewriter", IN_ORDER, "");
    assert_eq!(pass(&mut node, &others), NONE);
    assert_eq!(node.drops(), [("nat", "untranslatable", 3)]);
    assert_eq!(pass(&mut nat("IPRewriter", "pass 0", ""), &others), others);
}

#[test]
fn udp_without_a_checksum_gets_none_and_a_sum_of_zero_is_sent_as_ones() {
    let unsummed = |mut packet: Vec<u8>| {
        packet[26..28].fill(0);
        packet
    };
    let mut node = nat("UDPRewriter", IN_ORDER, "");
    let translated = udp((PUBLIC, 1024), SERVER, &[0, 0]);
    assert_eq!(pass(&mut node, &[unsummed(udp(INSIDE, SERVER, &[0, 0]))]), [unsummed(translated.clone())]);
    let balanced = pass(&mut node, &[udp(INSIDE, SERVER, &translated[26..28])]);
    assert_eq!(balanced[0][26..28], [0xff, 0xff]);
}

#[test]
fn address_rewriters_keep_ports_and_take_any_protocol() {
    let mut node = nat("IPAddrRewriter", "pattern 9.0.0.0/30# - 0 1", "");
    let other = |source| Ip { source, ..IP }.packet(b"any");
    let sent = [tcp(INSIDE, SERVER, ACK, b""), other(INSIDE.0), other([10, 0, 0, 3]), other([10, 0, 0, 4])];
    assert_eq!(
        pass(&mut node, &sent),
        [tcp((PUBLIC, 5000), SERVER, ACK, b""), other(PUBLIC), other([9, 0, 0, 2])]
    );
    let stranger = ([7; 4], 7);
    assert_eq!(reply(&mut node, &[udp(stranger, (PUBLIC, 1), b"")]), [udp(stranger, (INSIDE.0, 1), b"")]);

    let mut node = nat("IPAddrPairRewriter", "pattern 9.0.0.1 7.7.7.7 0 1", "");
    assert_eq!(pass(&mut node, &[udp(INSIDE, SERVER, b"")]), [udp((PUBLIC, 5000), ([7; 4], 53), b"")]);
    let answers = [udp(stranger, (PUBLIC, 1), b""), udp(SERVER, (PUBLIC, 1), b"")];
    assert_eq!(reply(&mut node, &answers), [udp((SERVER.0, 7), (INSIDE.0, 1), b"")]);
}

#[test]
fn pings_get_identifiers_of_their_own() {
    let mut node = nat("ICMPPingRewriter", "pattern 9.0.0.1 - 1-9# 0 1", "");
    let sent =
        [ping(8, INSIDE.0, SERVER.0, 0), ping(8, [10, 0, 0, 3], SERVER.0, 0), ping(0, INSIDE.0, SERVER.0, 5)];
    assert_eq!(pass(&mut node, &sent), [1, 2].map(|identifier| ping(8, PUBLIC, SERVER.0, identifier)));
    // The reply comes out as nothing but zeros, whose checksum cannot be had by an update.
    let answers = [ping(0, SERVER.0, PUBLIC, 1), ping(8, SERVER.0, PUBLIC, 1)];
    assert_eq!(reply(&mut node, &answers), [ping(0, SERVER.0, INSIDE.0, 0)]);
}

#[test]
fn an_icmp_error_comes_back_as_if_there_were_no_nat() {
    let error = "ICMPError(3.3.3.3, unreachable)";
    let ports = "pattern 9.0.0.1 1-9# 7.7.7.7 7";
    for (class, rule, packet) in [
        ("IPRewriter", ports, udp(INSIDE, SERVER, b"data")),
        ("TCPRewriter", ports, tcp(INSIDE, SERVER, ACK, b"data")),
        ("IPAddrRewriter", "pattern 9.0.0.1 -", udp(INSIDE, SERVER, b"data")),
        ("IPAddrPairRewriter", "pattern 9.0.0.1 7.7.7.7", ping(8, INSIDE.0, SERVER.0, 5)),
        ("ICMPPingRewriter", "pattern 9.0.0.1 - 1-9#", ping(8, INSIDE.0, SERVER.0, 5)),
    ] {
        let direct = through(&format!("MarkIPHeader -> {error}"), packet.clone());
        assert_eq!(direct.len(), 1);
        let chain = format!("MarkIPHeader -> r :: {class}({rule} 0 0) -> {error} -> ICMPRewriter(r)");
        assert_eq!(through(&chain, packet), direct, "{class}");
    }
}

#[test]
fn an_icmp_error_about_an_unknown_flow_is_dropped() {
    let mut node = start(
        "MarkIPHeader -> ICMPError(3.3.3.3, unreachable) -> errors :: ICMPRewriter(r) -> ToDevice(0);
         Idle -> r :: IPRewriter(keep 0 0) -> Idle",
    );
    assert_eq!(pass(&mut node, &[udp(INSIDE, SERVER, b"")]), NONE);
    assert!(node.drops().contains(&("errors", "no_mapping", 1)));
}

/// A segment with a SACK block from `acknowledged + 10` to `acknowledged + 20`.
fn numbered(from: End, to: End, sequence: u32, acknowledged: u32, data: &[u8]) -> Vec<u8> {
    let words = [sequence, acknowledged, 0x8010_0000, 0, 0x0101_050a, acknowledged + 10, acknowledged + 20];
    let words: Vec<_> = words.into_iter().flat_map(u32::to_be_bytes).collect();
    crate::support::flows::transport(6, from, to, &[&words, data].concat(), 16)
}

#[test]
fn a_port_command_opens_the_data_connection_and_shifts_what_follows() {
    let mut node = start(
        "MarkIPHeader -> FTPPortMapper(nat, nat, 0) -> nat :: TCPRewriter(pattern 9.0.0.1 1024-65535# - - 0 1, drop)
         -> ToDevice(0); FromDevice(1) -> Strip(14) -> MarkIPHeader -> [1]nat[1] -> ToDevice(1)",
    );
    let (server, public) = ((SERVER.0, 21), (PUBLIC, 1024));
    let (command, translated) = (b"PORT 10,0,0,2,200,100\r\n", b"PORT 9,0,0,1,4,1\r\n");
    let padded = [numbered(INSIDE, server, 100, 7, command), vec![0; 3]].concat();
    let sent = [
        numbered(INSIDE, server, 99, 7, b"x"),
        padded.clone(),
        padded,
        numbered(INSIDE, server, 123, 7, b"y"),
    ];
    let expected = [(99, &b"x"[..]), (100, translated), (100, translated), (118, b"y")];
    assert_eq!(
        pass(&mut node, &sent),
        expected.map(|(sequence, data)| numbered(public, server, sequence, 7, data))
    );

    let data_port = (SERVER.0, 20);
    let answers = [
        numbered(server, public, 7, 118, b""),
        numbered(server, public, 7, 80, b""),
        tcp(data_port, (PUBLIC, 1025), ACK, b"file"),
    ];
    let expected = [
        numbered(server, INSIDE, 7, 123, b""),
        numbered(server, INSIDE, 7, 80, b""),
        tcp(data_port, (INSIDE.0, 200 * 256 + 100), ACK, b"file"),
    ];
    assert_eq!(reply(&mut node, &answers), expected);
}

fn servers_chosen(mapper: &str, clients: u16) -> Vec<u8> {
    let mut node = start(&format!("MarkIPHeader -> IPRewriter(m) -> ToDevice(0); m :: {mapper}"));
    let client = |number: u16| ([10, 0, (number >> 8) as u8, number as u8], 1);
    let requests: Vec<_> = (0..clients).map(|number| udp(client(number), SERVER, b"")).collect();
    pass(&mut node, &requests).iter().map(|packet| ends_of(packet).1.0[3]).collect()
}

#[test]
fn a_round_robin_mapper_passes_over_a_range_that_is_used_up() {
    let mapper = "RoundRobinIPMapper(9.0.0.1 1-2# 7.0.0.1 - 0 0, - - 7.0.0.2 - 0 0)";
    assert_eq!(servers_chosen(mapper, 6), [1, 2, 1, 2, 2, 2]);
}

#[test]
fn a_hash_mapper_shares_evenly_and_moves_only_the_sources_of_a_server_that_leaves() {
    let chosen = |servers: &[u8]| {
        let patterns: String = servers.iter().map(|id| format!(", - - 7.0.0.{id} - 0 0 {id}")).collect();
        servers_chosen(&format!("SourceIPHashMapper(129 0xbadbeef{patterns})"), 2000)
    };
    let (before, after) = (chosen(&[1, 2, 3, 4]), chosen(&[4, 1, 3]));
    for server in 1..=4 {
        // Four standard deviations are 77.
        let share = before.iter().filter(|&&chosen| chosen == server).count();
        assert!(share.abs_diff(500) < 77, "{share}");
    }
    assert!(before.iter().zip(&after).all(|(before, after)| (before == after) == (*before != 2)));
}

#[test]
fn a_named_pattern_may_use_later_names_and_is_not_hidden_by_a_compound() {
    let mut node = start(
        "MarkIPHeader -> { IPRewriterPatterns(other - - - -); input -> IPRewriter(pattern out 0 0) -> output }
         -> ToDevice(0); IPRewriterPatterns(out public 7 - -); AddressInfo(public 9.0.0.1/24)",
    );
    assert_eq!(pass(&mut node, &[udp(INSIDE, SERVER, b"")]), [udp((PUBLIC, 7), SERVER, b"")]);
}

#[test]
fn bad_arguments_are_named() {
    for (element, cause) in [
        ("IPRewriter(pattern 9.0.0.1 9-1 - - 0 0)", "input spec 0: bad source port"),
        ("IPRewriter(keep 0 1)", "output port out of range"),
        ("IPRewriter(drop, drop)", "need 1 arguments"),
        ("IPRewriter(drop, UDP_TIMEOUT 25d)", "over 24 days"),
        ("IPRewriter(pattern absent 0 0)", "no such pattern 'absent'"),
        ("IPRewriter(n) -> n :: Null", "'n' is not a mapper"),
        ("IPRewriter(drop, MAPPING_CAPACITY n) -> n :: Null", "'n' is not a rewriter"),
        ("ICMPRewriter(r:1) -> r :: IPRewriter(drop)", "needs 2 outputs"),
        ("FTPPortMapper(r, r, 0) -> r :: UDPRewriter(drop)", "CONTROL_REWRITER must be"),
        ("FTPPortMapper(r, r, 1) -> r :: TCPRewriter(drop)", "must be below 1"),
        ("IPRewriter(m) -> Discard; m :: RoundRobinIPMapper(- - - - 0 1); Idle", "pattern 0 of 'm'"),
        ("Discard; IPRewriterPatterns(a - -, a - -); Idle", "already defined"),
    ] {
        assert_refused(&format!("{element} -> Discard"), cause);
    }
}

fn ftp_node() -> Harness {
    start(
        "MarkIPHeader -> FTPPortMapper(r, r, 0) -> r :: IPRewriter(pattern 199.199.199.199 1-65535# - - 0 0)
         -> CheckIPHeader -> CheckTCPHeader -> ToDevice(0)",
    )
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn checksums_are_those_of_a_packet_made_anew(ends: [End; 4], data: Vec<u8>) {
        let [from, to, new_from, new_to] = ends;
        prop_assume!(new_from.1 > 0 && new_to.1 > 0);
        let words = [new_from, new_to].map(|(address, port)| format!("{} {port}", std::net::Ipv4Addr::from(address)));
        let mut node = nat("IPRewriter", &format!("pattern {} 0 1", words.join(" ")), "");
        let sent = pass(&mut node, &[udp(from, to, &data), tcp(from, to, ACK, &data)]);
        prop_assert_eq!(sent, [udp(new_from, new_to, &data), tcp(new_from, new_to, ACK, &data)]);
    }

    #[test]
    fn any_ftp_command_leaves_a_sound_segment(
        commands in prop::collection::vec(
            (any::<u32>(), prop::collection::vec(0..300u16, 5..8), prop::sample::select(&["\r\n", "", "\nmore", " "][..])),
            1..40,
        ),
    ) {
        let segment = |(sequence, numbers, end): &(u32, Vec<u16>, &str)| {
            let numbers: Vec<_> = numbers.iter().map(u16::to_string).collect();
            numbered(INSIDE, SERVER, *sequence, 0, format!("PORT {}{end}", numbers.join(",")).as_bytes())
        };
        let segments: Vec<_> = commands.iter().map(segment).collect();
        prop_assert_eq!(pass(&mut ftp_node(), &segments).len(), segments.len());
    }

    #[test]
    fn no_quote_panics_the_icmp_rewriter(changes in prop::collection::vec((0..28usize, any::<u8>()), 0..3), len in 0..30usize) {
        let mut node = start(
            "MarkIPHeader -> c :: IPClassifier(icmp, -) -> ICMPRewriter(ports addresses) -> ToDevice(0);
             c[1] -> ports :: IPRewriter(keep 0 0) -> addresses :: IPAddrRewriter(keep 0 0) -> Discard",
        );
        let mut quote = udp(INSIDE, SERVER, b"");
        pass(&mut node, &[quote.clone()]);
        let is_whole = changes.is_empty() && len >= 20;
        changes.into_iter().for_each(|(at, byte)| quote[at] = byte);
        quote.truncate(len);
        let error = Ip { protocol: 1, ..IP }.packet(&with_checksum([hex("0300 0000 00000000"), quote].concat(), 2));
        let sent = pass(&mut node, std::slice::from_ref(&error));
        prop_assert!(!is_whole || sent == [error]);
    }
}
