use crate::support::disk::Disk;
use crate::support::{IP, hex, seeded};
use click::SECOND;
use click::harness::Harness;
use proptest::prelude::*;
use proptest::sample::Index;

const MICRO: u32 = 0xa1b2_c3d4;
const NANO: u32 = 0xa1b2_3c4d;

/// A byte order.
#[derive(Clone, Copy)]
struct Order(bool);

const LITTLE: Order = Order(false);
const BIG: Order = Order(true);

impl Order {
    fn longs(self, longs: &[u32]) -> Vec<u8> {
        longs.iter().flat_map(|long| if self.0 { long.to_be_bytes() } else { long.to_le_bytes() }).collect()
    }

    fn shorts(self, first: u32, second: u32) -> u32 {
        if self.0 { first << 16 | second } else { second << 16 | first }
    }

    /// Each record is its seconds, their fraction, and its bytes.
    fn pcap(self, magic: u32, link_type: u32, records: &[(u32, u32, Vec<u8>)]) -> Vec<u8> {
        let mut file = self.longs(&[magic, self.shorts(2, 4), 0, 0, 2000, link_type]);
        for (seconds, fraction, bytes) in records {
            file.extend(self.longs(&[*seconds, *fraction, bytes.len() as u32, bytes.len() as u32]));
            file.extend(bytes);
        }
        file
    }

    fn block(self, kind: u32, longs: &[u32], bytes: &[u8]) -> Vec<u8> {
        let mut body = [&self.longs(longs), bytes].concat();
        body.resize(body.len().next_multiple_of(4), 0);
        let len = body.len() as u32 + 12;
        [self.longs(&[kind, len]), body, self.longs(&[len])].concat()
    }

    /// An Ethernet interface in microseconds and a raw one in 1/1024 s, a block to pass over, and three packets.
    fn pcapng(self) -> Vec<u8> {
        let packet = IP.packet(b"x");
        let frame = [hex("020000000002 020000000001 0800"), packet.clone()].concat();
        [
            self.block(0x0a0d_0d0a, &[0x1a2b_3c4d, self.shorts(1, 0), !0, !0], &[]),
            self.block(1, &[self.shorts(1, 0), 0], &[]),
            self.block(1, &[self.shorts(101, 0), 0, self.shorts(9, 1)], &[0x8a]),
            self.block(4, &[0], &[]),
            self.block(6, &[0, 1, 0, 35, 35], &frame),
            self.block(6, &[1, 0, 1536, 21, 21], &packet),
            self.block(3, &[35], &frame),
        ]
        .concat()
    }
}

fn summary(file: Vec<u8>, arguments: &str, fields: &str) -> Harness {
    Disk::holding(file).run(&format!(
        "from :: FromDump(in, {arguments}) -> ToIPSummaryDump(-, HEADER false, FIELDS {fields})"
    ))
}

/// Six records of 20 bytes, one each second from 10.
fn seconds() -> Vec<u8> {
    LITTLE.pcap(MICRO, 1, &(10..16).map(|second| (second, 0, vec![0; 4])).collect::<Vec<_>>())
}

#[test]
fn both_byte_orders_and_resolutions_are_read() {
    for order in [LITTLE, BIG] {
        for (magic, line) in [(MICRO, "7.000123 2\n"), (NANO, "7.000000123 2\n")] {
            assert_eq!(
                summary(order.pcap(magic, 1, &[(7, 123, vec![1, 2])]), "", "timestamp wire_len").printed(),
                line
            );
        }
    }
}

#[test]
fn pcapng_is_read_with_each_interfaces_link_type_and_resolution() {
    let mut router =
        summary([LITTLE.pcapng(), BIG.pcapng()].concat(), "FORCE_IP true", "timestamp wire_len payload");
    assert_eq!(router.printed(), "4294.967296 35 \"x\"\n1.500000 21 \"x\"\n0.000000 35 \"x\"\n".repeat(2));
    assert_eq!(router.read("from.encap").unwrap(), "ETHER");
}

#[test]
fn force_ip_finds_the_header_behind_each_link_type() {
    let (snap, wifi) = ("aaaa03 000000 0800", "00".repeat(22));
    for (link_type, header) in [
        (0, "02000000".into()),
        (1, format!("{} 8100 0005 0800", "00".repeat(12))),
        (9, "ff03 0021".into()),
        (9, "21".into()),
        (10, format!("{} {snap}", "00".repeat(13))),
        (100, snap.into()),
        (101, String::new()),
        (104, "0f00 0800".into()),
        (105, format!("0800 {wifi} {snap}")),
        (113, format!("{} 0800", "00".repeat(14))),
        (127, format!("0000 0800 00000000 8800 {wifi} 0000 {snap}")),
        (276, format!("0800 {}", "00".repeat(18))),
    ] {
        let frame = [hex(&header), IP.packet(b"x")].concat();
        let file = LITTLE.pcap(MICRO, link_type, &[(1, 0, frame[..frame.len() - 2].into()), (2, 0, frame)]);
        let router = summary(file, "FORCE_IP true", "ts_sec dst payload");
        assert_eq!(router.printed(), "2 2.2.2.2 \"x\"\n", "{link_type}");
        assert_eq!(router.drops(), [("from", "not_ip", 1)]);
    }
}

