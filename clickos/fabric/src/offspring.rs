//! Further `clicknetd` processes, which clear up after the fabric.

use std::os::unix::process::CommandExt;
use std::process::Command;

/// It has a process group of its own, so it lives on when the fabric's is killed.
pub fn command(subcommand: &str) -> Command {
    // By this path it is the same program even if another has been installed since. The name is for `ps`.
    let mut command = Command::new("/proc/self/exe");
    command.arg0("clicknetd").arg(subcommand).process_group(0);
    command
}
