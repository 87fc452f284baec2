//! Small things that several families use.

pub mod annotation;
pub mod average;
pub mod chance;
pub mod copies;
pub mod numbered;
pub mod piles;
pub mod runs;
pub mod settings;
pub mod show;
pub mod tally;
pub mod trace;
pub mod window;
