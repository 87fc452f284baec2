//! The plan and the control messages of a lab.
//!
//! An input is not their JSON, which a library reads, but a list of edits to a sound session. An edit brings in no key
//! and no text that the session lacks, so it cannot make the lab run a program, write a file or open a socket.

use std::sync::{LazyLock, mpsc};

use click::MILLISECOND;
use fabric::{Inbox, Lab, Message, Options, Service};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::edits::{edit, places};
use crate::repository::START;
use crate::rig::REGISTRY;

pub type Answer = Result<Value, String>;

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

static PLACES: LazyLock<Vec<String>> = LazyLock::new(|| places(&SESSION));

/// Each edit is two bytes for the place, and one for what becomes of it. A session without edits must succeed.
pub fn serve(edits: &[u8]) {
    let mut session = SESSION.clone();
    for &[high, low, choice] in edits.as_chunks().0.iter().take(8) {
        let place = &PLACES[usize::from(u16::from_be_bytes([high, low])) % PLACES.len()];
        edit(&mut session, place, choice);
    }
    let outcome = converse(session);
    assert!(!edits.is_empty() || outcome.is_ok(), "{outcome:?}");
}

fn converse(mut session: Value) -> Result<(), String> {
    let mut lab = configure(&session["plan"], &[])?;
    lab.initialize().map_err(|fault| fault.to_string())?;
    ask(lab, session["requests"].take())?.into_iter().try_for_each(|answer| answer.map(drop))
}

/// A lab on the virtual clock. The nodes in `guests` are yet to be handed over.
pub fn configure(plan: &Value, guests: &[usize]) -> Result<Lab, String> {
    let options = json!({
        "clock": "virtual", "buffer_bytes": 4 << 20, "guests": [], "would_be_guests": guests, "library": "", "threads": 1,
    });
    let options: Options = serde_json::from_value(options).unwrap();
    let plan = serde_json::from_str(&plan.to_string()).map_err(|problem| problem.to_string())?;
    Lab::new(plan, &options, &REGISTRY).map_err(|fault| fault.to_string())
}

/// Makes all the requests at once, and gives their answers as they have come.
pub fn ask(lab: Lab, mut requests: Value) -> Result<Vec<Answer>, String> {
    let ((mailbox, inbox), (answer_to, answers)) = (Inbox::new().unwrap(), mpsc::channel());
    for request in requests.as_array_mut().into_iter().flatten() {
        request.get_mut("plan").into_iter().for_each(|plan| *plan = plan.to_string().into());
        let request = serde_json::from_value(request.take()).map_err(|problem| problem.to_string())?;
        mailbox.send(Message::Asked(0, request, answer_to.clone())).unwrap();
    }
    mailbox.send(Message::Left(0)).and(mailbox.send(Message::Orphaned)).unwrap();
    Service::new(lab, RawValue::NULL, json!({}), mailbox).run(&inbox);
    Ok(answers.try_iter().map(|answer| answer.map_err(|fault| fault.to_string())).collect())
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
