//! How the control socket's threads reach the worker's.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use driver::{Call, Caller};
use rustix::event::{EventfdFlags, eventfd};

use super::request::Request;
use super::service::{ClientId, Message};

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
    /// How a node's control sockets and devices reach its handlers.
    pub fn caller(&self, node: usize) -> Caller {
        let mailbox = self.clone();
        Arc::new(move |call| {
            let request = match call {
                Call::Read(handler) => Request::Read { node, handler },
                Call::Write(handler, value) => Request::Write { node, handler, value },
            };
            let (answer_to, answer) = mpsc::channel();
            // The client matters only to traffic.
            let answer = mailbox
                .send(Message::Asked(ClientId::MAX, request, answer_to))
                .ok()
                .and_then(|()| answer.recv().ok());
            let answer = answer.ok_or("the lab has stopped")?.map_err(|fault| fault.to_string())?;
            Ok(answer.as_str().unwrap_or_default().into())
        })
    }

    pub fn send(&self, message: Message) -> io::Result<()> {
        self.messages.send(message).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(rustix::io::write(&self.bell, &1u64.to_ne_bytes()).map(drop)?)
    }
}
