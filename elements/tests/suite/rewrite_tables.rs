//! How rewriters keep flows, and how they lose them.

use crate::support::flows::{
    ACK, End, FIN, INSIDE, PUBLIC, RST, SERVER, SYN, ends_of, nat, nat_config, reply, tcp, udp,
};
use crate::support::{NONE, pass, seeded};
use click::SECOND;
use click::harness::Harness;
use proptest::prelude::*;

const IN_ORDER: &str = "pattern 9.0.0.1 1-65535# - - 0 1";

fn host(number: u16) -> End {
    (INSIDE.0, number)
}

fn requests(hosts: impl IntoIterator<Item = u16>) -> Vec<Vec<u8>> {
    hosts.into_iter().map(|number| udp(host(number), SERVER, b"")).collect()
}

/// The hosts that get the answers to `ports`.
fn answered(node: &mut Harness, ports: impl IntoIterator<Item = u16>) -> Vec<u16> {
    let answers: Vec<_> = ports.into_iter().map(|port| udp(SERVER, (PUBLIC, port), b"")).collect();
    reply(node, &answers).iter().map(|packet| ends_of(packet).1.1).collect()
}

fn size(node: &mut Harness) -> usize {
    node.read("nat.size").unwrap().parse().unwrap()
}

#[test]
fn each_state_has_its_timeout_and_an_empty_table_has_no_timer() {
    let keywords =
        "REAP_INTERVAL 1, TCP_DONE_TIMEOUT 10, TCP_NODATA_TIMEOUT 20, TCP_TIMEOUT 30, UDP_TIMEOUT 40,
                    UDP_STREAMING_TIMEOUT 50";
    let out = |flags, data: &[u8]| tcp(INSIDE, SERVER, flags, data);
    let back = |flags, data: &[u8]| tcp(SERVER, INSIDE, flags, data);
    let (asked, told) = (udp(INSIDE, SERVER, b""), udp(SERVER, INSIDE, b""));
    for (packets, seconds) in [
        (vec![out(ACK, b"a"), back(ACK, b"")], 20),
        (vec![out(ACK, b"a"), [back(ACK, b""), vec![0; 6]].concat()], 20),
        (vec![out(ACK, b"a"), back(ACK, b"b"), out(FIN, b"")], 30),
        (vec![out(FIN, b"a"), back(FIN, b"b"), out(ACK, b"")], 10),
        (vec![out(SYN, b""), back(RST, b"")], 10),
        (vec![out(RST, b""), out(SYN, b"")], 20),
        (vec![asked.clone(); 4], 40),
        (vec![asked.clone(), told.clone()], 40),
        (vec![asked, told.clone(), told], 50),
    ] {
        let mut node = nat("IPRewriter", "keep 0 1", keywords);
        assert!(node.is_idle());
        pass(&mut node, &packets);
        node.advance(seconds * SECOND - 1);
        assert_eq!(size(&mut node), 1, "{seconds}");
        node.advance(1);
        assert_eq!((size(&mut node), node.is_idle()), (0, true), "{seconds}");
    }
}

#[test]
fn ages_are_right_when_the_clock_has_passed_32_bits_of_milliseconds() {
    let mut node = nat("UDPRewriter", IN_ORDER, "TIMEOUT 10, REAP_INTERVAL 1");
    node.advance(4_294_960 * SECOND);
    pass(&mut node, &requests([1]));
    node.advance(9 * SECOND);
    assert_eq!(size(&mut node), 1);
    node.advance(SECOND);
    assert_eq!(size(&mut node), 0);
}

#[test]
fn rewriters_that_share_a_capacity_push_out_each_others_flows() {
    let config = nat_config("UDPRewriter", IN_ORDER, "MAPPING_CAPACITY middle")
        + "Idle -> middle :: IPAddrRewriter(drop, MAPPING_CAPACITY other) -> Idle;
           FromDevice(2) -> Strip(14) -> MarkIPHeader -> other :: IPRewriter(keep 0 0, MAPPING_CAPACITY 2) -> Discard";
    let mut node = Harness::new(&elements::registry(), &config).unwrap();
    node.receive(2, &[[vec![2; 14], udp(INSIDE, SERVER, b"")].concat()]);
    node.advance(SECOND);
    assert_eq!(pass(&mut node, &requests([1, 2])).len(), 1);
    assert_eq!(node.read("nat.mapping_failures").unwrap(), "1");
    node.advance(4 * SECOND);
    assert_eq!(pass(&mut node, &requests([2])).len(), 1);
    let sizes =
        ["nat.table_size", "other.table_size", "other.size"].map(|handler| node.read(handler).unwrap());
    assert_eq!(sizes, ["2", "0", "2"]);
}

#[test]
fn a_smaller_capacity_takes_the_oldest_flows_even_under_guarantee() {
    let mut node = nat("UDPRewriter", IN_ORDER, "");
    for hosts in [&[1][..], &[2, 3], &[4], &[5], &[1]] {
        pass(&mut node, &requests(hosts.iter().copied()));
        node.advance(3 * SECOND / 2);
    }
    node.write("nat.capacity", "4").unwrap();
    assert_eq!(size(&mut node), 4);
    node.write("nat.capacity", "2").unwrap();
    assert_eq!(answered(&mut node, 1..=5), [1, 5]);
    node.write("nat.capacity", "1").unwrap();
    assert_eq!(size(&mut node), 1);
}

