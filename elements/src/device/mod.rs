//! A node's interfaces.

mod from_device;
mod fused;
mod to_device;

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[&from_device::FROM_DEVICE, &to_device::TO_DEVICE];
