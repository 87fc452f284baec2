//! A Script's variables.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};

use click::text;

/// What a variable costs beyond its name and value, in bytes.
const OVERHEAD: usize = 64;

#[derive(Default)]
pub struct Variables {
    values: BTreeMap<String, String>,
    size: usize,
    /// `$args`, `$0` and `$write`: how the script was last called.
    args: String,
    handler: String,
    write: bool,
    /// `$input`.
    pub input: Option<usize>,
    /// `$?`.
    pub status: i32,
}

impl Variables {
    /// The arguments as they are now, after any `set` or `shift`.
    pub fn args(&self) -> &str {
        self.values.get("args").unwrap_or(&self.args)
    }

    pub fn get(&self, name: &str) -> Option<String> {
        if let Some(value) = self.values.get(name) {
            return Some(value.clone());
        }
        let words = || text::split_words(self.args());
        Some(match name {
            "args" => self.args.clone(),
            "write" => self.write.to_string(),
            "input" => self.input?.to_string(),
            "?" => self.status.to_string(),
            "#" => words().len().to_string(),
            "0" => self.handler.clone(),
            _ => words().get(name.parse::<usize>().ok()?.checked_sub(1)?).copied().unwrap_or_default().into(),
        })
    }

    /// Fails if the variables would take more than `limit` bytes in all.
    pub fn set(&mut self, name: &str, value: String, limit: usize) -> Result<(), String> {
        let cost = |value: &String| OVERHEAD + name.len() + value.len();
        let size = self.size - self.values.get(name).map_or(0, cost) + cost(&value);
        if size > limit {
            return Err(format!("the variables would take more than {} KiB", limit >> 10));
        }
        self.size = size;
        self.values.insert(name.into(), value);
        Ok(())
    }

    pub fn set_args(&mut self, args: &str) {
        if let Some(earlier) = self.values.remove("args") {
            self.size -= OVERHEAD + "args".len() + earlier.len();
        }
        self.args = args.into();
    }

    pub fn note_call(&mut self, handler: &str, write: bool) {
        (self.handler, self.write) = (handler.into(), write);
    }
}
