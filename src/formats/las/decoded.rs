//! A temporary copy of the decompressed records of a LAZ file, which is several times as fast to read again.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::formats::binary::read_blocks;
use crate::formats::error::Result;

/// For all copies together. A file that does not fit is decompressed each time.
static FREE_BYTES: AtomicUsize = AtomicUsize::new(i32::MAX as usize);
/// Each copy counts as at least this large, which limits the number of open files.
const MIN_BYTES: usize = 1 << 24;

type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

#[derive(Default)]
pub(in crate::formats) struct Decoded(Mutex<State>);

#[derive(Default)]
struct State {
    /// Where a copy is wanted.
    folder: Option<PathBuf>,
    copy: Option<(File, Lease)>,
}

struct Lease(usize);

impl Lease {
    fn new(bytes: usize) -> Option<Self> {
        let bytes = bytes.max(MIN_BYTES);
        let take = |free: usize| free.checked_sub(bytes);
        let taken = FREE_BYTES.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take);
        taken.ok().map(|_| Self(bytes))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        FREE_BYTES.fetch_add(self.0, Ordering::Relaxed);
    }
}

impl Decoded {
    /// Drops any copy. With a `folder`, the next reading makes one there.
    pub fn keep_in(&self, folder: Option<&Path>) {
        *self.state() = State {
            folder: folder.map(Path::to_owned),
            copy: None,
        };
    }

    pub(super) fn is_wanted(&self) -> bool {
        self.state().folder.is_some()
    }

    /// Passes `count` records of `stride` bytes to `sink`, from the copy or else from `decode`.
    pub(super) fn for_each_block(
        &self,
        size @ (count, stride): (usize, usize),
        mut sink: impl FnMut(&[u8]) -> Result<()>,
        decode: impl FnOnce(Sink) -> Result<()>,
    ) -> Result<()> {
        let (folder, copy) = {
            let mut state = self.state();
            (state.folder.clone(), state.copy.take())
        };
        let copy = if let Some((mut file, lease)) = copy {
            file.rewind()?;
            read_blocks(&file, size, sink)?;
            Some((file, lease))
        } else {
            let lease = folder.and_then(|folder| Some((folder, Lease::new(count * stride)?)));
            let mut copy = lease
                .and_then(|(folder, lease)| Some((tempfile::tempfile_in(folder).ok()?, lease)));
            decode(&mut |records| {
                // The copy only saves time, so a full disk is no error here.
                copy.take_if(|(file, _)| file.write_all(records).is_err());
                sink(records)
            })?;
            copy
        };
        self.state().copy = copy;
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
