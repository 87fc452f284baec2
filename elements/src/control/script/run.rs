//! Carrying out a Script's instructions.

use alloc::format;
use alloc::string::String;

use click::{Context, MICROSECOND, MILLISECOND, Nanos, Output, text, value};

use super::program::{Instruction, Jump, Print, Text};
use super::substitute::{BYTES_PER_UNIT, split_call, text_limit};
use super::{Kind, Script};

/// A script that jumps this often without blocking is taken to be looping.
const MAX_JUMPS: u32 = 1000;

/// Of this many waits shorter than a microsecond, one lasts a millisecond, so that a virtual clock keeps moving.
const SHORT_WAITS: u32 = 1000;

/// The units of work that a line of output, or the use of a file, counts as.
pub const OUTPUT_COST: usize = 100;

/// `$?` after a write that failed: Click's `-EINVAL`.
const FAILED: i32 = -22;

/// Why a script is not running any more.
pub enum Outcome {
    Blocked,
    End,
    Exit,
    Stop,
    Return(String),
    Error(String),
    GaveUp,
}

impl Script {
    pub(super) fn run_from(&self, cx: &mut Context, place: usize) -> Outcome {
        self.place.set(place);
        self.paused_for.set(0);
        self.cancel_wait(cx);
        self.resume(cx, 0)
    }

    /// Runs from the current instruction, through `steps` blocking ones.
    pub(super) fn resume(&self, cx: &mut Context, steps: u32) -> Outcome {
        let outcome = cx.metered(|cx| self.interpret(cx, steps)).unwrap_or_else(|problem| {
            cx.log(&format!("{} :: {}: {problem}", cx.name(), cx.class().name));
            Outcome::GaveUp
        });
        if !matches!(outcome, Outcome::Blocked) {
            self.place.set(self.program.instructions.len());
        }
        match (&self.kind, &outcome) {
            (Kind::Driver, Outcome::End | Outcome::Exit | Outcome::Stop | Outcome::Error(_)) => {
                cx.stop_driver()
            }
            (_, Outcome::Stop) => cx.request_stop(),
            _ => {}
        }
        self.takes_signals.set(matches!(outcome, Outcome::End | Outcome::Stop | Outcome::Return(_)));
        outcome
    }

    /// An error means that a limit was reached.
    fn interpret(&self, cx: &mut Context, mut steps: u32) -> Result<Outcome, String> {
        let mut jumps = 0;
        // The place is not kept in a local variable, since a handler that the script calls may move it.
        while let Some(instruction) = self.program.instructions.get(self.place.get()) {
            cx.spend(1)?;
            if self.blocks_at(cx, instruction, &mut steps)? {
                return Ok(Outcome::Blocked);
            }
            self.place.update(|place| place + 1);
            match instruction {
                Instruction::Set(variable, text) => self.assign(cx, variable, text)?,
                Instruction::Print(print) => self.print(cx, print)?,
                Instruction::Read(call) => self.read_to_log(cx, call)?,
                Instruction::Write(call) => self.write(cx, call)?,
                Instruction::Goto(jump, condition) if self.holds(cx, condition)? => match *jump {
                    Jump::To(place) => {
                        jumps += 1;
                        if jumps == MAX_JUMPS {
                            return Err("too many jumps, giving up".into());
                        }
                        self.place.set(place);
                    }
                    Jump::End => return Ok(Outcome::End),
                    Jump::Exit => return Ok(Outcome::Exit),
                    Jump::Stop => return Ok(Outcome::Stop),
                    Jump::Error => return Ok(Outcome::Error(String::new())),
                },
                Instruction::Return(text) => return self.evaluate(cx, text).map(Outcome::Return),
                Instruction::Error(text) => return self.evaluate(cx, text).map(Outcome::Error),
                _ => {}
            }
        }
        Ok(Outcome::End)
    }

