//! Inputs that are a series of records: a head, a byte of length, and so many bytes.

/// The last may be cut short.
pub fn records<const HEAD: usize>(mut input: &[u8]) -> impl Iterator<Item = ([u8; HEAD], &[u8])> {
    std::iter::from_fn(move || {
        let (&head, rest) = input.split_first_chunk()?;
        let (&len, rest) = rest.split_first()?;
        let bytes;
        (bytes, input) = rest.split_at(usize::from(len).min(rest.len()));
        Some((head, bytes))
    })
}

pub fn record(head: &[u8], bytes: &[u8]) -> Vec<u8> {
    [head, &[bytes.len() as u8], bytes].concat()
}
