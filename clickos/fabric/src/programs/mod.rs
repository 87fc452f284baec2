//! Real programs, and the nodes that run them. Each such node has a keeper, a process which the crate `keeper` explains.

mod external;
mod folder;
mod handle;
mod kernel;
mod program;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;

use elements::machine::{PORTALS, SOCKETS};
use keeper::{Isolation, Setup};
use rustix::process::{Resource, Rlimit, getpid, getrlimit, set_child_subreaper, setrlimit};

use crate::fault::Fault;
use crate::lab::Network;
use crate::plan::{Command, Kind};
use crate::portal::{Portal, Probes, Tap};
use crate::stack::Stack;
use folder::Folder;
use handle::Keeper;
pub use program::{Courier, News, Program, Purpose};

/// On a linux node this portal is for test traffic, and the next ones are its interfaces.
const PROBES: usize = 0;
const KILLED: &str = "its programs were killed";

/// What a lab needs to run programs. A check has none.
struct Setting {
    folder: Folder,
    library: PathBuf,
    open_files: Option<u64>,
    courier: Courier,
}

#[derive(Default)]
pub struct Programs {
    setting: Option<Setting>,
    /// By node.
    keepers: BTreeMap<usize, Keeper>,
    /// Keepers that have been told to end.
    ending: Vec<JoinHandle<()>>,
    /// By node, why its programs have failed.
    pub failures: BTreeMap<usize, String>,
}

impl Programs {
    /// `library` is the one that a host's programs preload.
    pub fn new(
        lab_folder: PathBuf,
        library: PathBuf,
        courier: impl Fn(News) + Send + Sync + 'static,
    ) -> Self {
        // Each linux node takes several descriptors, and each socket of a program one.
        let limit = getrlimit(Resource::Nofile);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
        // So that the programs of a keeper that is killed can still be found.
        let _ = set_child_subreaper(Some(getpid()));
        let setting = Setting {
            folder: Folder::within(lab_folder),
            library,
            open_files: limit.current,
            courier: Arc::new(courier),
        };
        Self { setting: Some(setting), ..Self::default() }
    }

    /// The process of which all of the node's programs descend.
    pub fn keeper_id(&self, node: usize) -> Option<u32> {
        self.keepers.get(&node).map(|keeper| keeper.id)
    }

    fn end(&mut self, node: usize) {
        self.ending.retain(|keeper| !keeper.is_finished());
        self.ending.extend(self.keepers.remove(&node).map(Keeper::hang_up));
    }
}

impl Network {
    /// Opens what lies behind those of `nodes` that have anything, and starts their `run`.
    pub fn start_programs(&mut self, nodes: &[usize]) -> Result<(), Fault> {
        let plan = self.plan.clone();
        let kept = || {
            nodes
                .iter()
                .copied()
                .filter(|&node| plan.nodes[node].kind == Kind::Linux || plan.nodes[node].run.is_some())
        };
        self.for_each(nodes.iter().copied(), Self::open_external)?;
        // In rounds, so that the keepers work side by side.
        self.for_each(kept(), Self::spawn_keeper)?;
        self.for_each(kept(), Self::await_keeper)?;
        self.for_each(kept(), |network, node| {
            let Some(command) = &plan.nodes[node].run else { return Ok(()) };
            let program = network.launch(node, command, Purpose::Run)?;
            network.programs.keepers.entry(node).and_modify(|keeper| keeper.run = Some(program));
            Ok(())
        })
    }

    fn for_each(
        &mut self,
        mut nodes: impl Iterator<Item = usize>,
        work: impl Fn(&mut Self, usize) -> Result<(), String>,
    ) -> Result<(), Fault> {
        nodes.try_for_each(|node| {
            work(self, node)
                .map_err(|cause| Fault::Lab(format!("{} cannot start: {cause}", self.plan.nodes[node].name)))
        })
    }

