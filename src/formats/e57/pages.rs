//! The bytes of an E57 file without the checksum that ends each of its pages.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use crate::formats::binary::open_at;

const PAGE_BYTES: usize = 1024;
const CONTENT_BYTES: usize = PAGE_BYTES - 4;
const BUFFER_BYTES: usize = 1 << 16;

pub(super) struct Pages {
    file: BufReader<File>,
    page: [u8; PAGE_BYTES],
    /// The bytes of the page that have been read.
    position: usize,
}

impl Pages {
    /// From an `offset` that counts the checksums too.
    pub fn open(path: &Path, offset: u64) -> io::Result<Self> {
        let position = offset % PAGE_BYTES as u64;
        let mut pages = Self {
            file: BufReader::with_capacity(BUFFER_BYTES, open_at(path, offset - position)?),
            page: [0; PAGE_BYTES],
            position: position as usize,
        };
        pages.load()?;
        Ok(pages)
    }

    fn load(&mut self) -> io::Result<()> {
        self.file.read_exact(&mut self.page)?;
        let (content, checksum) = self.page.split_at(CONTENT_BYTES);
        // Unlike all other numbers of the format, it is big-endian.
        let is_intact = crc32c::crc32c(content).to_be_bytes() == checksum;
        is_intact
            .then_some(())
            .ok_or_else(|| io::Error::other("a page fails its checksum"))
    }
}

impl Read for Pages {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.position >= CONTENT_BYTES {
            self.load()?;
            self.position = 0;
        }
        let count = (&self.page[self.position..CONTENT_BYTES]).read(bytes)?;
        self.position += count;
        Ok(count)
    }
}
