//! Writing the `config` handler.

use alloc::string::String;
use core::any::Any;

/// The element that `Element::reconfigure` is given, as its own type.
pub fn fresh<E: Any>(element: &dyn Any) -> Result<&E, String> {
    element.downcast_ref().ok_or_else(|| "the new settings are for another class".into())
}
