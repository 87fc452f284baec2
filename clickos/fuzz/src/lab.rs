//! The plan and the control messages of a lab.
//!
//! An input is not their JSON, which a library reads, but a list of edits to a sound session. An edit brings in no key
//! and no text that the session lacks, so it cannot make the lab run a program, write a file or open a socket.

use std::env;
use std::sync::{LazyLock, mpsc};

use click::MILLISECOND;
use fabric::{Inbox, Lab, Message, Options, Service};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use crate::repository::START;
use crate::rig::REGISTRY;

static SESSION: LazyLock<Value> = LazyLock::new(|| {
    let advance = |milliseconds| json!({"op": "advance", "until_ns": milliseconds * MILLISECOND});
    let amendment = json!({"reconfigured": [0], "guests": [], "domains": []});
    let ways = json!([{"rate_bps": 1_000_000, "loss": 0.1}, {"delay_ns": 5, "mtu": 600}]);
    json!({"plan": START["plan"], "requests": [
        {"op": "play", "traffic": START["traffic"], "sample_ns": 10 * MILLISECOND},
        advance(2),
        {"op": "change", "change": {"link": {"link": 0, "ways": ways, "down": false}}},
        {"op": "change", "change": {"node": {"node": 1, "action": "restart"}}},
        {"op": "change", "change": {"write": {"node": 3, "values": [["seen.reset", ""]]}}},
        {"op": "apply", "plan": START["plan"], "revision": 0, "amendment": amendment},
        advance(50),
        {"op": "wait", "entries": [0]},
        {"op": "read", "node": 3, "handler": "routes.table"},
        {"op": "write", "node": 3, "handler": "seen.reset", "value": ""},
        {"op": "routes", "node": 0},
        {"op": "config", "node": 0},
        {"op": "logs", "node": 0},
        {"op": "links", "links": [0]},
        {"op": "pages", "memories": [5_000_000]},
        {"op": "plan", "known": 0},
        {"op": "states"},
        {"op": "stats"},
    ]})
});

/// The JSON pointers of all that can be edited.
static PLACES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut places = vec![String::new()];
    let mut next = 0;
    while let Some(place) = places.get(next).cloned() {
        match SESSION.pointer(&place) {
            Some(Value::Array(items)) => places.extend((0..items.len()).map(|at| format!("{place}/{at}"))),
            Some(Value::Object(fields)) => places.extend(fields.keys().map(|key| format!("{place}/{key}"))),
            _ => {}
        }
        next += 1;
    }
    places
});

const INTEGERS: &[u64] = &[0, 1, 2, 3, 4, 64, 255, 9000, 65_535, 1 << 31, u32::MAX as u64, 1 << 62, u64::MAX];
const FRACTIONS: &[f64] = &[0.0, 1e-300, 0.5, 1.0, 2.0, -1.0, 1e300];
const WORDS: &[&str] =
    &["host", "router", "click", "switch", "hub", "removed", "static", "none", "stop", "0.0.0.0/0"];

fn edit(value: &mut Value, choice: usize) {
    match value {
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(number) if number.is_f64() => *value = FRACTIONS[choice % FRACTIONS.len()].into(),
        Value::Number(_) | Value::Null => *value = INTEGERS[choice % INTEGERS.len()].into(),
        Value::String(_) => *value = WORDS[choice % WORDS.len()].into(),
        Value::Array(items) if !items.is_empty() => match (choice / 2 % items.len(), choice % 2) {
            (at, 0) => drop(items.remove(at)),
            (at, _) => items.push(items[at].clone()),
        },
        _ => *value = Value::Null,
    }
}

/// Each edit is two bytes for the place, and one for what becomes of it. A session without edits must succeed.
pub fn serve(edits: &[u8]) {
    let mut session = SESSION.clone();
    for &[high, low, choice] in edits.as_chunks().0.iter().take(8) {
        let place = &PLACES[usize::from(u16::from_be_bytes([high, low])) % PLACES.len()];
        session.pointer_mut(place).into_iter().for_each(|value| edit(value, choice.into()));
        if env::var_os("FUZZ_REPLAY").is_some() {
            eprintln!("{place} = {:.200}", session.pointer(place).unwrap_or_default().to_string());
        }
    }
    let outcome = converse(session);
    assert!(!edits.is_empty() || outcome.is_ok(), "{outcome:?}");
}

fn converse(mut session: Value) -> Result<(), String> {
    let options =
        json!({"clock": "virtual", "buffer_bytes": 4 << 20, "guests": [], "library": "", "threads": 1});
    let options: Options = serde_json::from_value(options).unwrap();
    let text = to_raw_value(&session["plan"]).unwrap();
    let plan = serde_json::from_str(text.get()).map_err(|problem| problem.to_string())?;
    let mut lab = Lab::new(plan, &options, &REGISTRY).map_err(|fault| fault.to_string())?;
    lab.initialize().map_err(|fault| fault.to_string())?;
    let ((mailbox, inbox), (answer_to, answers)) = (Inbox::new().unwrap(), mpsc::channel());
    for request in session["requests"].as_array_mut().into_iter().flatten() {
        request.get_mut("plan").into_iter().for_each(|plan| *plan = plan.to_string().into());
        let request = serde_json::from_value(request.take()).map_err(|problem| problem.to_string())?;
        mailbox.send(Message::Asked(0, request, answer_to.clone())).unwrap();
    }
    mailbox.send(Message::Left(0)).and(mailbox.send(Message::Orphaned)).unwrap();
    Service::new(lab, &text, json!({}), mailbox).run(&inbox);
    answers.try_iter().try_for_each(|answer| answer.map(drop).map_err(|fault| fault.to_string()))
}

pub fn sessions() -> Vec<Vec<u8>> {
    vec![Vec::new(), vec![0, 100, 1], vec![1, 0, 0, 2, 0, 9]]
}

#[test]
fn what_panicked_a_lab_is_refused() {
    for (place, value, what) in [
        ("/plan/nodes/0/config", json!(99), "configuration"),
        ("/plan/nodes/0/interfaces", json!([]), "port"),
        ("/plan/links/1/ends", SESSION["plan"]["links"][0]["ends"].clone(), "port"),
        ("/plan/links/0/segment", json!(u64::MAX), "segment"),
        ("/plan/links/0/cost", json!(u64::MAX), "cost"),
        ("/requests/0/traffic/1/after", json!(99), "`after`"),
        ("/requests/0/traffic/1/to", json!({"node": 99}), "node"),
        ("/requests/0/sample_ns", json!(0), "interval"),
        ("/requests/2/change/link/link", json!(99), "link"),
        ("/requests/5/plan/links", json!([]), "plan"),
        ("/requests/10/node", json!(99), "node"),
    ] {
        let mut session = SESSION.clone();
        *session.pointer_mut(place).expect(place) = value;
        assert_eq!(
            converse(session),
            Err(format!("clicknetd: a message has an impossible {what}")),
            "{place}"
        );
    }
}
