//! The Internet checksum (RFC 1071).

/// From this length on, vector code makes up for its call and its set-up.
const LONG: usize = 128;

/// A partial sum of `bytes`, which start at an even offset. Partial sums and 16-bit words may be added together.
#[inline(always)]
pub fn sum(bytes: &[u8]) -> u64 {
    // The sum does not depend on byte order, so little-endian words are added and the result is swapped once.
    let sum = if bytes.len() < LONG { scalar_sum(bytes) } else { long_sum(bytes) }.swap_bytes();
    (sum >> 32) + (sum & 0xffff_ffff)
}

/// Adds with an end-around carry.
#[inline(always)]
fn add(sum: u64, word: u64) -> u64 {
    let (sum, carry) = sum.overflowing_add(word);
    sum + u64::from(carry)
}

#[inline(always)]
fn scalar_sum(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks::<8>();
    let tail = match bytes.last_chunk() {
        // The last word again, without the bytes that are in `words`.
        Some(&last) => u64::from_le_bytes(last) >> 1 >> (63 - 8 * rest.len()),
        None => rest.iter().rev().fold(0, |tail, &byte| tail << 8 | u64::from(byte)),
    };
    words.iter().fold(tail, |sum, &word| add(sum, u64::from_le_bytes(word)))
}

/// The compiler turns this into code for whatever vectors its caller may use.
#[inline(always)]
fn vector_sum(bytes: &[u8]) -> u64 {
    let (blocks, rest) = bytes.as_chunks::<64>();
    // The low halves are what is left of the wrapping sum without the high ones. This needs no carries or widening.
    let (mut wrapped, mut high) = ([0u64; 8], [0u64; 8]);
    for block in blocks {
        for ((wrapped, high), &word) in wrapped.iter_mut().zip(&mut high).zip(block.as_chunks().0) {
            let word = u64::from_le_bytes(word);
            (*wrapped, *high) = (wrapped.wrapping_add(word), *high + (word >> 32));
        }
    }
    let (wrapped, high) = (wrapped.into_iter().fold(0, u64::wrapping_add), high.into_iter().sum::<u64>());
    add(wrapped.wrapping_sub(high << 32) + high, scalar_sum(rest))
}

#[inline(never)]
#[allow(unsafe_code)]
fn long_sum(bytes: &[u8]) -> u64 {
    #[cfg(target_arch = "x86_64")]
    {
        cpufeatures::new!(avx2, "avx2");

        #[target_feature(enable = "avx2")]
        fn wide_sum(bytes: &[u8]) -> u64 {
            vector_sum(bytes)
        }

        if avx2::get() {
            // SAFETY: the processor has AVX2, and the system saves its registers.
            return unsafe { wide_sum(bytes) };
        }
    }
    vector_sum(bytes)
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

/// UDP sends a checksum of 0 as all ones, since there 0 means that it has none (RFC 768).
#[inline]
pub fn for_udp(checksum: u16) -> u16 {
    if checksum == 0 { 0xffff } else { checksum }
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
