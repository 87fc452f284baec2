//! The engine's promises, shown with the library's elements and a few of a user's own.

use std::cell::{Cell, RefCell};
use std::thread;

use click::args::Interval;
use click::harness::Harness;
use click::{
    Batch, Context, Element, Limits, MILLISECOND, Packet, Ports, Registry, SECOND, Verdict, element,
};

element! {
    /// Logs a handler's value as each packet passes, as a Script does.
    static WATCH = "Watch" for Watch {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The handler.
            required handler: String;
        },
        new: |setup| {
            setup.require_lockstep();
            Ok(Watch(handler))
        },
        handlers: {
            /// Reads the handler.
            query again: |watch, cx, ()| cx.read_handler(&watch.0);
        },
    }
}

struct Watch(String);

impl Element for Watch {
    fn process(&self, cx: &mut Context, _: &mut Packet) -> Verdict {
        let value = cx.read_handler(&self.0).unwrap();
        cx.log(&value);
        Verdict::PASS
    }
}

element! {
    /// Notes the size of each batch.
    static SIZES = "Sizes" for Sizes {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.between(0, 1),
        new: |_| Ok(Sizes(RefCell::default())),
        handlers: {
            /// The sizes so far.
            read seen: |sizes, _| format!("{:?}", sizes.0.borrow());
        },
    }
}

struct Sizes(RefCell<Vec<usize>>);

impl Element for Sizes {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        self.0.borrow_mut().push(batch.len());
        cx.push(0, batch);
    }
}

element! {
    /// Logs its name once, and counts the pulls that pass.
    static PROBE = "Probe" for Probe {
        inputs: Ports::PULL.between(0, 1),
        outputs: Ports::PULL.between(0, 1),
        args: {
            /// When to log.
            keyword at: Option<Interval> = None;
        },
        new: |_| Ok(Probe { at, pulls: Cell::new(0) }),
        handlers: {
            /// How often it was pulled.
            read pulls: |probe, _| probe.pulls.get();
        },
    }
}

struct Probe {
    at: Option<Interval>,
    pulls: Cell<u32>,
}

impl Element for Probe {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.at.into_iter().for_each(|at| cx.set_timer(at.0));
        Ok(())
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        self.pulls.update(|pulls| pulls + 1);
        cx.pull(0, limit, batch);
    }

    fn run_timer(&self, cx: &mut Context) {
        cx.log(&format!("{} {}", cx.name(), cx.now()));
    }
}

fn registry() -> Registry {
    let mut registry = elements::registry();
    registry.add(&[&WATCH, &SIZES, &PROBE]);
    registry
}

fn start(config: &str) -> Harness {
    Harness::new(&registry(), config).unwrap()
}

fn faults(config: &str) -> String {
    Harness::new(&registry(), config).err().expect("the configuration is refused")
}

#[test]
fn wiring_faults_name_their_line_and_say_what_to_do() {
    for (config, expected) in [
        ("Idle -> c :: Counter;", "1: c :: Counter: output 0 is not connected"),
        (
            "Idle -> c :: Counter -> Discard;\nc[1] -> Discard",
            "1: c :: Counter: it has no output 1 (see test.click:2)",
        ),
        ("Idle -> t :: Tee;\nt[1] -> Discard", "1: t :: Tee: output 0 is not connected"),
        (
            "f :: FromDevice(0) -> Discard;\nf -> Discard",
            "1: f :: FromDevice: push output 0 is connected more than once; a Tee makes copies (see test.click:2)",
        ),
        (
            "Idle -> Queue -> u :: Unqueue -> Discard;\nIdle -> Queue -> u",
            "1: u :: Unqueue: pull input 0 is connected more than once; a scheduler merges queues (see test.click:2)",
        ),
        (
            "f :: FromDevice(0)\n-> u :: Unqueue -> Discard",
            "2: f :: FromDevice: push output 0 is connected to pull input 0 of u; put a Queue between them",
        ),
        (
            "Idle -> Queue -> Null -> c :: Counter\n-> q :: Queue -> Idle",
            "2: c :: Counter: pull output 0 is connected to push input 0 of q; put an Unqueue between them",
        ),
        (
            "FromDevice(0) -> a :: ToDevice(1);\nIdle -> b :: ToDevice(eth1)",
            "2: b :: ToDevice: a already sends on eth1",
        ),
        (
            "f :: FromDevice(eth8) -> Discard",
            "1: f :: FromDevice: DEVNAME: no interface 'eth8': the node has eth0 to eth7",
        ),
    ] {
        assert_eq!(faults(config), format!("test.click:{expected}"));
    }
}

