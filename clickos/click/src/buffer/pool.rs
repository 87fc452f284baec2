//! A worker's supply of packet buffers.
#![allow(unsafe_code)]

use alloc::alloc::{Layout, alloc_zeroed, dealloc};
use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use crossbeam_queue::SegQueue;

use super::packet::{Header, prefetch};
use super::tags::TagCounts;
use super::{Batch, Packet, Tag};

pub(super) const HEADROOM: usize = 64;
/// With its header each size is an odd number of cache lines, which spreads a batch over all cache sets.
const CAPACITIES: [usize; 5] = [192, 704, 1728, 9280, 65_728];
const SLAB_BYTES: usize = 72 << 10;
/// Free buffers pass between a pool and its branches this many at a time. Each keeps up to twice as many.
const BUNDLE: usize = 256;
const PREFETCH_AHEAD: usize = 16;

/// The longest packet: the largest IP datagram, with room for link-layer headers.
pub const MAX_PACKET: usize = CAPACITIES[CAPACITIES.len() - 1] - HEADROOM;

type Buffers = Vec<NonNull<Header>>;

/// What a pool shares with its branches and its packets.
#[derive(Default)]
pub(super) struct Home {
    /// The buffers of packets that were plainly dropped: a stack that the pool empties all at once.
    dropped: AtomicPtr<Header>,
    /// How many have come since `take_strays`.
    strays: AtomicUsize,
    /// By class, bundles of free buffers.
    depots: [SegQueue<Bundle>; CAPACITIES.len()],
}

struct Bundle(Buffers);

// SAFETY: it is the only reference to its buffers.
unsafe impl Send for Bundle {}

impl Home {
    /// # Safety
    /// The caller owns the buffer, and gives it up.
    pub(super) unsafe fn send(buffer: NonNull<Header>) {
        // SAFETY: a pool leaks its home rather than free it while a buffer is out. The buffer is ours until
        // the exchange publishes it, and neither it nor the home is touched after that.
        unsafe {
            let Self { dropped: stack, strays, .. } = buffer.as_ref().home.as_ref();
            strays.fetch_add(1, Ordering::Relaxed);
            let mut top = stack.load(Ordering::Relaxed);
            loop {
                (*buffer.as_ptr()).next = top;
                match stack.compare_exchange_weak(top, buffer.as_ptr(), Ordering::Release, Ordering::Relaxed)
                {
                    Ok(_) => return,
                    Err(changed) => top = changed,
                }
            }
        }
    }
}

/// Buffers in size classes, taken from the heap as use demands and up to a limit.
///
/// Another thread gets a branch of it. A buffer is then freed into whichever of them is at hand.
pub struct Pool {
    free: [Buffers; CAPACITIES.len()],
    made: [usize; CAPACITIES.len()],
    /// By class, how many free buffers the last search for free slabs left.
    scattered: [usize; CAPACITIES.len()],
    slabs: BTreeSet<NonNull<u8>>,
    max_slabs: usize,
    refusals: u64,
    home: NonNull<Home>,
    is_branch: bool,
    /// How many of its branches are out.
    branches: usize,
    tags: TagCounts,
    spare_batches: Vec<Batch>,
}

// SAFETY: the pool owns its slabs and free buffers, and shares only `Home`, which is made for that.
unsafe impl Send for Pool {}

const SLAB: Layout = match Layout::from_size_align(SLAB_BYTES, align_of::<Header>()) {
    Ok(layout) => layout,
    Err(_) => panic!("the slab layout is valid"),
};

const fn stride(class: usize) -> usize {
    size_of::<Header>() + CAPACITIES[class]
}

#[inline]
fn class_for(bytes: usize) -> Option<usize> {
    CAPACITIES.iter().position(|&capacity| capacity >= bytes)
}

/// The smallest frames are two overlapping moves, which cost less than the call that copies any length.
#[inline(always)]
fn copy(to: &mut [u8], from: &[u8]) {
    const MOVE: usize = 32;
    if let len @ MOVE..=64 = from.len() {
        to[..MOVE].copy_from_slice(&from[..MOVE]);
        to[len - MOVE..len].copy_from_slice(&from[len - MOVE..]);
    } else {
        to.copy_from_slice(from);
    }
}

impl Pool {
    /// A pool that will hold at most `max_bytes`.
    pub fn new(max_bytes: usize) -> Self {
        Self::with(NonNull::from(Box::leak(Box::default())), max_bytes / SLAB_BYTES, false)
    }

