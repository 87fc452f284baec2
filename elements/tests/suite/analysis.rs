use crate::support::disk::Disk;
use crate::support::{IP, Ip, assert_refused, fed, pass, send, start};
use click::SECOND;
use click::harness::Harness;

const FLOW_COLUMNS: &str = "timestamp src sport dst dport proto tcp_flags";

/// What `element` makes of the lines, which `|` separates. It shows these fields of output 0.
fn replay(columns: &str, lines: &str, element: &str, fields: &str) -> (String, Harness) {
    let disk = Disk::holding(format!("!data {columns}\n{}", lines.replace('|', "\n")));
    let show = format!("ToIPSummaryDump(-, HEADER false, FIELDS {fields})");
    let mut router = disk.start(&format!("FromIPSummaryDump(in) -> e :: {element} -> {show}")).unwrap();
    router.advance(SECOND);
    (router.printed().trim().replace('\n', "|"), router)
}

fn udp(source_port: u16) -> Vec<u8> {
    Ip { protocol: 17, ..IP }.packet(&[source_port.to_be_bytes(), [0, 9], [0, 8], [0, 0]].concat())
}

#[test]
fn time_filter_includes_its_start_and_not_its_end() {
    for arguments in ["11, 13", "START_AFTER 1, INTERVAL 2", "START 11, END_AFTER 3"] {
        let (passed, mut router) =
            replay("timestamp", "10|11|13|12.9|14", &format!("TimeFilter({arguments})"), "ts_sec");
        assert_eq!((&*passed, &*router.read("e.interval").unwrap()), ("11|12", "2.000000"));
        assert_eq!(router.drops(), [("e", "outside_time", 3)]);
    }
    assert_refused("TimeFilter(END 1, INTERVAL 1) -> Discard", "at most one of END");
}

#[test]
fn an_end_call_may_let_the_packet_pass() {
    let (passed, mut router) =
        replay("timestamp", "1|2|9", "TimeFilter(1, 2, END_CALL e.extend_interval 3)", "ts_sec");
    assert_eq!((&*passed, &*router.read("e.end").unwrap()), ("1|2|9", "11.000000"));
}

#[test]
fn an_end_call_that_extends_nothing_is_made_once_a_packet() {
    let filter =
        "{ s :: Script(TYPE PASSIVE, init n 0, set n $(add $n 1), write f.extend_interval 0, return $n);
                    input -> f :: TimeFilter(1, 2, END_CALL s.run) -> output }";
    let (passed, mut router) = replay("timestamp", "1|8|9", filter, "ts_sec");
    assert_eq!((&*passed, &*router.read("e/s.get n").unwrap()), ("1", "2"));
}

#[test]
fn timestamps_can_become_negative() {
    assert_eq!(
        replay("timestamp", "0|1|2.5", "AdjustTimestamp(-1.25)", "timestamp").0,
        "0.000000|-0.250000|1.250000"
    );
    assert_eq!(
        replay("timestamp", "0|10|9", "SetTimestampDelta", "timestamp").0,
        "0.000000|0.000000|-1.000000"
    );
}

#[test]
fn time_sorted_sched_stops_after_its_last_packet_has_left() {
    let source =
        |times: &str| format!("FromIPSummaryDump(DATA \"!data ts_sec\\n{}\")", times.replace(' ', "\\n"));
    for (buffer, merged, is_ordered) in [(1, "2 3 4 1 5 ", "false"), (2, "1 2 3 4 5 ", "true")] {
        let mut router = Disk::default().run(&format!(
            "{}, {} => t :: TimeSortedSched(STOP true, BUFFER {buffer}) -> Unqueue(BURST 9)
                -> ToIPSummaryDump(-, HEADER false, FIELDS ts_sec)",
            source("4 1"),
            source("2 3 5")
        ));
        assert_eq!(router.printed().replace('\n', " "), merged);
        assert_eq!((&*router.read("t.well_ordered").unwrap(), router.has_stopped()), (is_ordered, true));
    }
}

#[test]
fn aggregate_ip_takes_any_run_of_bits() {
    for (field, aggregate) in [
        ("ip src", 0x0102_0304),
        ("ip src/12", 0x010),
        ("ip src & 0x3f00", 3),
        ("ip src/16, UNSHIFT_IP_ADDR true", 0x0102_0000),
        ("ip[13-14]", 0x0203),
        ("\"ip{4, 4}\"", 5),
        ("tcp syn, INCREMENTAL true", 7),
    ] {
        let element = format!("AggregateIP({field})");
        assert_eq!(
            replay("src tcp_flags aggregate", "1.2.3.4 S 3", &element, "aggregate").0,
            aggregate.to_string()
        );
    }
    for field in ["ip[3:2]", "ip", "ip ttl/9", "ip src & 5", "udp seq"] {
        assert_refused(&format!("AggregateIP({field}) -> Discard"), &format!("'{field}'"));
    }
}

