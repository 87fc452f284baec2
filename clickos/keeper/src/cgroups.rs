//! Limits on a node's processor time and memory, by cgroups of either version; see cgroups(7).

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use crate::{CGROUPS, Sandbox, about};

/// The kernel's default, in microseconds.
const PERIOD: u64 = 100_000;

/// They are removed when this is dropped.
#[derive(Default)]
pub struct Cgroups {
    folders: Vec<PathBuf>,
    /// A process enters a cgroup by writing to one of these.
    doors: Vec<File>,
}

impl Cgroups {
    /// Each is first noted in the lab's `folder`, so that it can be found if this process is killed.
    pub fn create(sandbox: &Sandbox, folder: &Path) -> Result<Self, String> {
        let limits = [("cpu", sandbox.cpu), ("memory", sandbox.memory)];
        let limits: Vec<_> =
            limits.into_iter().filter_map(|(controller, limit)| Some((controller, limit?))).collect();
        let mut cgroups = Self::default();
        for &(controller, limit) in &limits {
            let wanted: Vec<_> = limits.iter().map(|&(controller, _)| controller).collect();
            let parent =
                own_cgroup(Some(controller)).filter(|own| is_writable(own)).or_else(|| delegated(&wanted));
            let parent = parent.ok_or_else(|| {
                format!("`{controller}` needs a cgroup with that controller in which this user may make others; run as root, or under `systemd-run --user --scope`")
            })?;
            let own = parent.join(format!("clicknet-{}", std::process::id()));
            let made =
                cgroups.add(&own, &folder.join(CGROUPS)).and_then(|()| set_limit(&own, controller, limit));
            made.map_err(about(format!("cannot limit `{controller}` in {}", own.display())))?;
        }
        Ok(cgroups)
    }

    fn add(&mut self, cgroup: &Path, record: &Path) -> io::Result<()> {
        if !self.folders.iter().any(|known| known == cgroup) {
            let line = format!("{}\n", cgroup.display());
            File::options().append(true).create(true).open(record)?.write_all(line.as_bytes())?;
            fs::create_dir_all(cgroup)?;
            self.folders.push(cgroup.into());
            self.doors.push(File::options().write(true).open(cgroup.join("cgroup.procs"))?);
        }
        Ok(())
    }

    /// For the process that runs in the namespaces, which leaves the removal to its parent.
    pub fn take_doors(&mut self) -> Vec<File> {
        self.folders.clear();
        std::mem::take(&mut self.doors)
    }
}

impl Drop for Cgroups {
    fn drop(&mut self) {
        // What cannot be removed now, the toolstack finds in the record.
        self.folders.iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

fn set_limit(cgroup: &Path, controller: &str, limit: u64) -> io::Result<()> {
    let write = |name: &str, value: String| {
        File::options().write(true).open(cgroup.join(name))?.write_all(value.as_bytes())
    };
    let quota = limit * PERIOD / 100;
    // A kernel that does not account for swap lacks those files.
    let if_there = |outcome: io::Result<()>| {
        outcome.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
    };
    match (controller, cgroup.join("cgroup.controllers").exists()) {
        ("cpu", true) => write("cpu.max", format!("{quota} {PERIOD}")),
        ("cpu", false) => write("cpu.cfs_quota_us", quota.to_string()),
        (_, true) => write("memory.max", limit.to_string())
            .and_then(|()| if_there(write("memory.swap.max", "0".into()))),
        (_, false) => write("memory.limit_in_bytes", limit.to_string())
            .and_then(|()| if_there(write("memory.memsw.limit_in_bytes", limit.to_string()))),
    }
}

fn is_writable(folder: &Path) -> bool {
    access(folder, Access::WRITE_OK).is_ok()
}

/// This process's cgroup in version 1's hierarchy for a controller, or without one in version 2's.
fn own_cgroup(controller: Option<&str>) -> Option<PathBuf> {
    let lists = |list: &str| list.split(',').any(|name| name == controller.unwrap_or(""));
    let memberships = fs::read_to_string("/proc/self/cgroup").ok()?;
    let mut memberships = memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let (_, path) = memberships.find(|(controllers, _)| lists(controllers))?;
    fs::read_to_string("/proc/self/mountinfo").ok()?.lines().find_map(|line| {
        let (mount, filesystem) = line.split_once(" - ")?;
        let (mount, filesystem): (Vec<_>, Vec<_>) =
            (mount.split(' ').collect(), filesystem.split(' ').collect());
        let is_wanted = match filesystem[..] {
            ["cgroup", _, options] => controller.is_some() && lists(options),
            ["cgroup2", ..] => controller.is_none(),
            _ => false,
        };
        let below = Path::new(path).strip_prefix(mount.get(3)?).ok().filter(|_| is_wanted)?;
        Some(Path::new(mount.get(4)?).join(below))
    })
}

/// In version 2 a cgroup with processes cannot pass controllers on, so this is the nearest one above that does.
fn delegated(controllers: &[&str]) -> Option<PathBuf> {
    let passes_on = |cgroup: &Path| {
        let enabled = fs::read_to_string(cgroup.join("cgroup.subtree_control")).unwrap_or_default();
        controllers.iter().all(|&wanted| enabled.split_whitespace().any(|name| name == wanted))
    };
    own_cgroup(None)?.ancestors().find(|cgroup| passes_on(cgroup) && is_writable(cgroup)).map(Path::to_owned)
}
