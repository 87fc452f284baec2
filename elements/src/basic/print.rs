use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::{Cell, RefCell};
use core::fmt::{self, Write};

use click::args::{FromArg, Scope};
use click::{Context, Element, Packet, Ports, Verdict, element, value};

use crate::support::{settings, show};

element! {
    /// Logs the length and first bytes of each packet: `LABEL:   60 | ffffffff ffff0200 ...`.
    ///
    /// A router that has one works packet by packet, which is slower.
    pub static PRINT = "Print" for Print {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// What each line starts with.
            optional label: String = String::new();
            /// How many bytes to show; negative for all.
            optional maxlength: i32 = 24;
            /// An older name for MAXLENGTH.
            keyword length: i32 = maxlength;
            /// Another older name for it.
            keyword nbytes: i32 = length;
            /// How to show them: `HEX`, `ASCII` or `NONE`.
            keyword contents: Contents = Contents::Hex;
            /// Whether to show the timestamp annotation.
            keyword timestamp: bool = false;
            /// Whether to show the other annotations, in hex.
            keyword printanno: bool = false;
            /// Whether to show the room before and after the packet in its buffer.
            keyword headroom: bool = false;
            /// If false, nothing is logged.
            keyword active: bool = true;
        },
        new: |setup| {
            setup.require_lockstep();
            let max_len = usize::try_from(nbytes).unwrap_or(usize::MAX);
            let style = Style { label, max_len, contents, timestamp, annotations: printanno, room: headroom };
            Ok(Print { style: style.into(), active: active.into() })
        },
        handlers: {
            /// The ACTIVE argument.
            cell active: |print| &print.active;
        },
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    None,
    Hex,
    Ascii,
}

impl FromArg for Contents {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        match (text.to_ascii_uppercase().as_str(), value::boolean(text)) {
            ("NONE", _) | (_, Some(false)) => Ok(Self::None),
            ("HEX", _) | (_, Some(true)) => Ok(Self::Hex),
            ("ASCII", _) => Ok(Self::Ascii),
            _ => Err(format!("expected HEX, ASCII or NONE, not '{text}'")),
        }
    }
}

struct Style {
    label: String,
    max_len: usize,
    contents: Contents,
    timestamp: bool,
    annotations: bool,
    room: bool,
}

struct Print {
    style: RefCell<Style>,
    active: Cell<bool>,
}

impl Element for Print {
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        if self.active.get() {
            cx.log(&format!("{}", Line(&self.style.borrow(), packet)));
        }
        Verdict::PASS
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.style.swap(&fresh.style);
        self.active.swap(&fresh.active);
        Ok(())
    }
}

struct Line<'a>(&'a Style, &'a Packet);

impl fmt::Display for Line<'_> {
    fn fmt(&self, line: &mut fmt::Formatter<'_>) -> fmt::Result {
        let &Self(style, packet) = self;
        if !style.label.is_empty() {
            write!(line, "{}: ", style.label)?;
        }
        if style.timestamp {
            write!(line, "{}: ", show::timestamp(packet.annotations().timestamp))?;
        }
        write!(line, "{:4}", packet.len())?;
        if style.room {
            write!(line, " (h{} t{})", packet.headroom(), packet.tailroom())?;
        }
        if style.annotations {
            line.write_str(" | ")?;
            write_hex(line, &packet.annotations().bytes)?;
        }
        let shown = &packet.data()[..packet.len().min(style.max_len)];
        match style.contents {
            _ if shown.is_empty() => Ok(()),
            Contents::None => Ok(()),
            Contents::Hex => write_groups(line, " |", shown.chunks(4), write_hex),
            Contents::Ascii => write_groups(line, " | ", shown.chunks(8), write_ascii),
        }
    }
}

fn write_groups<'a>(
    line: &mut fmt::Formatter<'_>,
    separator: &str,
    mut groups: impl Iterator<Item = &'a [u8]>,
    write_group: fn(&mut fmt::Formatter<'_>, &[u8]) -> fmt::Result,
) -> fmt::Result {
    line.write_str(separator)?;
    groups.try_for_each(|group| line.write_char(' ').and_then(|()| write_group(line, group)))
}

fn write_hex(line: &mut fmt::Formatter<'_>, bytes: &[u8]) -> fmt::Result {
    bytes.iter().try_for_each(|byte| write!(line, "{byte:02x}"))
}

fn write_ascii(line: &mut fmt::Formatter<'_>, bytes: &[u8]) -> fmt::Result {
    let printable = |&byte: &u8| if (b' '..=b'~').contains(&byte) { char::from(byte) } else { '.' };
    bytes.iter().map(printable).try_for_each(|character| line.write_char(character))
}