    fn with(home: NonNull<Home>, max_slabs: usize, is_branch: bool) -> Self {
        Self {
            free: Default::default(),
            made: Default::default(),
            scattered: Default::default(),
            slabs: BTreeSet::new(),
            max_slabs,
            refusals: 0,
            home,
            is_branch,
            branches: 0,
            tags: TagCounts::default(),
            spare_batches: Vec::new(),
        }
    }

    /// A pool for another thread, which gets one part in `parts` of the memory that is still unused. Until it is
    /// merged back, `in_use` and the counts of tags mean nothing.
    pub fn branch(&mut self, parts: usize) -> Self {
        assert!(!self.is_branch);
        let slabs = self.max_slabs.saturating_sub(self.slabs.len()) / parts;
        (self.max_slabs, self.branches) = (self.max_slabs - slabs, self.branches + 1);
        self.share();
        Self::with(self.home, slabs, true)
    }

    pub fn merge(&mut self, mut branch: Self) {
        assert!(branch.is_branch && !self.is_branch && branch.home == self.home);
        for class in 0..CAPACITIES.len() {
            self.free[class].append(&mut branch.free[class]);
            self.made[class] += branch.made[class];
        }
        self.slabs.extend(&branch.slabs);
        branch.tags.take().for_each(|(tag, live)| self.tags.add(tag, live));
        self.max_slabs += branch.max_slabs;
        self.refusals += branch.refusals;
        self.branches -= 1;
        self.forget_strays();
    }

    /// Whether it is a branch, or has any out.
    pub fn is_shared(&self) -> bool {
        self.is_branch || self.branches > 0
    }

    /// Lets the pool and its other branches have the free buffers that this one has too many of.
    #[inline]
    pub fn share(&mut self) {
        for class in 0..CAPACITIES.len() {
            while self.free[class].len() > 2 * BUNDLE {
                let bundle = self.free[class].split_off(self.free[class].len() - BUNDLE);
                self.home().depots[class].push(Bundle(bundle));
            }
        }
    }

    fn home(&self) -> &Home {
        // SAFETY: the home lives at least as long as the pool and its branches.
        unsafe { self.home.as_ref() }
    }

    /// Returns whether there was one.
    fn take_bundle(&mut self, class: usize) -> bool {
        let Some(Bundle(mut bundle)) = self.home().depots[class].pop() else { return false };
        self.free[class].append(&mut bundle);
        true
    }

    /// A packet holding `data`; none if the pool is exhausted or the data is longer than `MAX_PACKET`.
    #[inline]
    pub fn packet(&mut self, data: &[u8]) -> Option<Packet> {
        self.filled(data.len(), |bytes| bytes.copy_from_slice(data))
    }

    /// Appends up to `count` packets that hold `data` to `batch`, and returns how many. `finish` gets each, with its number.
    #[inline(always)]
    pub fn packets(
        &mut self,
        data: &[u8],
        count: usize,
        batch: &mut Batch,
        mut finish: impl FnMut(usize, &mut Packet),
    ) -> usize {
        let Some(class) = class_for(HEADROOM + data.len()) else { return 0 };
        let mut made = 0;
        while made < count && (!self.free[class].is_empty() || self.refill(class)) {
            let free = &mut self.free[class];
            let kept = free.len().saturating_sub(count - made);
            let mut buffers = free.drain(kept..);
            buffers.as_slice().iter().take(PREFETCH_AHEAD + 1).skip(1).for_each(|&early| prefetch(early));
            while let Some(buffer) = buffers.next() {
                buffers.as_slice().get(PREFETCH_AHEAD).into_iter().for_each(|&later| prefetch(later));
                // SAFETY: the buffer has just left the free list.
                let mut packet = unsafe { Packet::adopt(buffer, HEADROOM, data.len()) };
                copy(packet.data_mut(), data);
                finish(made, &mut packet);
                batch.push(packet);
                made += 1;
            }
        }
        made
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
        let class = class_for(headroom.checked_add(len)?)?;
        let buffer =
            self.free[class].pop().or_else(|| self.refill(class).then(|| self.free[class].pop())?)?;
        // SAFETY: the buffer has just left the free list.
        Some(unsafe { Packet::adopt(buffer, headroom, len) })
    }

