//! The devices and sockets of the machine that a router runs on.

mod control_socket;
mod portal;
mod tunnel;

use click::Class;
pub use control_socket::{SocketAddress, SocketSpec};
pub use portal::{PORTALS, SOCKETS};
use serde::{Deserialize, Serialize};

pub(crate) static CLASSES: &[&Class] = &[
    &control_socket::CONTROL_SOCKET,
    &tunnel::FROM_HOST,
    &tunnel::KERNEL_TAP,
    &tunnel::KERNEL_TUN,
    &PORTALS,
    &SOCKETS,
    &tunnel::TO_HOST,
];

/// What the handler `_device` of a FromDevice or ToDevice tells the driver, which opens the machine's interface.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceUse {
    pub device: usize,
    pub receives: bool,
    pub is_promiscuous: bool,
    pub sees_outbound: bool,
}

pub(crate) fn json(value: &impl Serialize) -> alloc::string::String {
    serde_json::to_string(value).expect("it has no map and no real number")
}