#[test]
fn aggregate_counter_is_bounded_and_survives_a_swap() {
    let chain = "MarkIPHeader -> AggregateIP(udp sport) -> c :: AggregateCounter(BYTES true, CAPACITY 2) -> ToDevice(0);
        c[1] -> ToDevice(1)";
    let mut router = start(chain);
    assert_eq!(pass(&mut router, &[7, 3, 5, 7].map(udp)), [7, 3, 7].map(udp));
    router.swap(&elements::registry(), &fed(chain)).unwrap();
    assert_eq!(router.read("c.table").unwrap(), "3 28\n7 56\n");
    router.write("c.counts_pdf", "").unwrap();
    assert_eq!(router.read("c.table").unwrap(), "28 1\n56 1\n");
}

#[test]
fn a_flow_ends_by_its_own_timeout_or_a_new_syn() {
    let (there, back) = ("1.1.1.1 1 2.2.2.2 2", "2.2.2.2 2 1.1.1.1 1");
    let lines = format!(
        "1 {back} T S|900 {there} T F|901 {back} T F|931 {there} T A|962 {there} T R|963 {back} T S|\
         964 {there} U|1024.9 {back} U|1085 {back} U"
    );
    let (labels, mut router) = replay(FLOW_COLUMNS, &lines, "AggregateIPFlows", "aggregate paint");
    assert_eq!(labels, "1 0|1 1|1 0|1 1|2 0|3 0|4 0|4 1|5 0");
    assert_eq!(router.read("e.table").unwrap(), format!("3 T {back} 1 40 0 0\n5 U {back} 1 28 0 0\n"));
    assert!(router.is_idle());
}

#[test]
fn a_full_flow_table_keeps_the_flows_in_use() {
    let mut router = start("MarkIPHeader -> f :: AggregateIPFlows(CAPACITY 16) -> ToDevice(0)");
    for port in 1..=200 {
        assert_eq!(pass(&mut router, &[udp(0), udp(port)]).len(), 2);
        router.advance(SECOND / 100);
    }
    let mut number = |handler| router.read(handler).unwrap().parse::<u32>().unwrap();
    assert_eq!((number("f.count"), number("f.active_count") + number("f.evictions")), (201, 201));
    assert!((15..=16).contains(&number("f.active_count")));
    assert!(router.read("f.table").unwrap().starts_with("1 U 1.1.1.1 0 2.2.2.2 9 200 5600 0 0\n"));
}

#[test]
fn in_a_lab_the_tables_hold_65536() {
    let mut router = start(
        "MarkIPHeader -> f :: AggregateIPFlows -> AggregateIP(ip src) -> c :: AggregateCounter -> Discard",
    );
    let model = udp(1);
    let from = |host: u32| [&model[..12], &host.to_be_bytes(), &model[16..]].concat();
    let mut counts_after = |hosts: std::ops::Range<u32>| {
        send(&mut router, &Vec::from_iter(hosts.map(from)));
        ["f.active_count", "f.evictions", "c.nagg"].map(|handler| router.read(handler).unwrap())
    };
    assert_eq!(counts_after(0..65_536), ["65536", "0", "65536"]);
    assert_eq!(counts_after(65_536..65_537), ["57345", "8192", "65536"]);
}

#[test]
fn held_fragments_leave_in_order_even_if_no_more_packets_come() {
    let lines = "1 1.1.1.1 - 7 8|1 1.1.1.1 - 8 8|1 1.1.1.1 5 9 0|1 3.3.3.3 5 10 0|1 1.1.1.1 6 7 0+";
    let (labels, mut router) =
        replay("timestamp src sport id fragoff", lines, "AggregateIPFlows", "id aggregate");
    assert_eq!(labels, "10 2");
    router.advance(31 * SECOND);
    assert_eq!(router.printed(), "10 2\n7 3\n9 1\n7 3\n");
    assert_eq!((router.drops(), router.is_idle()), (vec![("e", "no_aggregate", 1)], true));
}

#[test]
fn a_flood_of_fragments_is_not_hoarded() {
    let mut router = start("MarkIPHeader -> AggregateIPFlows -> ToDevice(0)");
    let fragments: Vec<_> =
        (0..3000).map(|id| Ip { id, protocol: 17, fragment: 0x2000, ..IP }.packet(&[0; 8])).collect();
    assert_eq!(pass(&mut router, &fragments), fragments[..2048]);
}

#[test]
fn flows_and_their_records_go_on_over_a_swap() {
    let config = fed("MarkIPHeader -> f :: AggregateIPFlows(TRACEINFO out) -> Discard");
    let disk = Disk::default();
    let mut router = disk.start(&config).unwrap();
    router.advance(SECOND);
    send(&mut router, &[udp(1)]);
    router.advance(2 * SECOND);
    router.swap(&elements::registry(), &config).unwrap();
    send(&mut router, &[udp(1)]);
    router.finish();
    let xml = String::from_utf8(disk.file("out")).unwrap();
    assert!(xml.starts_with(
        "<?xml version='1.0' standalone='yes'?>\n<trace>\n<flow aggregate='1' src='1.1.1.1' sport='1'"
    ));
    let end = "duration='2.000000000'>\n  <stream dir='0' packets='2' /><stream dir='1' packets='0' />\n</flow>\n</trace>\n";
    assert!(xml.ends_with(end) && xml.matches("<flow").count() == 1, "{xml}");
}
