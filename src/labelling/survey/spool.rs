//! Many growing byte strings in one temporary file, which has no name and so does not outlive a kill.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

const PAGE_BYTES: usize = 1 << 17;

pub(super) struct Spool {
    file: File,
    length: u64,
    /// The offsets of pages that can be used again.
    free: Vec<u64>,
}

/// One byte string. Its end, which is less than a page, is in memory.
#[derive(Default)]
pub(super) struct Bucket {
    pages: Vec<u64>,
    tail: Vec<u8>,
}

impl Bucket {
    pub fn len(&self) -> usize {
        self.pages.len() * PAGE_BYTES + self.tail.len()
    }
}

impl Spool {
    pub fn new(folder: &Path) -> io::Result<Self> {
        Ok(Self {
            file: tempfile::tempfile_in(folder)?,
            length: 0,
            free: Vec::new(),
        })
    }

    pub fn append(&mut self, bucket: &mut Bucket, mut bytes: &[u8]) -> io::Result<()> {
        while let Some(filling) = bytes.split_off(..PAGE_BYTES - bucket.tail.len()) {
            let offset = self.free.pop().unwrap_or(self.length);
            self.length = self.length.max(offset + PAGE_BYTES as u64);
            self.file.seek(SeekFrom::Start(offset))?;
            self.file.write_all(&bucket.tail)?;
            self.file.write_all(filling)?;
            bucket.pages.push(offset);
            bucket.tail.clear();
        }
        bucket.tail.extend(bytes);
        Ok(())
    }

    /// Appends the bytes of `bucket` to `out`.
    pub fn read(&mut self, bucket: &Bucket, out: &mut Vec<u8>) -> io::Result<()> {
        for &offset in &bucket.pages {
            let start = out.len();
            out.resize(start + PAGE_BYTES, 0);
            self.file.seek(SeekFrom::Start(offset))?;
            self.file.read_exact(&mut out[start..])?;
        }
        out.extend(&bucket.tail);
        Ok(())
    }

    pub fn release(&mut self, bucket: Bucket) {
        self.free.extend(bucket.pages);
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::support::random::generator;

    #[test]
    fn buckets_keep_their_bytes_and_reuse_pages() {
        let mut random = generator(0, "spool test", 0);
        let mut spool = Spool::new(&std::env::temp_dir()).unwrap();
        let mut buckets: [(Bucket, Vec<u8>); 3] = Default::default();
        for round in 0..60 {
            let (bucket, expected) = &mut buckets[round % 3];
            let bytes = vec![round as u8; random.random_range(0..2 * PAGE_BYTES)];
            spool.append(bucket, &bytes).unwrap();
            expected.extend(bytes);
            let mut found = Vec::new();
            spool.read(bucket, &mut found).unwrap();
            assert!(found == *expected && found.len() == bucket.len());
            if round % 4 == 0 {
                spool.release(std::mem::take(bucket));
                expected.clear();
            }
        }
        assert!(spool.length <= 24 * PAGE_BYTES as u64);
    }
}
