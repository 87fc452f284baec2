//! A file that an element writes as packets pass.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

use click::{Context, Output};

pub struct DumpFile {
    pub name: String,
    /// None before `open`, and after a failure.
    output: RefCell<Option<Output>>,
    /// The header, until the file has been emptied for it. That waits until the router runs: a hot swap may fail
    /// yet, or hand over the file as it is.
    header: Cell<Option<Vec<u8>>>,
}

impl DumpFile {
    pub fn new(name: String) -> Self {
        Self { name, output: None.into(), header: None.into() }
    }

    pub fn is_standard_output(&self) -> bool {
        self.name == "-"
    }

    /// Schedules the element's task, which should write, if only nothing, so that the file is emptied even if no packet comes.
    pub fn open(&self, cx: &mut Context, header: Vec<u8>) -> Result<(), String> {
        let mut output = Output::create(cx, &self.name, true)?;
        if self.is_standard_output() {
            output.write(cx, &header)?;
        } else {
            self.header.set(Some(header));
        }
        self.output.replace(Some(output));
        cx.schedule();
        Ok(())
    }

    /// False once the file has failed, which is logged the first time.
    pub fn write(&self, cx: &mut Context, bytes: &[u8]) -> bool {
        self.attempt(cx, &|cx, output| output.write(cx, bytes))
    }

    pub fn flush(&self, cx: &mut Context) -> bool {
        self.attempt(cx, &|_, output| output.flush())
    }

    fn attempt(
        &self,
        cx: &mut Context,
        action: &dyn Fn(&mut Context, &mut Output) -> Result<(), String>,
    ) -> bool {
        let mut output = self.output.borrow_mut();
        let outcome = output.as_mut().map(|output| self.begin(cx, output).and_then(|()| action(cx, output)));
        if let Some(Err(problem)) = outcome {
            cx.log(&format!("{}: {problem}; nothing more is written", cx.name()));
            *output = None;
        }
        output.is_some()
    }

    fn begin(&self, cx: &mut Context, output: &mut Output) -> Result<(), String> {
        let Some(header) = self.header.take() else { return Ok(()) };
        *output = Output::create(cx, &self.name, false)?;
        output.write(cx, &header)?;
        output.flush()
    }

    /// Goes on with `old`, if that is the same file and has not failed.
    pub fn take_over(&self, old: &Self) -> bool {
        let is_usable = old.name == self.name && old.output.borrow().is_some();
        if is_usable {
            self.output.replace(old.output.take());
            self.header.set(old.header.take());
        }
        is_usable
    }
}