#[test]
fn every_bad_argument_is_reported_at_once() {
    let config = "Idle -> a :: Strip(many)\n-> b :: Paint(256)\n-> c :: Strip\n-> d :: Queue(CAPCITY 5)\n\
                  -> e :: Null(1)\n-> Idle";
    assert_eq!(
        faults(config).lines().collect::<Vec<_>>(),
        [
            "test.click:1: a :: Strip: LENGTH: expected an integer, not 'many'",
            "test.click:2: b :: Paint: COLOR: 256 is not between 0 and 255",
            "test.click:3: c :: Strip: the LENGTH argument is missing",
            "test.click:4: d :: Queue: unknown keyword CAPCITY; did you mean CAPACITY?",
            "test.click:5: e :: Null: too many arguments, at '1'",
        ]
    );
}

#[test]
fn agnostic_elements_push_or_pull_as_their_neighbours_do() {
    let mut router = start(
        "FromDevice(0) -> before :: Counter -> Queue -> after :: Counter -> Strip(1)
           -> drain :: Unqueue(ACTIVE false) -> ToDevice(1)",
    );
    router.receive(0, &[b"ab", b"cd"]);
    assert_eq!([router.read("before.count").unwrap(), router.read("after.count").unwrap()], ["2", "0"]);
    router.write("drain.active", "true").unwrap();
    assert_eq!(router.frames(1), [b"b", b"d"]);
}

#[test]
fn a_task_sleeps_until_its_queue_has_something() {
    let mut router = start("FromDevice(0) -> Queue -> p :: Probe -> Unqueue -> ToDevice(1)");
    router.advance(SECOND);
    assert_eq!(router.read("p.pulls").unwrap(), "1");
    router.receive(0, &[b"x"]);
    router.advance(SECOND);
    assert_eq!((router.read("p.pulls").unwrap(), router.frames(1).len()), ("3".into(), 1));
    assert!(router.is_idle());
}

#[test]
fn a_source_sleeps_while_its_queue_is_full() {
    let mut router = start("s :: InfiniteSource -> q :: Queue(5) -> TimedSink(10ms)");
    router.advance(35 * MILLISECOND);
    assert_eq!([router.read("s.count").unwrap(), router.read("q.drops").unwrap()], ["8", "0"]);
}

#[test]
fn timers_fire_in_order_of_time_and_then_of_declaration() {
    let mut router = start("a :: Probe(AT 2us); b :: Probe(AT 1us); c :: Probe(AT 2us)");
    router.advance(SECOND);
    assert_eq!(router.log(), ["b 1000", "a 2000", "c 2000"]);
}

#[test]
fn a_handler_called_during_a_push_sees_each_packet_counted_in_turn() {
    let mut router =
        start("FromDevice(0) -> c :: Counter -> box :: { input -> Watch(c.count) -> output } -> Discard");
    router.receive(0, &[b"a", b"b", b"c"]);
    assert_eq!(router.log(), ["1", "2", "3"]);
}

#[test]
fn a_packet_may_come_back_to_an_element_that_is_still_pushing() {
    let mut router = start("FromDevice(0) -> c :: Classifier(0/2a, -) -> Strip(1) -> c; c[1] -> ToDevice(1)");
    router.receive(0, &["**one", "two", "*three"]);
    assert_eq!(router.frames(1), [&b"one"[..], b"two", b"three"]);
}

#[test]
fn an_endless_cycle_ends_in_a_counted_drop() {
    let mut router = start("FromDevice(0) -> n :: Null -> n");
    router.receive(0, &[b"a", b"b"]);
    assert_eq!((router.drops(), router.packets_held()), (vec![("n", "loop", 2)], 0));
}

#[test]
fn a_cycle_that_doubles_its_packets_ends_too() {
    let mut router = start("FromDevice(0) -> t :: Tee; t[0] -> t; t[1] -> t");
    router.receive(0, &[b"a"]);
    assert!(matches!(router.drops()[..], [("t", "loop", 1..)]));
    assert_eq!(router.packets_held(), 0);
}

#[test]
fn handlers_that_call_each_other_without_end_fail() {
    let problem = start("Idle -> w :: Watch(w.again) -> Idle").read("w.again").unwrap_err();
    assert!(problem.ends_with("handlers call each other too deeply"), "{problem}");
}

#[test]
fn a_batch_is_split_at_the_limit_and_a_lone_packet_does_not_wait() {
    let limits = Limits { batch: 7, ..Limits::default() };
    let mut router =
        Harness::with(&registry(), "FromDevice(0) -> s :: Sizes", Harness::node(), limits).unwrap();
    router.receive(0, &[b"x"; 16]);
    router.receive(0, &[b"x"]);
    assert_eq!(router.read("s.seen").unwrap(), "[7, 7, 2, 1]");
}

