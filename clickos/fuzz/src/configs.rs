//! Targets that take Click text. NUL bytes divide an input into parts.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, LazyLock, Mutex};

use click::harness::Harness;
use click::lang::Environment;
use click::{Class, Mode, Nanos, NodeInfo, text};
use driver::Session;

use crate::rig::{REGISTRY, Rig, compile};
use crate::{frames, repository};

const STEPS: usize = 40;

/// Every library has this text.
struct Library<'a>(&'a str);

impl Environment for Library<'_> {
    fn is_class(&self, name: &str) -> bool {
        REGISTRY.is_class(name)
    }

    fn class_names(&self) -> Vec<&str> {
        REGISTRY.class_names()
    }

    fn library(&self, name: &str, _: &str) -> Result<(String, String), String> {
        Ok((name.into(), self.0.into()))
    }
}

/// A configuration, its library, and the value of `$a`.
pub fn parse(input: &[u8]) {
    let input = text::decode(input);
    let mut parts = input.split('\0');
    let [config, library, value] = [(); 3].map(|()| parts.next().unwrap_or_default());
    if let Err(problems) = compile("fuzz", config, &[("a", value)], &Library(library)) {
        assert!(!problems.is_empty());
    }
}

/// Half of the inputs run as under `clicknet click`, and half as in a lab.
fn start(config: &str) -> Option<Rig> {
    let node = NodeInfo { standalone: config.len().is_multiple_of(2), epoch: 0, ..Harness::node() };
    Rig::start(compile("fuzz", config, &[], &*REGISTRY).ok()?, node, &[]).ok()
}

pub fn run(input: &[u8]) {
    if let Some(mut rig) = start(&text::decode(input)) {
        rig.run(5 * STEPS, Nanos::MAX);
        rig.finish();
    }
}

/// Device 0 gives frames to every input, and device 1 gives IP packets. Every output is emptied.
fn wired(element: &str, class: &Class, inputs: usize, outputs: usize) -> String {
    let mut config = String::from(
        "FromDevice(0) -> MarkIPHeader(14) -> in :: Tee -> Discard; FromDevice(1) -> Strip(14) -> MarkIPHeader -> in;\n",
    );
    config += &format!("e :: {element};\n");
    for port in 0..inputs.clamp(class.inputs.min, class.inputs.max) {
        let queue = if class.inputs.mode(port) == Mode::Pull { "-> Queue" } else { "" };
        config += &format!("in[{}] {queue} -> [{port}]e;", port + 1);
    }
    config.extend(
        (0..outputs.clamp(class.outputs.min, class.outputs.max)).map(|port| format!("e[{port}] -> Discard;")),
    );
    config
}

/// `CLASS(ARGUMENTS)`, and then `HANDLER VALUE` for each call.
pub fn run_element(input: &[u8]) {
    static FRAMES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(frames::samples);
    let input = text::decode(input);
    let mut parts = input.split('\0');
    let element = parts.next().unwrap_or_default();
    let Some(class) = element.split_once('(').and_then(|(class, _)| REGISTRY.get(class)) else { return };
    let arguments = element.split(',').count();
    let ports = [(1, arguments), (1, 2), (1, 1), (arguments, 1), (arguments, arguments)];
    let mut configs = ports.map(|(inputs, outputs)| wired(element, class, inputs, outputs)).to_vec();
    configs.dedup();
    let Some(mut rig) = configs.iter().find_map(|config| start(config)) else { return };
    let move_packets = |rig: &mut Rig| {
        (0..2).for_each(|device| rig.receive(device, &FRAMES));
        rig.run(STEPS, Nanos::MAX);
    };
    move_packets(&mut rig);
    for call in parts.take(4) {
        let (handler, value) = text::first_word(call);
        let _ = rig.call(|router, host| router.write(host, &format!("e.{handler}"), value));
        let _ = rig.call(|router, host| router.read(host, &format!("e.{call}")));
        move_packets(&mut rig);
    }
    rig.finish();
}

/// What a client sends to a control socket.
pub fn converse(input: &[u8]) {
    let rig = Mutex::new(
        start("Idle -> c :: Counter -> q :: Queue -> Discard; s :: Script(TYPE PASSIVE)").unwrap(),
    );
    let caller =
        Arc::new(move |call: driver::Call| rig.lock().unwrap().call(|router, host| call.make(router, host)));
    let _ = Session::new(input, io::sink(), caller, false).serve();
}

pub fn conversations() -> Vec<Vec<u8>> {
    let commands = [
        "READ c.count\r\nWRITE q.capacity 5\nCHECKREAD 2.count\nCHECKWRITE stop\nHELP\nQUIT\n",
        "READDATA s.add 3\r\n1 2WRITEDATA c.reset 0\nREADUNTIL s.length .\nab\n.\nGET / HTTP/1.1\n",
    ];
    commands.map(Vec::from).into()
}

pub fn cases() -> Vec<Vec<u8>> {
    repository::texts("tests/click/cases/*.click").into_iter().map(Vec::from).collect()
}

pub fn all() -> Vec<Vec<u8>> {
    let library = repository::texts("topologies/[bg][ua]*.click").concat();
    let examples =
        repository::texts("topologies/*.click").into_iter().map(|text| format!("{text}\0{library}"));
    let tests = repository::texts("clickos/click/tests/language/*.rs").concat();
    let literals =
        tests.split('"').filter(|piece| piece.contains("->")).map(|piece| piece.replace("\\n", "\n"));
    examples.chain(literals).map(Vec::from).chain(cases()).collect()
}

/// Each `CLASS(ARGUMENTS)` of the tests and examples, and each class without arguments.
fn declarations(is_wanted: impl Fn(&str) -> bool) -> Vec<Vec<u8>> {
    let patterns = ["tests/click/cases/*.click", "topologies/*.click", "elements/tests/suite/**/*.rs"];
    let sources = patterns.map(|pattern| repository::texts(pattern).concat()).concat().replace("\\\\", "\\");
    let mut found = BTreeSet::new();
    for class in REGISTRY.classes().map(|class| class.name).filter(|class| is_wanted(class)) {
        found.insert(format!("{class}()").into_bytes());
        for (at, _) in sources.match_indices(&format!("{class}(")) {
            let mut depth = 0;
            let close = sources.as_bytes()[at..].iter().take(1000).position(|&byte| {
                depth += i32::from(byte == b'(') - i32::from(byte == b')');
                depth == 0 && byte == b')'
            });
            found.extend(close.map(|close| sources[at..=at + close].into()));
        }
    }
    found.into_iter().collect()
}

fn is_filter(class: &str) -> bool {
    matches!(class, "Classifier" | "IPClassifier" | "IPFilter" | "ContentMatch")
}

fn is_script(class: &str) -> bool {
    matches!(class, "Script" | "DriverManager")
}

pub fn elements() -> Vec<Vec<u8>> {
    declarations(|class| !is_filter(class) && !is_script(class))
}

pub fn filters() -> Vec<Vec<u8>> {
    declarations(is_filter)
}

pub fn scripts() -> Vec<Vec<u8>> {
    declarations(is_script)
}
