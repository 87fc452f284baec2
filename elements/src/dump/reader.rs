//! A window that moves through a file.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::Input;

const READ_SIZE: usize = 1 << 15;
/// A payload of the greatest length fits, even if each byte is an escape.
const MAX_LINE: usize = 1 << 20;

#[derive(Default)]
pub struct Reader {
    /// None once it has ended.
    input: Option<Box<dyn Input>>,
    buffer: Vec<u8>,
    /// Where the unread part of the buffer starts and ends.
    start: usize,
    end: usize,
    position: u64,
    /// The last line ended with a carriage return, so a line feed may belong to it.
    after_return: bool,
}

impl Reader {
    pub fn new(input: Box<dyn Input>) -> Self {
        Self { input: Some(input), ..Self::default() }
    }

    pub fn of_bytes(buffer: Vec<u8>) -> Self {
        Self { end: buffer.len(), buffer, ..Self::default() }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    fn unread(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// False at the end of the file.
    fn read_more(&mut self) -> Result<bool, String> {
        let Some(mut input) = self.input.take() else { return Ok(false) };
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.buffer.len() - self.end < READ_SIZE / 2 {
            self.buffer.resize(self.end + READ_SIZE, 0);
        }
        let count = input.read(&mut self.buffer[self.end..])?;
        self.end += count;
        self.input = (count > 0).then_some(input);
        Ok(count > 0)
    }

    /// The next `len` bytes, or fewer at the end of the file.
    pub fn peek(&mut self, len: usize) -> Result<&[u8], String> {
        while self.unread().len() < len && self.read_more()? {}
        Ok(&self.unread()[..len.min(self.unread().len())])
    }

    pub fn take(&mut self, len: usize) -> Result<&[u8], String> {
        let len = self.peek(len)?.len();
        self.start += len;
        self.position += len as u64;
        Ok(&self.buffer[self.start - len..self.start])
    }

    /// False if the file ends first.
    pub fn skip(&mut self, len: u64) -> Result<bool, String> {
        let end = self.position.saturating_add(len);
        while self.position < end
            && !self.take((end - self.position).min(READ_SIZE as u64) as usize)?.is_empty()
        {}
        Ok(self.position == end)
    }

    /// The next line without its end, which is that of Unix, Windows or the old Mac OS.
    pub fn line(&mut self) -> Result<Option<&[u8]>, String> {
        self.finish_line()?;
        let mut searched = 0;
        loop {
            if let Some(at) = self.unread()[searched..].iter().position(|byte| matches!(byte, b'\n' | b'\r'))
            {
                let len = searched + at;
                self.after_return = self.unread()[len] == b'\r';
                return Ok(Some(&self.take(len + 1)?[..len]));
            }
            searched = self.unread().len();
            if searched > MAX_LINE {
                return Err(format!("the line is longer than the limit of {} MiB", MAX_LINE >> 20));
            }
            if !self.read_more()? {
                return Ok(Some(self.take(searched)?).filter(|line| !line.is_empty()));
            }
        }
    }

    /// Passes what is left of the last line's end.
    pub fn finish_line(&mut self) -> Result<(), String> {
        if core::mem::take(&mut self.after_return) && self.peek(1)? == b"\n" {
            self.take(1)?;
        }
        Ok(())
    }

    /// Passes a byte-order mark, and from then on gives UTF-8 whatever the mark said.
    pub fn into_text(mut self) -> Result<Self, String> {
        let unit = match self.peek(3)? {
            [0xff, 0xfe, ..] => u16::from_le_bytes,
            [0xfe, 0xff, ..] => u16::from_be_bytes,
            start => {
                let mark = if start == "\u{feff}".as_bytes() { 3 } else { 0 };
                self.take(mark)?;
                return Ok(self);
            }
        };
        self.take(2)?;
        Ok(Self::new(Box::new(Utf16 { wide: self, unit })))
    }
}

struct Utf16 {
    wide: Reader,
    unit: fn([u8; 2]) -> u16,
}

impl Input for Utf16 {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, String> {
        let mut len = 0;
        while len + 4 <= buffer.len() {
            let units = self.wide.peek(4)?.as_chunks().0.iter().map(|&pair| (self.unit)(pair));
            let Some(letter) = char::decode_utf16(units).next() else { break };
            let letter = letter.unwrap_or(char::REPLACEMENT_CHARACTER);
            self.wide.take(2 * letter.len_utf16())?;
            len += letter.encode_utf8(&mut buffer[len..]).len();
        }
        Ok(len)
    }
}
