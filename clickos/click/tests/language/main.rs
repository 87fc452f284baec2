//! The Click language, from text to a flat configuration or to errors.

mod compounds;
mod connections;
mod errors;
mod files;
mod limits;
mod properties;
mod variables;

use click::lang::{Diagnostic, Environment, FlatConfig, Program};

const CLASSES: [&str; 5] = ["A", "B", "C", "Counter", "Queue"];

/// A host with a few classes, and libraries given as (path, text).
struct Host<'a>(&'a [(&'a str, &'a str)]);

impl Environment for Host<'_> {
    fn is_class(&self, name: &str) -> bool {
        CLASSES.contains(&name)
    }

    fn class_names(&self) -> Vec<&str> {
        CLASSES.to_vec()
    }

    fn library(&self, name: &str, from: &str) -> Result<(String, String), String> {
        let path = from.rsplit_once('/').map_or(name.to_string(), |(folder, _)| format!("{folder}/{name}"));
        let (_, text) = self.0.iter().find(|(known, _)| *known == path).ok_or("no such file")?;
        Ok((path, text.to_string()))
    }
}

fn flatten_with(text: &str, libraries: &[(&str, &str)]) -> Result<FlatConfig, Vec<Diagnostic>> {
    Program::parse("t", text, &Host(libraries))?.flatten(&[])
}

fn flatten(text: &str) -> Result<FlatConfig, Vec<Diagnostic>> {
    flatten_with(text, &[])
}

/// The flat configuration on one line, or else the errors, one to a line.
fn show(result: Result<FlatConfig, Vec<Diagnostic>>) -> String {
    match result {
        Ok(flat) => flat.to_string().replace(";\n", "; ").trim_end().into(),
        Err(errors) => errors.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"),
    }
}

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(show(flatten(text)), expected);
}
