//! Files for FromDump and FromIPSummaryDump.

use std::sync::{Arc, LazyLock};

use click::harness::Harness;
use click::{Graph, Nanos};

use crate::rig::{REGISTRY, Rig, compile};
use crate::{frames, repository};

const FIELDS: &str = "FIELDS timestamp first_timestamp count link paint wire_len eth_src ip_hl ip_tos ip_len ip_id \
    ip_fragoff ip_proto ip_src ip_dst ip_opt sport dport udp_len tcp_seq tcp_off tcp_flags tcp_opt icmp_type icmp_code \
    icmp_seq payload_len";

fn graph(config: &str) -> Arc<Graph> {
    compile("fuzz", config, &[], &*REGISTRY).unwrap()
}

/// Gives what is printed. The router is `standalone` if the file's length is even.
fn run(graph: Arc<Graph>, file: &[u8], frames: &[Vec<u8>]) -> Vec<u8> {
    let node = click::NodeInfo { standalone: file.len().is_multiple_of(2), ..Harness::node() };
    let Ok(mut rig) = Rig::start(graph, node, file) else { return Vec::new() };
    rig.receive(0, frames);
    rig.run(100, Nanos::MAX);
    rig.finish();
    rig.world.printed
}

pub fn read_pcap(file: &[u8]) {
    static GRAPH: LazyLock<Arc<Graph>> = LazyLock::new(|| {
        graph(&format!(
            "FromDump(in, FORCE_IP true), FromDump(in, TIMING true, START_AFTER 1us, INTERVAL 1000)
             -> ToIPSummaryDump(out, {FIELDS}) -> ToDump(copy)"
        ))
    });
    run(GRAPH.clone(), file, &[]);
}

pub fn read_summary(file: &[u8]) {
    static GRAPH: LazyLock<Arc<Graph>> = LazyLock::new(|| {
        graph(&format!(
            "FromIPSummaryDump(in, CHECKSUM true), FromIPSummaryDump(in, TIMING true, MULTIPACKET true)
             -> ToIPSummaryDump(out, BAD_PACKETS true, {FIELDS}) -> IPPrint -> Discard"
        ))
    });
    run(GRAPH.clone(), file, &[]);
}

/// What `writer` makes of each of the sample frames.
fn written_by(writer: &str) -> impl Iterator<Item = Vec<u8>> + use<> {
    let graph = graph(&format!("FromDevice(0) -> MarkIPHeader(14) -> {writer}"));
    frames::samples().into_iter().map(move |frame| run(graph.clone(), &[], &[frame.clone(), frame]))
}

pub fn pcaps() -> Vec<Vec<u8>> {
    // A section, an interface of raw IP in 1/1024 s, and an enhanced and a simple packet.
    let pcapng = frames::hex(
        "0a0d0d0a 0000001c 1a2b3c4d 00010000 ffffffffffffffff 0000001c \
         00000001 0000001c 00650000 00000000 00090001 8a000000 0000001c \
         00000006 00000034 00000000 00000000 00000600 00000014 00000014 45000014 00000000 40110000 0a000001 0a000002 00000034 \
         00000003 00000014 00000004 45000014 00000014",
    );
    written_by("ToDump(-)").chain(written_by("Strip(14) -> ToDump(-, ENCAP IP)")).chain([pcapng]).collect()
}

pub fn summaries() -> Vec<Vec<u8>> {
    let cases = repository::texts("tests/click/cases/*.click").concat();
    let dumps =
        cases.split('"').filter(|piece| piece.starts_with('!')).map(|dump| dump.replace("\\n", "\n").into());
    let written =
        ["true", "false"].map(|binary| written_by(&format!("ToIPSummaryDump(-, BINARY {binary}, {FIELDS})")));
    written.into_iter().flatten().chain(dumps).collect()
}
