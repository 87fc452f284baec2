//! ESP tunnels. The packets in hex were made by Click 2.1.

use crate::support::{IP, Ip, NONE, assert_refused, configured, hex, packet_to, pass, seeded};
use click::harness::Harness;
use proptest::prelude::*;

const KEYS: &str = r"\<000102030405060708090a0b0c0d0e0f> \<101112131415161718191a1b1c1d1e1f>";
const OTHER_KEYS: &str = "0123456789abcdef fedcba9876543210";
const INSIDE: [u8; 4] = [18, 26, 8, 3];

/// What Click put into the tunnel, and what came of it. The second ends on a block; the first's digest fills one.
const FROM_CLICK: [(&str, &str); 2] = [
    (
        "4500001500000000fa11a4b901010101121a0803 22",
        "4500004800000000fa32a26104040404121a0401 000000ea0000012c24a657077c821a08
         98efa9f1c0a687bc606f0d4813b08e2bf9f66edc879de97fa1b13df6a0e3f3c56b42c687",
    ),
    (
        "4500001900040000fa11a4b101010101121a0803 c4bb86c310",
        "4500005000040000fa32a25504040404121a0401 000000ea00000130a22c23058350de03
         5844620b12595e3210ec439131b4e73073a27c0b8d9b74868267b93ffafcce4ba4a5abff7f94ef2307c3fd92",
    ),
];

/// Both ends at once: what it sends into the tunnel, it also takes out.
fn gateway(tunnel: &str) -> String {
    crate::support::fed(&format!(
        "CheckIPHeader -> rt :: RadixIPsecLookup(18.26.4.1 0, 18.26.8.0/24 18.26.4.1 1 {tunnel});
         rt[1] -> IPsecESPEncap -> IPsecAuthHMACSHA1(0) -> IPsecAES(1) -> IPsecEncap(esp) -> FixIPSrc(4.4.4.4)
           -> out :: ToDevice(0);
         rt[0] -> Strip(20) -> IPsecAES(0) -> auth :: IPsecAuthHMACSHA1(1) -> esp :: IPsecESPUnencap -> out;
         rt[2] -> ToDevice(2);"
    ))
}

fn tunnel(first: u32, window: u8) -> Harness {
    configured(&gateway(&format!("234 {KEYS} {first} {window}")))
}

fn numbered(count: u16) -> Vec<Vec<u8>> {
    (1..=count).map(|number| packet_to(INSIDE, &number.to_be_bytes())).collect()
}

fn sequences(packets: &[Vec<u8>]) -> Vec<u32> {
    packets.iter().map(|packet| u32::from_be_bytes(packet[24..28].try_into().unwrap())).collect()
}

/// Which of the packets with these sequence numbers get through.
fn admitted(window: u8, arrivals: &[u16]) -> Vec<u16> {
    let sent = pass(&mut tunnel(1, window), &numbered(*arrivals.iter().max().unwrap()));
    let arrivals: Vec<_> = arrivals.iter().map(|&number| sent[usize::from(number) - 1].clone()).collect();
    let received = pass(&mut tunnel(1, window), &arrivals);
    received.iter().map(|packet| u16::from_be_bytes([packet[20], packet[21]])).collect()
}

#[test]
fn it_opens_what_click_sealed() {
    let mut node = tunnel(300, 64);
    for (inner, outer) in FROM_CLICK {
        assert_eq!(pass(&mut node, &[hex(outer)]), [hex(inner)]);
    }
}

#[test]
fn given_clicks_iv_it_seals_as_click_does() {
    for ((inner, outer), first) in FROM_CLICK.into_iter().zip([300, 304]) {
        let iv = &outer.split_whitespace().nth(1).unwrap()[16..];
        let config = gateway(&format!("234 {KEYS} {first} 64"))
            .replace("IPsecESPEncap ->", &format!(r"IPsecESPEncap -> StoreData(8, \<{iv}>) ->"));
        let (ours, clicks) = (pass(&mut configured(&config), &[hex(inner)]).remove(0), hex(outer));
        assert_eq!(ours[20..], clicks[20..]);
        if first == 300 {
            assert_eq!(ours, clicks);
        }
    }
}

#[test]
fn a_key_may_be_bare_hex_digits() {
    let mut node = configured(&gateway(&format!("234 {} 300 64", KEYS.replace(['\\', '<', '>'], ""))));
    assert_eq!(pass(&mut node, &[hex(FROM_CLICK[0].1)]), [hex(FROM_CLICK[0].0)]);
}

