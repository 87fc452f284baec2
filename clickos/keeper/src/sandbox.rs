//! A linux node's namespaces, and what it sees of the file system.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use driver::machine::configure::{CLONE_DEVICE, open_clone_device};
use nix::sched::{CloneFlags, unshare};
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, fork};
use rustix::fs::{CWD, StatVfsMountFlags, statvfs};
use rustix::mount::{
    MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_change, mount_remount,
    move_mount, open_tree,
};
use rustix::process::{Signal, chroot, getegid, geteuid, set_parent_process_death_signal};
use rustix::thread::{CpuSet, sched_setaffinity};

use crate::{EMPTY, HOSTS, Mount, Sandbox, Setup, about};

/// Returns in two processes: in the first of the new namespaces after `work`, and in this one after that has ended.
pub fn run_inside(
    setup: &Setup,
    sandbox: &Sandbox,
    work: impl FnOnce() -> Result<(), String>,
) -> Result<(), String> {
    let lacks = [
        unshare_processes().err(),
        open_clone_device().map_err(about(format!("cannot open {CLONE_DEVICE}"))).err(),
    ];
    if lacks.iter().any(Option::is_some) {
        let lacks: Vec<_> = lacks.into_iter().flatten().collect();
        return Err(format!(
            "{}. A linux node needs root, or user namespaces and access to {CLONE_DEVICE}",
            lacks.join("; ")
        ));
    }
    // SAFETY: the process has one thread.
    match unsafe { fork() }.map_err(about("cannot fork"))? {
        ForkResult::Parent { child } => {
            waitpid(child, None).map(drop).map_err(about("cannot wait for its first process"))
        }
        ForkResult::Child => furnish(setup, sandbox).and_then(|()| work()),
    }
}

/// The next child will be process 1. Without privilege that takes a user namespace, in which this user is root.
fn unshare_processes() -> Result<(), String> {
    if unshare(CloneFlags::CLONE_NEWPID).is_ok() {
        return Ok(());
    }
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    let as_root = || -> io::Result<()> {
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWPID)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("0 {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("0 {group} 1"))
    };
    as_root().map_err(about("cannot make a user namespace"))
}

fn furnish(setup: &Setup, sandbox: &Sandbox) -> Result<(), String> {
    set_parent_process_death_signal(Some(Signal::KILL)).map_err(about("cannot follow its parent"))?;
    let others = CloneFlags::CLONE_NEWNET
        | CloneFlags::CLONE_NEWNS
        | CloneFlags::CLONE_NEWUTS
        | CloneFlags::CLONE_NEWIPC;
    unshare(others).map_err(about("cannot make its namespaces"))?;
    rustix::system::sethostname(setup.name.as_bytes()).map_err(about("cannot set its host name"))?;
    mount_all(setup, sandbox)?;
    set_sysctls(sandbox).map_err(about("cannot set its sysctls"))?;
    let Some(core) = sandbox.pin else { return Ok(()) };
    let mut cores = CpuSet::new();
    if core < CpuSet::MAX_CPU {
        cores.set(core);
    }
    sched_setaffinity(None, &cores)
        .map_err(|_| format!("it cannot be pinned to core {core}, which the lab may not use"))
}

