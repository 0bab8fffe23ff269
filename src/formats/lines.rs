//! Cuts text into blocks of whole lines, so that memory does not grow with the file.

use std::io::Read;

use super::error::{Cause, Result};

/// Also the limit on the length of a line.
pub(super) const BLOCK_BYTES: usize = 1 << 20;

/// A line of a file.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    /// Counting from 1.
    pub line: usize,
    pub bytes: &'a [u8],
}

/// Consecutive lines. Each ends with LF, CRLF or CR.
pub(super) struct Lines {
    first: usize,
    count: usize,
    bytes: Vec<u8>,
}

impl Lines {
    fn new(first: usize, bytes: Vec<u8>) -> Self {
        let feeds = memchr::memchr_iter(b'\n', &bytes).count();
        let is_bare_return = |(&byte, &next): (&u8, &u8)| (byte == b'\r') & (next != b'\n');
        let returns = memchr::memchr(b'\r', &bytes).map_or(0, |_| {
            let pairs = bytes.iter().zip(&bytes[1..]);
            let inner: u32 = pairs.map(|pair| u32::from(is_bare_return(pair))).sum();
            inner as usize + usize::from(bytes.ends_with(b"\r"))
        });
        Self {
            first,
            count: feeds + returns,
            bytes,
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Each line without its end, and without a byte-order mark.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let (mut rest, mut line) = (&self.bytes[..], self.first - 1);
        std::iter::from_fn(move || {
            let (bytes, end) = rest.split_at(memchr::memchr2(b'\n', b'\r', rest)?);
            (rest, line) = (end.strip_prefix(b"\r\n").unwrap_or(&end[1..]), line + 1);
            let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
            Some(Row { line, bytes })
        })
    }
}

pub(super) fn blocks(mut text: impl Read) -> impl Iterator<Item = Result<Lines>> {
    // The start of the line that the last block cut, until the text ends.
    let (mut rest, mut line) = (Some(Vec::new()), 1);
    let mut next = move || {
        let Some(mut bytes) = rest.take() else {
            return Ok(None);
        };
        let free = BLOCK_BYTES - bytes.len();
        bytes.reserve_exact(free);
        text.by_ref().take(free as u64).read_to_end(&mut bytes)?;
        if bytes.len() < BLOCK_BYTES {
            bytes.push(b'\n');
        } else {
            // A CR at the very end may be half of a CRLF.
            let whole = bytes.strip_suffix(b"\r").unwrap_or(&bytes);
            let end = memchr::memrchr2(b'\n', b'\r', whole).ok_or_else(|| {
                let cause =
                    format!("the line is longer than {BLOCK_BYTES} bytes; is this a text file?");
                Cause::Line(line, cause)
            })?;
            rest = Some(bytes.split_off(end + 1));
        }
        let lines = Lines::new(line, bytes);
        line += lines.count;
        Ok(Some(lines))
    };
    std::iter::from_fn(move || next().transpose())
}
