//! The driver alone, which builds faster than `clicknetd`.

fn main() -> std::process::ExitCode {
    driver::main(&elements::registry(), &std::env::args_os().skip(1).collect::<Vec<_>>())
}