#[test]
fn start_and_end_choose_the_packets_that_click_does() {
    for (arguments, chosen) in [
        ("START 14", "14 15"),
        ("START_AFTER 1.5, END 14", "12 13"),
        ("START 11.5, INTERVAL 2", "12 13"),
        ("START_AFTER 2, END_AFTER 3", "12"),
        ("INTERVAL 2", "10 11"),
        ("FILEPOS 104", "14 15"),
    ] {
        let router = summary(seconds(), &format!("STOP true, {arguments}"), "ts_sec");
        assert_eq!(router.printed().trim().replace('\n', " "), chosen, "{arguments}");
        assert!(router.has_stopped());
    }
}

#[test]
fn handlers_extend_the_interval_and_move_in_the_file() {
    let config = "from :: FromDump(in, END 11) -> ToIPSummaryDump(-, HEADER false, FIELDS ts_sec)";
    let mut router = Disk::holding(seconds()).start(config).unwrap();
    router.advance(SECOND);
    assert_eq!(router.read("from.active").unwrap(), "false");
    router.write("from.extend_interval", "2").unwrap();
    router.advance(SECOND);
    assert_eq!(router.read("from.packet_filepos").unwrap(), "84");
    router.write("from.filepos", "44").unwrap();
    router.write("from.active", "true").unwrap();
    router.advance(SECOND);
    assert_eq!(router.printed().replace('\n', " "), "10 11 12 11 12 13 14 15 ");
}

#[test]
fn a_hot_swap_does_not_move_the_start_or_the_end() {
    let config = "from :: FromDump(in, TIMING true, START_AFTER 1, END_AFTER 5)
        -> ToIPSummaryDump(-, HEADER false, FIELDS ts_sec)";
    let mut router = Disk::holding(seconds()).start(config).unwrap();
    router.advance(SECOND / 2);
    router.swap(&elements::registry(), config).unwrap();
    router.advance(9 * SECOND);
    assert_eq!(router.printed(), "11\n12\n13\n14\n");
}

#[test]
fn damage_is_named_with_its_place() {
    let router = summary(seconds()[..62].into(), "STOP true", "ts_sec");
    assert_eq!((router.printed(), router.has_stopped()), ("10\n".into(), true));
    assert_eq!(router.log(), ["in: the record at byte 44: the file ends within it"]);
    let mut file = seconds();
    file[35] = 1;
    assert_eq!(
        summary(file, "", "ts_sec").log(),
        ["in: the record at byte 24: its length of 16777220 is impossible"]
    );
    for (file, cause) in
        [(&b""[..], "in: empty file"), (b"hello", "in: not a pcap"), (&seconds()[..9], "within its header")]
    {
        assert!(
            Disk::holding(file).start("FromDump(in) -> Discard").err().unwrap().contains(cause),
            "{cause}"
        );
    }
}

#[test]
fn snaplen_cuts_a_packet_and_its_length_survives() {
    let disk = Disk::holding(BIG.pcap(NANO, 101, &[(1, 2003, (0..9).collect())]));
    disk.run("to :: ToDump(out, 4, NANO false, USE_ENCAP_FROM from); from :: FromDump(in) -> to");
    let file = hex(
        "d4c3b2a1 0200 0400 00000000 00000000 04000000 65000000  01000000 02000000 04000000 09000000 00010203",
    );
    assert_eq!(disk.file("out"), file);
    assert_eq!(summary(file, "", "wire_len ip_len").printed(), "4 9\n");
}

#[test]
fn sources_of_the_link_type_must_agree() {
    let config =
        "a :: FromDump(in) -> to :: ToDump(out, USE_ENCAP_FROM a b); b :: FromIPSummaryDump(DATA x) -> to";
    assert!(Disk::holding(seconds()).start(config).err().unwrap().contains("a has ETHER, but b has IP"));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_copy_is_the_same_file(
        records in prop::collection::vec((1u32.., 0..1_000_000_000u32, prop::collection::vec(any::<u8>(), 0..80)), 0..9),
        is_big: bool,
        between in prop::sample::select(&["Null", "Unqueue(BURST 4)", "Queue"][..]),
    ) {
        let disk = Disk::holding(Order(is_big).pcap(NANO, 1, &records));
        disk.run(&format!("FromDump(in, BURST 3) -> {between} -> ToDump(out)"));
        prop_assert_eq!(disk.file("out"), LITTLE.pcap(NANO, 1, &records));
    }

    #[test]
    fn a_damaged_file_is_refused_or_read_to_its_end(
        link_type in prop::sample::select(&[0, 1, 9, 10, 50, 100, 105, 119, 123, 127, 276][..]),
        records in prop::collection::vec((any::<u32>(), any::<u32>(), prop::collection::vec(any::<u8>(), 0..40)), 3),
        changes in prop::collection::vec(any::<(Index, u8)>(), 1..5),
    ) {
        for mut file in [LITTLE.pcap(MICRO, link_type, &records), BIG.pcapng()] {
            changes.iter().for_each(|(at, byte)| *at.get_mut(&mut file) = *byte);
            match Disk::holding(file).start("FromDump(in, STOP true, FORCE_IP true) -> ToDump(out)") {
                Ok(mut router) => {
                    router.advance(SECOND);
                    prop_assert!(router.has_stopped());
                }
                Err(problem) => prop_assert!(problem.contains("in: "), "{problem}"),
            }
        }
    }
}
