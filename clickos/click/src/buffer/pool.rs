//! A worker's supply of packet buffers.
#![allow(unsafe_code)]

use alloc::alloc::{Layout, alloc_zeroed, dealloc};
use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, Ordering};

use super::packet::Header;
use super::tags::TagCounts;
use super::{Batch, Packet, Tag};

const HEADROOM: usize = 64;
/// With its header each size is an odd number of cache lines, which spreads a batch over all cache sets.
const CAPACITIES: [usize; 5] = [192, 704, 1728, 9280, 65_728];
const SLAB_BYTES: usize = 72 << 10;
/// How many of other pools' buffers are gathered before they go home.
const FOREIGN_BATCH: usize = 64;

/// The longest packet: the largest IP datagram, with room for link-layer headers.
pub const MAX_PACKET: usize = CAPACITIES[CAPACITIES.len() - 1] - HEADROOM;

/// Where any thread can hand a pool's buffers back: a stack that the pool empties all at once.
pub(super) struct Home(AtomicPtr<Header>);

impl Home {
    /// Returns the buffers that are linked by `next` from `first` to `last`.
    ///
    /// # Safety
    /// The caller owns those buffers, which share one home, and gives them up.
    pub(super) unsafe fn send(first: NonNull<Header>, last: NonNull<Header>) {
        // SAFETY: a pool leaks its home rather than free it while a buffer is out. The buffers are ours until
        // the exchange publishes them, and neither they nor the home are touched after it.
        unsafe {
            let stack = &last.as_ref().home.as_ref().0;
            let mut top = stack.load(Ordering::Relaxed);
            loop {
                (*last.as_ptr()).next = top;
                match stack.compare_exchange_weak(top, first.as_ptr(), Ordering::Release, Ordering::Relaxed) {
                    Ok(_) => return,
                    Err(changed) => top = changed,
                }
            }
        }
    }
}

/// Buffers in size classes, taken from the heap as use demands and up to a limit.
pub struct Pool {
    free: [Vec<NonNull<Header>>; CAPACITIES.len()],
    made: [usize; CAPACITIES.len()],
    /// By class, how many free buffers the last search for free slabs left.
    scattered: [usize; CAPACITIES.len()],
    slabs: BTreeSet<NonNull<u8>>,
    max_slabs: usize,
    refusals: u64,
    home: NonNull<Home>,
    foreign: Vec<Packet>,
    tags: TagCounts,
    spare_batches: Vec<Batch>,
}

// SAFETY: the pool owns its slabs and free buffers, and shares only `Home`, which is atomic.
unsafe impl Send for Pool {}

const SLAB: Layout = match Layout::from_size_align(SLAB_BYTES, align_of::<Header>()) {
    Ok(layout) => layout,
    Err(_) => panic!("the slab layout is valid"),
};

const fn stride(class: usize) -> usize {
    size_of::<Header>() + CAPACITIES[class]
}

impl Pool {
    /// A pool that will hold at most `max_bytes`.
    pub fn new(max_bytes: usize) -> Self {
        Self {
            free: Default::default(),
            made: Default::default(),
            scattered: Default::default(),
            slabs: BTreeSet::new(),
            max_slabs: max_bytes / SLAB_BYTES,
            refusals: 0,
            home: NonNull::from(Box::leak(Box::new(Home(AtomicPtr::new(ptr::null_mut()))))),
            foreign: Vec::new(),
            tags: TagCounts::default(),
            spare_batches: Vec::new(),
        }
    }

    /// A packet holding `data`; none if the pool is exhausted or the data is longer than `MAX_PACKET`.
    #[inline]
    pub fn packet(&mut self, data: &[u8]) -> Option<Packet> {
        self.filled(data.len(), |bytes| bytes.copy_from_slice(data))
    }

    /// A packet of `len` bytes, all of which `fill` must write.
    #[inline]
    pub fn filled(&mut self, len: usize, fill: impl FnOnce(&mut [u8])) -> Option<Packet> {
        let mut packet = self.take(HEADROOM, len)?;
        fill(packet.data_mut());
        Some(packet)
    }

    /// A packet of `len` zeros.
    pub fn zeroed(&mut self, len: usize) -> Option<Packet> {
        self.filled(len, |bytes| bytes.fill(0))
    }