    pub fn check_runs(&self) -> Result<(), Fault> {
        let mut runners = (0..self.plan.nodes.len()).filter(|&node| self.plan.nodes[node].run.is_some());
        runners.try_for_each(|node| self.check_programs(node)).map_err(Fault::input)
    }

    /// Why no program can run on `node`, if none can.
    pub fn check_programs(&self, node: usize) -> Result<(), String> {
        let planned = &self.plan.nodes[node];
        let name = &planned.name;
        if !self.worker.clock().is_real() {
            Err("real programs need the real clock; leave out --clock virtual".into())
        } else if !matches!(planned.kind, Kind::Host | Kind::Linux) {
            Err(format!("{name} cannot run programs: only host and linux nodes do"))
        } else if self.bound_for_xen.contains(&node) {
            Err(format!("{name} cannot run programs, since it is a Xen guest; give it `backend: local`"))
        } else if planned.kind == Kind::Host
            && self.worker.nodes()[node].is_running()
            && self.sender(node, &SOCKETS).is_none()
        {
            Err(format!(
                "{name} cannot run programs: its configuration has no Sockets; `clicknet config` shows how a built-in host uses one"
            ))
        } else {
            Ok(())
        }
    }

    /// The socket at which programs can be started on `node`. A host gets its keeper when this is first wanted.
    pub fn program_socket(&mut self, node: usize) -> Result<PathBuf, String> {
        self.check_programs(node)?;
        if !self.worker.nodes()[node].is_running() {
            return Err(self.stop_notice(node));
        }
        if !self.programs.keepers.contains_key(&node) {
            self.spawn_keeper(node)
                .and_then(|()| self.await_keeper(node))
                .inspect_err(|_| self.end_programs(node))?;
        }
        Ok(self.setting()?.folder.path.join(Folder::launcher(node)))
    }

    pub fn launch(&mut self, node: usize, command: &Command, purpose: Purpose) -> Result<Program, String> {
        self.program_socket(node)?;
        let Setting { folder, courier, .. } = self.setting()?;
        let started = folder
            .connect(node)
            .and_then(|stream| Program::start(stream, node, command, purpose, courier.clone()));
        started.map_err(|error| {
            format!(
                "cannot start a program on {}: {}",
                self.plan.nodes[node].name,
                driver::files::cause(&error)
            )
        })
    }

    fn setting(&mut self) -> Result<&mut Setting, String> {
        self.programs.setting.as_mut().ok_or_else(|| "this lab runs no programs".into())
    }

    fn spawn_keeper(&mut self, node: usize) -> Result<(), String> {
        let (plan, cause) = (self.plan.clone(), |error| driver::files::cause(&error));
        let planned = &plan.nodes[node];
        let Setting { folder, library, open_files, courier } = self.setting()?;
        let courier = courier.clone();
        let listener = folder.prepare(&plan).and_then(|()| folder.listen(node)).map_err(cause)?;
        let isolation = match planned.kind {
            Kind::Linux => Isolation::Namespaces(planned.sandbox.clone()),
            _ => Isolation::Preload { library: library.clone(), stack: Folder::stack(node) },
        };
        let setup = Setup {
            name: planned.name.clone(),
            folder: folder.path.clone(),
            open_files: *open_files,
            isolation,
        };
        if planned.kind == Kind::Host {
            let requests = folder.bind_stack(node).map_err(cause)?;
            self.add_portal(node, 0, Stack::new(requests, &self.briefing, node).map_err(cause)?)?;
        }
        let mut keeper = Keeper::spawn(&setup, &listener, move |id| courier(News::KeeperEnded(node, id)))
            .map_err(cause)?;
        if planned.kind == Kind::Linux {
            keeper.order(kernel::network(&self.briefing, node));
        }
        self.programs.keepers.insert(node, keeper);
        Ok(())
    }