#[test]
fn a_change_to_any_byte_is_noticed() {
    let (mut node, sealed) = (tunnel(300, 64), hex(FROM_CLICK[0].1));
    for at in 20..sealed.len() {
        let mut changed = sealed.clone();
        changed[at] ^= 1;
        assert_eq!(pass(&mut node, &[changed]), NONE);
    }
    let mut drops = node.drops();
    drops.sort();
    assert_eq!(drops, [("auth", "bad_digest", 48), ("rt", "no_tunnel", 4)]);
    assert_eq!(node.read("auth.drops").unwrap(), "48");
    assert_eq!(pass(&mut node, &[sealed]).len(), 1);
}

#[test]
fn replays_and_packets_behind_the_window_are_dropped() {
    assert_eq!(admitted(8, &[1, 1, 20, 13, 12, 13, 14, 20, 21]), [1, 20, 13, 14, 21]);
    assert_eq!(admitted(255, &[2, 300, 268, 46, 45, 258, 46]), [2, 300, 268, 46, 258]);
    assert_eq!(admitted(0, &[2, 2, 4, 3]), [2, 4]);
}

#[test]
fn the_first_number_means_that_the_peer_has_started_again() {
    assert_eq!(admitted(8, &[1, 2, 30, 2, 1, 1, 2]), [1, 2, 30, 1, 2]);
    let sent = pass(&mut tunnel(u32::MAX - 1, 8), &numbered(4));
    assert_eq!(sequences(&sent), [u32::MAX - 1, u32::MAX, u32::MAX - 1, u32::MAX]);
    assert_eq!(pass(&mut tunnel(u32::MAX - 1, 8), &sent), numbered(4));
}

#[test]
fn wrong_padding_is_dropped() {
    let config =
        gateway(&format!("234 {KEYS} 1 64")).replace("IPsecAES(0) -> auth :: IPsecAuthHMACSHA1(1) ->", "");
    let esp = |tail: &str| {
        let payload = hex(&format!("000000ea 00000001 0000000000000000 {tail}"));
        Ip { protocol: 50, destination: [18, 26, 4, 1], ..IP }.packet(&payload)
    };
    let mut node = configured(&config);
    let packets = ["aa 0103 0204", "aa 0002 0204", "01 0204", "04", "aa 0102 0204"].map(esp);
    assert_eq!(pass(&mut node, &packets), [[0xaa]]);
    assert_eq!(node.drops(), [("esp", "bad_esp", 4)]);
}

#[test]
fn other_packets_for_the_gateway_leave_by_output_2() {
    let (mut node, packet) = (tunnel(1, 64), packet_to([18, 26, 4, 1], b"plain"));
    assert_eq!(pass(&mut node, std::slice::from_ref(&packet)), NONE);
    assert_eq!(node.frames(2), [packet]);
}

#[test]
fn nothing_leaves_in_the_clear_for_want_of_a_tunnel() {
    let mut node = configured(&gateway(""));
    assert_eq!(pass(&mut node, &numbered(1)), NONE);
    assert_eq!(node.drops()[0].1, "no_tunnel");
}

#[test]
fn a_hot_swap_keeps_sequence_numbers_windows_and_the_stream_of_ivs() {
    let mut node = tunnel(1, 64);
    let before = pass(&mut node, &numbered(3));
    assert_eq!(pass(&mut node, &before).len(), 3);
    node.swap(&elements::registry(), &gateway(&format!("234 {KEYS} 1 32"))).unwrap();
    let after = pass(&mut node, &numbered(1));
    assert_eq!(sequences(&after), [4]);
    assert_ne!(after[0][28..36], before[0][28..36]);
    assert_eq!(pass(&mut node, &before[1..]), NONE);

    node.swap(&elements::registry(), &gateway(&format!("234 {OTHER_KEYS} 1 32"))).unwrap();
    assert_eq!(sequences(&pass(&mut node, &numbered(1))), [1]);
}

