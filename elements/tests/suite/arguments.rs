//! No argument and no use of a handler panics or hangs any class of the registry.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use click::args::Form;
use click::harness::Harness;
use click::lang::Program;
use click::{
    Batch, Class, Credit, Graph, Host, Limits, Nanos, Platform, Pool, Random, Registry, Router, derive_seed,
};

/// What some argument takes, so that most classes get as far as running.
#[rustfmt::skip]
const ORDINARY: &[&str] = &[
    "0", "1", "2", "4", "20", "1500", "0.5", "true", "false", "10ms", "1Mbps", "10.0.0.1", "10.0.0.0/8", "fe80::1",
    "fe80::/64", "2:0:0:0:0:1", "eth1", "e", "udp", "-", "12/0800", "allow all", "10.0.0.0/8 0", "::/0 ::0 0",
    "10.0.0.1 2:0:0:0:0:1", "fe80::1/128 2:0:0:0:0:1", "a 10.0.0.1", "a 80", "pattern - - - - 0 0", "keep 0 0", "drop",
    "e.config", "print 1", "ip_src", "\\<000102030405060708090a0b0c0d0e0f>",
];

#[rustfmt::skip]
const NASTY: &[&str] = &[
    "", "-1", "0", "255", "256", "65535", "65536", "2147483647", "-2147483648", "4294967295", "4294967296",
    "9223372036854775807", "-9223372036854775808", "18446744073709551615", "1e308", "-1e308", "1e-300", "1ns",
    "18446744073s", "1bps", "18446744073Gbps", "0.0.0.0/0", "255.255.255.255/32", "::/0", "\"\"", "é", "aé/é:é-é", "\"\\xff\"",
    "/", "0/", "1-0", "0-65535", "65535/ff", "4294967295/00", "not", "$", "e.handlers", "stop", "0 0", "- - - -",
    "0.0.0.0/0 4294967295", "pattern - 0-65535 - - 9 9",
];

/// For each class, unless the variable of this name asks for more.
const ARGUMENT_TRIALS: u64 = 40;
const HANDLER_CALLS: usize = 12;

struct Void;

impl Platform for Void {
    fn clock(&mut self) -> Nanos {
        0
    }

    fn transmit(&mut self, _: usize, batch: &mut Batch, _: bool, pool: &mut Pool) {
        pool.free_batch(batch);
    }

    fn credit(&mut self, _: usize) -> Credit {
        Credit::Packets(1)
    }

    fn log(&mut self, _: &str) {}

    fn announce(&mut self, _: &str, _: u32) {}
}

struct Trial<'a> {
    registry: &'a Registry,
    class: &'static Class,
    random: Random,
    /// Gets what is about to be done, to be shown if that never ends.
    progress: &'a Sender<String>,
    story: String,
    /// By keyword, values that the class has taken.
    accepted: &'a mut BTreeMap<String, String>,
}

