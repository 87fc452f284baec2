//! Version 1.3 of Click's ControlSocket protocol, with one client.

use std::io::{self, BufRead, Read, Write};

use click::{Access, text};

use crate::{Call, Caller};

/// For a line, and for a command's data.
const MAX_BYTES: usize = 128 << 20;

const HELP: &str = "\
READ HANDLER [PARAMETER]
READDATA HANDLER LENGTH
READUNTIL HANDLER [TERMINATOR]
WRITE HANDLER [VALUE]
WRITEDATA HANDLER LENGTH
WRITEUNTIL HANDLER [TERMINATOR]
CHECKREAD HANDLER
CHECKWRITE HANDLER
QUIT";

const OK: u16 = 200;
const SYNTAX: u16 = 500;
const UNIMPLEMENTED: u16 = 501;
const NO_ELEMENT: u16 = 510;
const NO_HANDLER: u16 = 511;
const WRITE_FAILED: u16 = 520;
const DENIED: u16 = 530;
const READ_FAILED: u16 = 590;

struct Reply {
    code: u16,
    message: String,
    data: Option<String>,
}

fn reply(code: u16, message: impl Into<String>) -> Reply {
    Reply { code, message: message.into(), data: None }
}

pub struct Session<R, W> {
    input: R,
    output: W,
    caller: Caller,
    is_read_only: bool,
    /// The last line ended in a carriage return, and its line feed may be yet to come.
    is_after_return: bool,
}

impl<R: BufRead, W: Write> Session<R, W> {
    pub fn new(input: R, output: W, caller: Caller, is_read_only: bool) -> Self {
        Self { input, output, caller, is_read_only, is_after_return: false }
    }

    pub fn serve(mut self) -> io::Result<()> {
        self.output.write_all(b"Click::ControlSocket/1.3\r\n")?;
        loop {
            let line = self.line()?;
            let (command, rest) = text::first_word(line.trim());
            let reply = match &*command.to_ascii_uppercase() {
                "" => continue,
                "QUIT" | "CLOSE" => return self.send(reply(OK, "Goodbye!")),
                // A web page can make a browser post to a loopback port, with commands as the body.
                _ if rest.contains(" HTTP/") && rest.starts_with('/') => return Ok(()),
                command => self.obey(command, rest)?,
            };
            self.send(reply)?;
        }
    }

    fn send(&mut self, Reply { code, message, data }: Reply) -> io::Result<()> {
        let mut lines = message.lines().peekable();
        let mut text = String::new();
        while let Some(line) = lines.next() {
            text += &format!("{code}{}{line}\r\n", if lines.peek().is_some() { '-' } else { ' ' });
        }
        text.extend(data.map(|data| format!("DATA {}\r\n{data}", data.len())));
        self.output.write_all(text.as_bytes())
    }

