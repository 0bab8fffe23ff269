//! Replaces the files of an experiment's folder without losing a result.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;

use super::figure::is_of_kind;
use super::{matrix, plots, renders};
use crate::experiment::store::Store;
use crate::support::files::{Draft, FileError, remove, write_atomically};

const SCORES: &str = "scores.csv";
/// The folder for a report that must not replace the earlier one.
const INCOMPLETE: &str = "incomplete";
/// Only some reports have these.
pub(super) const ROUNDS: &str = "rounds.csv";
pub(super) const ACROSS: &str = "across-scenes.csv";
pub(super) const RANK_TESTS: &str = "rank-tests.csv";
pub(super) const TEST_SCENES: &str = "test-scenes.csv";

pub(super) struct Folder {
    pub path: PathBuf,
    scores: String,
    has_same_scores: bool,
    is_set_aside: bool,
    /// Whether the present files have a finished run that the new ones lack.
    pub loses_runs: bool,
    /// Where they are then kept, as is any file that is removed.
    pub archive: PathBuf,
}

impl Folder {
    /// The folder of `experiment`, which is about to get these `scores`.
    pub fn new(store: &Store, experiment: &str, scores: String) -> Self {
        let mut path = store.tables_folder(experiment);
        let mut earlier = read_scores(&path);
        if loses_to_not_run(&earlier, &scores) {
            path.push(INCOMPLETE);
            earlier = read_scores(&path);
        }
        let lines: HashSet<_> = scores.lines().collect();
        let loses_runs = earlier
            .lines()
            .any(|line| line.contains(",ok,") && !lines.contains(line));
        Self {
            is_set_aside: path != store.tables_folder(experiment),
            path,
            has_same_scores: earlier == scores,
            loses_runs,
            archive: store.replaced_folder(experiment, earlier.as_bytes()),
            scores,
        }
    }

    /// Whether it is the folder of an incomplete report.
    pub fn is_set_aside(&self) -> bool {
        self.is_set_aside
    }

    /// The present content of a file, if it was made from the same runs.
    pub fn read_if_current(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.path.join(name))
            .ok()
            .filter(|_| self.has_same_scores)
    }

    /// The names of the files that it has now, in order.
    pub fn present(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .sorted()
            .collect()
    }

    /// Writes `files` and the scores, and removes the figures of earlier reports that are not among them.
    pub fn replace(&self, files: &[(String, Vec<u8>)]) -> Result<(), FileError> {
        let scores = [(SCORES.to_owned(), self.scores.clone().into_bytes())];
        let files = || files.iter().chain(&scores);
        let names = Vec::from_iter(files().map(|(name, _)| name.as_str()));
        let stale: Vec<_> = self
            .present()
            .into_iter()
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
        drafts.into_iter().try_for_each(Draft::publish)?;

        // This report supersedes an incomplete one. A file that the user put there stays, and so does the folder.
        let incomplete = self.path.join(INCOMPLETE);
        for entry in fs::read_dir(&incomplete).into_iter().flatten().flatten() {
            let name = entry.file_name().display().to_string();
            if is_optional(&name) || names.contains(&name.as_str()) {
                remove(&entry.path())?;
            }
        }
        fs::remove_dir(incomplete).ok();
        Ok(())
    }
}

/// Whether the folder of `experiment` holds a report with a finished run.
pub fn has_finished_report(store: &Store, experiment: &str) -> bool {
    let scores = read_scores(&store.tables_folder(experiment));
    runs(&scores).iter().any(|run| run.status == "ok")
}

/// The columns of `scores.csv` that identify a run, and its status.
#[derive(Deserialize, PartialEq, Eq, Hash)]
struct RunStatus {
    dataset: String,
    method: String,
    params: String,
    seed: u64,
    status: String,
}

fn read_scores(folder: &Path) -> String {
    fs::read_to_string(folder.join(SCORES)).unwrap_or_default()
}

fn runs(scores: &str) -> HashSet<RunStatus> {
    csv::Reader::from_reader(scores.as_bytes())
        .deserialize()
        .flatten()
        .collect()
}

/// Whether a finished run of the `earlier` scores is "not run" in the `new` ones.
///
/// A run that could not be prepared has unresolved parameters, so those are not compared.
fn loses_to_not_run(earlier: &str, new: &str) -> bool {
    let (earlier, new) = (runs(earlier), runs(new));
    let row = |run: &RunStatus| (run.dataset.clone(), run.method.clone(), run.seed);
    let not_run: HashSet<_> = new
        .iter()
        .filter(|run| run.status.starts_with("not run"))
        .map(row)
        .collect();
    earlier
        .difference(&new)
        .any(|run| run.status == "ok" && not_run.contains(&row(run)))
}

/// Whether some report writes a file of this name. Any other file is the user's.
fn is_optional(file: &str) -> bool {
    match file.split_once('.') {
        Some((name, "png")) if renders::heading(name).is_some() => true,
        Some((matrix::NAME, "md")) => true,
        Some((name, "png" | "svg" | "pdf")) => {
            plots::is_name(name) || is_of_kind(name, matrix::NAME)
        }
        _ => [ROUNDS, ACROSS, RANK_TESTS, TEST_SCENES].contains(&file),
    }
}
