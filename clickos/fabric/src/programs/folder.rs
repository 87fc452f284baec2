//! The files that programs need, in a folder within the lab's.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use std::path::PathBuf;

use keeper::{EMPTY, HOSTS};

use crate::plan::Plan;
use crate::socket_path;

/// It is made when it is first needed, and removed when this is dropped.
pub struct Folder {
    pub path: PathBuf,
    opened: Option<File>,
}

impl Folder {
    pub fn within(lab_folder: PathBuf) -> Self {
        Self { path: lab_folder.join("programs"), opened: None }
    }

    pub fn launcher(node: usize) -> String {
        format!("{node}.launch")
    }

    pub fn stack(node: usize) -> String {
        format!("{node}.stack")
    }

    pub fn prepare(&mut self, plan: &Plan) -> io::Result<()> {
        if self.opened.is_none() {
            fs::create_dir_all(&self.path)?;
            self.opened = Some(File::open(&self.path)?);
            for name in [EMPTY, HOSTS] {
                // A program in a linux node may give up being root.
                File::create(self.path.join(name))?.set_permissions(fs::Permissions::from_mode(0o644))?;
            }
            self.update_hosts(plan)?;
        }
        Ok(())
    }

    /// In place, since nodes have the file mounted.
    pub fn update_hosts(&self, plan: &Plan) -> io::Result<()> {
        if self.opened.is_none() {
            return Ok(());
        }
        let (mut file, text) = (File::options().write(true).open(self.path.join(HOSTS))?, hosts(plan));
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)
    }

    fn short_path(&self, name: &str) -> io::Result<String> {
        Ok(socket_path::within(self.opened.as_ref().ok_or(io::ErrorKind::NotFound)?, name))
    }

    /// A node that is started again finds its last socket there.
    fn vacated(&self, name: &str) -> io::Result<String> {
        self.short_path(name).inspect(|path| drop(fs::remove_file(path)))
    }

    pub fn listen(&self, node: usize) -> io::Result<UnixListener> {
        UnixListener::bind(self.vacated(&Self::launcher(node))?)
    }

    pub fn connect(&self, node: usize) -> io::Result<UnixStream> {
        UnixStream::connect(self.short_path(&Self::launcher(node))?)
    }

    pub fn bind_stack(&self, node: usize) -> io::Result<UnixDatagram> {
        UnixDatagram::bind(self.vacated(&Self::stack(node))?)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let record = fs::read_to_string(self.path.join(keeper::CGROUPS)).unwrap_or_default();
        // A keeper that was killed has left its cgroups. If they cannot be removed, the toolstack tries again.
        if self.opened.is_some()
            && record
                .lines()
                .all(|cgroup| fs::remove_dir(cgroup).is_ok() || !fs::exists(cgroup).unwrap_or(true))
        {
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}

/// As hosts(5). `NODE.ethN` names an interface, and `NODE` the first that others have a route to.
fn hosts(plan: &Plan) -> String {
    let mut text = String::from("127.0.0.1 localhost\n::1 localhost\n");
    for (node, ways) in plan.nodes.iter().zip(plan.ways_out()) {
        let ports = || (0..ways.len()).filter(|&port| !node.interfaces[port].addresses.is_empty());
        let main =
            ports().find(|&port| ways[port].is_some_and(|way| plan.links[way / 2].routed)).or(ports().next());
        for (port, interface) in node.interfaces.iter().enumerate() {
            let own = if Some(port) == main { format!(" {}", node.name) } else { String::new() };
            for (address, _) in
                [false, true].into_iter().filter_map(|is_ipv6| interface.addresses_in(is_ipv6).next())
            {
                let _ = writeln!(text, "{address}{own} {}.eth{port}", node.name);
            }
        }
    }
    text
}
