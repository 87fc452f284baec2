//! Small things that several families use.

pub mod annotation;
pub mod piles;
pub mod runs;
pub mod show;
pub mod tally;
pub mod trace;
pub mod window;
