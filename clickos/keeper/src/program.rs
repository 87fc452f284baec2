//! Starts one program.
#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use nix::sys::signal::{SigHandler, SigSet, Signal, signal};
use rustix::process::{
    Pid, Resource, Rlimit, ioctl_tiocsctty, set_parent_process_death_signal, setrlimit, setsid,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use sockets::{HOSTS_VARIABLE, NODE_VARIABLE, STACK_VARIABLE};

use crate::{HOSTS, Launch, Setup, about};

// As a shell's.
const CANNOT_RUN: i32 = 126;
const NOT_FOUND: i32 = 127;

/// What each of a node's programs is put under.
#[derive(Default)]
pub struct Confinement {
    cgroup_doors: Vec<File>,
    /// For a host.
    filter: Option<BpfProgram>,
    variables: Vec<(&'static str, String)>,
    /// What those variables' paths lead through.
    _held: Vec<File>,
}

impl Confinement {
    pub fn joining(cgroup_doors: Vec<File>) -> Self {
        Self { cgroup_doors, ..Self::default() }
    }

    pub fn preloading(setup: &Setup, library: &Path, stack: &str) -> Result<Self, String> {
        let open = |path: &Path| File::open(path).map_err(about(format!("cannot open {}", path.display())));
        let (library, folder) = (open(library)?, open(&setup.folder)?);
        // These are short enough for a socket, and have no space or colon, at which LD_PRELOAD is split.
        let path = |file: &File| format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
        let variables = vec![
            ("LD_PRELOAD", path(&library)),
            (STACK_VARIABLE, format!("{}/{stack}", path(&folder))),
            (HOSTS_VARIABLE, format!("{}/{HOSTS}", path(&folder))),
            (NODE_VARIABLE, setup.name.clone()),
        ];
        let filter = network_filter()
            .map_err(|problem| format!("cannot keep programs from the machine's network: {problem}"))?;
        Ok(Self { filter: Some(filter), variables, _held: vec![library, folder], ..Self::default() })
    }

    /// Runs between `fork` and `exec`.
    fn enter(&self, has_terminal: bool, open_files: Rlimit) -> io::Result<()> {
        setsid()?;
        set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        SigSet::all().thread_unblock()?;
        for inherited in [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT] {
            // SAFETY: the default is no handler. A lab that was started in the background ignores these.
            unsafe { signal(inherited, SigHandler::SigDfl) }?;
        }
        if has_terminal {
            // SAFETY: standard input has just been set up.
            ioctl_tiocsctty(unsafe { BorrowedFd::borrow_raw(0) })?;
        }
        self.cgroup_doors.iter().try_for_each(|mut door| door.write_all(b"0"))?;
        setrlimit(Resource::Nofile, open_files)?;
        self.filter
            .iter()
            .try_for_each(|filter| seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error()))
    }
}

/// Refuses the kernel's sockets for networks, so that a program which gets past the library still cannot reach them.
fn network_filter() -> Result<BpfProgram, seccompiler::BackendError> {
    let is_not =
        |family: i32| SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64);
    let is_for_network = SeccompRule::new(vec![is_not(libc::AF_UNIX)?, is_not(libc::AF_NETLINK)?])?;
    // io_uring can make sockets too.
    let rules = [(libc::SYS_socket, vec![is_for_network]), (libc::SYS_io_uring_setup, Vec::new())];
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    SeccompFilter::new(rules.into(), SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?
        .try_into()
}

/// The program leads a session. If it cannot start, its standard error has the cause, and the error is its exit status.
pub fn start(
    launch: &Launch,
    [input, output, errors]: [OwnedFd; 3],
    confinement: &Arc<Confinement>,
    open_files: Rlimit,
) -> Result<Pid, i32> {
    // On a host it goes through a shell, whose `exec` the library sees, and refuses for a static program.
    let shell = ["/bin/sh", "-c", r#"exec "$@""#, "clicknet"]
        .map(OsStr::new)
        .into_iter()
        .filter(|_| confinement.filter.is_some());
    let mut words = shell.chain(launch.arguments.iter().map(|word| OsStr::from_bytes(word)));
    let name = words.next().ok_or(NOT_FOUND)?;
    let mut command = Command::new(name);
    if let Some(variables) = &launch.environment {
        command
            .env_clear()
            .envs(variables.iter().map(|(name, value)| (OsStr::from_bytes(name), OsStr::from_bytes(value))));
    }
    let directory = Some(Path::new(OsStr::from_bytes(&launch.directory))).filter(|path| path.is_dir());
    let mut complaints = File::from(errors.try_clone().map_err(|_| CANNOT_RUN)?);
    command
        .args(words)
        .envs(confinement.variables.iter().cloned())
        .current_dir(directory.unwrap_or(Path::new("/")));
    command.stdin(input).stdout(output).stderr(errors);
    let (confinement, has_terminal) = (confinement.clone(), launch.has_terminal);
    // SAFETY: a keeper has one thread, so its child may do anything.
    unsafe { command.pre_exec(move || confinement.enter(has_terminal, open_files)) };
    command.spawn().map(|child| Pid::from_child(&child)).map_err(|error| {
        let _ =
            writeln!(complaints, "clicknet: cannot run {}: {}", name.display(), driver::files::cause(&error));
        if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN }
    })
}