#[test]
fn a_new_rule_removes_the_flows_of_its_input() {
    let mut node = nat("IPRewriter", IN_ORDER, "");
    pass(&mut node, &requests([7]));
    assert!(node.write("nat.pattern0", "keep 0 2").is_err());
    node.write("nat.pattern1", "pass 0").unwrap();
    assert_eq!(answered(&mut node, [1]), [7]);
    node.write("nat.pattern0", "keep 0 1").unwrap();
    assert_eq!(pass(&mut node, &requests([7])), requests([7]));
    assert_eq!(node.read("nat.pattern0").unwrap(), "<keep> [1]\n");
}

#[test]
fn a_hot_swap_keeps_flows_and_their_times() {
    let swap = |node: &mut Harness, rule| {
        let config = nat_config("IPRewriter", rule, "REAP_INTERVAL 100, UDP_TIMEOUT 50");
        node.swap(&elements::registry(), &config).unwrap();
    };
    let mut node = nat("IPRewriter", IN_ORDER, "");
    pass(&mut node, &requests([7]));
    swap(&mut node, IN_ORDER);
    let elsewhere = ([8, 0, 0, 9], 53);
    assert_eq!(pass(&mut node, &[udp(INSIDE, elsewhere, b"")]), [udp((PUBLIC, 2), elsewhere, b"")]);
    assert_eq!(answered(&mut node, [1]), [7]);

    swap(&mut node, "pattern 9.0.0.2 1-9# - - 1 0");
    assert_eq!(pass(&mut node, &requests([7, 8])), NONE);
    assert_eq!(node.frames(1), [PUBLIC, [9, 0, 0, 2]].map(|address| udp((address, 1), SERVER, b"")));

    node.advance(99 * SECOND);
    swap(&mut node, "drop");
    assert_eq!(size(&mut node), 3);
    node.advance(SECOND);
    assert_eq!(size(&mut node), 0);
}

#[test]
fn a_hot_swap_removes_the_flows_that_no_longer_fit() {
    let mut node = nat("IPRewriter", IN_ORDER, "");
    pass(&mut node, &requests(1..=5));
    node.swap(&elements::registry(), &nat_config("IPRewriter", IN_ORDER, "MAPPING_CAPACITY 3")).unwrap();
    assert_eq!(size(&mut node), 3);
    node.swap(&elements::registry(), "Idle -> nat :: IPRewriter(pass 0) -> Idle").unwrap();
    assert_eq!(size(&mut node), 0);
}

/// Such a table is read ahead for the whole batch, and here changes while the batch passes.
#[test]
fn a_large_table_gives_the_same_in_batches() {
    let outcome = |batch| {
        let mut node = nat("IPRewriter", IN_ORDER, "MAPPING_CAPACITY 4200, UDP_GUARANTEE 0");
        let packets = requests((0..4200).chain((0..3000).map(|step| (step * 7919 % 4300_u32) as u16)));
        let sent: Vec<_> = packets.chunks(batch).flat_map(|packets| pass(&mut node, packets)).collect();
        assert_eq!(sent.len(), packets.len());
        sent
    };
    assert!(outcome(1) == outcome(200));
}

struct Modelled {
    host: u16,
    seen: u64,
    is_reset: bool,
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_full_table_loses_the_flow_that_a_search_of_all_would_pick(
        guarantee in 0..3u64,
        steps in prop::collection::vec((1..12u16, any::<bool>(), 1..100u64), 1..200),
    ) {
        let keywords = format!("MAPPING_CAPACITY 5, GUARANTEE {guarantee}, TCP_NODATA_TIMEOUT 9, TCP_DONE_TIMEOUT 4");
        let mut node = nat("TCPRewriter", "keep 0 1", &keywords);
        let (mut model, mut now) = (Vec::<Modelled>::new(), 0);
        for (number, is_reset, pause) in steps {
            // Odd times for resets and even ones for the others keep expiries apart.
            let next = (now / 2 + pause * 5) * 2 + u64::from(is_reset);
            node.advance((next - now) * SECOND / 1000);
            now = next;
            model.retain(|flow| flow.host != number);
            if model.len() == 5 {
                let unprotected = model.iter().filter(|flow| flow.seen + guarantee * 1000 <= now);
                let weakest = unprotected.min_by_key(|flow| flow.seen + if flow.is_reset { 4000 } else { 9000 });
                let weakest = weakest.map(|flow| flow.host);
                model.retain(|flow| Some(flow.host) != weakest);
            }
            if model.len() < 5 {
                model.push(Modelled { host: number, seen: now, is_reset });
            }
            pass(&mut node, &[tcp(host(number), SERVER, if is_reset { RST } else { SYN }, b"")]);
            let table = node.read("nat.table").unwrap();
            prop_assert!(model.iter().all(|flow| table.contains(&format!("(10.0.0.2, {},", flow.host))), "{table}");
        }
    }
}