    /// Waits until the node's keeper has done what it was told, and takes over the devices that it has made.
    fn await_keeper(&mut self, node: usize) -> Result<(), String> {
        let Some(keeper) = self.programs.keepers.get_mut(&node) else { return Ok(()) };
        let (devices, outcome) = keeper.await_orders();
        if !devices.raw_sockets.is_empty() {
            self.add_portal(
                node,
                PROBES,
                Probes::new(devices.raw_sockets).map_err(|error| error.to_string())?,
            )?;
        }
        devices
            .taps
            .into_iter()
            .try_for_each(|(port, tap)| self.add_portal(node, PROBES + 1 + port, Tap::of_linux_node(tap)))?;
        outcome
    }

    fn add_portal(
        &mut self,
        node: usize,
        number: usize,
        mut portal: impl Portal + 'static,
    ) -> Result<(), String> {
        portal.follow(&self.briefing, node);
        self.worker
            .portals()
            .add((node, number), Box::new(portal))
            .map_err(|error| driver::files::cause(&error))
    }

    fn portal_count(&self, node: usize) -> usize {
        PROBES + 1 + self.worker.nodes()[node].port_count()
    }

    /// Tells what lies behind `node` of its links, addresses and routes as they are now.
    pub fn update_programs(&mut self, node: usize) {
        if let Some(keeper) =
            self.programs.keepers.get_mut(&node).filter(|_| self.plan.nodes[node].kind == Kind::Linux)
        {
            keeper.order(kernel::network(&self.briefing, node));
            // The node's own programs may have changed what this builds on, which is their right.
            if let Err(cause) = self.await_keeper(node) {
                self.worker.add_to_log(node, cause);
            }
        }
        for number in 0..self.portal_count(node) {
            self.worker
                .portals()
                .get((node, number))
                .into_iter()
                .for_each(|portal| portal.follow(&self.briefing, node));
        }
    }

    /// For a plan that has been applied.
    pub fn update_names(&mut self) -> Result<(), Fault> {
        let Some(setting) = &self.programs.setting else { return Ok(()) };
        setting
            .folder
            .update_hosts(&self.plan)
            .map_err(|error| Fault::Lab(format!("cannot write the lab's names: {error}")))
    }

    /// Has the node's programs ended, without waiting for that, and closes its portals.
    pub fn end_programs(&mut self, node: usize) {
        let count = self.portal_count(node);
        self.worker.portals().close_all(node, count);
        self.programs.end(node);
    }

    /// Returns when nothing is left of any.
    pub fn end_all_programs(&mut self) {
        (0..self.plan.nodes.len()).for_each(|node| self.end_programs(node));
        self.programs.ending.drain(..).for_each(|keeper| drop(keeper.join()));
        self.programs.setting = None;
    }

    /// A node's `run` has ended.
    pub fn note_end_of_run(&mut self, node: usize) {
        let exit = self.programs.keepers.get(&node).and_then(|keeper| keeper.run.as_ref()?.outcome().exit);
        match exit {
            None | Some(Some(0)) => {}
            Some(Some(status)) => self.note_failure(node, format!("its `run` ended with status {status}")),
            Some(None) => self.note_failure(node, KILLED.into()),
        }
    }

    /// Unless it was told to end, it has been killed. The next program that is started gets another.
    pub fn note_end_of_keeper(&mut self, node: usize, id: u32) {
        if self.programs.keeper_id(node) == Some(id) {
            self.end_programs(node);
            self.note_failure(node, KILLED.into());
        }
    }

    fn note_failure(&mut self, node: usize, cause: String) {
        if self.programs.failures.insert(node, cause.clone()).is_none_or(|known| known != cause) {
            self.worker.add_to_log(node, cause);
        }
    }

    /// Has the portals that are due hand their packets to their nodes.
    pub fn serve_portals(&mut self) {
        for (node, number) in self.worker.take_due_portals() {
            let element =
                self.sender(node, if self.plan.nodes[node].kind == Kind::Host { &SOCKETS } else { &PORTALS });
            let handler = element.map(|element| format!("{element}._readable"));
            self.worker.serve_portal((node, number), handler.as_deref());
        }
    }
}
