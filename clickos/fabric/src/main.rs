use std::process::ExitCode;

fn main() -> ExitCode {
    fabric::main(&elements::registry())
}