#[test]
fn a_batch_is_regrouped_only_where_the_outputs_never_meet() {
    let split = "FromDevice(0) -> c :: Classifier(0/61, -) => a :: Sizes, b :: Sizes";
    for (rest, seen) in [(" => ToDevice(1), ToDevice(2)", "[3]"), (" -> ToDevice(1)", "[2, 1]")] {
        let mut router = start(&format!("{split}{rest}"));
        router.receive(0, &["a1", "a2", "b3", "a4"]);
        assert_eq!(router.read("a.seen").unwrap(), seen);
        assert!(router.frames(1).is_sorted_by_key(|frame| frame[1]));
    }
}

#[test]
fn new_elements_take_over_from_their_namesakes() {
    let mut router = start("FromDevice(0) -> c :: Counter -> q :: Queue -> Idle");
    router.receive(0, &[b"a", b"b"]);
    router
        .swap(&registry(), "FromDevice(0) -> other :: Counter -> c :: Counter -> q :: Queue -> ToDevice(1)")
        .unwrap();
    router.receive(0, &[b"c"]);
    assert_eq!(router.frames(1), [b"a", b"b", b"c"]);
    assert_eq!([router.read("c.count").unwrap(), router.read("other.count").unwrap()], ["3", "1"]);
}

#[test]
fn a_successor_that_cannot_initialize_takes_nothing() {
    let held = "FromDevice(0) -> q :: Queue -> u :: Unqueue(ACTIVE false) -> ToDevice(1);";
    let mut router = start(held);
    router.receive(0, &[b"a", b"b"]);
    let faulty = format!("{held}\nIdle -> Counter(COUNT_CALL 1 u.nothing) -> Discard");
    assert!(router.swap(&registry(), &faulty).unwrap_err().starts_with("test.click:2: "));
    router.write("u.active", "true").unwrap();
    assert_eq!(router.frames(1), [b"a", b"b"]);
}

#[test]
fn drops_outlast_swaps_and_include_the_packets_that_nobody_took() {
    let first = "FromDevice(0) -> q :: Queue(2) -> Idle";
    let mut router = start(first);
    router.receive(0, &[b"a", b"b", b"c"]);
    router.swap(&registry(), "FromDevice(0) -> other :: Queue -> Idle").unwrap();
    assert_eq!(router.drops(), [("q", "queue", 1), ("q", "replaced", 2)]);
    assert_eq!(router.packets_held(), 0);
    router.swap(&registry(), first).unwrap();
    router.receive(0, &[b"a", b"b", b"c"]);
    assert_eq!(router.drops(), [("q", "queue", 2), ("q", "replaced", 2)]);
}

#[test]
fn a_router_moves_to_another_thread_with_its_packets() {
    let mut router = start("FromDevice(0) -> Queue -> u :: Unqueue(ACTIVE false) -> ToDevice(1)");
    router.receive(0, &[b"a"]);
    let moved = thread::spawn(move || router.write("u.active", "true").map(|()| router.frames(1)));
    assert_eq!(moved.join().unwrap().unwrap(), [b"a"]);
}

#[test]
fn every_element_has_the_common_handlers_and_mistakes_get_hints() {
    let mut router = start("Idle -> watch :: Watch(\"x.y\") -> Idle");
    assert_eq!(router.read("list").unwrap(), "3\nIdle@1\nwatch\nIdle@3\n");
    assert_eq!(router.read("watch.config").unwrap(), "\"x.y\"");
    assert_eq!(
        router.read("watch.handlers").unwrap(),
        "again\tr\nclass\tr\nconfig\trw\nhandlers\tr\nname\tr\nports\tr\n"
    );
    assert_eq!(router.read("wach.class").unwrap_err(), "no element 'wach'; did you mean 'watch'?");
    assert_eq!(
        router.write("watch.name", "").unwrap_err(),
        "'watch' has no write handler 'name'; it has config"
    );
}

#[test]
fn arguments_that_are_refused_change_nothing() {
    let mut router = start(
        "FromDevice(0) -> c :: Counter -> s :: Sizes; a :: InfiniteSource(LIMIT 0) -> Discard; i :: ScheduleInfo",
    );
    for (handler, arguments) in [("c.config", "COUNT_CALL 1 stop"), ("i.config", "a 2")] {
        assert!(router.write(handler, arguments).unwrap_err().contains("cannot be reconfigured"));
    }
    router.receive(0, &[[0; 60]; 3]);
    assert_eq!(["s.seen", "a.tickets"].map(|handler| router.read(handler).unwrap()), ["[3]", "1024"]);
}
