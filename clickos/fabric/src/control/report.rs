//! A lab's counters and log, as JSON.

use click::reason;
use serde_json::{Value, json};

use crate::lab::Network;
use crate::traffic::micros;

pub fn stats(network: &mut Network) -> Value {
    let Network { plan, worker, .. } = network;
    worker.collect_drops();
    let mut links = Vec::new();
    let mut drops = Vec::new();
    for (number, link) in plan.links.iter().enumerate() {
        let wires = [2 * number, 2 * number + 1].map(|way| worker.wire(way));
        links.push(wires.map(|wire| [wire.counts().packets, wire.counts().bytes, wire.held() as u64]));
        let [there, back] = wires.map(|wire| wire.counts().drops());
        let both = there.into_iter().zip(back).map(|((reason, there), (_, back))| (reason, there + back));
        drops.extend(
            both.filter(|&(_, packets)| packets > 0)
                .map(|(reason, packets)| (&link.name, None, reason.name(), packets)),
        );
    }
    let mut failures = Vec::new();
    for (node, planned) in worker.nodes().iter().zip(&plan.nodes) {
        drops
            .extend(node.drops().map(|(element, reason, packets)| (&planned.name, element, reason, packets)));
        failures.extend(node.failure.iter().map(|cause| match &node.console {
            Some(console) => json!({"node": planned.name, "cause": cause, "console": console}),
            None => json!({"node": planned.name, "cause": cause}),
        }));
    }
    let overload_drops: u64 = drops
        .iter()
        .filter(|drops| drops.2 == reason::OVERLOAD.name())
        .map(|drops| drops.3)
        .fold(0, u64::saturating_add);
    let mut stats = json!({
        "time_ns": worker.wall(),
        "links": links,
        "drops": drops,
        "overload_drops": overload_drops,
        "failures": failures,
    });
    let lag = worker.lag();
    stats["is_late"] = lag.is_late_since_reset().into();
    stats["lag_us"] = json!({
        "p99": micros(lag.histogram.percentile(99).unwrap_or(0.0)),
        "max": micros(lag.histogram.range().unwrap_or_default().1 as f64),
    });
    stats
}

pub fn logs(network: &Network, node: Option<usize>) -> Value {
    let log = network.worker.log();
    let lines: Vec<_> = log.lines.iter().filter(|line| node.is_none_or(|node| node == line.node)).collect();
    json!({"lines": lines, "forgotten": log.forgotten})
}

/// The values of the parameters that stand for a node's routes.
pub fn routes(network: &Network, node: usize) -> Value {
    let table: Vec<_> = network.routes.table(node).iter().map(ToString::to_string).collect();
    json!({"routes": table, "own_addresses": crate::compile::own_addresses(&network.plan.nodes[node])})
}