    /// A copy of `original` with its headroom, annotations and tag.
    pub fn duplicate(&mut self, original: &Packet) -> Option<Packet> {
        self.copy_with_room(original, 0, 0)
    }

    /// Lengthens `packet` at each end, moving it to a larger buffer if need be. The front gets back what was
    /// stripped; other new bytes are zeros. On failure the packet is unchanged.
    #[inline]
    pub fn extend(&mut self, packet: &mut Packet, front: usize, back: usize) -> bool {
        packet.extend(front, back) || self.extend_by_moving(packet, front, back)
    }

    #[cold]
    fn extend_by_moving(&mut self, packet: &mut Packet, front: usize, back: usize) -> bool {
        let Some(moved) = self.copy_with_room(packet, front.saturating_sub(packet.headroom()), back) else {
            return false;
        };
        self.free(core::mem::replace(packet, moved));
        packet.extend(front, back)
    }

    fn copy_with_room(&mut self, original: &Packet, more_headroom: usize, tailroom: usize) -> Option<Packet> {
        let headroom = original.headroom().checked_add(more_headroom)?;
        let mut copy = self.take(headroom, original.len().checked_add(tailroom)?)?;
        copy.truncate(original.len());
        copy.copy_from(original);
        self.set_tag(&mut copy, original.header().tag);
        Some(copy)
    }

    #[inline]
    fn take(&mut self, headroom: usize, len: usize) -> Option<Packet> {
        let needed = headroom.checked_add(len)?;
        let class = CAPACITIES.iter().position(|&capacity| capacity >= needed)?;
        let buffer = self.free[class].pop().or_else(|| self.refill(class))?;
        // SAFETY: the buffer has just left the free list.
        Some(unsafe { Packet::adopt(buffer, headroom, len) })
    }

    #[cold]
    fn refill(&mut self, class: usize) -> Option<NonNull<Header>> {
        self.exchange();
        if self.free[class].is_empty() && self.slabs.len() >= self.max_slabs {
            (0..CAPACITIES.len()).for_each(|other| self.release_free_slabs(other));
        }
        if self.free[class].is_empty() && self.slabs.len() < self.max_slabs {
            // SAFETY: the layout's size is not zero.
            let slab = NonNull::new(unsafe { alloc_zeroed(SLAB) })?;
            self.slabs.insert(slab);
            let stride = stride(class);
            for index in (0..SLAB_BYTES / stride).rev() {
                // SAFETY: `stride` bytes from here lie in the slab, and `stride` keeps a header's alignment.
                let buffer = unsafe {
                    let buffer = slab.add(index * stride).cast::<Header>();
                    buffer.write(Header::new(self.home, class as u8, CAPACITIES[class] as u32));
                    buffer
                };
                self.free[class].push(buffer);
                self.made[class] += 1;
            }
        }
        self.refusals += u64::from(self.free[class].is_empty());
        self.free[class].pop()
    }

    /// Gives up the slabs of `class` in which all buffers are free, so that another size can have the memory.
    fn release_free_slabs(&mut self, class: usize) {
        let (free, per_slab) = (&mut self.free[class], SLAB_BYTES / stride(class));
        // The search is slow, so it is not repeated until it has a better chance.
        if free.len() < (2 * self.scattered[class] + per_slab).min(self.made[class].max(1)) {
            return;
        }
        free.sort_unstable();
        let mut kept = Vec::new();
        let mut rest = &free[..];
        while let Some(&first) = rest.first() {
            let slab = first.cast::<u8>();
            let spans_one_slab = |last: &NonNull<Header>| last.addr().get() - slab.addr().get() < SLAB_BYTES;
            if rest.get(per_slab - 1).is_some_and(spans_one_slab) && self.slabs.remove(&slab) {
                // SAFETY: `slab` is ours, and as many free buffers lie in it as it has, so nothing refers to it.
                unsafe { dealloc(slab.as_ptr(), SLAB) };
                self.made[class] -= per_slab;
                rest = &rest[per_slab..];
            } else {
                kept.push(first);
                rest = &rest[1..];
            }
        }
        self.scattered[class] = kept.len();
        *free = kept;
    }

    #[inline]
    pub fn free(&mut self, mut packet: Packet) {
        let header = packet.header_mut();
        self.tags.add(core::mem::replace(&mut header.tag, Tag::NONE), -1);
        if header.home == self.home {
            self.free[usize::from(header.class)].push(packet.into_buffer());
        } else {
            self.foreign.push(packet);
            if self.foreign.len() >= FOREIGN_BATCH {
                self.send_foreign_home();
            }
        }
    }

