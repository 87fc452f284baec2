//! A lab's counters and log, as JSON.

use std::collections::HashMap;

use click::reason;
use elements::route::first_hops;
use serde_json::{Value, json};

use crate::lab::Network;
use crate::traffic::micros;

pub fn stats(network: &mut Network, threads: usize) -> Value {
    let Network { plan, worker, programs, .. } = network;
    worker.collect_drops();
    let mut links = Vec::new();
    let mut drops = Vec::new();
    for (number, link) in plan.links.iter().enumerate() {
        let wires = [2 * number, 2 * number + 1].map(|way| worker.wire(way));
        links.push(wires.map(|wire| {
            let (counts, queued) = (wire.counts(), wire.queued(worker.now()));
            [counts.packets, counts.bytes, wire.held() as u64, counts.marked, queued as u64]
        }));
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
    failures.extend(
        programs
            .failures
            .iter()
            .map(|(&node, cause)| json!({"node": plan.nodes[node].name, "cause": cause, "runs_on": true})),
    );
    let drops = merged(drops);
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
        "threads": threads,
    });
    let lag = worker.lag();
    stats["is_late"] = lag.is_late_since_reset().into();
    stats["lag_us"] = json!({
        "p99": micros(lag.histogram.percentile(99).unwrap_or(0.0)),
        "max": micros(lag.histogram.range().unwrap_or_default().1 as f64),
    });
    stats
}

/// A place, an element, a reason and a count.
type Drops<'a> = (&'a String, Option<&'a str>, &'a str, u64);

/// A node that has been started again, or a name that has been used again, has several counts for one thing.
fn merged(drops: Vec<Drops>) -> Vec<Drops> {
    let (mut merged, mut places) = (Vec::<Drops>::new(), HashMap::new());
    for (at, element, reason, packets) in drops {
        let place = *places.entry((at, element, reason)).or_insert(merged.len());
        merged.extend((place == merged.len()).then_some((at, element, reason, 0)));
        merged[place].3 = merged[place].3.saturating_add(packets);
    }
    merged
}

pub fn link(network: &Network, link: usize) -> Value {
    json!({"down": network.cut[link], "ways": ([2 * link, 2 * link + 1].map(|way| network.worker.wire(way).settings()))})
}

pub fn states(network: &Network) -> Value {
    let states = network.worker.nodes().iter().map(|node| match (node.is_stopped, &node.failure) {
        (_, Some(_)) => "failed",
        (true, None) => "stopped",
        (false, None) => "running",
    });
    states.collect()
}

pub fn usage(Network { worker, programs, .. }: &Network) -> Value {
    let nodes = worker.nodes().iter().enumerate();
    nodes
        .map(|(number, node)| {
            json!([node.usage.time.as_secs_f64(), programs.keeper_id(number), worker.domain_of(number)])
        })
        .collect()
}

pub fn logs(network: &Network, node: Option<usize>) -> Value {
    let log = network.worker.log();
    let lines: Vec<_> = log.lines.iter().filter(|line| node.is_none_or(|node| node == line.node)).collect();
    json!({"lines": lines, "forgotten": log.forgotten})
}

/// The values of the parameters that stand for a node's routes.
pub fn routes(network: &Network, node: usize) -> Value {
    let routes = &network.briefing.given;
    json!({
        "routes": Value::from_iter(first_hops(routes.table(node)).map(|route| route.to_string())),
        "routes6": Value::from_iter(first_hops(routes.table6(node)).map(|route| route.to_string())),
        "own_addresses": crate::compile::own_addresses(&network.plan.nodes[node]),
    })
}
