//! From a Script's arguments to its instructions.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::args::Raw;
use click::{text, value};

/// Text in which to substitute. The `q` form of an instruction then removes a layer of quotes.
pub struct Text {
    pub source: String,
    pub unquote: bool,
}

/// Where a `goto` leads.
#[derive(Clone, Copy)]
pub enum Jump {
    To(usize),
    End,
    Exit,
    Stop,
    Error,
}

pub enum Instruction {
    Nothing,
    Set(String, Text),
    Init {
        variable: String,
        text: Text,
        export: bool,
    },
    Print(Print),
    Read(Text),
    Write(Text),
    Pause(u32),
    Wait(String),
    /// With a condition, unless that is empty.
    Goto(Jump, String),
    Return(Text),
    Error(Text),
}

pub struct Print {
    pub text: Text,
    pub file: String,
    pub append: bool,
    pub newline: bool,
}

pub struct Program {
    pub instructions: Vec<Instruction>,
    pub exports: BTreeSet<String>,
    labels: BTreeMap<String, usize>,
}

impl Program {
    pub fn new(arguments: &[Raw]) -> Result<Self, String> {
        let mut program =
            Self { instructions: Vec::new(), exports: BTreeSet::new(), labels: BTreeMap::new() };
        for (place, Raw(argument)) in arguments.iter().enumerate() {
            if let ("label", label) = text::first_word(argument) {
                program.labels.entry(label.into()).or_insert(place);
            }
        }
        for Raw(argument) in arguments {
            let instruction = program.parse(argument)?;
            if let Instruction::Init { variable, export: true, .. } = &instruction {
                program.exports.insert(variable.clone());
            }
            program.instructions.push(instruction);
        }
        Ok(program)
    }

    pub fn place_of(&self, label: &str) -> Result<usize, String> {
        let start = matches!(label, "" | "loop" | "begin").then_some(0);
        self.labels.get(label).copied().or(start).ok_or_else(|| format!("no label '{label}'"))
    }

    fn jump(&self, label: &str) -> Result<Jump, String> {
        self.place_of(label).map(Jump::To).or_else(|problem| match label {
            "end" => Ok(Jump::End),
            "exit" => Ok(Jump::Exit),
            "stop" => Ok(Jump::Stop),
            "error" => Ok(Jump::Error),
            _ => Err(problem),
        })
    }

    fn parse(&self, argument: &str) -> Result<Instruction, String> {
        let (name, operands) = text::first_word(argument);
        let (first, rest) = text::first_word(operands);
        let text = |source: &str| Text { source: source.into(), unquote: name.ends_with('q') };
        let expected = |what: &str| format!("'{name}' takes {what}, in '{argument}'");
        Ok(match name {
            "" => Instruction::Nothing,
            "label" if first.is_empty() || !rest.is_empty() => return Err(expected("one name")),
            "label" => Instruction::Nothing,
            "set" | "setq" | "init" | "initq" if rest.is_empty() => {
                return Err(expected("a variable and its value"));
            }
            "export" | "exportq" if first.is_empty() => return Err(expected("a variable")),
            "set" | "setq" => Instruction::Set(first.into(), text(rest)),
            "init" | "initq" | "export" | "exportq" => {
                Instruction::Init { variable: first.into(), text: text(rest), export: name.starts_with('e') }
            }
            "print" | "printq" | "printn" | "printnq" => {
                let (file, source) = match operands.strip_prefix(">>").or(operands.strip_prefix('>')) {
                    Some(redirected) => text::first_word(redirected),
                    None => ("-", operands),
                };
                let (append, newline) = (operands.starts_with(">>"), !name.starts_with("printn"));
                Instruction::Print(Print { text: text(source), file: file.into(), append, newline })
            }
            "save" | "append" => {
                let file = if rest.is_empty() { "-" } else { rest }.into();
                Instruction::Print(Print { text: text(first), file, append: name == "append", newline: true })
            }
            "read" | "readq" => Instruction::Read(text(operands)),
            "write" | "writeq" => Instruction::Write(text(operands)),
            "pause" | "wait" | "wait_stop" | "wait_step" if operands.is_empty() => Instruction::Pause(1),
            "pause" | "wait_stop" | "wait_step" => {
                let count = value::integer(operands).and_then(|count| count.try_into().ok());
                Instruction::Pause(count.ok_or_else(|| expected("a count"))?)
            }
            "wait" | "wait_time" | "wait_for" => Instruction::Wait(operands.into()),
            "goto" => Instruction::Goto(self.jump(first)?, rest.into()),
            "loop" | "end" | "exit" | "stop" if !operands.is_empty() => return Err(expected("no operand")),
            "loop" => Instruction::Goto(Jump::To(0), String::new()),
            "end" => Instruction::Goto(Jump::End, String::new()),
            "exit" => Instruction::Goto(Jump::Exit, String::new()),
            "stop" => Instruction::Goto(Jump::Stop, String::new()),
            "return" | "returnq" => Instruction::Return(text(operands)),
            "error" | "errorq" => Instruction::Error(text(operands)),
            _ => {
                let usual =
                    "set init export print read write pause wait label goto loop end exit stop return error";
                return Err(match text::nearest(name, usual.split(' ')) {
                    Some(meant) => format!("unknown instruction '{name}'; did you mean '{meant}'?"),
                    None => format!("unknown instruction '{name}'"),
                });
            }
        })
    }
}
