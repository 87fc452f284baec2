//! A ring of records in memory that is shared with an untrusted peer.
//!
//! As in netmap, each side moves its own index, and publishes it once for a batch. Unlike netmap's slots, records are
//! packed by bytes, so that 64 KiB hold 800 small frames, or seven of 9,000 bytes.
#![allow(unsafe_code)]

use core::fmt;
use core::ptr::{NonNull, copy_nonoverlapping};

use click::Nanos;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The peer has written what no correct one would.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nonsense(pub &'static str);

impl fmt::Display for Nonsense {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0)
    }
}

/// Stands before each record's bytes. Records are padded to its size, so it never wraps.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct Label {
    pub len: u16,
    pub flags: u16,
    pub port: u16,
    pub tag: u16,
    pub due: Nanos,
}

const LABEL: u32 = size_of::<Label>() as u32;

impl Label {
    #[inline]
    fn record_bytes(self) -> u32 {
        LABEL + u32::from(self.len).next_multiple_of(LABEL)
    }
}

/// Never made into a slice, since the peer may change it. Bytes are copied out, and only the copy is looked at.
pub(crate) struct Bytes {
    start: NonNull<u8>,
    size: u32,
}

impl Bytes {
    /// # Safety
    /// `size` bytes from `start`, which is page-aligned, stay mapped while this lives, and no reference covers them.
    pub unsafe fn new(start: NonNull<u8>, size: usize) -> Self {
        assert!(size.is_power_of_two() && (1 << 16..1 << 31).contains(&size));
        Self { start, size: size as u32 }
    }

    /// Where `index` points, and how many of `len` bytes fit from there to the end. The rest fit at the start.
    #[inline]
    fn span(&self, index: u32, len: usize) -> (*mut u8, usize) {
        assert!(len <= self.size as usize);
        let offset = index & (self.size - 1);
        (self.start.as_ptr().wrapping_add(offset as usize), len.min((self.size - offset) as usize))
    }

    /// Whether two indices are in different eighths of the ring.
    #[inline]
    fn are_apart(&self, first: u32, second: u32) -> bool {
        first ^ second >= self.size / 8
    }

    #[inline]
    fn label(&self, index: u32) -> *mut [u64; 2] {
        self.span(index & !(LABEL - 1), 0).0.cast()
    }
}

/// For the shortest frames a call of `memcpy` would cost more than the copy.
///
/// # Safety
/// As for `copy_nonoverlapping`.
#[inline]
unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: both halves lie within the `len` bytes.
    unsafe {
        if (32..=64).contains(&len) {
            copy_nonoverlapping(from, to, 32);
            copy_nonoverlapping(from.add(len - 32), to.add(len - 32), 32);
        } else {
            copy_nonoverlapping(from, to, len);
        }
    }
}

pub(crate) struct Writer {
    bytes: Bytes,
    pub written: u32,
    /// The reader's index when it was last looked at.
    pub read: u32,
}

impl Writer {
    pub fn new(bytes: Bytes, index: u32) -> Self {
        Self { bytes, written: index, read: index }
    }

    /// Takes note of the reader's index, which may only have moved on, and not beyond the writer's.
    #[inline]
    pub fn observe(&mut self, read: u32) -> Result<(), Nonsense> {
        if read.wrapping_sub(self.read) > self.written.wrapping_sub(self.read) {
            return Err(Nonsense("its read index is out of range"));
        }
        self.read = read;
        Ok(())
    }

    #[inline]
    pub fn has_room(&self, label: Label) -> bool {
        label.record_bytes() <= self.bytes.size - self.written.wrapping_sub(self.read)
    }

    /// Call it only if there is room. Returns whether the index has entered another eighth of the ring.
    #[inline]
    pub fn push(&mut self, label: Label, data: &[u8]) -> bool {
        let (to, first) = self.bytes.span(self.written.wrapping_add(LABEL), data.len());
        // SAFETY: a label's place is aligned and within the ring, and `span` keeps both parts of the data within it.
        unsafe {
            self.bytes.label(self.written).write(zerocopy::transmute!(label));
            copy(data.as_ptr(), to, first);
            if first < data.len() {
                copy_nonoverlapping(data.as_ptr().add(first), self.bytes.start.as_ptr(), data.len() - first);
            }
        }
        let before = self.written;
        self.written = before.wrapping_add(label.record_bytes());
        self.bytes.are_apart(before, self.written)
    }
}

pub(crate) struct Reader {
    bytes: Bytes,
    pub read: u32,
    /// The writer's index when it was last looked at.
    pub written: u32,
}

impl Reader {
    pub fn new(bytes: Bytes, index: u32) -> Self {
        Self { bytes, read: index, written: index }
    }

    /// Takes note of the writer's index, which may only have moved on, and not more than a ring ahead.
    #[inline]
    pub fn observe(&mut self, written: u32) -> Result<(), Nonsense> {
        let unread = self.written.wrapping_sub(self.read)..=self.bytes.size;
        if !unread.contains(&written.wrapping_sub(self.read)) {
            return Err(Nonsense("its write index is out of range"));
        }
        self.written = written;
        Ok(())
    }

    /// The label of the next record, which lies wholly before the writer's index.
    #[inline]
    pub fn peek(&self) -> Result<Option<Label>, Nonsense> {
        let unread = self.written.wrapping_sub(self.read);
        if unread == 0 {
            return Ok(None);
        }
        // SAFETY: the place is aligned and within the ring. The read is volatile, so what is checked is what is used.
        let label: Label = zerocopy::transmute!(unsafe { self.bytes.label(self.read).read_volatile() });
        if label.record_bytes() > unread {
            return Err(Nonsense("a record runs past its write index"));
        }
        Ok(Some(label))
    }

    /// Copies the first bytes of the next record.
    #[inline]
    pub fn copy(&self, into: &mut [u8]) {
        let (from, first) = self.bytes.span(self.read.wrapping_add(LABEL), into.len());
        // SAFETY: `span` keeps both parts within the ring. If the peer writes meanwhile, the copy is only garbled.
        unsafe {
            copy(from, into.as_mut_ptr(), first);
            if first < into.len() {
                copy_nonoverlapping(
                    self.bytes.start.as_ptr(),
                    into.as_mut_ptr().add(first),
                    into.len() - first,
                );
            }
        }
    }

    /// Moves past the record whose label `peek` gave. Returns the same as [`Writer::push`].
    #[inline]
    pub fn skip(&mut self, label: Label) -> bool {
        let before = self.read;
        self.read = before.wrapping_add(label.record_bytes());
        self.bytes.are_apart(before, self.read)
    }
}
