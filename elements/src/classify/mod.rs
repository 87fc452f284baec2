//! Sorting packets by their contents.
//!
//! Each pattern language is parsed into [`rule::Rule`]s. A [`sorter`] runs a few of those as a [`program`], and many
//! through an [`index`].

mod bytes;
mod cube;
mod index;
mod ip;
mod ip_names;
mod ip_parser;
mod ip_primitive;
mod leaf;
mod program;
mod rule;
mod sorter;
mod tree;

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[&bytes::CLASSIFIER, &ip::IP_CLASSIFIER, &ip::IP_FILTER];
