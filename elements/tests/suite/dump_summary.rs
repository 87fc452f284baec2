use crate::support::disk::{Disk, FULL};
use crate::support::{Ip, hex, naive_checksum, seeded};
use click::harness::Harness;
use click::{MILLISECOND, SECOND};
use proptest::prelude::*;
use proptest::sample::{Index, select};

const SHOW: &str = "ToIPSummaryDump(-, HEADER false, FIELDS";

fn frames(arguments: &str, dump: &str) -> Vec<Vec<u8>> {
    Disk::holding(dump).run(&format!("FromIPSummaryDump(in, {arguments}) -> ToDevice(0)")).frames(0)
}

fn reread(dump: impl AsRef<[u8]>, fields: &str) -> Harness {
    Disk::holding(dump).run(&format!("from :: FromIPSummaryDump(in) -> {SHOW} {fields})"))
}

#[test]
fn a_line_becomes_the_packet_that_click_makes() {
    for (dump, packet) in [
        (
            "ip_src\n1.2.3.4",
            "45000028 00000000 64060000 01020304 00000000 00000000 00000000 00000000 50000000 00000000",
        ),
        ("ip_proto payload\nU abc", "4500001f 00000000 64110000 00000000 00000000 00000000 000b0000 616263"),
        ("ip_proto ip_len\nU 100", "45000064 00000000 64110000 00000000 00000000 00000000 00500000"),
        ("ip_len sport dport\n22 1 2", "45000016 00000000 64060000 00000000 00000000 0001"),
        ("ip_fragoff sport payload\n8+ 5 abc", "45000017 00002001 64060000 00000000 00000000 616263"),
        (
            "proto icmp_code_name icmp_type_name icmp_nextmtu\nI needfrag unreachable 576",
            "4500001c 00000000 64010000 00000000 00000000 03040000 00000240",
        ),
        (
            "proto ip_len payload_len sport\nU 40 4 7",
            "47000028 00000000 64110000 00000000 00000000 00000000 00000000 00070000 000c0000",
        ),
        ("eth_type ip_ttl\n0806 4", "000000000000 000000000000 0806"),
    ] {
        assert_eq!(frames("", &format!("!data {dump}")), [hex(packet)], "{dump}");
    }
}

#[test]
fn checksum_fills_the_packet_and_sums_it() {
    let [packet] = &frames("CHECKSUM true", "!data src dst proto sport ip_len\n1.1.1.1 2.2.2.2 U 9 61")[..]
    else {
        panic!()
    };
    let header = Ip { id: 0, ttl: 100, protocol: 17, ..crate::support::IP }.packet(&[0; 41]);
    assert_eq!((&packet[..20], packet.len()), (&header[..20], 61));
    assert_eq!(naive_checksum(&[&packet[12..20], &[0, 17, 0, 41], &packet[20..]].concat()), 0);
}

#[test]
fn a_flow_fills_in_addresses_and_ports() {
    let dump = "!flowid 1.1.1.1 2 3.3.3.3 4 U\n!data direction sport\n>\n<\n> 9";
    assert_eq!(
        reread(dump, "src sport dst dport proto").printed(),
        "1.1.1.1 2 3.3.3.3 4 U\n3.3.3.3 4 1.1.1.1 2 U\n1.1.1.1 9 3.3.3.3 4 U\n"
    );
}

#[test]
fn however_a_dump_was_saved_it_reads_the_same() {
    let clean = "!data ip_id payload\n# a comment\n1 \"é 😀\"\n\n2 b\n";
    let wide = |unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).encode_utf16().flat_map(unit).collect()
    };
    for dump in [
        clean.into(),
        clean.trim_end().into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace('\n', " \n\t").into(),
        format!("\u{feff}{clean}").into(),
        wide(u16::to_le_bytes),
        wide(u16::to_be_bytes),
    ] {
        let router = reread(&dump, "ip_id payload");
        assert_eq!(router.printed(), "1 \"\\303\\251 \\360\\237\\230\\200\"\n2 \"b\"\n", "{dump:?}");
        assert_eq!(router.log(), [""; 0]);
    }
}

