//! Frames for the built-in host and router, and for the middleboxes of `topologies/`.
//!
//! An input's first byte picks the node. Then come records: a byte of flags, a byte of length, and a frame.

use std::sync::{Arc, LazyLock};

use click::harness::Harness;
use click::{Graph, MILLISECOND, Nanos, SECOND};
use driver::Libraries;
use elements::traffic::{Congestion, Flow, Pace, Protocol, Rhythm, Size};

use crate::records::{record, records};
use crate::rig::{REGISTRY, Rig, compile};
use crate::{frames, repository};

const ON_ETH1: u8 = 1;
/// Its lengths, checksums and Ethernet destination stay as they are.
const RAW: u8 = 2;
/// It is the oldest frame that the node has sent, turned round, with the record's bytes XORed in. So the node holds
/// both ends of a TCP connection, a tunnel or a RIP exchange, over a link that garbles and loses.
const ANSWER: u8 = 4;
/// It comes with 1,500 more bytes.
const LONG: u8 = 8;
/// The next bits pick how long nothing comes after it.
const PAUSES: [Nanos; 4] = [0, MILLISECOND, 4 * SECOND, 400 * SECOND];

fn graph(text: &str, routes: [&str; 2]) -> Arc<Graph> {
    let params = [
        ("ROUTES", routes[0]),
        ("ROUTES6", routes[1]),
        ("OWN_ADDRESSES", "10.0.0.1/32 0, 10.0.1.1/32 0"),
        ("INSIDE", "10.0.0.0/24"),
        ("BASIC", "10.0.0.2"),
        ("REMOTE", "10.0.0.0/24"),
        ("PEER", "10.0.1.2"),
    ];
    compile(&format!("{}/topologies/fuzz", repository::ROOT), text, &params, &Libraries(&REGISTRY)).unwrap()
}

const HOST_ROUTES: [&str; 2] = ["10.0.0.1/32 1, 10.0.0.0/8 0", "fd00::1/128 1, fd00::/16 0"];
const ROUTER_ROUTES: [&str; 2] = [
    "10.0.0.1/32 2, 10.0.1.1/32 2, 10.0.0.0/24 0, 10.0.1.0/24 1, 128.0.0.0/1 10.0.1.2 1",
    "fd00::1/128 2, fd00::/64 0, fd00:0:0:1::/64 1",
];

static BUILTIN: LazyLock<Vec<Arc<Graph>>> = LazyLock::new(|| {
    let plan = &repository::START["plan"];
    let text = |kind: &str| {
        let node = plan["nodes"].as_array()?.iter().find(|node| node["kind"] == kind)?;
        plan["configs"][node["config"].as_u64()? as usize]["text"].as_str()
    };
    vec![graph(text("host").unwrap(), HOST_ROUTES), graph(text("router").unwrap(), ROUTER_ROUTES)]
});

static MIDDLEBOXES: LazyLock<Vec<Arc<Graph>>> = LazyLock::new(|| {
    let graphs = repository::texts("topologies/*.click").into_iter().map(|text| graph(&text, ROUTER_ROUTES));
    // The libraries have no elements.
    graphs.filter(|graph| graph.elements().next().is_some()).collect()
});

pub fn feed_builtin(input: &[u8]) {
    feed(&BUILTIN, input);
}

pub fn feed_middlebox(input: &[u8]) {
    feed(&MIDDLEBOXES, input);
}

