//! The fabric: one process that runs one lab. The toolstack starts it and talks to it; see `control`.

mod clock;
mod compile;
mod control;
mod fault;
mod lab;
mod plan;
mod routing;
mod traffic;
mod worker;

pub use control::main;
