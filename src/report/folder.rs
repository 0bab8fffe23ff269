//! Replaces the files of an experiment's folder without losing a result.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use super::{matrix, plots, renders};
use crate::experiment::store::Store;
use crate::support::files::{Draft, FileError, remove, write_atomically};

const SCORES: &str = "scores.csv";
/// Only some reports have it.
pub(super) const ROUNDS: &str = "rounds.csv";

pub(super) struct Folder {
    pub path: PathBuf,
    scores: String,
    has_same_scores: bool,
    /// Whether the present files have a finished run that the new ones lack.
    pub loses_runs: bool,
    /// Where they are then kept, as is any file that is removed.
    pub archive: PathBuf,
}

impl Folder {
    /// The folder of `experiment`, which is about to get these `scores`.
    pub fn new(store: &Store, experiment: &str, scores: String) -> Self {
        let path = store.tables_folder(experiment);
        let earlier = fs::read_to_string(path.join(SCORES)).unwrap_or_default();
        let lines: HashSet<_> = scores.lines().collect();
        let loses_runs = earlier
            .lines()
            .any(|line| line.contains(",ok,") && !lines.contains(line));
        Self {
            path,
            has_same_scores: earlier == scores,
            loses_runs,
            archive: store.replaced_folder(experiment, earlier.as_bytes()),
            scores,
        }
    }

    /// The present content of a file, if it was made from the same runs.
    pub fn read_if_current(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.path.join(name))
            .ok()
            .filter(|_| self.has_same_scores)
    }

    /// Writes `files` and the scores, and removes the figures of earlier reports that are not among them.
    pub fn replace(&self, files: &[(String, Vec<u8>)]) -> Result<(), FileError> {
        let scores = [(SCORES.to_owned(), self.scores.clone().into_bytes())];
        let files = || files.iter().chain(&scores);
        let names = Vec::from_iter(files().map(|(name, _)| name.as_str()));
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let present = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let stale: Vec<_> = present
            .filter(|name| is_optional(name) && !names.contains(&name.as_str()))
            .collect();

        // All are written before any is replaced, so that a full disk leaves the earlier report whole. The scores come
        // last, so that matching scores imply that the other files are current.
        let drafts = files()
            .map(|(name, content)| Draft::new(&self.path.join(name), content))
            .collect::<Result<Vec<_>, _>>()?;

        let replaced = names.iter().copied().filter(|_| self.loses_runs);
        for name in replaced.chain(stale.iter().map(String::as_str)) {
            let kept = self.archive.join(name);
            // Copied only once, because after an interruption some files here are already new.
            if let (Ok(content), false) = (fs::read(self.path.join(name)), kept.exists()) {
                write_atomically(&kept, &content)?;
            }
        }
        for name in stale {
            remove(&self.path.join(name))?;
        }
        drafts.into_iter().try_for_each(Draft::publish)
    }
}

/// Whether some report writes a file of this name. Any other file is the user's.
fn is_optional(file: &str) -> bool {
    match file.split_once('.') {
        Some((name, "png")) if renders::KINDS.iter().any(|(kind, _)| *kind == name) => true,
        Some((matrix::NAME, "md" | "png" | "svg")) => true,
        Some((name, "png" | "svg")) => plots::is_name(name),
        _ => file == ROUNDS,
    }
}