    /// Returns whether there is a free buffer now.
    #[cold]
    fn refill(&mut self, class: usize) -> bool {
        self.exchange();
        self.take_bundle(class);
        if self.free[class].is_empty() && self.slabs.len() >= self.max_slabs && !self.is_shared() {
            (0..CAPACITIES.len()).for_each(|other| self.release_free_slabs(other));
        }
        if self.free[class].is_empty() && self.slabs.len() < self.max_slabs {
            // SAFETY: the layout's size is not zero.
            let Some(slab) = NonNull::new(unsafe { alloc_zeroed(SLAB) }) else { return false };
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
        !self.free[class].is_empty()
    }

    /// Gives up the slabs of `class` in which all buffers are free, so that another size can have the memory.
    fn release_free_slabs(&mut self, class: usize) {
        while self.take_bundle(class) {}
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
    pub fn free(&mut self, packet: Packet) {
        self.tags.add(packet.tag(), -1);
        self.put_back(packet);
    }

    pub fn free_batch(&mut self, batch: &mut Batch) {
        // A run of one flow's packets is counted at once.
        let (mut tag, mut run) = (Tag::NONE, 0);
        for packet in batch.drain() {
            if packet.tag() != tag {
                self.tags.add(tag, -run);
                (tag, run) = (packet.tag(), 0);
            }
            run += 1;
            self.put_back(packet);
        }
        self.tags.add(tag, -run);
    }

    #[inline(always)]
    fn put_back(&mut self, mut packet: Packet) {
        let header = packet.header_mut();
        header.tag = Tag::NONE;
        if header.home == self.home {
            self.free[usize::from(header.class)].push(packet.into_buffer());
        }
    }

    /// Takes back the buffers of packets that were plainly dropped.
    #[inline]
    pub fn exchange(&mut self) {
        if !self.home().dropped.load(Ordering::Relaxed).is_null() {
            self.take_dropped();
        }
    }

    #[cold]
    fn take_dropped(&mut self) {
        self.forget_strays();
        let mut next = self.home().dropped.swap(ptr::null_mut(), Ordering::Acquire);
        while let Some(mut buffer) = NonNull::new(next) {
            // SAFETY: the swap made every buffer of the chain ours alone.
            let header = unsafe { buffer.as_mut() };
            next = header.next;
            self.tags.add(core::mem::replace(&mut header.tag, Tag::NONE), -1);
            self.free[usize::from(header.class)].push(buffer);
        }
    }

    /// How many packets have been plainly dropped, as in a panic's unwinding, since the last call or `exchange`.
    /// While the pool is shared an `exchange` leaves the count, which another thread may be about to take.
    pub fn take_strays(&mut self) -> usize {
        self.home().strays.swap(0, Ordering::Relaxed)
    }

    fn forget_strays(&mut self) {
        if !self.is_shared() {
            self.take_strays();
        }
    }

    /// How many of this pool's buffers are out.
    pub fn in_use(&self) -> usize {
        let bundled = BUNDLE * self.home().depots.iter().map(SegQueue::len).sum::<usize>();
        self.made.iter().sum::<usize>() - self.free.iter().map(Vec::len).sum::<usize>() - bundled
    }

    /// How many packets of `len` bytes it could hold, if it held no others.
    pub fn capacity_for(&self, len: usize) -> usize {
        class_for(HEADROOM + len).map_or(0, |class| self.max_slabs * (SLAB_BYTES / stride(class)))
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

    /// As `set_tag`, for packets that have none.
    #[inline]
    pub fn tag_all(&mut self, packets: &mut [Packet], tag: Tag) {
        for packet in packets.iter_mut() {
            debug_assert!(packet.tag() == Tag::NONE);
            packet.header_mut().tag = tag;
        }
        if !packets.is_empty() {
            self.tags.add(tag, packets.len() as i64);
        }
    }

    /// Gives `packet` the tag and due time of the packet that it was made from.
    pub fn inherit(&mut self, packet: &mut Packet, cause: &Packet) {
        packet.set_due(cause.due());
        packet.header_mut().is_held_up = cause.is_held_up();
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

    /// Whether `exchange` and `next_drained` have anything to do.
    #[inline]
    pub fn has_news(&self) -> bool {
        !self.tags.drained.is_empty() || !self.home().dropped.load(Ordering::Relaxed).is_null()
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
        // A packet or a branch that outlives its pool must stay valid, so then the memory is leaked.
        if self.is_shared() {
            return;
        }
        self.exchange();
        if self.in_use() == 0 {
            // SAFETY: no buffer is out, so nothing refers to the slabs or the home, which we allocated so.
            unsafe {
                self.slabs.iter().for_each(|slab| dealloc(slab.as_ptr(), SLAB));
                drop(Box::from_raw(self.home.as_ptr()));
            }
        }
    }
}
