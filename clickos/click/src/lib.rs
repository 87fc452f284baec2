//! The Click engine. It knows no operating system.

#![no_std]

extern crate alloc;

pub mod lang;
pub mod text;
pub mod value;
