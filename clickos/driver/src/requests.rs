//! The calls that wait for the driver's thread.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use rustix::event::{EventfdFlags, eventfd};

use crate::{Call, Caller};

pub type Request = (Call, Sender<Result<String, String>>);

pub struct Requests {
    waiting: Receiver<Request>,
    bell: Arc<OwnedFd>,
}

impl Requests {
    pub fn new() -> io::Result<(Self, Caller)> {
        let bell = Arc::new(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?);
        let (sender, waiting) = mpsc::channel();
        let requests = Self { waiting, bell: bell.clone() };
        let call = move |call| {
            let (answer_to, answer) = mpsc::channel();
            sender.send((call, answer_to)).ok()?;
            rustix::io::write(&bell, &1u64.to_ne_bytes()).ok()?;
            answer.recv().ok()
        };
        Ok((
            requests,
            Arc::new(move |asked| call(asked).unwrap_or_else(|| Err("the router has stopped".into()))),
        ))
    }

    /// Readable while there is something to take.
    pub fn bell(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }

    pub fn take(&self) -> Vec<Request> {
        // This fails only if the bell is silent already.
        let _ = rustix::io::read(&self.bell, &mut [0; 8]);
        self.waiting.try_iter().collect()
    }
}
