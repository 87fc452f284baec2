use crate::support::*;
use click::harness::Harness;
use click::{Limits, MILLISECOND, Mac, Nanos, Prefix, SECOND};

const OWN: [u8; 6] = [2, 0, 0, 0, 0, 0];
const EVERYONE: [u8; 6] = [0xff; 6];

/// The host 10.0.0.`number`, whose Ethernet address is `number` six times over.
#[derive(Clone, Copy)]
struct Peer(u8);

impl Peer {
    fn ip(self) -> [u8; 4] {
        [10, 0, 0, self.0]
    }

    fn packet(self, payload: u8) -> Vec<u8> {
        packet_to(self.ip(), &[payload])
    }

    fn frame(self, payload: u8) -> Vec<u8> {
        frame([self.0; 6], self.packet(payload))
    }

    fn query(self, to: [u8; 6]) -> Vec<u8> {
        [&to[..], &OWN, &hex("0806 0001 0800 0604 0001"), &OWN, &[10, 0, 0, 1], &[0; 6], &self.ip()].concat()
    }

    fn reply(self) -> Vec<u8> {
        let mac = [self.0; 6];
        [&OWN[..], &mac, &hex("0806 0001 0800 0604 0002"), &mac, &self.ip(), &OWN, &[10, 0, 0, 1]].concat()
    }
}

const A: Peer = Peer(4);
const B: Peer = Peer(6);

fn frame(to: [u8; 6], packet: Vec<u8>) -> Vec<u8> {
    [&to[..], &OWN, &[8, 0], &packet].concat()
}

/// Queries leave, and replies arrive, on device 1.
fn querier(arguments: &str) -> String {
    format!(
        "CheckIPHeader -> a :: ARPQuerier(eth0:ip, eth0:eth, {arguments}) -> ToDevice(0);
         FromDevice(1) -> [1]a[1] -> ToDevice(1)"
    )
}

fn query_times(node: &mut Harness) -> Vec<Nanos> {
    node.sent(1).iter().map(|query| query.at / MILLISECOND).collect()
}

#[test]
fn packets_wait_for_their_answer_and_leave_in_order() {
    let mut node = start(&querier(""));
    assert_eq!(pass(&mut node, &[A.packet(1), B.packet(2), A.packet(3)]), NONE);
    assert_eq!(node.frames(1), [A.query(EVERYONE), B.query(EVERYONE)]);
    node.advance(1500 * MILLISECOND);
    node.receive(1, &[A.reply()]);
    assert_eq!(pass(&mut node, &[A.packet(4)]), [A.frame(1), A.frame(3), A.frame(4)]);
    assert_eq!(
        node.read("a.table").unwrap(),
        "10.0.0.6 0 FF-FF-FF-FF-FF-FF 1.500000\n10.0.0.4 1 04-04-04-04-04-04 0.000000\n"
    );
    node.write("a.clear", "").unwrap();
    assert_eq!(node.drops(), [("a", "arp", 1)]);
    assert!(node.is_idle());
    assert_eq!(pass(&mut node, &[A.packet(5)]), NONE);
}

#[test]
fn a_reply_with_a_group_address_is_not_believed() {
    let mut node = start(&querier(""));
    node.receive(1, &[Peer(5).reply(), A.query(EVERYONE), B.reply()]);
    assert_eq!(pass(&mut node, &[Peer(5).packet(0), B.packet(0)]), [B.frame(0)]);
    assert_eq!(node.read("a.responses").unwrap(), "3");
}

#[test]
fn broadcasts_and_multicasts_need_no_query() {
    let mut node = start(&querier(""));
    for (ip, mac) in
        [([255; 4], EVERYONE), ([10, 0, 0, 255], EVERYONE), ([239, 129, 2, 3], [1, 0, 0x5e, 1, 2, 3])]
    {
        assert_eq!(pass(&mut node, &[packet_to(ip, b"")]), [frame(mac, packet_to(ip, b""))]);
    }
    assert_eq!(pass(&mut node, &[packet_to([0; 4], b"")]), NONE);
    assert_eq!(node.frames(1), NONE);
    assert_eq!(node.drops(), [("a", "arp", 1)]);
}

