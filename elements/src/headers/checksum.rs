//! The Internet checksum (RFC 1071).

/// A partial sum of `bytes`, which start at an even offset. Partial sums and 16-bit words may be added together.
#[inline]
pub fn sum(bytes: &[u8]) -> u64 {
    // The sum does not depend on byte order, so native words are added and the result is swapped once.
    let (words, rest) = bytes.as_chunks::<8>();
    // The low halves are what is left of the wrapping sum without the high ones. This needs no carries or widening,
    // so it makes good vector code.
    let (mut wrapped, mut high) = (0u64, 0u64);
    for word in words.iter().map(|&word| u64::from_ne_bytes(word)) {
        (wrapped, high) = (wrapped.wrapping_add(word), high + (word >> 32));
    }
    let (half, rest) =
        rest.split_first_chunk().map_or((0, rest), |(&half, rest)| (u32::from_ne_bytes(half), rest));
    let (pairs, odd) = rest.as_chunks::<2>();
    let last = odd.first().map(|&byte| [byte, 0]);
    let tail: u64 = pairs.iter().copied().chain(last).map(|pair| u64::from(u16::from_ne_bytes(pair))).sum();
    u16::from_be(fold(wrapped.wrapping_sub(high << 32) + high + u64::from(half) + tail)).into()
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
    let add = |a: u16, b: u16| {
        let (sum, carry) = a.overflowing_add(b);
        sum + u16::from(carry)
    };
    !add(!checksum, add(!old, new))
}

/// `is_right` for a header of a few 32-bit words, in the fewest instructions.
#[inline]
pub fn is_right_in_words<const WORDS: usize>(header: &[[u8; 4]; WORDS]) -> bool {
    fold(header.iter().map(|&word| u64::from(u32::from_ne_bytes(word))).sum()) == 0xffff
}

/// Whether `bytes` hold a right checksum.
#[inline]
pub fn is_right(bytes: &[u8]) -> bool {
    of(bytes) == 0
}
