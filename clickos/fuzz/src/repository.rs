//! What the targets take from the rest of the repository.

use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::Value;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The texts of the files that match.
pub fn texts(pattern: &str) -> Vec<String> {
    let paths = glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(ROOT))).unwrap();
    paths.map(|path| fs::read_to_string(path.unwrap()).unwrap()).collect()
}

/// What the toolstack tells the fabric of `lab.yaml`: its plan, with the built-in configurations, and its traffic.
pub static START: LazyLock<Value> = LazyLock::new(|| {
    let checked = Command::new("clicknet")
        .args(["check", "lab.yaml"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env("PATH", format!("{ROOT}/.venv/bin:{}", env::var("PATH").unwrap()))
        .env("CLICKNETD", concat!(env!("CARGO_MANIFEST_DIR"), "/echo-start"))
        .output()
        .expect("scripts/setup installs clicknet");
    let said = String::from_utf8_lossy(&checked.stderr);
    let start = serde_json::Deserializer::from_str(&said[said.find('{').expect(&said)..]).into_iter().next();
    start.unwrap().unwrap()
});
