//! The finished runs of an experiment, under the names that its tables give them.

use super::summary::{Block, Row, Summary};
use crate::experiment::store::{Measurement, Run, Store, StoreError};

/// A scene that has a finished run.
pub struct FinishedScene {
    /// Its name, and whether it is simulated or a stand-in.
    pub heading: String,
    /// In the order of the table.
    pub runs: Vec<FinishedRun>,
}

/// One draw of a row.
pub struct FinishedRun {
    /// The row's method and settings.
    pub label: String,
    /// What was run.
    pub run: Run,
    /// What came of it.
    pub measurement: Measurement,
}

/// The scenes of `experiment` that have finished runs.
pub fn finished_scenes(store: &Store, experiment: &str) -> Result<Vec<FinishedScene>, StoreError> {
    let scene = |block: &Block| {
        let mut runs = Vec::new();
        for row in block.scored() {
            let is_namesake = |other: &&Row| other.label() == row.label();
            let label = match block.scored().filter(is_namesake).count() {
                1 => row.label(),
                _ => format!("{} on {}", row.label(), row.run().key.device),
            };
            runs.extend(row.finished_runs().map(|(run, measurement)| FinishedRun {
                label: label.clone(),
                run: run.clone(),
                measurement: measurement.clone(),
            }));
        }
        (!runs.is_empty()).then(|| FinishedScene {
            heading: block.heading(),
            runs,
        })
    };
    Ok(Summary::read(store, experiment)?
        .blocks
        .iter()
        .filter_map(scene)
        .collect())
}
