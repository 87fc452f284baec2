//! The Click language: from configuration text to a flat graph of elements.
