//! How other threads reach a router's handlers.

use std::sync::Arc;

use click::{Host, Router};

pub enum Call {
    /// A handler, and any parameter after a space.
    Read(String),
    Write(String, String),
}

impl Call {
    pub fn make(self, router: &mut Router, host: Host) -> Result<String, String> {
        match self {
            Self::Read(handler) => router.read(host, &handler),
            Self::Write(handler, value) => router.write(host, &handler, &value).map(|()| String::new()),
        }
    }
}

/// Makes a call, from the router's own thread.
pub type Handlers<'a> = &'a mut dyn FnMut(Call) -> Result<String, String>;

/// Makes a call on the router's own thread, and waits for the answer.
pub type Caller = Arc<dyn Fn(Call) -> Result<String, String> + Send + Sync>;
