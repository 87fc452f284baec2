//! Elements that only say something: to the user, or to Click's tools.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::args::Raw;
use click::{Context, Element, Ports, element};

/// Logs its text, if it has any, as the router starts.
struct Note(Option<String>);

impl Element for Note {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.0.iter().for_each(|text| cx.log(&format!("{}: {text}", cx.name())));
        Ok(())
    }
}

element! {
    /// Logs a message when the configuration starts, or refuses it with one.
    pub static MESSAGE = "Message" for Note {
        inputs: Ports::NONE,
        outputs: Ports::NONE,
        args: {
            /// The text.
            required message: String;
            /// `MESSAGE`, the default; `WARNING`; or `ERROR` to refuse the configuration.
            optional r#type: Option<String> = None;
        },
        new: |_| match r#type.map(|kind| kind.to_ascii_uppercase()).as_deref() {
            None | Some("MESSAGE") => Ok(Note(Some(message))),
            Some("WARNING") => Ok(Note(Some(format!("warning: {message}")))),
            Some("ERROR") => Err(message),
            Some(other) => Err(format!("TYPE: expected MESSAGE, WARNING or ERROR, not '{other}'")),
        },
    }
}

element! {
    /// Refuses the configuration, whatever its ports and arguments.
    pub static ERROR = "Error" for Note {
        inputs: Ports::AGNOSTIC.at_least(0),
        outputs: Ports::AGNOSTIC.at_least(0),
        traits: [SeparatePorts],
        args: {
            /// Ignored.
            rest _anything: Vec<Raw>;
        },
        new: |_| Err("this element always fails".into()),
    }
}

element! {
    /// Passes packets on. Click's copies those whose data is not aligned, which no element here needs.
    pub static ALIGN = "Align" for Note {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// 2, 4 or 8.
            required modulus: u32;
            /// Less than MODULUS.
            required offset: u32;
        },
        new: |_| match modulus {
            2 | 4 | 8 if offset < modulus => Ok(Note(None)),
            2 | 4 | 8 => Err("OFFSET must be less than MODULUS".into()),
            _ => Err("MODULUS must be 2, 4 or 8".into()),
        },
    }
}

element! {
    /// Has no effect. Click's `click-align` tool writes it.
    pub static ALIGNMENT_INFO = "AlignmentInfo" for Note {
        inputs: Ports::NONE,
        outputs: Ports::NONE,
        args: {
            /// Each is `ELEMENT [MODULUS OFFSET ...]`.
            rest _alignments: Vec<Raw>;
        },
        new: |_| Ok(Note(None)),
    }
}

element! {
    /// Has no effect. It holds styles for Click's viewer, Clicky.
    pub static CLICKY_INFO = "ClickyInfo" for Note {
        inputs: Ports::NONE,
        outputs: Ports::NONE,
        args: {
            /// Any text.
            rest _styles: Vec<Raw>;
        },
        new: |_| Ok(Note(None)),
    }
}