#[test]
fn a_queued_packet_finds_its_own_table_after_a_hot_swap() {
    let config = gateway(&format!("234 {KEYS} 1 64"));
    let queued =
        |active| config.replace("rt[1] ->", &format!("rt[1] -> q :: Queue -> Unqueue(ACTIVE {active}) ->"));
    let mut node = configured(&queued(false));
    assert_eq!(pass(&mut node, &numbered(1)), NONE);
    let rival = format!("Idle -> RadixIPsecLookup(0.0.0.0/0 1 234 {OTHER_KEYS} 1 64)[0, 1] -> Discard;");
    let renamed = queued(true).replace("Unqueue", "Null -> Unqueue");
    node.swap(&elements::registry(), &(rival + &renamed)).unwrap();
    node.advance(click::MILLISECOND);
    assert_eq!(pass(&mut tunnel(1, 64), &node.frames(0)), numbered(1));
}

#[test]
fn routes_with_one_spi_share_a_tunnel_until_the_last_goes() {
    let mut node = tunnel(1, 64);
    let mut sent = pass(&mut node, &numbered(1));
    node.write("rt.add", &format!("2.0.0.0/8 18.26.4.1 1 234 {KEYS} 1 64")).unwrap();
    sent.extend(pass(&mut node, &[packet_to([2; 4], b""), packet_to(INSIDE, b"")]));
    assert_eq!(sequences(&sent), [1, 2, 3]);

    let rekey = |prefix| format!("set {prefix} 18.26.4.1 1 234 {OTHER_KEYS} 7 64\n");
    assert!(node.write("rt.ctrl", &rekey("2.0.0.0/8")).unwrap_err().contains("different keys"));
    node.write("rt.remove", "18.26.8.0/24").unwrap();
    assert_eq!(pass(&mut node, &sent).len(), 3);
    node.write("rt.ctrl", &rekey("2.0.0.0/8")).unwrap();
    let rekeyed = pass(&mut node, &[packet_to([2; 4], b"")]);
    assert_eq!(sequences(&rekeyed), [7]);
    node.write("rt.remove", "2.0.0.0/8").unwrap();
    assert_eq!(pass(&mut node, &rekeyed), NONE);
    assert_eq!(node.drops(), [("rt", "no_tunnel", 1)]);
}

#[test]
fn ctrl_makes_all_changes_or_none() {
    let mut node = tunnel(1, 64);
    let table = node.read("rt.table").unwrap();
    assert!(node.write("rt.ctrl", "remove 18.26.8.0/24\nadd 3.0.0.0/8 2\nadd 3.0.0.0/8 0").is_err());
    assert_eq!(node.read("rt.table").unwrap(), table);
    node.write("rt.ctrl", "remove 18.26.8.0/24\nadd 3.0.0.0/8 0\nset 3.0.0.0/8 5.5.5.5 2").unwrap();
    assert_eq!(node.read("rt.table").unwrap(), "18.26.4.1/32\t\t-\t\t0\n3.0.0.0/8\t\t5.5.5.5\t\t2\n");
}

#[test]
fn bad_routes_are_refused() {
    for (routes, cause) in [
        ("1.0.0.0/8 1 7 short 0123456789abcdef 1 64".into(), "ENCRYPTION_KEY must be 16 bytes"),
        (format!("1.0.0.0/8 1 0 {KEYS} 1 64"), "SPI must be between 1"),
        (format!("1.0.0.0/8 1 7 {KEYS} 0 64"), "SEQUENCE must be between 1"),
        (format!("1.0.0.0/8 1 7 {KEYS} 1 256"), "WINDOW: 256"),
        (format!("1.0.0.0/8 1 7 {KEYS} 1"), "expected PREFIX"),
        (format!("1.0.0.0/8 1 7 {KEYS} 1 64, 2.0.0.0/8 1 7 {OTHER_KEYS} 1 64"), "SPI 7 with different keys"),
        ("1.0.0.0/8 2".into(), "there is no output 2"),
    ] {
        assert_refused(&format!("RadixIPsecLookup({routes})[0, 1] -> Discard"), cause);
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_packet_comes_out_as_it_went_in(payload in prop::collection::vec(any::<u8>(), 0..300)) {
        let (mut node, packets) = (tunnel(1, 64), [packet_to(INSIDE, &payload)]);
        let sealed = pass(&mut node, &packets);
        prop_assert_eq!(sealed[0].len(), 20 + 16 + (packets[0].len() + 2).next_multiple_of(8) + 12);
        prop_assert_eq!(pass(&mut node, &sealed), packets);
    }
}
