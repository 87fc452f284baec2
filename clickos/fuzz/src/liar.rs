//! A lab in which h1 is a guest that lies.
//!
//! The guest runs no router. It answers each request in a way that would be sound, and an input edits what it says. Each
//! edit is three bytes: a place in a message, what becomes of it, and the number of the message from which on. An edit of
//! the whole puts another message before that one instead, since the lab would wait for ever for a reply that is left out.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::sync::{LazyLock, mpsc};

use click::{MICROSECOND, MILLISECOND, Nanos, Pool, Tag};
use elements::traffic::{Arrivals, Flow, Histogram, IcmpErrors, Progress, Sent};
use fabric::{Attachment, Domain};
use proto::message::{Call, FromGuest, Request, decode, encode};
use proto::{Channel, Side, Wanted};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::edits::{LARGEST, edit, places};
use crate::guests::Area;
use crate::repository::START;
use crate::{frames, lab};

const NODE: usize = 0;
const SINKS: [&str; 2] = ["stack/sink", "stack/sink6"];

static REQUESTS: LazyLock<Value> = LazyLock::new(|| {
    let advance = |time: Nanos| json!({"op": "advance", "until_ns": time});
    let read = json!({"op": "read", "node": NODE, "handler": "routes.table"});
    let mut traffic = START["traffic"].as_array().unwrap().clone();
    // Or a flow that never drains would be sampled for a minute.
    traffic.iter_mut().for_each(|entry| entry["timeout_ns"] = (20 * MILLISECOND).into());
    let (play, entries) =
        (json!({"op": "play", "traffic": traffic, "sample_ns": 10 * MILLISECOND}), traffic.len());
    let amendment = json!({"reconfigured": [NODE], "guests": [], "domains": []});
    // The guest has no clock, and must be started while the lab's still reads about 0.
    let start = [
        play.clone(),
        advance(100 * MICROSECOND),
        json!({"op": "change", "change": {"node": {"node": NODE, "action": "restart"}}}),
        play,
        json!({"op": "apply", "plan": START["plan"], "revision": 0, "amendment": amendment}),
    ];
    // On the virtual clock a guest is heard only while it is asked something.
    let course = (1..=12).flat_map(|step| [advance(step * 2 * MILLISECOND), read.clone()]);
    // The next request is taken up whenever an entry ends.
    let rest = vec![advance(30 * MILLISECOND); 4 * entries];
    let wait = json!({"op": "wait", "entries": Vec::from_iter(entries..2 * entries)});
    let end = ["logs", "states", "stats"].map(|op| json!({"op": op}));
    start.into_iter().chain(course).chain(rest).chain([wait]).chain(end).collect()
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
fn run(lie: Lie) -> Result<Vec<lab::Answer>, String> {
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

/// The places of all that an honest guest says.
static PLACES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let (recorder, recorded) = mpsc::channel();
    let honest = move |_, message: &mut Value| {
        recorder.send(places(message)).unwrap();
        Vec::new()
    };
    run(Box::new(honest)).unwrap();
    BTreeSet::from_iter(recorded.try_iter().flatten()).into_iter().collect()
});

fn lie_by(edits: Vec<(&'static str, u8, usize)>) -> Lie {
    Box::new(move |said, message| {
        let mut before = Vec::new();
        for &(place, choice, from) in edits.iter().filter(|&&(.., from)| from <= said) {
            if !place.is_empty() {
                edit(message, place, choice);
            } else if from == said {
                before.push(INTERJECTIONS[usize::from(choice) % INTERJECTIONS.len()].clone());
            }
        }
        before
    })
}

pub fn hear(input: &[u8]) {
    let parse =
        |&[place, choice, from]: &[u8; 3]| (&*PLACES[usize::from(place) % PLACES.len()], choice, from.into());
    let _ = run(lie_by(input.as_chunks().0.iter().take(8).map(parse).collect()));
}

/// Each interjection, and at some places the largest integer.
pub fn lies() -> Vec<Vec<u8>> {
    let interjections = (0..INTERJECTIONS.len() as u8).map(|choice| vec![0, choice, 10 * choice]);
    interjections.chain((1..PLACES.len() as u8).step_by(8).map(|place| vec![place, LARGEST, 10])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The results of the traffic, and the lab's failures.
    fn outcome(lie: Lie) -> (Vec<Value>, Value) {
        let answers = run(lie).unwrap();
        let answer =
            |key: &str| answers.iter().flatten().find_map(|answer| answer.get(key)).cloned().unwrap();
        (serde_json::from_value(answer("results")).unwrap(), answer("failures"))
    }

    #[test]
    fn an_honest_guest_gets_its_figures_into_the_results() {
        let (results, failures) = outcome(lie_by(Vec::new()));
        assert_eq!(failures, json!([]));
        assert!(results.iter().all(|result| result["cut_short"].is_null()), "{results:?}");
        assert_eq!(results[4]["figures"]["received_by"], json!({"h1": 4}));
    }

    /// Gives these values to all figures from the second round of traffic on.
    fn claiming(figures: Value) -> Lie {
        let mut has_restarted = false;
        Box::new(move |_, message| {
            has_restarted |= message["Reply"] == "Wiped";
            if let Some(Value::Object(said)) =
                message.pointer_mut("/Reply/Called/Ok").filter(|_| has_restarted)
            {
                said.extend(figures.as_object().unwrap().clone());
            }
            Vec::new()
        })
    }

    #[test]
    fn a_guest_whose_counts_would_overflow_is_stopped() {
        let histogram = json!({"first": 0, "buckets": [[u64::MAX, 0.0], [1, 0.0]], "range": [0, 0]});
        for figures in [
            json!({"received": u64::MAX}),
            json!({"bytes": u64::MAX}),
            json!({"packets": u64::MAX}),
            json!({"sources": {"10.0.0.2": u64::MAX}}),
            json!({"latency": histogram}),
        ] {
            assert_eq!(outcome(claiming(figures)).1[0]["cause"], "its figures on a flow are impossible");
        }
    }

    #[test]
    fn figures_that_contradict_each_other_do_no_harm() {
        for figures in [
            json!({"at_first": 9}),
            json!({"first": 2000, "stalled": u64::MAX}),
            json!({"stalled": u64::MAX}),
            json!({"packets": 0, "sources": {}}),
        ] {
            assert_eq!(outcome(claiming(figures)).1, json!([]));
        }
    }
}
