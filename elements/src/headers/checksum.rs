//! The Internet checksum (RFC 1071).

/// A partial sum of `bytes`, which start at an even offset. Partial sums and 16-bit words may be added together.
#[inline]
pub fn sum(bytes: &[u8]) -> u64 {
    // The sum does not depend on byte order, so native words are added and the result is swapped once.
    let (words, rest) = bytes.as_chunks::<4>();
    let mut last = [0; 4];
    for (to, from) in last.iter_mut().zip(rest) {
        *to = *from;
    }
    let native: u64 = words.iter().map(|&word| u64::from(u32::from_ne_bytes(word))).sum();
    u16::from_be(fold(native + u64::from(u32::from_ne_bytes(last)))).into()
}

#[inline]
fn fold(sum: u64) -> u16 {
    // Adding a number to its own rotation leaves the end-around carry sum of its halves in the upper half.
    let half = (sum.wrapping_add(sum.rotate_left(32)) >> 32) as u32;
    (half.wrapping_add(half.rotate_left(16)) >> 16) as u16
}

/// The checksum field for a partial sum. Over data that holds a right checksum, it is 0.
#[inline]
pub fn finish(sum: u64) -> u16 {
    !fold(sum)
}

#[inline]
pub fn of(bytes: &[u8]) -> u16 {
    finish(sum(bytes))
}

/// The checksum after one word has changed from `old` to `new` (RFC 1624).
#[inline]
pub fn update(checksum: u16, old: u16, new: u16) -> u16 {
    finish(u64::from(!checksum) + u64::from(!old) + u64::from(new))
}

/// Whether `bytes` hold a right checksum.
#[inline]
pub fn is_right(bytes: &[u8]) -> bool {
    of(bytes) == 0
}
