//! `clicknetd keep`: the process that holds one node's programs, and ends them all when its standard input closes.
//!
//! That input is a [`Line`] to the fabric, which first sends a [`Setup`] and a listening socket. Whoever connects to that
//! socket sends a [`Launch`], and so starts a program.
//!
//! For a linux node the keeper forks. The child is process 1 of the node's namespaces, so nothing there outlives it. The
//! parent stays outside, to remove the cgroups afterwards.

mod cgroups;
mod children;
mod devices;
mod inherited;
mod line;
mod messages;
mod netlink;
mod program;
mod sandbox;
mod supervisor;

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::process::ExitCode;

pub use children::end_orphans;
pub use devices::open_tap;
pub use inherited::close_inherited;
pub use line::Line;
pub use messages::*;
pub use netlink::Netlink;
use program::Confinement;
use rustix::process::{Resource, Rlimit, getpid, getrlimit, set_child_subreaper};
use supervisor::Supervisor;

pub fn main() -> ExitCode {
    close_inherited();
    let Ok(fabric) = io::stdin().as_fd().try_clone_to_owned().map(|input| Line::new(input.into())) else {
        return ExitCode::FAILURE;
    };
    match keep(&fabric) {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            // If the fabric has gone, there is nobody to tell.
            let _ = fabric.send(&Report::Failed(cause), &[]);
            ExitCode::FAILURE
        }
    }
}

fn keep(fabric: &Line) -> Result<(), String> {
    let (setup, mut descriptors) = fabric.receive::<Setup>().map_err(about("cannot hear the lab"))?;
    let listener = UnixListener::from(descriptors.pop().ok_or("the lab has sent no socket")?);
    let supervise = |confinement, devices| {
        let open_files = Rlimit { current: setup.open_files, ..getrlimit(Resource::Nofile) };
        Supervisor::new(listener, confinement, devices, open_files)
            .and_then(|supervisor| supervisor.run(fabric))
            .map_err(about("cannot watch its programs"))
    };
    match &setup.isolation {
        Isolation::Preload { library, stack } => {
            set_child_subreaper(Some(getpid())).map_err(about("cannot adopt its programs' children"))?;
            supervise(Confinement::preloading(&setup, library, stack)?, None)
        }
        Isolation::Namespaces(sandbox) => {
            let mut cgroups = cgroups::Cgroups::create(sandbox, &setup.folder)?;
            sandbox::run_inside(&setup, sandbox, || {
                let devices = devices::Devices::new(sandbox.has_ipv6).map_err(about("cannot use netlink"))?;
                supervise(Confinement::joining(cgroups.take_doors()), Some(devices))
            })
        }
    }
}

/// Turns an error into a message that starts with `what`.
fn about<E: Into<io::Error>>(what: impl std::fmt::Display) -> impl FnOnce(E) -> String {
    move |error| format!("{what}: {}", driver::files::cause(&error.into()))
}
