//! Script and DriverManager. `program` parses the instructions, and `run` carries them out.

mod functions;
mod number;
mod program;
mod run;
mod sprintf;
mod substitute;
mod variables;

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

use click::args::Raw;
use click::{Access, Batch, Class, Context, Element, Ports, Setup, Verdict, element, reason, text, value};
use program::{Instruction, Program};
use run::Outcome;
use substitute::{BYTES_PER_UNIT, text_limit};
use variables::Variables;

/// A driver script that is stepped this often in one turn is only asking itself to stop.
const MAX_STOPS_AT_ONCE: usize = 1000;

element! {
    /// Runs a small program that reads and writes handlers, waits and prints. Each argument is one instruction.
    ///
    /// | Instruction | Does |
    /// |---|---|
    /// | `set VAR TEXT` | Gives `$VAR` a value |
    /// | `init VAR TEXT` | The same, only once, before the script starts |
    /// | `export VAR [TEXT]` | As `init`, and makes VAR a read handler |
    /// | `print [>FILE] TEXT` | Prints TEXT without its quotes, or a handler's value if TEXT starts with a letter, `@` or `_`. `>>FILE` appends, and `printn` adds no newline |
    /// | `save HANDLER FILE`, `append HANDLER FILE` | Older forms of `print` |
    /// | `read HANDLER [TEXT]` | Logs a handler's name and value |
    /// | `write HANDLER [TEXT]` | Writes a handler. `$?` is then 0, or negative if that failed |
    /// | `pause [COUNT]` | Blocks until it has been stepped COUNT times. Also `wait_stop`, `wait_step` and a bare `wait` |
    /// | `wait TIME` | Blocks for TIME, or until a step. Also `wait_time` and `wait_for` |
    /// | `label NAME`, `goto NAME [CONDITION]` | Jumps. NAME may also be `loop`, `end`, `exit`, `stop` or `error` |
    /// | `loop` | Jumps to the start |
    /// | `end`, `exit` | Ends the script. After `exit` a packet is dropped, and a signal no longer caught |
    /// | `stop` | Ends it, and asks the driver to stop |
    /// | `return [TEXT]` | Ends it with the value of `run`, or the output for a packet |
    /// | `error [TEXT]` | Ends it with a failure |
    ///
    /// In TEXT, `$VAR` or `${VAR}` stands for a variable, `$(HANDLER [TEXT])` for a handler's value, and `$$` for the
    /// driver's process. A `q` after an instruction that takes TEXT, as in `setq`, removes a layer of quotes from it.
    /// The script's own handlers need no element name. These compute with their parameters:
    ///
    /// | Read handlers | Give |
    /// |---|---|
    /// | `add`, `sub`, `mul`, `div`, `idiv`, `min`, `max`, `mod`, `rem`, `neg`, `abs` | Arithmetic. `idiv` and `mod` give integers |
    /// | `eq`, `ne`, `lt`, `le`, `gt`, `ge` | A comparison of two numbers, or else of two strings |
    /// | `not`, `and`, `or`, `nand`, `nor`, `if CONDITION A B` | Logic. As in Click 2.1, `nand` is always false: use `not` and `and` |
    /// | `in WORD WORDS`, `first WORDS`, `length TEXT`, `unquote TEXT` | Facts about text |
    /// | `sprintf FORMAT VALUES` | Integers and strings, formatted as in C |
    /// | `htons`, `htonl`, `ntohs`, `ntohl` | An integer with its bytes swapped |
    /// | `random`, `random COUNT`, `random LEAST MOST` | A random integer |
    /// | `readable HANDLERS`, `writable HANDLERS` | Whether they all are |
    /// | `now` | The time |
    /// | `cat FILE`, `catq FILE`, `kill SIGNAL PROCESSES` | A file's text, plain or quoted; or sends a signal. Only scripts may call these |
    ///
    /// A script is ended if it jumps 1,000 times without blocking, if it and the scripts that it calls do four
    /// million steps' work without blocking, or if a text or its variables outgrow 16 MiB (128 KiB in a guest).
    pub static SCRIPT = "Script" for Script {
        inputs: Ports::AGNOSTIC.at_least(0),
        outputs: Ports::AGNOSTIC.at_least(0).then_push(),
        traits: [Stateful],
        args: {
            /// When it runs. `ACTIVE`, the default without ports: at the start. `PASSIVE`: when `run` is called.
            /// `PACKET`, the default with ports: for each packet, with its port in `$input`. `PROXY`: for any handler
            /// that it lacks, with the name in `$0` and `$write` true or false. `DRIVER`: as DriverManager.
            /// `SIGNAL SIGNALS`: when `clicknet click` gets one of those.
            keyword r#type: Option<Raw> = None;
            /// The instructions.
            rest instructions: Vec<Raw>;
        },
        new: |setup| Script::new(setup, r#type, if setup.inputs() + setup.outputs() == 0 { "ACTIVE" } else { "PACKET" }, &instructions),
        handlers: {
            /// Runs it from the start, and gives what it returns. The parameter is `$args`, with `$#` words from `$1` on.
            query run: |script, cx, Raw(args)| script.answer(cx, "run", &args, false);
            /// The same, for no result.
            write run: |script, cx, Raw(args)| script.answer(cx, "run", &args, true).map(drop);
            /// Takes it past one blocking instruction, or as many as are given.
            write step: |script, cx, Raw(count)| script.step(cx, &count);
            /// Runs it from a label.
            write goto: |script, cx, Raw(label)| result(script.run_from(cx, script.program.place_of(&label)?)).map(drop);
            /// The value of the variable that is named.
            query get: |script, _, Raw(name)| script.get(&name);
            /// `VAR TEXT`: gives a variable a value.
            write set: |script, cx, Raw(assignment)| script.set(cx, &assignment);
            /// Removes the first word of the variable that is named, or of `args`, and gives it.
            query shift: |script, cx, Raw(name)| script.shift(cx, if name.is_empty() { "args" } else { &name });
            /// The numbers of the signals that it ever waits for.
            read _signals: |script, _| script.signals().iter().map(i32::to_string).collect::<Vec<_>>().join(" ");
            /// Runs it for a signal, unless it does not wait for that now.
            write _signal: |script, cx, signal| script.signal(cx, signal);
        },
    }
}

element! {
    /// A Script that decides when the driver stops. It starts before any packet moves, and each request to stop, such
    /// as a source's `STOP true`, steps it past a `pause` or a `wait`. The driver exits when it ends; a node of a lab
    /// goes on running. With no instructions it waits for one request.
    static MANAGER = "DriverManager" for Script {
        inputs: Ports::NONE,
        outputs: Ports::NONE,
        args: {
            /// As for Script. The default is `DRIVER`.
            keyword r#type: Option<Raw> = None;
            /// The instructions.
            rest instructions: Vec<Raw>;
        },
        new: |setup| Script::new(setup, r#type, "DRIVER", &instructions),
    }
}

pub static DRIVER_MANAGER: Class = Class { handlers: SCRIPT.handlers, ..MANAGER };

#[derive(PartialEq)]
enum Kind {
    Active,
    Passive,
    Packet,
    Proxy,
    Driver,
    Signal(Vec<i32>),
}

impl Kind {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(match &text::split_words(text)[..] {
            ["ACTIVE"] => Self::Active,
            ["PASSIVE"] => Self::Passive,
            ["PACKET"] => Self::Packet,
            ["PROXY"] => Self::Proxy,
            ["DRIVER"] => Self::Driver,
            ["SIGNAL", signals @ ..] if !signals.is_empty() => {
                Self::Signal(signals.iter().map(|word| functions::signal(word)).collect::<Result<_, _>>()?)
            }
            _ => {
                return Err(format!(
                    "TYPE: expected ACTIVE, PASSIVE, PACKET, PROXY, DRIVER or SIGNAL and signals, not '{text}'"
                ));
            }
        })
    }
}

struct Script {
    kind: Kind,
    program: Program,
    variables: RefCell<Variables>,
    /// The next instruction, or the one that it is blocked at.
    place: Cell<usize>,
    /// The steps that the `pause` there has had.
    paused_for: Cell<u32>,
    /// Whether the timer is set for the `wait` there.
    waits: Cell<bool>,
    short_waits: Cell<u32>,
    complaints: Cell<u32>,
    /// Whether a driver script has had its first turn.
    started: Cell<bool>,
    takes_signals: Cell<bool>,
}

impl Script {
    fn new(setup: &mut Setup, kind: Option<Raw>, usual: &str, instructions: &[Raw]) -> Result<Self, String> {
        let kind = Kind::parse(kind.as_ref().map_or(usual, |Raw(kind)| kind))?;
        let mut program = Program::new(instructions)?;
        match kind {
            Kind::Packet if setup.inputs() == 0 => return Err("a PACKET script needs an input".into()),
            Kind::Packet => setup.require_lockstep(),
            _ if setup.inputs() + setup.outputs() > 0 => return Err("only a PACKET script has ports".into()),
            Kind::Driver => {
                setup.manage_driver()?;
                program.instructions.extend(instructions.is_empty().then_some(Instruction::Pause(1)));
            }
            _ => {}
        }
        Ok(Self {
            kind,
            program,
            variables: RefCell::default(),
            place: 0.into(),
            paused_for: 0.into(),
            waits: false.into(),
            short_waits: 0.into(),
            complaints: 0.into(),
            started: false.into(),
            takes_signals: true.into(),
        })
    }

    fn answer(&self, cx: &mut Context, handler: &str, args: &str, write: bool) -> Result<String, String> {
        self.variables.borrow_mut().set_args(args);
        self.variables.borrow_mut().note_call(handler, write);
        result(self.run_from(cx, 0))
    }

    fn step(&self, cx: &mut Context, count: &str) -> Result<(), String> {
        let steps =
            if count.is_empty() { Some(1) } else { value::integer(count).and_then(|n| n.try_into().ok()) };
        result(self.stepped(cx, steps.ok_or_else(|| format!("expected a count, not '{count}'"))?)).map(drop)
    }

    fn stepped(&self, cx: &mut Context, steps: u32) -> Outcome {
        self.variables.borrow_mut().note_call("step", true);
        self.resume(cx, steps)
    }

    fn get(&self, name: &str) -> Result<String, String> {
        self.variables.borrow().get(name).ok_or_else(|| format!("no variable '{name}'"))
    }

    fn set(&self, cx: &mut Context, assignment: &str) -> Result<(), String> {
        match text::first_word(assignment) {
            ("", _) => Err("expected a variable and its value".into()),
            (name, value) => self.variables.borrow_mut().set(name, value.into(), text_limit(cx)),
        }
    }

    fn shift(&self, cx: &mut Context, name: &str) -> Result<String, String> {
        let value = self.get(name)?;
        cx.spend(value.len() / BYTES_PER_UNIT)?;
        let (first, rest) = text::first_word(&value);
        self.variables.borrow_mut().set(name, rest.into(), text_limit(cx))?;
        Ok(first.into())
    }

    fn signals(&self) -> &[i32] {
        if let Kind::Signal(signals) = &self.kind { signals } else { &[] }
    }

    fn signal(&self, cx: &mut Context, signal: i32) -> Result<(), String> {
        if !(self.takes_signals.get() && self.signals().contains(&signal)) {
            return Err(format!("it is not waiting for signal {signal}"));
        }
        let outcome = self.run_from(cx, 0);
        report(cx, outcome);
        Ok(())
    }

    fn judge(&self, cx: &mut Context, input: usize) -> Verdict {
        self.variables.borrow_mut().input = Some(input);
        let output = match self.run_from(cx, 0) {
            Outcome::End => Some(0),
            Outcome::Return(output) => {
                value::integer(output.trim()).and_then(|output| output.try_into().ok())
            }
            outcome => {
                report(cx, outcome);
                None
            }
        };
        output.map_or(Verdict::Drop(reason::DISCARDED), Verdict::To)
    }
}

/// For a handler that ran the script.
fn result(outcome: Outcome) -> Result<String, String> {
    match outcome {
        Outcome::Return(value) => Ok(value),
        Outcome::Error(message) if message.is_empty() => Err("the script ended with an error".into()),
        Outcome::Error(message) => Err(message),
        _ => Ok(String::new()),
    }
}

/// For a run whose result nobody waits for.
fn report(cx: &mut Context, outcome: Outcome) {
    if let Outcome::Error(message) = outcome
        && !message.is_empty()
    {
        cx.log(&message);
    }
}

impl Element for Script {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        // A variable that is set anywhere is empty until then.
        for instruction in &self.program.instructions {
            if let Instruction::Set(variable, _) | Instruction::Init { variable, .. } = instruction {
                self.variables.borrow_mut().set(variable, String::new(), text_limit(cx))?;
            }
        }
        for instruction in &self.program.instructions {
            if let Instruction::Init { variable, text, .. } = instruction {
                cx.metered(|cx| self.assign(cx, variable, text))?;
            }
        }
        if self.kind == Kind::Active {
            cx.set_timer(cx.now());
        }
        Ok(())
    }

    fn push(&self, cx: &mut Context, input: usize, batch: &mut Batch) {
        for packet in batch.drain() {
            match self.judge(cx, input) {
                Verdict::To(output) => cx.push_one(output, packet),
                _ => cx.drop_packet(packet, reason::DISCARDED),
            }
        }
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        cx.pull_through(limit, batch, |cx, _| self.judge(cx, 0));
    }

    fn run_timer(&self, cx: &mut Context) {
        self.variables.borrow_mut().note_call("", false);
        let outcome = self.resume(cx, self.waits.get().into());
        report(cx, outcome);
    }

    fn run_task(&self, cx: &mut Context) {
        if self.kind != Kind::Driver {
            return;
        }
        if !self.started.replace(true) {
            let outcome = self.stepped(cx, 0);
            report(cx, outcome);
        }
        for _ in 0..MAX_STOPS_AT_ONCE {
            if !cx.take_stop_request() {
                return;
            }
            let outcome = self.stepped(cx, 1);
            if !matches!(outcome, Outcome::Blocked) {
                report(cx, outcome);
                break;
            }
        }
        cx.stop_driver();
    }

    fn extra_handlers(&self) -> Vec<(String, Access)> {
        let names = functions::NAMES.iter().copied().chain(self.program.exports.iter().map(String::as_str));
        names.map(|name| (name.into(), Access::READ)).collect()
    }

    fn extra_access(&self, name: &str) -> Access {
        if functions::NAMES.contains(&name) || self.program.exports.contains(name) {
            return Access::READ;
        }
        let is_predefined = || {
            ["name", "class", "ports", "handlers"].contains(&name)
                || SCRIPT.handlers.iter().any(|handler| handler.name == name)
        };
        if self.kind == Kind::Proxy && !is_predefined() { Access::BOTH } else { Access::NONE }
    }

    fn read_extra(&self, cx: &mut Context, name: &str, parameter: &str) -> Result<String, String> {
        if self.program.exports.contains(name) {
            self.get(name)
        } else if functions::NAMES.contains(&name) {
            self.function(cx, name, parameter)
        } else {
            self.answer(cx, name, parameter, false)
        }
    }

    fn write_extra(&self, cx: &mut Context, name: &str, value: &str) -> Result<(), String> {
        self.answer(cx, name, value, true).map(drop)
    }
}