    fn skip_line_feed(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.is_after_return) && self.input.fill_buf()?.starts_with(b"\n") {
            self.input.consume(1);
        }
        Ok(())
    }

    /// It ends with CR, LF, both, or the input.
    fn line(&mut self) -> io::Result<String> {
        self.skip_line_feed()?;
        let mut line = Vec::new();
        while line.len() <= MAX_BYTES {
            let available = self.input.fill_buf()?;
            let end = available.iter().position(|byte| b"\r\n".contains(byte));
            let (len, is_closed) = (end.unwrap_or(available.len()), available.is_empty());
            line.extend_from_slice(&available[..len]);
            self.is_after_return = available.get(len) == Some(&b'\r');
            self.input.consume(len + usize::from(end.is_some()));
            if is_closed && line.is_empty() {
                return Err(io::ErrorKind::UnexpectedEof.into());
            } else if is_closed || end.is_some() {
                return Ok(String::from_utf8_lossy(&line).into());
            }
        }
        self.refuse_length()
    }

    /// What follows could not be told from commands, so the session ends.
    fn refuse_length(&mut self) -> io::Result<String> {
        self.send(reply(SYNTAX, format!("Longer than the limit of {} MiB", MAX_BYTES >> 20)))?;
        Err(io::ErrorKind::InvalidData.into())
    }

    fn counted_data(&mut self, len: usize) -> io::Result<String> {
        if len > MAX_BYTES {
            return self.refuse_length();
        } else if len > 0 {
            self.skip_line_feed()?;
        }
        let mut data = Vec::new();
        if self.input.by_ref().take(len as u64).read_to_end(&mut data)? < len {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(String::from_utf8_lossy(&data).into())
    }

    fn data_until(&mut self, terminator: &str) -> io::Result<String> {
        let mut data = String::new();
        while data.len() <= MAX_BYTES {
            match self.line()? {
                line if line.trim_end() == terminator => return Ok(data),
                line => data.extend([&line, "\n"]),
            }
        }
        self.refuse_length()
    }

    fn obey(&mut self, command: &str, arguments: &str) -> io::Result<Reply> {
        let (handler, rest) = text::first_word(arguments);
        let data = match command {
            "HELP" => return Ok(reply(OK, HELP)),
            "READ" | "GET" | "WRITE" | "SET" | "CHECKREAD" | "CHECKWRITE" => rest.into(),
            "READDATA" | "GETDATA" | "WRITEDATA" | "SETDATA" => match rest.parse() {
                Ok(len) => self.counted_data(len)?,
                Err(_) => {
                    return Ok(reply(SYNTAX, format!("Syntax error: expected {command} HANDLER LENGTH")));
                }
            },
            "READUNTIL" | "WRITEUNTIL" if handler.is_empty() => String::new(),
            "READUNTIL" | "WRITEUNTIL" => self.data_until(rest)?,
            _ => return Ok(reply(UNIMPLEMENTED, format!("Command '{command}' unimplemented"))),
        };
        if handler.is_empty() {
            return Ok(reply(SYNTAX, "Wrong number of arguments"));
        }
        let writes = command.contains("WRITE") || command.starts_with("SET");
        let outcome = if writes && self.is_read_only {
            Err(reply(DENIED, format!("Permission denied for '{handler}'")))
        } else if command.starts_with("CHECK") {
            self.check(handler, writes)
        } else {
            self.call(handler, writes, data)
        };
        Ok(outcome.unwrap_or_else(|refusal| refusal))
    }

    fn check(&self, handler: &str, writes: bool) -> Result<Reply, Reply> {
        match self.access(&self.resolve(handler)?)? {
            Access { write: false, .. } if writes => {
                Err(reply(NO_HANDLER, format!("Handler '{handler}' not writable")))
            }
            Access { read: false, .. } if !writes => {
                Err(reply(NO_HANDLER, format!("Handler '{handler}' not readable")))
            }
            _ => Ok(success(handler, writes, None)),
        }
    }

    fn call(&self, handler: &str, writes: bool, data: String) -> Result<Reply, Reply> {
        let path = self.resolve(handler)?;
        let call =
            if writes { Call::Write(path.clone(), data) } else { Call::Read(format!("{path} {data}")) };
        let problem = match (self.caller)(call) {
            Ok(answer) => return Ok(success(handler, writes, (!writes).then_some(answer))),
            Err(problem) => problem,
        };
        Err(match (writes, self.access(&path)?) {
            (true, Access { write: false, .. }) => reply(DENIED, format!("Handler '{handler}' read-only")),
            (false, Access { read: false, .. }) => reply(DENIED, format!("Handler '{handler}' write-only")),
            (true, _) => reply(WRITE_FAILED, format!("Write handler '{handler}' error:\n{problem}")),
            (false, _) => reply(READ_FAILED, format!("Read handler '{handler}' error:\n{problem}")),
        })
    }

    /// Puts an element's name in the place of its number, and hides what is between an element and its host.
    fn resolve(&self, handler: &str) -> Result<String, Reply> {
        let Some((element, name)) = handler.split_once('.') else { return Ok(handler.into()) };
        if name.starts_with('_') {
            return Err(no_handler(handler));
        }
        let Ok(number @ 1..) = element.parse() else { return Ok(handler.into()) };
        let list = (self.caller)(Call::Read("list".into())).unwrap_or_default();
        Ok(format!("{}.{name}", list.lines().nth(number).ok_or_else(|| no_element(element))?))
    }

    fn access(&self, path: &str) -> Result<Access, Reply> {
        let (element, name) = path.split_once('.').unwrap_or(("", path));
        let list = if element.is_empty() { "handlers".into() } else { format!("{element}.handlers") };
        let list = (self.caller)(Call::Read(list)).map_err(|_| no_element(element))?;
        let flags = list.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('\t'));
        flags
            .map(|flags| Access { read: flags.contains('r'), write: flags.contains('w') })
            .ok_or_else(|| no_handler(path))
    }
}

fn success(handler: &str, writes: bool, data: Option<String>) -> Reply {
    Reply {
        code: OK,
        message: format!("{} handler '{handler}' OK", if writes { "Write" } else { "Read" }),
        data,
    }
}

fn no_element(element: &str) -> Reply {
    reply(NO_ELEMENT, format!("No element named '{element}'"))
}

fn no_handler(handler: &str) -> Reply {
    reply(NO_HANDLER, format!("No handler named '{handler}'"))
}
