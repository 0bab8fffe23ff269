//! Files that know their kind, their format version and whether they are intact.
//!
//! The first line is `KIND FORMAT CHECKSUM`, and the checksum covers all that follows it.

use xxhash_rust::xxh3::xxh3_128;

/// A kind of file, in the format that this release writes.
#[derive(Debug, Clone, Copy)]
pub struct Envelope {
    /// The first word of the file.
    pub kind: &'static str,
    /// Raise it whenever the content changes shape.
    pub format: u32,
}

/// Why a file cannot be opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mismatch {
    /// It is another kind of file.
    Kind,
    /// It has this format version.
    Format(u32),
    /// It was cut off or changed.
    Checksum,
}

impl Envelope {
    /// The file that holds `content`.
    pub fn seal(self, content: &[u8]) -> Vec<u8> {
        [self.first_line(content).as_bytes(), content].concat()
    }

    /// Checks the kind and the format version, for which the start of a file is enough.
    pub fn check_start(self, file: &[u8]) -> Result<(), Mismatch> {
        let mut words = file.splitn(3, |&byte| byte == b' ');
        if words.next() != Some(self.kind.as_bytes()) {
            return Err(Mismatch::Kind);
        }
        match words
            .next()
            .and_then(|word| str::from_utf8(word).ok()?.parse().ok())
        {
            Some(format) if format == self.format => Ok(()),
            Some(format) => Err(Mismatch::Format(format)),
            None => Err(Mismatch::Checksum),
        }
    }

    /// The content of `file`.
    pub fn open(self, file: &[u8]) -> Result<&[u8], Mismatch> {
        self.check_start(file)?;
        match file.split_at_checked(self.first_line(&[]).len()) {
            Some((line, content)) if line == self.first_line(content).as_bytes() => Ok(content),
            _ => Err(Mismatch::Checksum),
        }
    }

    fn first_line(self, content: &[u8]) -> String {
        format!("{} {} {:032x}\n", self.kind, self.format, xxh3_128(content))
    }
}