    /// Whether the script must wait at `instruction`, after using what it can of `steps`.
    fn blocks_at(
        &self,
        cx: &mut Context,
        instruction: &Instruction,
        steps: &mut u32,
    ) -> Result<bool, String> {
        match instruction {
            Instruction::Pause(count) => {
                let taken = count.saturating_sub(self.paused_for.get()).min(*steps);
                *steps -= taken;
                let so_far = self.paused_for.get() + taken;
                self.paused_for.set(if so_far < *count { so_far } else { 0 });
                Ok(so_far < *count)
            }
            Instruction::Wait(_) if *steps > 0 => {
                *steps -= 1;
                self.cancel_wait(cx);
                Ok(false)
            }
            Instruction::Wait(_) if self.waits.get() => Ok(true),
            Instruction::Wait(time) => {
                let time = self.substitute(cx, time)?;
                let Some(time) = value::duration(time.trim()) else {
                    self.complain(cx, &format!("'wait' takes a time, not '{time}'"));
                    return Ok(false);
                };
                self.start_wait(cx, time);
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    fn start_wait(&self, cx: &mut Context, mut time: Nanos) {
        if time < MICROSECOND {
            self.short_waits.update(|count| (count + 1) % SHORT_WAITS);
            if self.short_waits.get() == 0 {
                time = MILLISECOND;
            }
        }
        self.waits.set(true);
        // Far enough to be never, and near enough for a timestamp.
        cx.set_timer(cx.now().saturating_add(time).min(Nanos::MAX / 2));
    }

    fn cancel_wait(&self, cx: &mut Context) {
        self.waits.set(false);
        cx.cancel_timer();
    }

    pub(super) fn complain(&self, cx: &mut Context, problem: &str) {
        self.complaints.update(|count| count.wrapping_add(1));
        cx.log(&format!("{}: {problem}", cx.name()));
        // If this is too much, the next instruction finds out.
        let _ = cx.spend(OUTPUT_COST);
    }

    pub(super) fn assign(&self, cx: &mut Context, variable: &str, text: &Text) -> Result<(), String> {
        let value = self.evaluate(cx, text)?;
        self.variables.borrow_mut().set(variable, value, text_limit(cx))
    }

    fn holds(&self, cx: &mut Context, condition: &str) -> Result<bool, String> {
        if condition.is_empty() {
            return Ok(true);
        }
        let condition = self.substitute(cx, condition)?;
        Ok(value::boolean(condition.trim()).unwrap_or_else(|| {
            self.complain(cx, &format!("a condition is true or false, not '{condition}'"));
            false
        }))
    }

    pub(super) fn read(&self, cx: &mut Context, handler: &str, parameter: &str) -> Option<String> {
        cx.query_handler(handler, parameter).map_err(|problem| self.complain(cx, &problem)).ok()
    }

    /// The handler and the value of a `read` or `write`. Its `q` form unquotes only the value.
    fn call(&self, cx: &mut Context, call: &Text) -> Result<(String, String), String> {
        let text = self.substitute(cx, &call.source)?;
        let (handler, value) = split_call(&text);
        Ok((handler.into(), if call.unquote { text::unquoted(value) } else { value.into() }))
    }

    fn read_to_log(&self, cx: &mut Context, call: &Text) -> Result<(), String> {
        let (handler, parameter) = self.call(cx, call)?;
        let Some(value) = self.read(cx, &handler, &parameter) else { return Ok(()) };
        cx.log(&format!("{}:", cx.handler_name(&handler)));
        value.split('\n').for_each(|line| cx.log(line));
        cx.spend(OUTPUT_COST + value.len() / BYTES_PER_UNIT)
    }

    fn write(&self, cx: &mut Context, call: &Text) -> Result<(), String> {
        let (handler, value) = self.call(cx, call)?;
        let status = match cx.write_handler(&handler, &value) {
            Ok(()) => Some(0),
            Err(problem) => {
                self.complain(cx, &problem);
                cx.handler_access(&handler).write.then_some(FAILED)
            }
        };
        if let Some(status) = status {
            self.variables.borrow_mut().status = status;
        }
        Ok(())
    }

    fn print(&self, cx: &mut Context, print: &Print) -> Result<(), String> {
        let complaints = self.complaints.get();
        let mut bytes =
            if print.text.source.starts_with(|c: char| c.is_ascii_alphabetic() || c == '@' || c == '_') {
                let (handler, parameter) = self.call(cx, &print.text)?;
                self.read(cx, &handler, &parameter).unwrap_or_default().into_bytes()
            } else {
                self.printable(cx, &print.text.source)?
            };
        if print.newline && !bytes.ends_with(b"\n") && self.complaints.get() == complaints {
            bytes.push(b'\n');
        }
        let path = text::unquoted(&self.substitute(cx, &print.file)?);
        let written = Output::create(cx, &path, print.append)
            .and_then(|mut output| output.write(cx, &bytes).and_then(|()| output.flush()));
        if let Err(problem) = written {
            self.complain(cx, &problem);
        }
        cx.spend(OUTPUT_COST + bytes.len() / BYTES_PER_UNIT)
    }
}
