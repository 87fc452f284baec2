//! Learns from xenstore when a domain is destroyed. Xen tells nobody who shares pages with it.

use std::io::{self, Read, Write};

use proto::xenstore::{self, ERROR, READ, WATCH, WATCH_EVENT};

use crate::device::Device;

const DOMAINS: &str = "/local/domain";

pub struct Departures {
    /// Readable when there may be some.
    pub device: Device,
    received: Vec<u8>,
    /// The domains whose folders were made, changed or removed.
    touched: Vec<u32>,
}

impl Departures {
    pub fn watch() -> io::Result<Self> {
        let device = Device::open("/dev/xen/xenbus", "xenfs", 0)?;
        let mut departures = Self { device, received: Vec::new(), touched: Vec::new() };
        departures.ask(WATCH, DOMAINS, b"clicknet\0")?;
        Ok(departures)
    }

    /// Call it when the device is readable.
    pub fn take(&mut self) -> io::Result<Vec<u32>> {
        self.receive()?;
        let mut gone = Vec::new();
        while let Some(id) = self.touched.pop() {
            if self.ask(READ, &format!("{DOMAINS}/{id}"), b"")? == ERROR {
                gone.push(id);
            }
        }
        Ok(gone)
    }

    /// Returns the kind of the reply.
    fn ask(&mut self, kind: u32, path: &str, rest: &[u8]) -> io::Result<u32> {
        self.device.0.write_all(&xenstore::request(kind, path, rest))?;
        loop {
            if let Some(reply) = self.receive()? {
                return Ok(reply);
            }
        }
    }

    fn receive(&mut self) -> io::Result<Option<u32>> {
        let mut bytes = [0; xenstore::MAX_PAYLOAD];
        let len = self.device.0.read(&mut bytes)?;
        self.received.extend(&bytes[..len]);
        let mut reply = None;
        while let Some((kind, payload)) = xenstore::take_message(&mut self.received) {
            let domain =
                || xenstore::fields(&payload).next()?.strip_prefix(DOMAINS)?.get(1..)?.parse::<u32>().ok();
            match kind {
                WATCH_EVENT => self.touched.extend(domain()),
                _ => reply = Some(kind),
            }
        }
        Ok(reply)
    }
}