#[test]
fn an_answer_may_come_back_within_the_push() {
    let responder = "ARPResponder(10.0.0.4 4:4:4:4:4:4, 10.0.0.6 6:6:6:6:6:6)";
    for wiring in [
        format!("a -> ToDevice(0); a[1] -> {responder} -> [1]a"),
        format!("a -> r :: {responder} -> [1]a; r[1] -> ToDevice(0)"),
    ] {
        let mut node = start(&format!("CheckIPHeader -> a :: ARPQuerier(eth0, GIVE_UP 3s); {wiring}"));
        assert_eq!(
            pass(&mut node, &[A.packet(1), B.packet(2), A.packet(3)]),
            [A.frame(1), B.frame(2), A.frame(3)]
        );
        assert!(node.is_idle() && node.drops().is_empty());
    }
}

#[test]
fn queries_are_repeated_until_it_gives_up() {
    let mut node = start(&querier("GIVE_UP 3s"));
    for pause in [99, 1, 400] {
        send(&mut node, &[A.packet(0)]);
        node.advance(pause * MILLISECOND);
    }
    send(&mut node, &[B.packet(0)]);
    node.advance(2500 * MILLISECOND - 1);
    assert_eq!(node.drops(), []);
    node.advance(1);
    assert_eq!(node.drops(), [("a", "arp", 3)]);
    assert_eq!(query_times(&mut node), [0, 100, 500, 1100, 1500, 2100, 2500]);
    node.receive(1, &[B.reply()]);
    assert_eq!(node.frames(0), [B.frame(0)]);
    assert!(node.is_idle());
}

#[test]
fn a_flow_goes_on_while_its_entry_is_refreshed() {
    let mut node = start(&querier(""));
    node.receive(1, &[A.reply()]);
    for (pause, queries) in [(59, 0), (1, 1), (240, 1)] {
        node.advance(pause * SECOND);
        assert_eq!(pass(&mut node, &[A.packet(1), A.packet(2)]), [A.frame(1), A.frame(2)]);
        assert_eq!(node.frames(1), vec![A.query([4; 6]); queries]);
    }
    node.advance(100 * MILLISECOND);
    assert_eq!(pass(&mut node, &[A.packet(3)]), NONE);
    assert_eq!(node.frames(1), [A.query(EVERYONE)]);
}

#[test]
fn limits_cost_the_packets_that_they_do_in_click() {
    for (arguments, kept) in [
        ("CAPACITY 10", 6..11),
        ("CAPACITY 1", 10..11),
        ("CAPACITY 10, CAPACITY_SLIM_FACTOR 5", 3..11),
        ("ENTRY_PACKET_CAPACITY 2", 0..2),
    ] {
        let mut node = start(&querier(arguments));
        send(&mut node, &Vec::from_iter((0..11).map(|number| A.packet(number))));
        assert_eq!(node.drops(), [("a", "arp", 11 - kept.len() as u64)]);
        assert_eq!(query_times(&mut node), [0]);
        node.receive(1, &[A.reply()]);
        assert_eq!(node.frames(0), Vec::from_iter(kept.map(|number| A.frame(number))));
    }
    let mut node = start(&querier("ENTRY_CAPACITY 1"));
    node.receive(1, &[A.reply(), B.reply()]);
    assert_eq!(pass(&mut node, &[B.packet(0), A.packet(0)]), [B.frame(0)]);
}

