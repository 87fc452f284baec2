//! Matching what packets carry.

mod matcher;
mod rules;

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[&matcher::CONTENT_MATCH];