#[test]
fn faults_are_logged_with_their_line() {
    let router = reread("!data ip_src ip_tll ip_id\r\n1.1.1 5 7\r\nx\r\n1.1.1.1 5 8\r\n", "ip_src ip_id");
    assert_eq!(router.printed(), "0.0.0.0 7\n1.1.1.1 8\n");
    assert_eq!(
        router.log(),
        [
            "in:1: warning: unknown field 'ip_tll'; did you mean ip_ttl?",
            "in:2: warning: \"1.1.1\" is no ip_src",
            "in:3: packet parse error: \"x\" is no ip_src",
        ]
    );
    assert_eq!(router.drops(), [("from", "bad_record", 1)]);
    assert!(reread("1.1.1.1\n", "src").log()[0].starts_with("in:1: no '!data' line"));
    let router = reread(b"!data ip_id\n!binary\n\0\0\0\x06\0\x05\0\0\0\x06\0", "ip_id");
    assert_eq!(router.printed(), "5\n");
    assert_eq!(router.log(), ["in:4: the file ends within the record at byte 26"]);
}

#[test]
fn a_missing_or_empty_file_is_an_error_unless_allowed() {
    let disk = Disk::holding("");
    for (name, cause) in [("in", "in: empty file"), ("absent", "absent: No such file")] {
        assert!(disk.start(&format!("FromIPSummaryDump({name}) -> Discard")).err().unwrap().contains(cause));
        assert!(
            disk.run(&format!("FromIPSummaryDump({name}, ALLOW_NONEXISTENT true, STOP true) -> Discard"))
                .has_stopped()
        );
    }
}

#[test]
fn a_guest_has_data_and_standard_output_but_no_files() {
    let start = |config: &str| Harness::new(&elements::registry(), config);
    let mut router = start(&format!("FromIPSummaryDump(DATA \"!data id\\n3\") -> {SHOW} id)")).unwrap();
    router.advance(SECOND);
    assert_eq!(router.printed(), "3\n");
    for config in [
        "FromIPSummaryDump(x) -> Discard",
        "FromDump(x) -> Discard",
        "Idle -> ToIPSummaryDump(x)",
        "Idle -> ToDump(x)",
    ] {
        assert!(start(config).err().unwrap().contains("a Xen guest has no files"), "{config}");
    }
}

#[test]
fn timing_keeps_the_gaps_whether_pushed_or_pulled() {
    for between in ["Null", "Unqueue(BURST 9)"] {
        let config = format!("FromIPSummaryDump(in, TIMING true, STOP true) -> {between} -> ToDevice(0)");
        let mut router = Disk::holding("!data timestamp id\n5 1\n6.5 2\n6 3\n7 4").run(&config);
        let times: Vec<_> = router.sent(0).iter().map(|sent| sent.at / MILLISECOND).collect();
        assert_eq!(times, [0, 1500, 1500, 2000]);
        assert!(router.has_stopped() && router.is_idle());
    }
}

#[test]
fn sample_applies_to_each_packet_of_a_line() {
    let count = frames("MULTIPACKET true, SAMPLE 0.25, BURST 50", "!data count id\n4000 1").len();
    // The standard deviation is 27.
    assert!((900..1100).contains(&count), "{count}");
}

#[test]
fn binary_records_have_the_layout_of_the_manual() {
    let disk = Disk::holding("!data timestamp src proto frag ip_opt\n1.000002 1.2.3.4 U F 99=7");
    disk.run("FromIPSummaryDump(in) -> ToIPSummaryDump(out, BINARY true, FIELDS ts src frag ip_opt udp_len tcp_seq)");
    let header = b"!IPSummaryDump 1.3\n!data timestamp ip_src ip_frag ip_opt udp_len tcp_seq\n!binary\n";
    let record = hex("0000001e 00000001 00000002 01020304 46 04 63030700 00000008 00000000");
    assert_eq!(disk.file("out"), [&header[..], &record].concat());
}

#[test]
fn a_full_disk_is_reported_once() {
    let config =
        format!("InfiniteSource(LIMIT 50) -> to :: ToIPSummaryDump({FULL}, HEADER false, FIELDS wire_len)");
    let router = Disk::default().run(&config);
    assert_eq!(router.log(), ["to: full: No space left on device; nothing more is written"]);
    assert_eq!(router.drops(), [("to", "write_failed", 50 - 100 / 3)]);
}

#[test]
fn a_hot_swap_goes_on_in_both_files() {
    let config = "from :: FromIPSummaryDump(in, TIMING true) -> to :: ToIPSummaryDump(out, FIELDS ts_sec)";
    let disk = Disk::holding("!data ts_sec\n1\n2\n3\n4");
    let mut router = disk.start(config).unwrap();
    router.advance(1500 * MILLISECOND);
    assert!(router.swap(&elements::registry(), &format!("{config}; FromDump(absent) -> Discard")).is_err());
    router.swap(&elements::registry(), config).unwrap();
    router.advance(10 * SECOND);
    router.finish();
    assert_eq!(disk.file("out"), b"!IPSummaryDump 1.3\n!data ts_sec\n1\n2\n3\n4\n");
}