fn mount_all(setup: &Setup, sandbox: &Sandbox) -> Result<(), String> {
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .map_err(about("cannot make its mounts private"))?;
    let bind =
        |source: PathBuf, target: &str, is_read_only| Mount { source, target: target.into(), is_read_only };
    let has_root = sandbox.root.is_some();
    let mut mounts = Vec::from_iter(has_root.then(|| bind("/dev".into(), "/dev", false)));
    if has_root || Path::new("/etc/hosts").exists() {
        mounts.push(bind(setup.folder.join(HOSTS), "/etc/hosts", true));
    }
    // The machine's name servers are out of reach, and waiting for them would slow every program down.
    let resolver = bind(setup.folder.join(EMPTY), "/etc/resolv.conf", true);
    mounts.push(resolver.clone());
    mounts.extend(sandbox.mounts.iter().cloned());

    // All are opened first, since the new root or /run may hide them.
    let trees: Vec<_> = mounts.iter().map(open_source).collect::<Result<_, _>>()?;
    if let Some(root) = &sandbox.root {
        chroot(root)
            .and_then(|()| rustix::process::chdir("/"))
            .map_err(about(format!("cannot make {} its root", root.display())))?;
    }
    for (kind, target) in [("proc", "/proc"), ("sysfs", "/sys"), ("tmpfs", "/run")] {
        let options = (kind == "tmpfs").then_some(c"mode=755");
        let mounted = fs::create_dir_all(target)
            .and_then(|()| Ok(mount(kind, target, kind, MountFlags::NOSUID | MountFlags::NODEV, options)?));
        mounted.map_err(about(format!("cannot mount {target}")))?;
    }
    for (wanted, (tree, is_folder)) in mounts.iter().zip(trees) {
        if *wanted != resolver || resolver.target.exists() {
            // Only a root of its own and its /run are the node's to change.
            let may_create = has_root || wanted.target.starts_with("/run");
            attach(wanted, &tree, is_folder, may_create)
                .map_err(about(format!("cannot mount on {}", wanted.target.display())))?;
        }
    }
    Ok(())
}

/// A copy of the mounts at the source, and whether that is a folder.
fn open_source(Mount { source, .. }: &Mount) -> Result<(OwnedFd, bool), String> {
    let flags =
        OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    Ok((
        open_tree(CWD, source, flags).map_err(about(format!("cannot mount {}", source.display())))?,
        source.is_dir(),
    ))
}

fn attach(
    Mount { target, is_read_only, .. }: &Mount,
    tree: &OwnedFd,
    is_folder: bool,
    may_create: bool,
) -> io::Result<()> {
    if may_create && !target.exists() {
        fs::create_dir_all(if is_folder { target } else { target.parent().unwrap_or(target) })?;
        if !is_folder {
            File::create(target)?;
        }
    }
    move_mount(
        tree,
        "",
        CWD,
        target,
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_SYMLINKS,
    )?;
    if *is_read_only {
        // A user namespace may not clear these.
        let locked = statvfs(target)?.f_flag
            & (StatVfsMountFlags::NOSUID | StatVfsMountFlags::NODEV | StatVfsMountFlags::NOEXEC);
        mount_remount(
            target,
            MountFlags::BIND | MountFlags::RDONLY | MountFlags::from_bits_truncate(locked.bits() as u32),
            "",
        )?;
    }
    Ok(())
}

/// A new namespace copies some of these from the machine's.
fn set_sysctls(sandbox: &Sandbox) -> io::Result<()> {
    let digit = |is_on| if is_on { "1" } else { "0" };
    let four = [
        ("ipv4/ip_forward", digit(sandbox.is_router)),
        ("ipv4/conf/all/rp_filter", "0"),
        ("ipv4/conf/default/rp_filter", "0"),
        ("ipv4/conf/default/ignore_routes_with_linkdown", "1"),
        ("ipv4/ping_group_range", "0 0"),
    ];
    let six = [
        ("ipv6/conf/default/disable_ipv6", digit(!sandbox.has_ipv6)),
        ("ipv6/conf/all/forwarding", digit(sandbox.is_router)),
        ("ipv6/conf/default/ignore_routes_with_linkdown", "1"),
        ("ipv6/conf/default/accept_dad", "0"),
        ("ipv6/conf/default/router_solicitations", "0"),
    ];
    let folder = Path::new("/proc/sys/net");
    let six = six.into_iter().filter(|_| sandbox.has_ipv6 || folder.join("ipv6").exists());
    // Flows go by their ports, as in our routers. A kernel without multipath routes lacks this.
    let by_flow =
        ["ipv4/fib_multipath_hash_policy", "ipv6/fib_multipath_hash_policy"].map(|name| (name, "1"));
    let by_flow = by_flow.into_iter().filter(|(name, _)| folder.join(name).exists());
    four.into_iter()
        .chain(six)
        .chain(by_flow)
        .try_for_each(|(name, value)| fs::write(folder.join(name), value))
}