fn feed(graphs: &[Arc<Graph>], input: &[u8]) -> Option<Rig> {
    let (&node, input) = input.split_first()?;
    let graph = &graphs[usize::from(node) % graphs.len()];
    let mut rig = Rig::start(graph.clone(), Harness::node(), &[]).unwrap();
    for device in 0..2 {
        frames::introductions(device)
            .into_iter()
            .for_each(|frame| deliver(&mut rig, device.into(), frame, 0));
    }
    if let Some(endpoint) = graph.with_class("TCPEndpoint").next().filter(|_| node >= 128) {
        let flow = serde_json::to_string(&tcp_flow()).unwrap();
        rig.call(|router, host| router.write(host, &format!("{endpoint}._start"), &flow)).unwrap();
    }
    for ([flags], bytes) in records(input) {
        let answered = if flags & ANSWER != 0 { rig.world.sent.pop_front() } else { None };
        let (device, frame) = match answered {
            Some((device, mut frame)) => {
                frames::turn_round(&mut frame);
                frames::garble(&mut frame, bytes);
                (device, frame)
            }
            None => (usize::from(flags & ON_ETH1), bytes.into()),
        };
        deliver(&mut rig, device, frame, flags);
    }
    rig.finish();
    Some(rig)
}

fn deliver(rig: &mut Rig, device: usize, mut frame: Vec<u8>, flags: u8) {
    if flags & LONG != 0 {
        frame.resize(frame.len() + 1500, 0);
    }
    if flags & RAW == 0 {
        frame.iter_mut().zip([2, 0, 0, 0, 0, device as u8]).for_each(|(byte, own)| *byte = own);
        frames::repair(&mut frame);
    }
    rig.receive(device, &[frame]);
    rig.run(20, PAUSES[usize::from(flags >> 4) % PAUSES.len()]);
}

fn tcp_flow() -> Flow {
    Flow {
        id: 1,
        tag: 0,
        protocol: Protocol::Tcp { port: 5001, congestion: Congestion::Cubic, window: 1 << 16 },
        pairs: vec![([10, 0, 0, 1].into(), [10, 0, 0, 2].into())],
        size: Size::Fixed(200),
        ttl: 64,
        pace: Pace::UpTo(0),
        rhythm: Rhythm::default(),
        timetable: Vec::new(),
        start: 0,
        count: 3000,
        end: 1000 * SECOND,
    }
}

/// The frame, and then the node's answers to itself.
fn seed(node: usize, frame: &[u8], answers: usize) -> Vec<u8> {
    [vec![node as u8], record(&[0], frame), record(&[ANSWER | 1 << 4], &[]).repeat(answers)].concat()
}

pub fn for_builtin() -> Vec<Vec<u8>> {
    let frames = [frames::samples(), frames::ipv4_to([10, 0, 1, 2]).into()].concat();
    let seeds = (0..BUILTIN.len()).flat_map(|node| frames.iter().map(move |frame| seed(node, frame, 4)));
    seeds.chain([seed(128, &[], 60), seed(128, &[0; 60], 20)]).collect()
}

pub fn for_middleboxes() -> Vec<Vec<u8>> {
    let frames =
        [[10, 0, 0, 1], [10, 0, 1, 2], [10, 0, 0, 3], [198, 51, 100, 80]].map(frames::ipv4_to).concat();
    let frames = [frames, frames::samples()[..4].into()].concat();
    (0..MIDDLEBOXES.len()).flat_map(|node| frames.iter().map(move |frame| seed(node, frame, 2))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `handler` says after each of the seeds.
    fn answers(graphs: &[Arc<Graph>], seeds: &[Vec<u8>], handler: &str) -> String {
        let read = |seed: &Vec<u8>| feed(graphs, seed)?.call(|router, host| router.read(host, handler)).ok();
        seeds.iter().filter_map(read).collect()
    }

    #[test]
    fn the_seeds_get_past_the_checks() {
        let builtin = |handler| answers(&BUILTIN, &for_builtin(), handler);
        assert!(builtin("stack/tcp.connections").contains("received=3000"));
        assert!(builtin("rip.table").contains("192.168.1.0/24"));
        assert!(builtin("ripng.table").contains("2001:db8::/32"));
        for handler in ["sealed.count", "opened.count", "flows.table_size"] {
            assert!(answers(&MIDDLEBOXES, &for_middleboxes(), handler).contains('1'), "{handler}");
        }
    }
}