impl Trial<'_> {
    fn below(&mut self, count: usize) -> usize {
        self.random.next_u64() as usize % count
    }

    fn value(&mut self, nastiness: f64) -> String {
        let pool = if self.random.chance(nastiness) { NASTY } else { ORDINARY };
        let value = pool[self.below(pool.len())];
        if self.random.chance(nastiness / 8.0) {
            format!("{value} {}", self.value(0.5))
        } else {
            value.into()
        }
    }

    fn note(&mut self, step: &str) {
        self.story += &format!("\n  {step}");
        self.progress.send(self.story.clone()).unwrap();
    }

    /// Random arguments, of which those that are refused are drawn again a few times.
    fn configure(&mut self) -> Option<Router> {
        let mut arguments = Vec::new();
        for spec in self.class.args {
            if spec.form == Form::Required
                || self.random.chance(if spec.form == Form::Rest { 0.9 } else { 0.3 })
            {
                let keyword = if spec.form == Form::Rest { String::new() } else { spec.keyword() };
                arguments.push((keyword, self.value(0.6)));
            }
        }
        let wiring = self.wiring();
        for _ in 0..if self.accepted.is_empty() { 40 } else { 8 } {
            let text: Vec<_> =
                arguments.iter().map(|(keyword, value)| format!("{keyword} {value}")).collect();
            let config = format!("e :: {}({}); {wiring}", self.class.name, text.join(", "));
            self.story.clear();
            self.note(&config);
            let node = click::NodeInfo { standalone: self.random.chance(0.5), ..Harness::node() };
            let outcome = Program::parse("t", &config, self.registry)
                .and_then(|program| program.flatten(&[]))
                .and_then(|flat| Graph::new(flat, self.registry))
                .and_then(|graph| Router::new(Arc::new(graph), node, Limits::default()));
            let problem = match outcome {
                Ok(router) => {
                    self.accepted.extend(arguments);
                    return Some(router);
                }
                Err(_) if arguments.is_empty() => return None,
                Err(problems) => problems[0].message.clone(),
            };
            let blamed = arguments.iter().position(|(keyword, _)| problem.contains(&format!(": {keyword}:")));
            let blamed = blamed.unwrap_or_else(|| self.below(arguments.len()));
            let known = self.accepted.get(&arguments[blamed].0).cloned();
            arguments[blamed].1 =
                known.filter(|_| self.random.chance(0.6)).unwrap_or_else(|| self.value(0.2));
        }
        None
    }

    /// Frames come to input 0, and output 0 is emptied.
    fn wiring(&mut self) -> String {
        let [inputs, outputs] = [self.class.inputs, self.class.outputs]
            .map(|ports| [0, 1, 1, 1, 2][self.below(5)].clamp(ports.min, ports.max));
        let pulls = |ports: click::Ports| ports.mode(0) == click::Mode::Pull;
        let feed = if pulls(self.class.inputs) { "-> Queue" } else { "" };
        let inputs = (0..inputs).map(|port| match port {
            0 => format!("FromDevice(0) -> MarkIPHeader {feed} -> e;"),
            _ => format!("Idle -> [{port}]e;"),
        });
        inputs.chain((0..outputs).map(|port| format!("e[{port}] -> Discard;"))).collect()
    }

    /// Says whether the element ran.
    fn run(&mut self) -> bool {
        let mut pool = Pool::new(4 << 20);
        let Some(mut router) = self.configure() else { return false };
        let mut host = Host { platform: &mut Void, pool: &mut pool, now: 0 };
        if router.initialize(host.again()).is_err() {
            return false;
        }
        let listing = router.read(host.again(), "e.handlers").unwrap();
        let handlers: Vec<_> = listing.lines().filter_map(|line| line.split_once('\t')).collect();
        for _ in 0..HANDLER_CALLS {
            self.move_packets(&mut router, &mut host);
            let ((name, access), value) = (handlers[self.below(handlers.len())], self.value(0.6));
            self.note(&format!("{name} {value}"));
            if access.contains('w') {
                let _ = router.write(host.again(), &format!("e.{name}"), &value);
            }
            let _ = router.read(host.again(), &format!("e.{name} {value}"));
        }
        router.finish(host);
        true
    }

    fn move_packets(&mut self, router: &mut Router, host: &mut Host) {
        const UDP: &[u8] =
            b"\x45\0\0\x20\0\0\0\0\x40\x11\x66\xcb\x0a\0\0\x01\x0a\0\0\x02\0\x07\0\x09\0\x0c\0\0data";
        let mut batch = Batch::default();
        batch.extend(host.pool.packet(UDP));
        router.receive(host.again(), 0, &mut batch);
        host.pool.free_batch(&mut batch);
        router.step(host.again());
        host.now += [0, 1, click::MILLISECOND, 2 * click::SECOND][self.below(4)];
        router.step(host.again());
    }
}

/// The stories of the panics, and the classes that never ran.
fn try_every_class(progress: &Sender<String>) -> (Vec<String>, Vec<&'static str>) {
    let registry = &elements::registry();
    let trials = std::env::var("ARGUMENT_TRIALS").map_or(ARGUMENT_TRIALS, |count| count.parse().unwrap());
    let (mut panics, mut never_ran) = (Vec::new(), Vec::new());
    for class in registry.classes() {
        let (mut ran, mut accepted) = (false, BTreeMap::new());
        for seed in 0..trials {
            let random = Random::new(derive_seed(seed, class.name));
            let mut trial =
                Trial { registry, class, random, progress, story: String::new(), accepted: &mut accepted };
            let Ok(outcome) = catch_unwind(AssertUnwindSafe(|| trial.run())) else {
                panics.push(trial.story);
                break;
            };
            ran |= outcome;
        }
        never_ran.extend((!ran).then_some(class.name));
    }
    (panics, never_ran)
}

#[test]
fn no_argument_or_handler_panics_or_hangs_any_class() {
    let (progress, steps) = mpsc::channel();
    let worker = std::thread::spawn(move || try_every_class(&progress));
    let mut last = String::new();
    loop {
        match steps.recv_timeout(Duration::from_secs(60)) {
            Ok(step) => last = step,
            Err(RecvTimeoutError::Timeout) => panic!("this hangs: {last}"),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let (panics, never_ran) = worker.join().unwrap();
    assert!(panics.is_empty(), "these panic: {}", panics.join("\n"));
    // Some need files, devices or other elements.
    assert!(
        never_ran.len() * 5 < elements::registry().classes().count(),
        "too many never ran: {never_ran:?}"
    );
}
