//! Moves through JSON text that is known to be valid, without decoding it.
//!
//! It validates nothing, which makes it faster than a parser.

use std::borrow::Cow;

pub(super) struct Cursor<'a> {
    json: &'a str,
    position: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(json: &'a str) -> Self {
        Self { json, position: 0 }
    }

    /// The first byte of the next value or closing bracket.
    pub(super) fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.json.as_bytes().get(self.position)? {
                b',' | b':' | b' ' | b'\n' | b'\r' | b'\t' => self.position += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Steps into the object or list that [`peek`](Self::peek) found.
    pub(super) fn enter(&mut self) {
        self.position += 1;
    }

    /// Whether the current object or list has another member. If not, steps out of it.
    pub(super) fn has_more(&mut self) -> bool {
        let ended = matches!(self.peek(), Some(b'}' | b']') | None);
        self.position += usize::from(ended);
        !ended
    }

    /// The key that [`has_more`](Self::has_more) found.
    pub(super) fn key(&mut self) -> Cow<'a, str> {
        let start = self.position;
        if self.skip_string() {
            Cow::Owned(serde_json::from_str(self.since(start)).unwrap_or_default())
        } else {
            Cow::Borrowed(self.json.get(start + 1..self.position - 1).unwrap_or_default())
        }
    }

    /// The text of the next value.
    pub(super) fn value(&mut self) -> &'a str {
        let start = self.start_of_next();
        self.skip();
        self.since(start)
    }

    /// Moves past the next value.
    pub(super) fn skip(&mut self) {
        match self.peek() {
            Some(b'"') => _ = self.skip_string(),
            Some(b'{' | b'[') => self.skip_brackets(),
            _ => self.skip_literal(),
        }
    }

    pub(super) fn start_of_next(&mut self) -> usize {
        self.peek();
        self.position
    }

    /// The text from `start` to the current position.
    pub(super) fn since(&self, start: usize) -> &'a str {
        self.json.get(start..self.position).unwrap_or_default()
    }

    fn rest(&self) -> &'a [u8] {
        self.json.as_bytes().get(self.position..).unwrap_or_default()
    }

    /// Returns whether the string has an escape.
    #[inline(always)]
    fn skip_string(&mut self) -> bool {
        let mut escaped = false;
        self.position += 1;
        loop {
            let rest = self.rest();
            let stop = unescaped_length(rest);
            self.position += stop + 1;
            if rest.get(stop) != Some(&b'\\') {
                return escaped;
            }
            self.position += 1;
            escaped = true;
        }
    }

    fn skip_brackets(&mut self) {
        let mut depth = 0_usize;
        while let Some(byte) = self.json.as_bytes().get(self.position) {
            match byte {
                b'"' => {
                    self.skip_string();
                    continue;
                }
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            self.position += 1;
            if depth == 0 {
                return;
            }
        }
    }

    fn skip_literal(&mut self) {
        self.position +=
            self.rest().iter().take_while(|byte| !matches!(byte, b',' | b'}' | b']')).count();
    }
}

/// The number of bytes before the first quote or backslash.
///
/// It tests eight bytes at a time. Most JSON strings are too short for `memchr` to be faster.
#[inline(always)]
fn unescaped_length(bytes: &[u8]) -> usize {
    let repeat = |byte| u64::from_le_bytes([byte; 8]);
    // The lowest bit that this sets is in the first byte that is zero.
    let zeros = |word: u64| word.wrapping_sub(repeat(1)) & !word & repeat(0x80);
    let (words, tail) = bytes.as_chunks();
    for (count, &word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(word);
        let stops = zeros(word ^ repeat(b'"')) | zeros(word ^ repeat(b'\\'));
        if stops != 0 {
            return count * 8 + stops.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| !matches!(byte, b'"' | b'\\')).count()
}
