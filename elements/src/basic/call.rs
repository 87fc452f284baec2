use alloc::string::String;

use click::args::{FromArg, Scope};
use click::{Context, text};

/// `HANDLER [VALUE]`: a write that an element makes when something happens.
#[derive(Clone)]
pub struct HandlerCall {
    handler: String,
    value: String,
}

impl FromArg for HandlerCall {
    fn from_arg(call: &str, _: &Scope) -> Result<Self, String> {
        let (handler, value) = text::first_word(call);
        Ok(Self { handler: handler.into(), value: value.into() })
    }
}

impl HandlerCall {
    pub fn check(&self, cx: &Context) -> Result<(), String> {
        cx.check_write_handler(&self.handler)
    }

    /// Nobody waits for the result, so a failure goes to the log.
    pub fn make(&self, cx: &mut Context) {
        if let Err(problem) = cx.write_handler(&self.handler, &self.value) {
            cx.log(&alloc::format!("{}: {problem}", cx.name()));
        }
    }
}
