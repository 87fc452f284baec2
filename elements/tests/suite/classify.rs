//! Classifier, IPClassifier and IPFilter: what patterns mean, and how bad ones are refused.

use click::harness::Harness;

const ICMP: u8 = 1;
const TCP: u8 = 6;
const UDP: u8 = 17;

fn start(config: &str) -> Result<Harness, String> {
    Harness::new(&elements::registry(), config)
}

/// From 10.0.0.2 to 192.168.1.7, with a time to live of 64.
fn ip(protocol: u8, payload: &[u8]) -> Vec<u8> {
    [&[0x45, 0, 0, 40, 0, 1, 0, 0, 64, protocol, 0, 0, 10, 0, 0, 2, 192, 168, 1, 7], payload].concat()
}

fn ports(protocol: u8, source: u16, destination: u16) -> Vec<u8> {
    ip(protocol, &[source.to_be_bytes(), destination.to_be_bytes()].concat())
}

fn with(mut packet: Vec<u8>, offset: usize, byte: u8) -> Vec<u8> {
    packet.resize(packet.len().max(offset + 1), 0);
    packet[offset] = byte;
    packet
}

/// The positions of the packets that match.
fn matches(pattern: &str, packets: &[Vec<u8>]) -> Vec<usize> {
    let config = format!("FromDevice(0) -> MarkIPHeader -> IPClassifier({pattern}) -> ToDevice(0)");
    let mut node = start(&config).unwrap();
    node.receive(0, packets);
    let passed = node.frames(0);
    (0..packets.len()).filter(|&index| passed.contains(&packets[index])).collect()
}

#[test]
fn classifier_takes_the_first_match_and_a_negation_matches_missing_bytes() {
    let mut node = start(
        "FromDevice(0) -> Classifier(0/63??74, 0/43%df 1/61, 0/64 !1/6f, 0/7a 4/6?, 2/60%f8)
           => ToDevice(0), ToDevice(1), ToDevice(2), ToDevice(3), ToDevice(4)",
    )
    .unwrap();
    node.receive(0, &["cat", "cot", "Cab", "dog", "dig", "d", "zebra", "zeb", "yak", ""]);
    let outputs = [0, 1, 2, 3, 4].map(|device| String::from_utf8(node.frames(device).join(&b' ')).unwrap());
    assert_eq!(outputs, ["cat cot", "Cab", "dig d", "zebra", "dog zeb"]);
    assert_eq!(node.drops(), [("Classifier@2", "unmatched", 2)]);
}

#[test]
fn a_test_that_patterns_share_is_made_once() {
    let config =
        "Idle -> c :: Classifier(12/0806 20/0001, 12/0806 20/0002, 12/0800, -) => Idle, Idle, Idle, Idle";
    let program = [
        " 0  12/08060000%ffff0000  yes->step 1  no->step 3\n",
        " 1  20/00010000%ffff0000  yes->[0]  no->step 2\n",
        " 2  20/00020000%ffff0000  yes->[1]  no->[3]\n",
        " 3  12/08000000%ffff0000  yes->[2]  no->[3]\n",
        "safe length 22\nalignment offset 0\n",
    ];
    assert_eq!(start(config).unwrap().read("c.program").unwrap(), program.concat());
}

#[test]
fn port_tests_need_the_protocol_and_the_first_fragment() {
    let later_fragment = with(ports(TCP, 1024, 80), 7, 1);
    let packets = [ports(TCP, 1024, 80), ports(UDP, 53, 1023), ip(ICMP, &[8, 0, 0, 80]), later_fragment];
    for (pattern, expected) in [
        ("www", &[0][..]),
        ("dst port != 80", &[1]),
        ("not dst port 80", &[1, 2, 3]),
        ("port != 53", &[0]),
        ("port < 1024", &[1]),
        ("port > 1023", &[0]),
        ("src and dst port >= 80", &[0]),
        ("src port 80 or 53", &[1]),
        ("src udp port 1024 or domain", &[1]),
        ("dst port & 0xf0 == 0x50", &[0]),
        ("icmp or udp and dst port 80", &[2]),
        ("(icmp || udp) && !icmp echo", &[1]),
        ("tcp ? frag : icmp type != echo-reply", &[2, 3]),
        ("transp[2:2] 80", &[0, 2]),
        ("ip proto tcp or udp", &[0, 1, 3]),
        ("src 1.1.1.1 or www", &[]),
        ("dst udp", &[1]),
        ("!= tcp", &[1, 2]),
        ("icmp or 17", &[1, 2]),
        ("\"ip proto tcpudp true\"", &[0, 1, 3]),
        ("tcp win >= 0", &[0]),
        ("any", &[0, 1, 2, 3]),
    ] {
        assert_eq!(matches(pattern, &packets), expected, "{pattern}");
    }
}

