//! The labels that each piece gives the points of a tile. They wait on the disk until the tile is complete.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::cloud::Class;
use crate::formats::Predictions;
use crate::support::files::{FileError, write_atomically};

const NO_CLASS: Class = Class::MAX;
const BUFFER_ANSWERS: usize = 4096;

/// What became of one point.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed)]
pub(super) struct Answer {
    index: u32,
    confidence: f32,
    class: Class,
    is_changed: u8,
}

impl Answer {
    /// `is_changed` says that the point had another class.
    pub fn new(index: u32, class: Option<Class>, confidence: f32, is_changed: bool) -> Self {
        Self {
            index,
            confidence,
            class: class.unwrap_or(NO_CLASS),
            is_changed: is_changed.into(),
        }
    }
}

/// `answers` are in the order of their tile.
pub(super) fn write(path: &Path, answers: &[Answer]) -> Result<(), FileError> {
    write_atomically(path, bytemuck::cast_slice(answers))
}

/// It is told the class and the confidence of the points of each file as they are written, in order.
pub type OnWritten<'a> = &'a (dyn Fn(&[(Option<Class>, f32)]) + Sync);

/// The answers of all pieces of a tile, merged into its order as the writer asks for them.
pub(super) struct Merged<'a> {
    on_written: OnWritten<'a>,
    count: usize,
    progress: Mutex<Merging>,
}

pub(super) struct Merging {
    cursors: Vec<Cursor>,
    /// How many points have had each class so far.
    pub sizes: Vec<usize>,
    pub changed: usize,
}

/// It opens its file for each read, as a tile may have more pieces than a process may have open files.
struct Cursor {
    path: PathBuf,
    offset: u64,
    buffer: VecDeque<Answer>,
    is_at_end: bool,
}

impl<'a> Merged<'a> {
    pub fn new(
        paths: impl Iterator<Item = PathBuf>,
        count: usize,
        classes: usize,
        on_written: OnWritten<'a>,
    ) -> Self {
        let cursor = |path| Cursor {
            path,
            offset: 0,
            buffer: VecDeque::new(),
            is_at_end: false,
        };
        Self {
            on_written,
            count,
            progress: Mutex::new(Merging {
                cursors: paths.map(cursor).collect(),
                sizes: vec![0; classes],
                changed: 0,
            }),
        }
    }

    pub fn finish(self) -> Merging {
        (self.progress.into_inner()).unwrap_or_else(PoisonError::into_inner)
    }
}

impl Predictions for Merged<'_> {
    fn count(&self) -> usize {
        self.count
    }

    fn next(&self, points: Range<usize>) -> io::Result<Vec<(Option<Class>, f32)>> {
        let merging = &mut *self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        let mut predictions = vec![(None, 0.0); points.len()];
        for cursor in &mut merging.cursors {
            while let Some(answer) = cursor.next_before(points.end)? {
                let damaged = || io::Error::other(format!("{} is damaged", cursor.path.display()));
                let slot = (answer.index as usize).checked_sub(points.start);
                let class = Some(answer.class).filter(|&class| class != NO_CLASS);
                predictions[slot.ok_or_else(damaged)?] = (class, answer.confidence);
                if let Some(class) = class {
                    *(merging.sizes.get_mut(usize::from(class))).ok_or_else(damaged)? += 1;
                }
                merging.changed += usize::from(answer.is_changed);
            }
        }
        (self.on_written)(&predictions);
        Ok(predictions)
    }
}

impl Cursor {
    fn next_before(&mut self, end: usize) -> io::Result<Option<Answer>> {
        if self.buffer.is_empty() && !self.is_at_end {
            let wanted = BUFFER_ANSWERS * size_of::<Answer>();
            let (mut file, mut bytes) = (File::open(&self.path)?, Vec::with_capacity(wanted));
            file.seek(SeekFrom::Start(self.offset))?;
            self.offset += file.take(wanted as u64).read_to_end(&mut bytes)? as u64;
            self.is_at_end = bytes.len() < wanted;
            let answers = bytes.chunks_exact(size_of::<Answer>());
            (self.buffer).extend(answers.map(bytemuck::pod_read_unaligned::<Answer>));
        }
        Ok((self.buffer).pop_front_if(|answer| (answer.index as usize) < end))
    }
}
