//! A thread whose worker runs what the first one lends it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use click::Pool;
use crossbeam_utils::Backoff;

use super::loan::{Loan, Return};
use crate::clock::Clock;
use crate::cores::{self, STACK, keep_off};
use crate::worker::Worker;

/// The next stint mostly follows at once, and a thread that has slept may take a millisecond to wake.
const LINGER: Duration = Duration::from_millis(1);

pub struct Helper {
    /// Each with the core that the first worker was on.
    loans: Sender<(Loan, usize)>,
    returns: Receiver<Return>,
}

fn receive<T>(channel: &Receiver<T>) -> Option<T> {
    let (began, idling) = (Instant::now(), Backoff::new());
    while began.elapsed() < LINGER {
        match channel.try_recv() {
            Ok(message) => return Some(message),
            Err(_) => idling.snooze(),
        }
    }
    channel.recv().ok()
}

impl Helper {
    pub fn start(clock: Clock) -> io::Result<Self> {
        let ((loans, given), (giver, returns)) = (mpsc::channel(), mpsc::channel());
        let serve = move || {
            let mut worker = Worker::new(clock, Pool::new(0), 0);
            while let Some((loan, leaders_core)) = receive(&given) {
                keep_off(leaders_core);
                drop(giver.send(worker.work_off(loan)));
            }
        };
        // An element's panic ends in its node. After any other, the rest would wait for this worker for ever.
        let serve_or_abort = || catch_unwind(AssertUnwindSafe(serve)).unwrap_or_else(|_| process::abort());
        thread::Builder::new().name("worker".into()).stack_size(STACK).spawn(serve_or_abort)?;
        Ok(Self { loans, returns })
    }

    pub fn give(&self, loan: Loan) {
        drop(self.loans.send((loan, cores::current())));
    }

    pub fn await_return(&self) -> Return {
        receive(&self.returns).expect("its thread lasts as long as the process")
    }
}
