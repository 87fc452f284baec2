//! A lab in which h1 is a guest that lies.
//!
//! The guest runs no router. It answers each request in a way that would be sound, and an input edits what it says. Each
//! edit is three bytes: the number of the message, a place in that, and what becomes of it. An edit of a whole message
//! puts another before it instead, since the lab would wait for ever for a reply that is left out.
#![allow(unsafe_code)]

use std::sync::LazyLock;

use click::{MICROSECOND, MILLISECOND, Nanos, Pool, Tag};
use elements::traffic::{Arrivals, Flow, Histogram, IcmpErrors, Progress, Sent};
use fabric::{Attachment, Domain};
use proto::message::{Call, FromGuest, Request, decode, encode};
use proto::{Channel, Side, Wanted};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::edits::{edit, places};
use crate::guests::Area;
use crate::repository::START;
use crate::{frames, lab};

const NODE: usize = 0;
const SINKS: [&str; 2] = ["stack/sink", "stack/sink6"];

static REQUESTS: LazyLock<Value> = LazyLock::new(|| {
    let advance = |time: Nanos| json!({"op": "advance", "until_ns": time});
    let read = json!({"op": "read", "node": NODE, "handler": "routes.table"});
    let play = json!({"op": "play", "traffic": START["traffic"], "sample_ns": 10 * MILLISECOND});
    let entries = START["traffic"].as_array().unwrap().len();
    let amendment = json!({"reconfigured": [NODE], "guests": [], "domains": []});
    // The guest has no clock, and must be started while the lab's still reads about 0.
    let start = [
        play.clone(),
        advance(100 * MICROSECOND),
        json!({"op": "change", "change": {"node": {"node": NODE, "action": "restart"}}}),
        play,
        json!({"op": "wait", "entries": Vec::from_iter(entries..2 * entries)}),
        json!({"op": "apply", "plan": START["plan"], "revision": 0, "amendment": amendment}),
    ];
    // On the virtual clock a guest is heard only while it is asked something.
    let course = (1..=12).flat_map(|step| [advance(step * 2 * MILLISECOND), read.clone()]);
    let end = ["logs", "states", "stats"].map(|op| json!({"op": op}));
    start.into_iter().chain(course).chain(end).collect()
});

/// What a guest may say at any time, and replies that nobody has asked for.
static INTERJECTIONS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let problem = json!([{"at": {"file": "f", "line": 1}, "message": "no"}]);
    vec![
        json!({"Log": "a\nline"}),
        json!({"Hotconfig": "FromDevice(eth0) -> Discard"}),
        json!({"Hotconfig": "no Click"}),
        report(&[], &[(SINKS[0], 1), ("stack/source", 2), ("routes", 3)]),
        json!({"Reply": "Wiped"}),
        json!({"Reply": {"Configured": problem}}),
        json!({"Reply": {"Swapped": {"Err": problem}}}),
        json!({"Reply": {"Called": {"Err": "no"}}}),
    ]
});

/// It serves as a source's, a sink's and as running totals.
static FIGURES: LazyLock<Value> = LazyLock::new(|| {
    let (mut times, mut arrivals) = (Histogram::default(), Arrivals::default());
    [1000, 1010].into_iter().for_each(|time| times.record(time, 1));
    let from = [10, 0, 0, 2].into();
    (arrivals.received, arrivals.bytes, arrivals.at_first, arrivals.last) = (2, 200, 1, 1000);
    (arrivals.latency, arrivals.sources) = (times.clone(), [(from, 2)].into());
    arrivals.errors.push(IcmpErrors { from, is_expired: true, count: 1, round_trip: 500 });
    let sent = Sent { packets: 4, last: 1000, round_trips: times, ..Sent::default() };
    let parts = [json!(Progress::default()), json!(sent), json!(arrivals)];
    Value::Object(parts.iter().flat_map(|part| part.as_object().unwrap().clone()).collect())
});

fn report(tags: &[(u16, i64)], announcements: &[(&str, u32)]) -> Value {
    json!({"Report": {"tags": tags, "announcements": announcements, "packets": 1, "lag": 0, "refusals": 0}})
}

/// Changes the message with this number, and may give one to go before it.
type Lie = Box<dyn FnMut(usize, &mut Value) -> Vec<Value> + Send>;

struct Liar {
    lie: Lie,
    said: usize,
    pool: Pool,
    // Dropped in this order.
    channel: Channel,
    _area: Area,
}

// SAFETY: the lab has one thread.
unsafe impl Send for Liar {}

impl Attachment for Liar {
    fn ring(&mut self) {
        self.channel.refresh().unwrap();
        let mut taken = Vec::new();
        while let Some(next) = self.channel.peek().unwrap() {
            if next.is_frame() {
                self.channel.take_frame(next, &mut self.pool);
                taken.extend((next.tag() != Tag::NONE).then_some((next.tag().0, -1)));
            } else if let Some(request) = self.channel.take_piece(next).unwrap() {
                self.account_for(&mut taken);
                self.answer(decode(&request).unwrap());
            }
        }
        self.account_for(&mut taken);
        let _ = self.channel.publish();
        self.channel.may_sleep(Wanted::Records);
    }

