//! A client of xenstore. It uses no transactions, which keep colliding when many guests start together.

use alloc::collections::VecDeque;
use alloc::string::String;
use alloc::vec::Vec;
use core::ptr::with_exposed_provenance;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use proto::xenstore::{self, DIRECTORY, ERROR, MKDIR, READ, RM, WATCH, WATCH_EVENT, WRITE};

use super::abi::{StartInfo, StoreInterface};
use super::call;
use crate::memory;

pub struct Store {
    ring: &'static StoreInterface,
    pub port: u32,
    received: Vec<u8>,
    /// The paths that watches have reported.
    changes: VecDeque<String>,
}

impl Store {
    /// There is only one.
    pub fn new(start: &'static StartInfo) -> Self {
        // SAFETY: the ring is one of the guest's pages, which stays mapped and is all atomic.
        let ring = unsafe { &*with_exposed_provenance(memory::address_of(start.store_mfn)) };
        Self { ring, port: start.store_evtchn, received: Vec::new(), changes: VecDeque::new() }
    }

    pub fn read_bytes(&mut self, path: &str) -> Option<Vec<u8>> {
        self.ask(READ, path, b"")
    }

    pub fn read(&mut self, path: &str) -> Option<String> {
        self.read_bytes(path).map(|value| String::from_utf8_lossy(&value).into_owned())
    }

    pub fn list(&mut self, path: &str) -> Vec<String> {
        xenstore::fields(&self.ask(DIRECTORY, path, b"").unwrap_or_default()).map(String::from).collect()
    }

    /// Whether it was allowed.
    pub fn write(&mut self, path: &str, value: &str) -> bool {
        self.ask(WRITE, path, value.as_bytes()).is_some()
    }

    pub fn make_folder(&mut self, path: &str) {
        self.ask(MKDIR, path, b"");
    }

    pub fn remove(&mut self, path: &str) {
        self.ask(RM, path, b"");
    }

    /// The path itself is reported at once, and then every change at or below it.
    pub fn watch(&mut self, path: &str) {
        self.ask(WATCH, path, b"minios\0");
    }

    pub fn next_change(&mut self) -> Option<String> {
        self.receive();
        self.changes.pop_front()
    }

    pub fn has_news(&self) -> bool {
        !self.changes.is_empty() || self.ring.rsp_prod.load(Relaxed) != self.ring.rsp_cons.load(Relaxed)
    }

    fn ask(&mut self, kind: u32, path: &str, rest: &[u8]) -> Option<Vec<u8>> {
        // For a longer one, xenstored would stop serving this guest.
        if path.len() + 1 + rest.len() > xenstore::MAX_PAYLOAD {
            return None;
        }
        let request = xenstore::request(kind, path, rest);
        let mut unsent = &request[..];
        loop {
            super::clear(self.port);
            unsent = &unsent[self.send(unsent)..];
            if let Some((kind, payload)) = self.receive() {
                return (kind != ERROR).then_some(payload);
            }
            super::wait(&[self.port], None);
        }
    }

    /// Returns how many bytes there was room for.
    fn send(&self, bytes: &[u8]) -> usize {
        let (ring, index) = (self.ring, self.ring.req_prod.load(Relaxed));
        let room = ring.req.len().saturating_sub(index.wrapping_sub(ring.req_cons.load(Acquire)) as usize);
        let count = room.min(bytes.len());
        for (&byte, place) in bytes[..count].iter().zip(index as usize..) {
            ring.req[place % ring.req.len()].store(byte, Relaxed);
        }
        if count > 0 {
            ring.req_prod.store(index.wrapping_add(count as u32), Release);
            call::notify(self.port);
        }
        count
    }

    /// Takes what has arrived, and returns the reply if there is one.
    fn receive(&mut self) -> Option<(u32, Vec<u8>)> {
        let (ring, index) = (self.ring, self.ring.rsp_cons.load(Relaxed));
        let count = ring.rsp_prod.load(Acquire).wrapping_sub(index);
        if count == 0 {
            return None;
        }
        let places = (index as usize..).take(count as usize);
        self.received.extend(places.map(|place| ring.rsp[place % ring.rsp.len()].load(Relaxed)));
        ring.rsp_cons.store(index.wrapping_add(count), Release);
        call::notify(self.port);
        let mut reply = None;
        while let Some((kind, payload)) = xenstore::take_message(&mut self.received) {
            match kind {
                WATCH_EVENT => self.changes.extend(xenstore::fields(&payload).next().map(String::from)),
                _ => reply = Some((kind, payload)),
            }
        }
        reply
    }
}
