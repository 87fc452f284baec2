//! How the control socket's threads reach the worker's.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use rustix::event::{EventfdFlags, eventfd};

use super::service::Message;

pub struct Inbox {
    pub messages: Receiver<Message>,
    bell: Arc<OwnedFd>,
}

#[derive(Clone)]
pub struct Mailbox {
    messages: Sender<Message>,
    bell: Arc<OwnedFd>,
}

impl Inbox {
    pub fn new() -> io::Result<(Mailbox, Self)> {
        let bell = Arc::new(eventfd(0, EventfdFlags::CLOEXEC)?);
        let (sender, messages) = mpsc::channel();
        Ok((Mailbox { messages: sender, bell: bell.clone() }, Self { messages, bell }))
    }

    /// Becomes readable after each message, for a worker that also waits for devices.
    pub fn bell(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}

impl Mailbox {
    pub fn send(&self, message: Message) -> io::Result<()> {
        self.messages.send(message).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(rustix::io::write(&self.bell, &1u64.to_ne_bytes()).map(drop)?)
    }
}
