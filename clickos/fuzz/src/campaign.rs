//! One run of a target under libFuzzer. It goes on after a panic, so that one run finds all that it can.

use std::backtrace::Backtrace;
use std::collections::BTreeSet;
use std::panic::{self, PanicHookInfo};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, process};

use click::Random;

use crate::{TARGETS, Target, mutate};

/// The input under way. The hook needs it, since a lab catches the panics of its nodes.
static INPUT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

pub struct Campaign(&'static Target);

impl Campaign {
    /// Starts the target in `FUZZ_TARGET`, with its files in `FUZZ_FOLDER`. Without a target it lists them, and exits.
    pub fn start() -> Self {
        let name = env::var("FUZZ_TARGET").unwrap_or_default();
        let Some(target) = TARGETS.iter().find(|target| target.name == name) else {
            TARGETS.iter().for_each(|target| println!("{}", target.name));
            process::exit(i32::from(!name.is_empty()));
        };
        let folder = PathBuf::from(env::var_os("FUZZ_FOLDER").unwrap());
        for (number, seed) in (target.seeds)().iter().enumerate() {
            fs::write(folder.join(format!("corpus/seed-{number}")), seed).unwrap();
        }
        panic::set_hook(Box::new(move |panic| keep_input(panic, &folder.join("findings"))));
        Self(target)
    }

    pub fn run(&self, input: &[u8]) {
        input.clone_into(&mut INPUT.lock().unwrap());
        let _ = panic::catch_unwind(|| (self.0.run)(input));
    }

    /// Changes the `len` bytes at the start of `buffer` and gives their new length, or leaves that to libFuzzer.
    pub fn mutate(&self, buffer: &mut [u8], len: usize, seed: u32) -> Option<usize> {
        let mut random = Random::new(seed.into());
        let text = str::from_utf8(&buffer[..len]).ok().filter(|_| self.0.is_text && random.chance(0.5))?;
        let changed = mutate::text(text, &mut random)?;
        buffer.get_mut(..changed.len())?.copy_from_slice(changed.as_bytes());
        Some(changed.len())
    }
}

/// Keeps the shortest input that panics at each place.
fn keep_input(panic: &PanicHookInfo, findings: &Path) {
    static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let place = panic.location().map(|at| format!("{}-{}", at.file(), at.line())).unwrap_or_default();
    let (path, input) = (findings.join(place.replace('/', "-")), INPUT.lock().unwrap());
    let known = fs::metadata(&path).map(|file| file.len()).ok();
    if TOLD.lock().unwrap().insert(place) {
        eprintln!("{panic}\n{}", Backtrace::capture());
    }
    if known.is_none_or(|len| len > input.len() as u64) {
        fs::write(path, &*input).unwrap();
    }
}