    fn halt(&mut self) {}
}

impl Liar {
    fn account_for(&mut self, frames: &mut Vec<(u16, i64)>) {
        if !frames.is_empty() {
            self.say(report(&std::mem::take(frames), &[]));
        }
    }

    fn answer(&mut self, request: Request) {
        let reply = match request {
            Request::Configure(_) => json!({"Configured": []}),
            Request::Start { .. } => json!({"Started": [[], 0]}),
            Request::Call(Call::Write(handler, flow)) if handler.ends_with("._start") => {
                self.send_flow(handler.trim_end_matches("._start"), serde_json::from_str(flow).unwrap());
                json!({"Called": {"Ok": ""}})
            }
            Request::Call(Call::Read(handler)) if handler.contains("._") => {
                json!({"Called": {"Ok": *FIGURES}})
            }
            Request::Call(_) => json!({"Called": {"Ok": ""}}),
            Request::Drops => json!({"Drops": [{"element": "routes", "reason": "overload", "packets": 1}]}),
            Request::Wipe => json!("Wiped"),
            Request::Swap(..) => json!({"Swapped": {"Ok": null}}),
            _ => return assert!(!request.has_reply()),
        };
        self.say(json!({"Reply": reply}));
    }

    fn send_flow(&mut self, source: &str, Flow { id, tag, start, .. }: Flow) {
        self.say(json!({"Frame": {"port": 0, "tag": tag, "due": start, "is_credited": false}}));
        self.say(report(&[], &[SINKS[0], SINKS[1], source].map(|element| (element, id))));
    }

    fn say(&mut self, mut message: Value) {
        let before = (self.lie)(self.said, &mut message);
        self.said += 1;
        before.into_iter().chain([message]).for_each(|message| self.send(message));
    }

    fn send(&mut self, mut message: Value) {
        static FRAME: LazyLock<Vec<u8>> = LazyLock::new(|| frames::samples().swap_remove(0));
        if let Some(label) = message.get("Frame") {
            let number = |key| label[key].as_u64().unwrap_or(0);
            let mut frame = self.pool.packet(&FRAME).unwrap();
            frame.set_due(number("due"));
            self.pool.set_tag(&mut frame, Tag(number("tag") as u16));
            assert!(
                self.channel
                    .send_frame(number("port") as usize, &frame, label["is_credited"] == true)
                    .unwrap()
            );
            return;
        }
        if let Some(figures) = message.pointer_mut("/Reply/Called/Ok").filter(|text| text.is_object()) {
            *figures = figures.to_string().into();
        }
        // What is no message any more goes as it is.
        let bytes = FromGuest::deserialize(&message)
            .map_or_else(|_| message.to_string().into(), |message| encode(&message));
        assert_eq!(self.channel.send_message(&bytes), Ok(bytes.len()));
    }
}

/// Gives the answers to `REQUESTS`.
fn run(lie: Lie) -> Result<Vec<Value>, String> {
    let area = Area::new();
    // SAFETY: a domain drops its channel before the liar, and that its own before the area.
    let [channel, own] = [Side::Fabric, Side::Guest].map(|side| unsafe { area.channel(side) });
    own.may_sleep(Wanted::Records);
    let liar = Liar { lie, said: 0, pool: Pool::new(1 << 20), channel: own, _area: area };
    let mut lab = lab::configure(&START["plan"], &[NODE]).unwrap();
    let network = &mut lab.network;
    let info = network.briefing.info(NODE);
    let configure =
        [Request::Nothing, Request::Configure(network.worker.describe(&info))].map(|one| encode(&one));
    network.worker.hand_to_guest(
        NODE,
        Domain { id: 1, doorbell: 1, channel, attachment: Box::new(liar) },
        configure,
    );
    network.await_configured(&[NODE]).and_then(|()| lab.initialize()).map_err(|fault| fault.to_string())?;
    lab::ask(lab, REQUESTS.clone())
}

/// A lab whose guest does not lie must succeed.
pub fn hear(input: &[u8]) {
    let edits = Vec::from_iter(input.as_chunks::<3>().0.iter().copied().take(16));
    let outcome = run(Box::new(move |said, message| {
        let mut before = Vec::new();
        for &[_, place, choice] in edits.iter().filter(|&&[number, ..]| usize::from(number) == said) {
            let places = places(message);
            match &*places[usize::from(place) % places.len()] {
                "" => before.push(INTERJECTIONS[usize::from(choice) % INTERJECTIONS.len()].clone()),
                place => edit(message, place, choice),
            }
        }
        before
    }));
    assert!(!input.is_empty() || outcome.is_ok(), "{outcome:?}");
}

pub fn lies() -> Vec<Vec<u8>> {
    (0..8).map(|choice| vec![30 + 10 * choice, 0, choice, 20 * choice, 9, 12]).chain([Vec::new()]).collect()
}
