//! The summary that opens a report with several scenes.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itertools::Itertools;

use super::document::Document;
use super::legend::grouped;
use super::pooling::{joint_classes, joint_confusion};
use super::ranks::{LEVEL, Ranking};
use super::summary::{Block, Row, Spread, Summary};
use super::table::Table;
use super::text::{key_values, or_empty};
use crate::datasets::UNLABELLED;
use crate::experiment::store::{Measurement, Run, SceneSummary};
use crate::support::collections::distinct;

pub(super) const HEADING: &str = "Across scenes";

/// The runs of one seed, on each scene.
type Draw<'a> = [(&'a Run, &'a Measurement)];

pub(super) struct Across<'a> {
    /// One block for each scene that has a score.
    pub scenes: Vec<&'a Block>,
    /// The names of those that have none.
    left_out: Vec<&'a String>,
    pub lines: Vec<Line<'a>>,
    /// Of the [complete](Across::complete) lines, if there are two.
    pub ranking: Option<Ranking>,
}

/// One method with one set of values.
pub(super) struct Line<'a> {
    pub title: String,
    pub settings: String,
    pub device: String,
    /// Its row on each scene where it has a score.
    pub rows: Vec<&'a Row>,
    /// The mean over the scenes in each draw. Like the following, it needs a score on every scene.
    pub mean_f: Option<Spread>,
    pub pooled_iou: Option<Spread>,
    pub mean_rank: Option<f64>,
}

impl<'a> Across<'a> {
    /// The summary, if two scenes or more have scores.
    pub fn new(summary: &'a Summary) -> Option<Self> {
        let (scored, unscored): (Vec<_>, Vec<_>) =
            (summary.blocks.iter()).partition(|block| block.scored().next().is_some());
        // With its unlabelled points or without, a scene is one scene.
        let scenes = grouped(scored, |Block { scene, .. }| {
            let params = scene.params.iter().filter(|(key, _)| *key != UNLABELLED);
            (&scene.name, &scene.split, params.collect_vec())
        });
        if scenes.len() < 2 {
            return None;
        }

        let mut rows: IndexMap<_, IndexMap<_, _>> = IndexMap::new();
        for (scene, blocks) in scenes.values().enumerate() {
            for row in blocks.iter().flat_map(|block| block.scored()) {
                let first = blocks[0].rows[0].run().value(UNLABELLED);
                let unlabelled = row
                    .run()
                    .value(UNLABELLED)
                    .filter(|&value| Some(value) != first);
                let unlabelled = or_empty(unlabelled.map(|value| format!(" {UNLABELLED}={value}")));
                let settings = (row.changes() + &unlabelled).trim_start().to_owned();
                let names = [row.title(), settings, row.run().key.device.clone()];
                rows.entry(names).or_default().entry(scene).or_insert(row);
            }
        }
        let scenes = scenes.into_values().map(|blocks| blocks[0]).collect_vec();
        let summaries = scenes.iter().map(|block| &block.scene).collect_vec();
        let has_shared_classes = has_shared_classes(&summaries);
        let line = |(names, rows): (_, IndexMap<_, _>)| {
            Line::new(
                names,
                rows.into_values().collect(),
                scenes.len(),
                has_shared_classes,
            )
        };
        let mut lines = rows.into_iter().map(line).collect_vec();

        let complete = lines
            .iter_mut()
            .filter(|line| line.mean_f.is_some())
            .collect_vec();
        let scores = |line: &&mut Line| {
            line.rows
                .iter()
                .filter_map(|row| Some(row.mean_f()?.mean))
                .collect()
        };
        let ranking =
            (complete.len() > 1).then(|| Ranking::new(&complete.iter().map(scores).collect_vec()));
        for (line, &rank) in complete
            .into_iter()
            .zip(ranking.iter().flat_map(|ranking| &ranking.mean_ranks))
        {
            line.mean_rank = Some(rank);
        }
        let left_out = distinct(unscored.iter().map(|block| &block.scene.name)).collect();
        Some(Self {
            scenes,
            left_out,
            lines,
            ranking,
        })
    }

    /// The lines with a score on every scene.
    pub fn complete(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines.iter().filter(|line| line.mean_f.is_some())
    }

    /// The name of each complete line, with only the settings that tell it from the others of its method.
    pub fn short_names(&self) -> Vec<String> {
        let name = |line: &Line| {
            let peers = || self.complete().filter(|other| other.title == line.title);
            let tells =
                |setting: &&str| !peers().all(|other| other.settings.split(' ').contains(setting));
            let device = peers()
                .any(|other| other.device != line.device)
                .then_some(&line.device[..]);
            [line.rows[0].name()]
                .into_iter()
                .chain(line.settings.split(' ').filter(tells))
                .chain(device)
                .join(" ")
        };
        self.complete().map(name).collect()
    }

    /// What a picture of its scores must say, even without a caption.
    pub fn mark(&self) -> String {
        let marks = distinct(self.scenes.iter().filter_map(|block| block.mark())).join(", ");
        let including = (!marks.is_empty()).then(|| format!(", including {marks}"));
        format!("Over {} scenes{}", self.scenes.len(), or_empty(including))
    }

