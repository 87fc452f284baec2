//! Runs a router for a bounded number of steps. A `Harness` would run it until it rests, which it need never do.

use std::collections::VecDeque;
use std::io::{Cursor, Read};
use std::sync::{Arc, LazyLock};

use click::lang::{Diagnostic, Environment, Program};
use click::{
    Batch, Credit, Graph, Host, Input, Limits, Nanos, NodeInfo, Platform, Pool, Registry, Router, Sink,
    System,
};

pub static REGISTRY: LazyLock<Registry> = LazyLock::new(elements::registry);

/// How many of the frames that a router sends are kept.
const KEPT: usize = 64;

pub fn compile(
    file: &str,
    text: &str,
    params: &[(&str, &str)],
    environment: &dyn Environment,
) -> Result<Arc<Graph>, Vec<Diagnostic>> {
    Graph::new(Program::parse(file, text, environment)?.flatten(params)?, &REGISTRY).map(Arc::new)
}

#[derive(Default)]
pub struct World {
    now: Nanos,
    /// What any file holds.
    file: Vec<u8>,
    /// With their devices.
    pub sent: VecDeque<(usize, Vec<u8>)>,
    pub printed: Vec<u8>,
}

impl Platform for World {
    fn clock(&mut self) -> Nanos {
        self.now
    }

    fn transmit(&mut self, device: usize, batch: &mut Batch, _: bool, pool: &mut Pool) {
        let room = KEPT - self.sent.len();
        self.sent.extend(batch.iter().take(room).map(|packet| (device, packet.data().into())));
        pool.free_batch(batch);
    }

    fn credit(&mut self, _: usize) -> Credit {
        Credit::Packets(2)
    }

    fn log(&mut self, _: &str) {}

    fn print(&mut self, bytes: &[u8]) {
        self.printed.extend(bytes.iter().take((1 << 16) - self.printed.len()));
    }

    fn system(&mut self) -> Option<&mut dyn System> {
        Some(self)
    }

    fn announce(&mut self, _: &str, _: u32) {}
}

impl System for World {
    fn open(&mut self, _: &str) -> Result<Box<dyn Input>, String> {
        Ok(Box::new(File(Cursor::new(self.file.clone()))))
    }

    fn create(&mut self, _: &str, _: bool) -> Result<Box<dyn Sink>, String> {
        Ok(Box::new(File::default()))
    }
}

#[derive(Default)]
struct File(Cursor<Vec<u8>>);

impl Input for File {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, String> {
        Ok(self.0.read(buffer).unwrap())
    }
}

impl Sink for File {
    fn write(&mut self, _: &[u8]) -> Result<(), String> {
        Ok(())
    }

    fn flush(&mut self) -> Result<(), String> {
        Ok(())
    }
}

pub struct Rig {
    // Dropped before the pool, so that queued packets find their way back.
    router: Router,
    pool: Pool,
    pub world: World,
}

impl Rig {
    pub fn start(graph: Arc<Graph>, node: NodeInfo, file: &[u8]) -> Result<Self, Vec<Diagnostic>> {
        let router = Router::new(graph, node, Limits::default())?;
        let mut rig =
            Self { router, pool: Pool::new(4 << 20), world: World { file: file.into(), ..World::default() } };
        rig.call(Router::initialize).map(|()| rig)
    }

    pub fn call<R>(&mut self, call: impl FnOnce(&mut Router, Host) -> R) -> R {
        call(&mut self.router, Host { now: self.world.now, platform: &mut self.world, pool: &mut self.pool })
    }

    pub fn receive(&mut self, device: usize, frames: &[Vec<u8>]) {
        let mut batch = Batch::default();
        batch.extend(frames.iter().filter_map(|frame| self.pool.packet(frame)));
        batch.iter_mut().for_each(|packet| packet.set_due(self.world.now));
        self.call(|router, host| router.receive(host, device, &mut batch));
        self.pool.free_batch(&mut batch);
    }

    /// Takes up to `steps`, of those that are due within `time`.
    pub fn run(&mut self, steps: usize, time: Nanos) {
        let end = self.world.now.saturating_add(time).min(fabric::MAX_TIME);
        for _ in 0..steps {
            let Some(turn) = self.router.next_turn(self.world.now).filter(|&turn| turn <= end) else {
                return;
            };
            self.world.now = self.world.now.max(turn);
            self.call(Router::step);
        }
    }

    /// Reads every handler that needs no parameter, and ends the run.
    pub fn finish(&mut self) {
        for (element, class) in self.router.graph().clone().elements() {
            for handler in class.handlers.iter().filter(|handler| handler.read.is_some()) {
                let _ = self.call(|router, host| router.read(host, &format!("{element}.{}", handler.name)));
            }
        }
        self.call(Router::finish);
    }
}