    pub fn free_batch(&mut self, batch: &mut Batch) {
        batch.drain().for_each(|packet| self.free(packet));
    }

    /// Sends other pools' buffers home, and takes back those that came home. A worker calls it after each step.
    #[inline]
    pub fn exchange(&mut self) {
        self.send_foreign_home();
        // SAFETY: the home lives at least as long as the pool.
        let stack = unsafe { &self.home.as_ref().0 };
        if stack.load(Ordering::Relaxed).is_null() {
            return;
        }
        let mut next = stack.swap(ptr::null_mut(), Ordering::Acquire);
        while let Some(mut buffer) = NonNull::new(next) {
            // SAFETY: the swap made every buffer of the chain ours alone.
            let header = unsafe { buffer.as_mut() };
            next = header.next;
            self.tags.add(core::mem::replace(&mut header.tag, Tag::NONE), -1);
            self.free[usize::from(header.class)].push(buffer);
        }
    }

    fn send_foreign_home(&mut self) {
        while let Some(packet) = self.foreign.pop() {
            let home = packet.header().home;
            let last = packet.into_buffer();
            let mut first = last;
            while let Some(mut packet) = self.foreign.pop_if(|packet| packet.header().home == home) {
                packet.header_mut().next = first.as_ptr();
                first = packet.into_buffer();
            }
            // SAFETY: the chain is made of packets that we owned, all with this home.
            unsafe { Home::send(first, last) }
        }
    }

    /// How many of this pool's buffers are out.
    pub fn in_use(&self) -> usize {
        self.made.iter().sum::<usize>() - self.free.iter().map(Vec::len).sum::<usize>()
    }

    /// How many packets of `len` bytes it could hold, if it held no others.
    pub fn capacity_for(&self, len: usize) -> usize {
        let class = CAPACITIES.iter().position(|&capacity| capacity >= HEADROOM + len);
        class.map_or(0, |class| self.max_slabs * (SLAB_BYTES / stride(class)))
    }

    /// How often a buffer was wanted and the pool was exhausted.
    pub fn refusals(&self) -> u64 {
        self.refusals
    }

    #[inline]
    pub fn set_tag(&mut self, packet: &mut Packet, tag: Tag) {
        self.tags.add(tag, 1);
        self.tags.add(core::mem::replace(&mut packet.header_mut().tag, tag), -1);
    }

    /// Gives `packet` the tag and due time of the packet that it was made from.
    pub fn inherit(&mut self, packet: &mut Packet, cause: &Packet) {
        packet.set_due(cause.due());
        self.set_tag(packet, cause.header().tag);
    }

    /// The packets of `tag` that this pool counts.
    pub fn live(&self, tag: Tag) -> i64 {
        self.tags.live(tag)
    }

    /// Counts packets of `tag` that have gone where this pool does not see them, or takes them off again.
    #[inline]
    pub fn count_elsewhere(&mut self, tag: Tag, change: i64) {
        self.tags.add(tag, change);
    }

    /// The counts that are not zero, for another pool to keep. All start again from zero.
    pub fn take_counts(&mut self) -> impl Iterator<Item = (Tag, i64)> {
        self.tags.take()
    }

    /// A tag whose count has come to zero since it was last returned.
    pub fn next_drained(&mut self) -> Option<Tag> {
        self.tags.drained.pop()
    }

    /// An empty batch. Hand it back with `recycle`, and its storage is allocated only once.
    #[inline]
    pub fn batch(&mut self) -> Batch {
        self.spare_batches.pop().unwrap_or_default()
    }

    #[inline]
    pub fn recycle(&mut self, batch: Batch) {
        debug_assert!(batch.is_empty());
        self.spare_batches.push(batch);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.exchange();
        // A packet that outlives its pool must stay valid, so then the memory is leaked.
        if self.in_use() == 0 {
            // SAFETY: no buffer is out, so nothing refers to the slabs or the home, which we allocated so.
            unsafe {
                self.slabs.iter().for_each(|slab| dealloc(slab.as_ptr(), SLAB));
                drop(Box::from_raw(self.home.as_ptr()));
            }
        }
    }
}
