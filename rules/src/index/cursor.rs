//! Moves through JSON text that is known to be valid, without decoding what it passes.
//!
//! It checks nothing, which makes it quicker than a parser.

use std::borrow::Cow;

pub(super) struct Cursor<'a> {
    json: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(json: &'a str) -> Self {
        Self { json, at: 0 }
    }

    /// The first byte of the next value or closing bracket.
    pub(super) fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.json.as_bytes().get(self.at)? {
                b',' | b':' | b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Steps into the object or list that [`peek`](Self::peek) found.
    pub(super) fn enter(&mut self) {
        self.at += 1;
    }

    /// Whether the current object or list has more; steps out of it if not.
    pub(super) fn has_more(&mut self) -> bool {
        let ended = matches!(self.peek(), Some(b'}' | b']') | None);
        self.at += usize::from(ended);
        !ended
    }

    /// The key that [`has_more`](Self::has_more) found.
    pub(super) fn key(&mut self) -> Cow<'a, str> {
        let start = self.at;
        if self.pass_string() {
            Cow::Owned(serde_json::from_str(self.since(start)).unwrap_or_default())
        } else {
            Cow::Borrowed(self.json.get(start + 1..self.at - 1).unwrap_or_default())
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
            Some(b'"') => _ = self.pass_string(),
            Some(b'{' | b'[') => self.pass_brackets(),
            _ => self.pass_word(),
        }
    }

    pub(super) fn start_of_next(&mut self) -> usize {
        self.peek();
        self.at
    }

    /// The text that was passed from `start` on.
    pub(super) fn since(&self, start: usize) -> &'a str {
        self.json.get(start..self.at).unwrap_or_default()
    }

    fn rest(&self) -> &'a [u8] {
        self.json.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// Returns whether the string has an escape.
    #[inline(always)]
    fn pass_string(&mut self) -> bool {
        let mut escaped = false;
        self.at += 1;
        loop {
            let rest = self.rest();
            let stop = plain_length(rest);
            self.at += stop + 1;
            if rest.get(stop) != Some(&b'\\') {
                return escaped;
            }
            self.at += 1;
            escaped = true;
        }
    }

    fn pass_brackets(&mut self) {
        let mut depth = 0_usize;
        while let Some(byte) = self.json.as_bytes().get(self.at) {
            match byte {
                b'"' => {
                    self.pass_string();
                    continue;
                }
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            self.at += 1;
            if depth == 0 {
                return;
            }
        }
    }

    fn pass_word(&mut self) {
        self.at +=
            self.rest().iter().take_while(|byte| !matches!(byte, b',' | b'}' | b']')).count();
    }
}

/// How many bytes come before the first quote or backslash.
///
/// It tests eight at a time. JSON strings are mostly too short to repay a call to `memchr`.
#[inline(always)]
fn plain_length(bytes: &[u8]) -> usize {
    let eight = |byte| u64::from_le_bytes([byte; 8]);
    // The lowest bit that this sets is in the first byte that is zero.
    let zeros = |word: u64| word.wrapping_sub(eight(1)) & !word & eight(0x80);
    let (words, tail) = bytes.as_chunks();
    for (count, &word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(word);
        let stops = zeros(word ^ eight(b'"')) | zeros(word ^ eight(b'\\'));
        if stops != 0 {
            return count * 8 + stops.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| !matches!(byte, b'"' | b'\\')).count()
}
