//! Finding what a configuration requires.

use std::io::Read;
use std::path::Path;
use std::{env, fs};

use click::Registry;
use click::lang::Environment;

const MAX_LIBRARY_BYTES: u64 = 64 << 20;

/// A registry's classes, and libraries from beside the requiring file or along `CLICKPATH`.
pub struct Libraries<'a>(pub &'a Registry);

impl Environment for Libraries<'_> {
    fn is_class(&self, name: &str) -> bool {
        self.0.is_class(name)
    }

    fn class_names(&self) -> Vec<&str> {
        self.0.class_names()
    }

    fn library(&self, name: &str, from: &str) -> Result<(String, String), String> {
        let beside = Path::new(from).parent().unwrap_or(Path::new("")).to_owned();
        let search_path = env::var_os("CLICKPATH").unwrap_or_default();
        let folders = env::split_paths(&search_path).filter(|folder| !folder.as_os_str().is_empty());
        let path =
            [beside].into_iter().chain(folders).map(|folder| folder.join(name)).find(|path| path.is_file());
        let path = path.ok_or("there is no such file beside this one, or along CLICKPATH")?;
        let read = || {
            let mut bytes = Vec::new();
            fs::File::open(&path)?.take(MAX_LIBRARY_BYTES + 1).read_to_end(&mut bytes)?;
            Ok((fs::canonicalize(&path)?, bytes))
        };
        let (path, bytes) = read().map_err(|problem: std::io::Error| problem.to_string())?;
        if bytes.len() as u64 > MAX_LIBRARY_BYTES {
            return Err(format!("it is larger than the limit of {} MiB", MAX_LIBRARY_BYTES >> 20));
        }
        Ok((path.to_string_lossy().into_owned(), click::text::decode(&bytes)))
    }
}
