//! Messages, as lines of JSON.

use std::io::{self, BufRead, Read, Write};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::failure;
use crate::fault::Fault;

/// The plan of a lab with the most nodes and links takes a third of this.
const MAX_BYTES: u64 = 1 << 30;

/// After a fault, the next line can still be read.
pub fn read<T: DeserializeOwned>(input: &mut impl BufRead) -> Result<T, Fault> {
    let mut line = Vec::new();
    let len = input.take(MAX_BYTES).read_until(b'\n', &mut line).map_err(failure)?;
    if len as u64 == MAX_BYTES && !line.ends_with(b"\n") {
        drop(line);
        input.skip_until(b'\n').map_err(failure)?;
        let message = format!("a message to a lab, such as its plan, has at most {} GiB", MAX_BYTES >> 30);
        return Err(Fault::input(message));
    }
    serde_json::from_slice(&line).map_err(failure)
}

pub fn reply(mut output: impl Write, answer: &Result<Value, Fault>) -> io::Result<()> {
    #[derive(serde::Serialize)]
    #[serde(rename_all = "lowercase")]
    enum Reply<'a> {
        Ok(&'a Value),
        Fault(&'a Fault),
    }
    let mut line = serde_json::to_vec(&answer.as_ref().map_or_else(Reply::Fault, Reply::Ok))?;
    line.push(b'\n');
    output.write_all(&line)?;
    output.flush()
}
