//! A rewriter in as little memory as a guest has. The limit is the whole program's, so there is one test.
#![allow(unsafe_code)]

mod support;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use click::SECOND;
use support::flows::{INSIDE, SERVER, nat, udp};
use support::pass;

static USED: AtomicUsize = AtomicUsize::new(0);
static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

struct Limited;

#[global_allocator]
static HEAP: Limited = Limited;

// SAFETY: it passes every call on to an allocator, or refuses.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if USED.load(Relaxed) + layout.size() > LIMIT.load(Relaxed) {
            return std::ptr::null_mut();
        }
        USED.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        USED.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(block, layout) }
    }
}

#[test]
fn without_memory_new_flows_are_refused_until_old_ones_expire() {
    let mut node = nat("IPRewriter", "keep 0 1", "");
    let request = |port| [udp((INSIDE.0, port), SERVER, b"")];
    pass(&mut node, &request(0));
    let before = USED.load(Relaxed);
    LIMIT.store(before + (600 << 10), Relaxed);
    let admitted = 1 + (1..10_000).filter(|&port| !pass(&mut node, &request(port)).is_empty()).count();
    let listing = node.read("nat.udp_table");
    let known = pass(&mut node, &request(1));
    node.advance(900 * SECOND);
    let after = USED.load(Relaxed);
    let later = pass(&mut node, &request(20_000));
    LIMIT.store(usize::MAX, Relaxed);

    assert!((2000..10_000).contains(&admitted), "{admitted}");
    assert_eq!(node.drops(), [("nat", "table_full", 10_000 - admitted as u64)]);
    assert!(listing.unwrap().contains("too many to list"));
    assert_eq!((known, later), (request(1).into(), request(20_000).into()));
    assert!(after < before + 4096, "{before} {after}");
}
