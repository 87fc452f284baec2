//! The lab's folder, which the toolstack makes and locks.

use std::fs;
use std::path::Path;

pub const SOCKET: &str = "control";
/// The toolstack makes the others. The log is our standard error, and goes last since it marks the folder as a lab's.
const FILES: [&str; 4] = [SOCKET, "topology", "topology.new", "log"];

/// Removes exactly the files that a lab has there. If the toolstack has noted domains, the folder stays until they are gone.
pub fn remove(folder: &Path) {
    // Whatever cannot be removed now, the toolstack finds stale and removes later.
    FILES.iter().for_each(|name| drop(fs::remove_file(folder.join(name))));
    let _ = fs::remove_dir(folder);
}