const COLUMNS: &str = "ntimestamp aggregate paint eth_src ip_src ip_id ip_ecn ip_fragoff ip_opt sport tcp_seq tcp_flags tcp_opt";

fn lines() -> impl Strategy<Value = String> {
    let ip_options = [
        ".",
        "rr{1.2.3.4}+2",
        "lsrr{1.1.1.1^2.2.2.2};148=0:0",
        "ts{1,!45}+2++3",
        "ts.preip{1.0.0.1=1^1.0.0.2}",
    ];
    let tcp_options = [".", "mss1460;wscale7;sackok", "ts1:2;sack5-6;sack7-9", "99=0:5"];
    let words = (
        select(&["no", "ect1", "ect2", "ce"][..]),
        select(&["0", "0+", "0!"][..]),
        select(ip_options.to_vec()),
        select(&[".", "S", "FPA", "RUEC"][..]),
        select(tcp_options.to_vec()),
    );
    (any::<(u32, u8, u16)>(), 0..100_000_000u32, words).prop_map(
        |((long, byte, short), tens, (ecn, fragment, ip_options, flags, tcp_options))| {
            let address = std::net::Ipv4Addr::from(long);
            format!(
                "{long}.{tens:08}1 {long} {byte} 02-00-00-00-00-{byte:02X} {address} {short} {ecn} {fragment} \
                 {ip_options} {short} {long} {flags} {tcp_options}\n"
            )
        },
    )
}

fn as_binary(dump: &str) -> Vec<u8> {
    let disk = Disk::holding(dump);
    disk.run(&format!("FromIPSummaryDump(in) -> ToIPSummaryDump(out, BINARY true, FIELDS {COLUMNS})"));
    disk.file("out")
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn lines_come_back_from_text_and_binary(lines in prop::collection::vec(lines(), 1..5)) {
        let dump = format!("!data {COLUMNS}\n{}", lines.concat());
        prop_assert_eq!(reread(&dump, COLUMNS).printed(), lines.concat());
        prop_assert_eq!(reread(as_binary(&dump), COLUMNS).printed(), lines.concat());
    }

    #[test]
    fn any_payload_comes_back(payload in prop::collection::vec(any::<u8>(), 0..60)) {
        let packet = Ip { id: 0, ttl: 100, ..crate::support::IP }.packet(&payload);
        let mut writer = crate::support::start("MarkIPHeader -> ToIPSummaryDump(-, FIELDS src dst payload proto)");
        crate::support::send(&mut writer, std::slice::from_ref(&packet));
        prop_assert_eq!(frames("CHECKSUM true", &writer.printed()), [packet]);
    }

    #[test]
    fn a_damaged_dump_is_read_to_its_end(
        lines in prop::collection::vec(lines(), 1..5),
        is_binary: bool,
        changes in prop::collection::vec((any::<Index>(), any::<u8>() , select(&b"019{}^+-=;,.\"\\ \n"[..]), any::<bool>()), 1..12),
    ) {
        let text = format!("!data {COLUMNS}\n{}", lines.concat());
        let mut dump = if is_binary { as_binary(&text) } else { text.into() };
        for (at, byte, sign, is_sign) in changes {
            *at.get_mut(&mut dump) = if is_sign { sign } else { byte };
        }
        let config = format!("FromIPSummaryDump(in, STOP true, CHECKSUM true) -> {SHOW} {COLUMNS})");
        prop_assert!(Disk::holding(dump).run(&config).has_stopped());
    }

    #[test]
    fn lengths_that_contradict_each_other_are_no_panic(
        lines in prop::collection::vec(prop::collection::vec((
            select(&["ip_len", "wire_len", "ip_hl", "tcp_off", "payload_len", "payload", "proto", "fragoff", "eth_type",
                     "icmp_type", "icmp_seq", "tcp_urp", "tcp_opt", "ip_opt", "udp_len"][..]),
            select(&["0", "1", "13", "17", "20", "21", "33", "60", "800", "65535", "4294967295"][..]),
        ), 1..7), 20),
        checksum: bool,
    ) {
        let line = |columns: Vec<(&str, &str)>| {
            let (names, values): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
            format!("!data {}\n{}\n", names.join(" "), values.join(" "))
        };
        let config = format!("FromIPSummaryDump(in, STOP true, CHECKSUM {checksum}) -> {SHOW} {COLUMNS} payload_len)");
        prop_assert!(Disk::holding(lines.into_iter().map(line).collect::<String>()).run(&config).has_stopped());
    }
}
