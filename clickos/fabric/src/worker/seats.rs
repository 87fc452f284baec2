//! Nodes or ways by their numbers, of which some may be with another worker.

use std::ops::{Index, IndexMut};

pub struct Seats<T>(Vec<Option<Box<T>>>);

impl<T> Default for Seats<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Seats<T> {
    /// With those that are away.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn get(&self, number: usize) -> Option<&T> {
        self.0.get(number)?.as_deref()
    }

    #[inline]
    pub(super) fn get_mut(&mut self, number: usize) -> Option<&mut T> {
        self.0.get_mut(number)?.as_deref_mut()
    }

    /// Those that are here. Outside a stint, that is all.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().flatten().map(Box::as_ref)
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().flatten().map(Box::as_mut)
    }

    pub(super) fn push(&mut self, item: T) {
        self.0.push(Some(Box::new(item)));
    }

    /// Adds empty seats until there are `len`.
    pub(super) fn grow(&mut self, len: usize) {
        self.0.resize_with(len, || None);
    }

    pub(super) fn seat(&mut self, number: usize) -> &mut Option<Box<T>> {
        &mut self.0[number]
    }
}

impl<T> Index<usize> for Seats<T> {
    type Output = T;

    #[inline]
    fn index(&self, number: usize) -> &T {
        self.get(number).expect("it is with this worker")
    }
}

impl<T> IndexMut<usize> for Seats<T> {
    #[inline]
    fn index_mut(&mut self, number: usize) -> &mut T {
        self.get_mut(number).expect("it is with this worker")
    }
}