#[test]
fn planned_neighbours_never_age_and_can_be_overridden() {
    let mut info = Harness::node();
    info.interfaces[0].neighbours = [A, B].map(|peer| (peer.ip().into(), Mac([peer.0; 6]))).into();
    let mut node = Harness::with(&elements::registry(), &fed(&querier("")), info, Limits::default()).unwrap();
    node.advance(1000 * SECOND);
    assert_eq!(pass(&mut node, &[B.packet(1), A.packet(2)]), [B.frame(1), A.frame(2)]);
    node.write("a.insert", "10.0.0.4 8:8:8:8:8:8").unwrap();
    assert_eq!(pass(&mut node, &[A.packet(3)]), [frame([8; 6], A.packet(3))]);
    assert_eq!(
        node.read("a.table").unwrap(),
        "10.0.0.6 1 06-06-06-06-06-06 0.000000\n10.0.0.4 1 08-08-08-08-08-08 0.000000\n"
    );
    node.write("a.delete", "10.0.0.6").unwrap();
    assert_eq!(pass(&mut node, &[B.packet(4)]), NONE);
    assert_eq!(node.frames(1), [B.query(EVERYONE)]);
}

#[test]
fn a_successor_takes_over_the_table_and_the_waiting_packets() {
    let mut node = start(&querier(""));
    node.receive(1, &[A.reply()]);
    send(&mut node, &[B.packet(1)]);
    node.swap(&elements::registry(), &fed(&querier("GIVE_UP 3s"))).unwrap();
    node.advance(SECOND);
    assert_eq!(query_times(&mut node), [0, 1000]);
    node.receive(1, &[B.reply()]);
    assert_eq!(pass(&mut node, &[A.packet(2)]), [B.frame(1), A.frame(2)]);
}

#[test]
fn queries_slow_down_after_ten() {
    let mut node = start(&querier(""));
    for _ in 0..50 {
        send(&mut node, &[A.packet(0)]);
        node.advance(100 * MILLISECOND);
    }
    assert_eq!(query_times(&mut node), Vec::from_iter((0..1000).step_by(100).chain([2900, 4900])));
}

#[test]
fn packets_go_with_their_expired_entry() {
    let mut node = start(&querier("TIMEOUT 10"));
    send(&mut node, &[A.packet(0)]);
    node.advance(21 * SECOND - 1);
    assert_eq!(node.drops(), []);
    node.advance(1);
    assert_eq!(node.drops(), [("a", "arp", 1)]);
    assert!(node.is_idle());
    assert_eq!(node.read("a.count").unwrap(), "0");
}

#[test]
fn unasked_answers_cannot_fill_the_memory() {
    let mut node = start(&querier(""));
    let replies = (0..=1u32 << 17).map(|number| {
        let mut reply = A.reply();
        reply[28..32].copy_from_slice(&(0x0b00_0000 + number).to_be_bytes());
        reply
    });
    Vec::from_iter(replies).chunks(256).for_each(|some| node.receive(1, some));
    assert_eq!(pass(&mut node, &[packet_to([11, 2, 0, 0], b""), packet_to([11, 0, 0, 0], b"")]).len(), 1);
}

#[test]
fn queriers_share_a_table_that_outlasts_a_swap() {
    let config = format!(
        "{}; FromDevice(2) -> CheckIPHeader -> b :: ARPQuerier(TABLE t, eth0) -> ToDevice(2); Idle -> [1]b;
         t :: ARPTable",
        querier("TABLE t")
    );
    let mut node = start(&config);
    node.receive(1, &[A.reply()]);
    send(&mut node, &[B.packet(1)]);
    node.swap(&elements::registry(), &fed(&config)).unwrap();
    node.receive(2, &[A.packet(2)]);
    node.write("t.insert", "10.0.0.4 8:8:8:8:8:8").unwrap();
    node.receive(2, &[A.packet(3)]);
    assert_eq!(node.frames(2), [A.frame(2), frame([8; 6], A.packet(3))]);
    node.receive(1, &[B.reply()]);
    assert_eq!(node.frames(0), [B.frame(1)]);
    assert_refused(&format!("{}; t :: Idle", querier("TABLE t")), "TABLE: expected an ARPTable");
}

