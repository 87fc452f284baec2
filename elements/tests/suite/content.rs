//! ContentMatch.

use crate::support::{IP, Ip, NONE, assert_refused, fed, hex, pass, seeded, start};
use click::SECOND;
use click::harness::Harness;
use proptest::prelude::*;

fn chain(marks: &str, rules: &str) -> String {
    format!("{marks} -> ids :: ContentMatch({rules}) -> ToDevice(0)")
}

fn read(node: &mut Harness, handler: &str) -> String {
    node.read(&format!("ids.{handler}")).unwrap()
}

fn texts(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_bytes().to_vec()).collect()
}

#[test]
fn matches_are_dropped_and_counted_once_for_each_rule() {
    let mut node = start(&chain("Null", r#"shell "/bin/sh", sled \<6161 61>, sql "Drop, table" nocase"#));
    let packets = texts(&["/bin/sh aaaaa /bin/sh", "/BIN/SH AAA", "x dROP, TABLE", "", "/bin/s", "h"]);
    assert_eq!(pass(&mut node, &packets), texts(&["/BIN/SH AAA", "", "/bin/s", "h"]));
    assert_eq!(node.drops(), [("ids", "content", 2)]);
    assert_eq!(read(&mut node, "counts"), "shell 1\nsled 1\nsql 1\n");
    assert_eq!([read(&mut node, "count"), read(&mut node, "count sql")], ["2", "1"]);
    assert!(node.read("ids.count other").unwrap_err().contains("no rule 'other'"));

    node.write("ids.reset", "").unwrap();
    assert_eq!([read(&mut node, "count"), read(&mut node, "alerts")], ["0", ""]);
}

#[test]
fn matches_go_to_output_1_if_there_is_one() {
    let mut node = start(&(chain("Null", "a evil") + "; ids[1] -> ToDevice(1)"));
    assert_eq!(pass(&mut node, &texts(&["devil", "angel"])), [b"angel"]);
    assert_eq!(node.frames(1), [b"devil"]);
}

#[test]
fn only_the_payload_is_searched() {
    let tcp = b"evil5678901\0\x60\0evil90evil";
    for (protocol, header) in [(6, &tcp[..]), (17, b"evilevil"), (1, b"evilevil"), (99, b"")] {
        let ip = Ip { protocol, source: *b"evil", ..IP };
        let mut node = start(&chain("CheckIPHeader", "a evil"));
        assert_eq!(pass(&mut node, &[ip.packet(header)]).len(), 1, "protocol {protocol}");
        assert_eq!(pass(&mut node, &[ip.packet(&[header, b"evil"].concat())]), NONE);
    }
}

#[test]
fn fragments_and_broken_headers_hide_nothing() {
    let packets = [
        Ip { protocol: 17, fragment: 1, ..IP }.packet(b"evil56789"),
        Ip { protocol: 17, ..IP }.packet(b"evil"),
        Ip { protocol: 6, ..IP }.packet(b"123456789012\xf0 5678901evil"),
    ];
    assert_eq!(pass(&mut start(&chain("CheckIPHeader", "a evil")), &packets), NONE);
}

#[test]
fn alerts_give_the_time_the_rule_and_the_addresses() {
    let mut node = start(&chain("MarkIPHeader", "a evil, b vile"));
    pass(&mut node, &[IP.packet(b"evile")]);
    node.advance(SECOND / 2);
    pass(&mut node, &texts(&["vile"]));
    assert_eq!(
        read(&mut node, "alerts"),
        "1000000000.000000 a 1.1.1.1 2.2.2.2\n1000000000.000000 b 1.1.1.1 2.2.2.2\n1000000000.500000 b - -\n"
    );

    let mut node = start(&chain("UDPIP6Encap(1::1, 0x6576, 2::2, 0x696c)", "a evil"));
    assert_eq!(pass(&mut node, &[hex("00"), b"evil".to_vec()]).len(), 1);
    assert_eq!(read(&mut node, "alerts"), "1000000000.000000 a 1::1 2::2\n");
}

#[test]
fn only_the_latest_alerts_are_kept() {
    let mut node = start(&chain("Null", "old x, new y"));
    pass(&mut node, &texts(&["x"; 5]));
    pass(&mut node, &texts(&["y"; 99]));
    let alerts = read(&mut node, "alerts");
    assert_eq!([alerts.matches("old").count(), alerts.matches("new").count()], [1, 99]);
    assert_eq!(read(&mut node, "counts"), "old 5\nnew 99\n");
}

#[test]
fn a_hot_swap_keeps_the_findings_of_rules_that_stay() {
    let mut node = start(&chain("Null", "gone x, kept y"));
    pass(&mut node, &texts(&["x", "y"]));
    node.swap(&elements::registry(), &fed(&chain("Null", "kept y, new z"))).unwrap();
    assert_eq!(read(&mut node, "alerts"), "1000000000.000000 kept - -\n");
    pass(&mut node, &texts(&["yz"]));
    assert_eq!([read(&mut node, "counts"), read(&mut node, "count")], ["kept 2\nnew 1\n", "3"]);
}

#[test]
fn bad_rules_are_refused() {
    let many: Vec<_> = (0..257).map(|number| format!("r{number} {}", "x".repeat(1024))).collect();
    for (rules, cause) in [
        ("a two words", "NAME STRING [nocase]"),
        ("lonely", "NAME STRING [nocase]"),
        (r#"a """#, "1 to 1024 bytes"),
        (r#""a b" x"#, "a rule's name"),
        ("a x, b y, a z", "two rules are called 'a'"),
        (&many.join(","), "262144 bytes in all"),
    ] {
        assert_refused(&chain("Null", rules), cause);
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn it_finds_what_a_plain_search_does(
        rules in prop::collection::vec(("[abAB]{1,4}", prop::bool::weighted(0.3)), 0..6),
        payloads in prop::collection::vec("[abAB.]{0,12}", 1..20),
    ) {
        let written = rules.iter().enumerate().map(|(number, (string, nocase))| {
            format!("r{number} {string} {}", if *nocase { "nocase" } else { "" })
        });
        let mut node = start(&chain("Null", &written.collect::<Vec<_>>().join(",")));
        let passed = pass(&mut node, &payloads.iter().map(|text| text.clone().into_bytes()).collect::<Vec<_>>());
        let holds = |payload: &str, (string, nocase): &(String, bool)| {
            payload.contains(string) || *nocase && payload.to_lowercase().contains(&string.to_lowercase())
        };
        let clean = payloads.iter().filter(|payload| !rules.iter().any(|rule| holds(payload, rule)));
        prop_assert_eq!(passed, clean.map(|text| text.as_bytes()).collect::<Vec<_>>());
        for (number, rule) in rules.iter().enumerate() {
            let expected = payloads.iter().filter(|payload| holds(payload, rule)).count();
            prop_assert_eq!(read(&mut node, &format!("count r{number}")), expected.to_string());
        }
    }
}
