//! Files in memory.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use click::harness::Harness;
use click::{Input, SECOND, Sink, System};

/// The file of this name takes only `FULL_AT` bytes.
pub const FULL: &str = "full";
const FULL_AT: usize = 100;
/// Reads are short and odd, so that lines, records and characters straddle them.
const READ_LEN: usize = 7;

#[derive(Clone, Default)]
pub struct Disk(Arc<Mutex<BTreeMap<String, Vec<u8>>>>);

impl Disk {
    /// With one file, named `in`.
    pub fn holding(bytes: impl AsRef<[u8]>) -> Self {
        Self(Arc::new(Mutex::new([("in".into(), bytes.as_ref().into())].into())))
    }

    pub fn file(&self, name: &str) -> Vec<u8> {
        self.0.lock().unwrap()[name].clone()
    }

    pub fn start(&self, config: &str) -> Result<Harness, String> {
        Harness::with_system(&elements::registry(), config, Box::new(self.clone()))
    }

    /// Runs a configuration to its end.
    pub fn run(&self, config: &str) -> Harness {
        let mut router = self.start(config).unwrap();
        router.advance(100 * SECOND);
        router.finish();
        router
    }
}

impl System for Disk {
    fn open(&mut self, path: &str) -> Result<Box<dyn Input>, String> {
        let bytes = self.0.lock().unwrap().get(path).cloned().ok_or(format!("{path}: No such file"))?;
        Ok(Box::new(Reading(bytes.into_iter())))
    }

    fn create(&mut self, path: &str, append: bool) -> Result<Box<dyn Sink>, String> {
        self.0.lock().unwrap().entry(path.into()).or_default().retain(|_| append);
        Ok(Box::new(Writing(self.clone(), path.into())))
    }
}

struct Reading(std::vec::IntoIter<u8>);

impl Input for Reading {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, String> {
        Ok(buffer.iter_mut().take(READ_LEN).zip(&mut self.0).map(|(place, byte)| *place = byte).count())
    }
}

struct Writing(Disk, String);

impl Sink for Writing {
    fn write(&mut self, bytes: &[u8]) -> Result<(), String> {
        let mut files = self.0.0.lock().unwrap();
        let file = files.get_mut(&self.1).unwrap();
        if self.1 == FULL && file.len() + bytes.len() > FULL_AT {
            return Err(format!("{FULL}: No space left on device"));
        }
        file.extend(bytes);
        Ok(())
    }

    fn flush(&mut self) -> Result<(), String> {
        Ok(())
    }
}