#[test]
fn new_settings_leave_the_table_alone() {
    let mut node = start(&querier(""));
    node.receive(1, &[A.reply()]);
    assert_eq!(pass(&mut node, &[A.packet(1)]), [A.frame(1)]);
    node.write("a.config", "10.0.0.9, 8:8:8:8:8:8").unwrap();
    assert_eq!(pass(&mut node, &[A.packet(2)])[0][..12], [[4; 6], [8; 6]].concat());
}

#[test]
fn a_check_wants_lengths_that_suit_the_types() {
    let mut node = start("c :: CheckARPHeader -> ToDevice(0)");
    let good = A.reply()[14..].to_vec();
    let with = |at: usize, byte| [&good[..at], &[byte], &good[at + 1..]].concat();
    let messages = [good[..7].into(), good[..27].into(), with(4, 5), with(5, 3), good.clone()];
    assert_eq!(pass(&mut node, &messages), [good]);
    assert!(node.read("c.drop_details").unwrap().lines().all(|line| line.starts_with("1\t")));
}

#[test]
fn a_responder_answers_for_all_of_an_interface_and_loses_nothing() {
    let mut info = Harness::node();
    info.interfaces[1].mac = Mac([4; 6]);
    info.interfaces[1].addresses.push(Prefix::host(A.ip().into()));
    let config = fed("ARPResponder(eth1:ips eth1:eth) -> ToDevice(0)");
    let mut node = Harness::with(&elements::registry(), &config, info, Limits::default()).unwrap();
    let padded = [A.query(EVERYONE), vec![0; 18]].concat();
    assert_eq!(pass(&mut node, &[B.query(EVERYONE), padded, A.reply(), vec![0]]), [A.reply()]);
    assert_eq!(node.drops(), []);
}

#[test]
fn an_interface_without_an_address_configures() {
    let mut info = Harness::node();
    info.interfaces[0].addresses = vec![Prefix::parse("0.0.0.0/0").unwrap()];
    let config =
        fed(&format!("{}; FromDevice(2) -> ARPResponder(eth0:ips eth0:eth) -> Discard", querier("")));
    let mut node = Harness::with(&elements::registry(), &config, info, Limits::default()).unwrap();
    assert_eq!(node.read("a.ipaddr").unwrap(), "0.0.0.0");
}

#[test]
fn a_responder_prefers_the_longest_prefix() {
    let mut node = start("r :: ARPResponder(10/8 2:2:2:2:2:2, 10.0.0.4/31 4:4:4:4:4:4) -> ToDevice(0)");
    node.write("r.add", "10/8 6:6:6:6:6:6").unwrap();
    assert_eq!(pass(&mut node, &[A.query(EVERYONE), B.query(EVERYONE)]), [A.reply(), B.reply()]);
    node.write("r.remove", "10/8").unwrap();
    assert_eq!(node.read("r.table").unwrap(), "10.0.0.4/31 04-04-04-04-04-04\n");
    assert_eq!(node.read("r.lookup 10.0.0.6").unwrap(), "");
    assert_refused("ARPResponder(10.0.0.4) -> Discard", "has no Ethernet address");
    assert_refused("ARPResponder(4:4:4:4:4:4) -> Discard", "has no IP address");
}

#[test]
fn messages_print_as_in_click() {
    let mut node =
        start("Unstrip(14) -> MarkIPHeader(14) -> ARPPrint(x, ETHER true, TIMESTAMP false) -> Discard");
    node.receive(0, &[A.query(EVERYONE), A.reply()]);
    let expected = [
        "x: 02-00-00-00-00-00 > FF-FF-FF-FF-FF-FF: arp who-has 10.0.0.4 tell 10.0.0.1",
        "x: 04-04-04-04-04-04 > 02-00-00-00-00-00: arp reply 10.0.0.4 is-at 04-04-04-04-04-04",
    ];
    assert_eq!(node.log(), expected);
}
