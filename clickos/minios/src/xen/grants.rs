//! The grant table, which grows as it is used. A page is granted for as long as the guest lives.

use alloc::vec;
use alloc::vec::Vec;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Relaxed, Release};

use proto::{FIRST_GRANT, PAGE};

use super::abi::{GTF_PERMIT_ACCESS, GrantEntry};
use super::call;
use crate::{heap, memory};

const ENTRIES_PER_FRAME: usize = PAGE / size_of::<GrantEntry>();

/// There is only one.
#[derive(Default)]
pub struct Grants {
    frames: Vec<&'static [GrantEntry; ENTRIES_PER_FRAME]>,
    granted: u32,
}

impl Grants {
    /// New zeroed pages that `domain` may read and write, and the first of their consecutive references.
    pub fn share(&mut self, count: usize, domain: u16) -> (NonNull<u8>, u32) {
        let (pages, first) = (heap::pages(count), FIRST_GRANT + self.granted);
        for (page, reference) in (0..count).zip(first as usize..) {
            if reference / ENTRIES_PER_FRAME == self.frames.len() {
                self.grow();
            }
            let entry = &self.frames[reference / ENTRIES_PER_FRAME][reference % ENTRIES_PER_FRAME];
            entry.frame.store(memory::frame_of(pages.addr().get() + page * PAGE) as u32, Relaxed);
            entry.domid.store(domain, Relaxed);
            entry.flags.store(GTF_PERMIT_ACCESS, Release);
        }
        self.granted += count as u32;
        (pages, first)
    }

    fn grow(&mut self) {
        let mut frames = vec![0; self.frames.len() + 1];
        call::set_up_grant_table(&mut frames);
        let page = heap::pages(1);
        // SAFETY: the page is new and is never freed. Xen's frame then fills it with entries, which are atomic.
        unsafe {
            memory::overlay(page.addr().get(), frames[self.frames.len()]);
            self.frames.push(page.cast().as_ref());
        }
    }
}