    pub fn document(&self) -> Document {
        let count = self.scenes.len();
        let has_pooled = self.lines.iter().any(|line| line.pooled_iou.is_some());
        let cells = |line: &Line| {
            let scenes = match line.rows.len() {
                all if all == count => count.to_string(),
                some => format!("{some} of {count}"),
            };
            let mut cells = vec![
                line.title.clone(),
                line.settings.clone(),
                line.device.clone(),
                scenes,
                or_empty(line.mean_f),
            ];
            cells.extend(has_pooled.then(|| or_empty(line.pooled_iou)));
            cells.extend(
                self.ranking
                    .as_ref()
                    .map(|_| or_empty(line.mean_rank.map(|rank| format!("{rank:.2}")))),
            );
            cells
        };
        let header = ["Method", "Settings", "Device", "Scenes", "Mean F"].into_iter();
        let header = header
            .chain(has_pooled.then_some("Pooled mIoU"))
            .chain(self.ranking.as_ref().map(|_| "Mean rank"));
        let marked = distinct(self.scenes.iter().filter_map(|block| block.kind())).join(" and ");
        let marked =
            or_empty((!marked.is_empty()).then(|| format!(", with {marked} ones among them")));
        Document {
            title: HEADING.to_owned(),
            tables: vec![Table {
                caption: format!("Summary of {count} scenes{marked}"),
                header: header.map(String::from).collect(),
                rows: self.lines.iter().map(cells).collect(),
            }],
            notes: self.notes(has_pooled),
        }
    }

    fn notes(&self, has_pooled: bool) -> Vec<String> {
        let name = |block: &&Block| {
            let (scene, tuned) = (&block.scene, block.scene.is_tuning.then_some("tuned on"));
            let params = key_values(scene.params.iter().filter(|(key, _)| *key != UNLABELLED));
            let params = Some(&params[..]).filter(|params| !params.is_empty());
            match block
                .kind()
                .into_iter()
                .chain(params)
                .chain(tuned)
                .join(", ")
            {
                remarks if remarks.is_empty() => scene.name.clone(),
                remarks => format!("{} ({remarks})", scene.name),
            }
        };
        let names = self.scenes.iter().map(name).join(", ");
        let mut notes = vec![format!(
            "The summary's mean F gives the same weight to each of {names}."
        )];
        if !self.left_out.is_empty() {
            notes.push(format!(
                "The summary leaves out {}, where no row has a score.",
                self.left_out.iter().join(", ")
            ));
        }
        if self.complete().count() < self.lines.len() {
            notes.push("Only a row with a score on every scene is averaged and ranked.".to_owned());
        }
        notes.extend(has_pooled.then(|| {
            "Pooled mIoU is from the sum of the scenes' confusion matrices in each draw.".to_owned()
        }));
        notes.extend(self.tests());
        notes
    }

    /// The outcome of the tests, in words.
    pub fn tests(&self) -> Option<String> {
        let ranking = self.ranking.as_ref()?;
        let differing = ranking
            .pairs
            .iter()
            .filter(|pair| ranking.differs(pair))
            .count();
        let friedman = match ranking.friedman {
            ..0.001 => "p < 0.001".to_owned(),
            p => format!("p = {p:.3}"),
        };
        let pairs = if ranking.can_differ() {
            format!(
                "Pairs that differ by Wilcoxon's signed-rank test with Holm's correction, at the {}% level: {differing} of {}.",
                100.0 * LEVEL,
                ranking.pairs.len()
            )
        } else {
            format!(
                "Telling which pairs differ takes at least {} scenes.",
                ranking.scenes_needed()
            )
        };
        Some(format!(
            "Ranks are by mean F on each scene, and 1 is the best. Friedman's test gives {friedman}. {pairs}"
        ))
    }
}

impl<'a> Line<'a> {
    fn new(
        [title, settings, device]: [String; 3],
        rows: Vec<&'a Row>,
        scenes: usize,
        has_shared_classes: bool,
    ) -> Self {
        let runs = rows.iter().flat_map(|row| row.finished_runs());
        let mut draws = grouped(runs, |(run, _)| run.key.seed);
        draws.retain(|_, runs| runs.len() == scenes);
        let spread = |score: &dyn Fn(&Draw) -> f64| {
            Spread::of(&draws.values().map(|runs| score(runs)).collect_vec())
        };
        let classes = joint_classes(&rows.iter().map(|row| &row.run().scene).collect_vec());
        let pooled_iou =
            || spread(&|runs| joint_confusion(runs.iter().copied(), &classes).mean_iou());
        Self {
            mean_f: spread(&|runs| {
                runs.iter()
                    .map(|(_, draw)| draw.confusion.mean_f())
                    .sum::<f64>()
                    / scenes as f64
            }),
            pooled_iou: has_shared_classes.then(pooled_iou).flatten(),
            mean_rank: None,
            title,
            settings,
            device,
            rows,
        }
    }
}

/// Whether the catalogue lists the same classes for all. If it lists none, whether one of them has every class.
fn has_shared_classes(scenes: &[&SceneSummary]) -> bool {
    let all = joint_classes(scenes).len();
    let mut listed = scenes
        .iter()
        .map(|scene| BTreeSet::from_iter(&scene.listed_classes));
    match listed.all_equal_value() {
        Ok(listed) if !listed.is_empty() => true,
        _ if scenes.iter().all(|scene| scene.classes.len() == all) => true,
        Ok(_) => scenes.iter().any(|scene| scene.classes.len() == all),
        Err(_) => false,
    }
}