#[test]
fn header_fields_and_addresses() {
    let plain = || ip(TCP, &[]);
    let syn_after_options = with(with(plain(), 0, 0x46), 24 + 13, 2);
    let packets =
        [plain(), with(plain(), 1, 0xbb), with(plain(), 8, 1), with(plain(), 13, 9), syn_after_options];
    for (pattern, expected) in [
        ("ip dscp 46 and ect and ce", &[1][..]),
        ("ip ttl <= 1", &[2]),
        ("ip[0]&0xf>5", &[4]),
        ("syn", &[4]),
        ("tcp opt ack", &[]),
        ("src net != 10.0.0.0/16", &[3]),
        ("src eth0:ipnet and ip tos 0 and ttl 64", &[0, 4]),
        ("src 1.1.1.1 or 10.9.0.2 or 192.168.1.7", &[3]),
        ("net 10.9.9.2 mask 255.255.0.255", &[3]),
    ] {
        assert_eq!(matches(pattern, &packets), expected, "{pattern}");
    }
}

#[test]
fn filter_rules_name_their_outputs_and_see_the_stripped_ethernet_header() {
    let mut node = start(
        "FromDevice(0) -> Strip(14) -> MarkIPHeader
           -> f :: IPFilter(deny src host 2:0:0:0:0:9, 1(udp), allow dst ether eth0) => ToDevice(0), ToDevice(1)",
    )
    .unwrap();
    let frame = |to, from, protocol| {
        [&[2, 0, 0, 0, 0, to, 2, 0, 0, 0, 0, from, 8, 0], &ip(protocol, &[])[..]].concat()
    };
    node.receive(0, &[frame(0, 9, UDP), frame(9, 8, UDP), frame(0, 8, TCP), frame(1, 8, TCP)]);
    assert_eq!((node.frames(0), node.frames(1)), (vec![ip(TCP, &[])], vec![ip(UDP, &[])]));
    assert_eq!(node.drops(), [("f", "filtered", 1), ("f", "unmatched", 1)]);
}

#[test]
fn handlers_replace_patterns_or_change_nothing() {
    let mut node =
        start("FromDevice(0) -> MarkIPHeader -> c :: IPClassifier(tcp, icmp) => ToDevice(0), ToDevice(1)")
            .unwrap();
    let packets = [ip(TCP, &[]), ip(UDP, &[])];
    node.write("c.pattern1", "udp // not icmp").unwrap();
    assert!(node.write("c.pattern0", "tpc").unwrap_err().contains("unknown word"));
    assert!(node.write("c.pattern0", "tcp, udp").unwrap_err().contains("3 given"));
    assert!(node.read("c.pattern2").is_err());
    assert_eq!(node.read("c.config").unwrap(), "tcp, udp");
    node.receive(0, &packets);
    assert_eq!([node.frames(0), node.frames(1)].concat(), packets);

    node.write("c.config", "udp, -").unwrap();
    assert_eq!(node.read("c.pattern0").unwrap(), "udp");
    node.receive(0, &packets);
    assert_eq!([node.frames(1), node.frames(0)].concat(), packets);
}

#[test]
fn errors_name_the_pattern_and_the_cause() {
    let deep = format!("IPClassifier({}tcp{})", "(".repeat(65), ")".repeat(65));
    for (element, cause) in [
        ("Classifier(12/080)", "pattern 0: hex digits must come in pairs, in '12/080'"),
        ("Classifier(0/01%ffff)", "the mask and the value differ in length"),
        ("Classifier(65535/0102)", "ends beyond byte 65535"),
        ("Classifier(-, -)", "2 given, 1 connected"),
        ("IPFilter(deny udp, allow tcp and)", "pattern 1: expected an expression at the end"),
        ("IPFilter(1 tcp)", "output 1 is not connected"),
        ("IPFilter(tcp)", "expected allow, deny, drop"),
        ("IPClassifier(echo)", "'echo' is ambiguous"),
        ("IPClassifier(tcp 80)", "'80' needs a field"),
        ("IPClassifier(tpc)", "unknown word 'tpc'"),
        ("IPClassifier(ip ttl 256)", "from 0 to 255, not '256'"),
        ("IPClassifier(icmp port 1)", "no ports"),
        ("IPClassifier(ip[3:2] 1)", "one aligned 4-byte word"),
        ("IPClassifier(host > 1.0.0.0)", "only with == and !="),
        (&deep, "nested more than 64 deep"),
    ] {
        let error = start(&format!("Idle -> {element} -> Idle")).err().unwrap_or_default();
        assert!(error.contains(cause), "{element}: {error}");
    }
}
