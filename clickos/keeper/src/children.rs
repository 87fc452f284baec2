//! The children of a subreaper, which adopts every descendant that loses its parent; see prctl(2).

use std::fs;

use rustix::process::{Pid, Signal, WaitOptions, getpgid, getsid, kill_process, waitpid};

pub fn children() -> impl Iterator<Item = Pid> {
    let own = std::process::id().to_string();
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = fs::read(entry.path().join("stat")).ok()?;
        // After the name, which may hold anything, come the state and the parent.
        let parent = status.rsplit(|&byte| byte == b')').next()?.split(|&byte| byte == b' ').nth(2)?;
        (parent == own.as_bytes()).then_some(id)
    })
}

/// For the fabric: kills what it has inherited from a `keeper` that was killed, and returns when that is gone.
///
/// Programs have sessions of their own, and what a keeper has forked is in its group. No other child is either.
pub fn end_orphans(keeper: Pid) {
    let is_orphan = |&child: &Pid| {
        getsid(Some(child)).is_ok_and(|session| Ok(session) != getsid(None))
            || getpgid(Some(child)) == Ok(keeper)
    };
    while let orphans @ [_, ..] = &Vec::from_iter(children().filter(is_orphan))[..] {
        orphans.iter().for_each(|&orphan| _ = kill_process(orphan, Signal::KILL));
        orphans.iter().for_each(|&orphan| _ = waitpid(Some(orphan), WaitOptions::empty()));
    }
}
