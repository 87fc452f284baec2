//! Scripts, and what they and the driver use.

mod script;

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[&script::SCRIPT, &script::DRIVER_MANAGER];
