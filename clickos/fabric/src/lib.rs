//! The fabric: one process that runs one lab. The toolstack starts it and talks to it; see `control`.

mod apply;
mod briefing;
mod capture;
mod catalog;
mod change;
mod clock;
mod compile;
mod control;
mod cores;
mod device;
mod domain;
mod fault;
mod handover;
mod lab;
mod netmap;
mod offspring;
mod outlets;
mod plan;
mod portal;
mod programs;
mod routing;
mod socket_path;
mod soundness;
mod stack;
mod swap;
mod traffic;
mod trial;
mod worker;
mod xen;

pub use control::main;
// For the fuzz targets.
pub use {
    clock::MAX_TIME,
    control::{Inbox, Message, Request, Service},
    domain::{Attachment, Domain},
    lab::{Lab, Options},
    portal::Portals,
    stack::Stack,
    worker::Drops,
};
