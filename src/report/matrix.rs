//! Every method on every scene, as one table and as a heat map.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::document::Document;
use super::error::ReportError;
use super::figure::{Figure, Names, applicable};
use super::legend::grouped;
use super::plots::{HeatMap, MEAN_F, draws};
use super::summary::{Block, Row, Summary};
use super::table::Table;
use super::text::key_values;

/// The name of its files.
pub(super) const NAME: &str = "matrix";
const HEADING: &str = "Mean F of every method on every scene";
pub(super) const TUNED: &str =
    "Tuned on: defaults were chosen on the scene, so its scores may flatter.";
/// The keys that a method resolves for each scene, so that they belong to a cell and not to a row.
const CELL_KEYS: [&str; 4] = ["views", "supervision", "encoder", "training"];

pub(super) struct Matrix<'a> {
    pub blocks: &'a [Block],
    /// By method, settings and device: its row in each block.
    lines: IndexMap<[String; 3], Vec<Option<&'a Row>>>,
}

impl<'a> Matrix<'a> {
    pub fn new(summary: &'a Summary) -> Self {
        let (blocks, mut lines) = (&summary.blocks[..], IndexMap::new());
        for (column, block) in blocks.iter().enumerate() {
            for row in &block.rows {
                let key = &row.run().key;
                let line = [row.title(), row.changes(), key.device.clone()];
                lines
                    .entry(line)
                    .or_insert_with(|| vec![None; blocks.len()])[column] = Some(row);
            }
        }
        Self { blocks, lines }
    }

    /// The table, with a numbered note for each cell that needs one.
    pub fn document(&self) -> Document {
        let mut remarks = IndexSet::new();
        let mut marked = |text: String, remark: String| match &remark[..] {
            "" => text,
            _ => format!("{text} [{}]", remarks.insert_full(remark).0 + 1),
        };
        let mut header = Vec::from(["Method", "Settings", "Device"].map(String::from));
        for Block { scene, .. } in self.blocks {
            let remark = match &scene.stand_in {
                _ if scene.is_simulated => format!("simulated, {}", key_values(&scene.params)),
                Some(note) => format!("a stand-in: {note}"),
                None => String::new(),
            };
            let tuned = scene
                .is_tuning
                .then_some("defaults were chosen on this scene".to_owned());
            let remark = [remark]
                .into_iter()
                .chain(tuned)
                .filter(|text| !text.is_empty())
                .join("; ");
            header.push(marked(scene.name.clone(), remark));
        }
        let line = |(names, rows): (&[String; 3], &Vec<Option<&Row>>)| {
            let cells = rows
                .iter()
                .map(|&row| marked(text(row), row.map(remark).unwrap_or_default()));
            names.iter().cloned().chain(cells).collect()
        };
        let rows = self.lines.iter().map(line).collect();
        let notes = remarks
            .iter()
            .zip(1..)
            .map(|(remark, number)| format!("[{number}] {}.", remark.trim_end_matches('.')));
        let caption =
            "Mean F over the whole cloud, in per cent, ± its standard deviation over the draws"
                .to_owned();
        Document {
            title: HEADING.to_owned(),
            tables: vec![Table {
                caption,
                header,
                rows,
            }],
            notes: notes.collect(),
        }
    }

    /// The indices of the blocks that have a score.
    pub fn scored_columns(&self) -> Vec<usize> {
        self.blocks
            .iter()
            .positions(|block| block.scored().next().is_some())
            .collect()
    }

    /// The short name of each line, and its row in each block.
    pub fn named_lines(&self) -> Vec<(String, &[Option<&'a Row>])> {
        let groups = grouped(self.lines.keys(), |[title, ..]| title);
        let name = |([title, changes, device], rows): (&[String; 3], &Vec<Option<&Row>>)| {
            let name = rows
                .iter()
                .flatten()
                .map(|row| row.name())
                .next()
                .unwrap_or(title);
            let has_one_device = self.lines.keys().all(|[.., other]| other == device);
            let has_changes = groups[title].len() > 1
                || name == title && !self.lines.keys().map(|[_, other, _]| other).all_equal();
            applicable([
                (true, name),
                (has_changes, changes),
                (!has_one_device, device),
            ])
        };
        self.lines
            .iter()
            .map(|line| (name(line), &line.1[..]))
            .collect()
    }

    /// The heat map, if there is a score.
    pub fn figures(&self) -> Result<Vec<Figure>, ReportError> {
        let columns = self.scored_columns();
        let cell = |row: Option<&Row>| match row.map(|row| (row.mean_f(), row.absence())) {
            Some((Some(f), _)) => Ok(f.mean),
            Some((None, "not applicable")) => Err("n/a"),
            Some((None, "failed")) => Err("fail"),
            _ => Err("–"),
        };
        let line = |(name, rows): (_, &[_])| {
            (
                name,
                columns.iter().map(|&column| cell(rows[column])).collect(),
            )
        };
        let map = HeatMap {
            scene_mark: None,
            quantity: MEAN_F,
            columns: columns
                .iter()
                .map(|&column| self.column_heading(column))
                .collect(),
            rows: self.named_lines().into_iter().map(line).collect(),
        };
        let has = |text| map.rows.iter().any(|(_, cells)| cells.contains(&Err(text)));
        let absent = self
            .blocks
            .iter()
            .filter(|block| block.scored().next().is_none());
        let absent = absent.map(|block| &block.scene.name).join(", ");
        let caption = applicable([
            (true, "Mean F over the whole cloud."),
            (
                true,
                &draws(&self.blocks.iter().flat_map(Block::scored).collect_vec()),
            ),
            (self.blocks.iter().any(|block| block.scene.is_tuning), TUNED),
            (has("n/a"), "n/a: the method does not apply to the scene."),
            (has("–"), "A dash: not run."),
            (
                !absent.is_empty(),
                &format!("No method has a score on {absent}."),
            ),
            (
                true,
                "The table gives the deviations, and the settings of each cell.",
            ),
        ]);
        let mut names = Names::default();
        let figure = |drawing| Figure::plot(names.next(NAME, None), HEADING, &caption, &drawing);
        map.draw().into_iter().map(figure).collect()
    }

    /// A scene's name, and whether it is simulated, a stand-in or tuned on.
    pub fn column_heading(&self, column: usize) -> [String; 2] {
        let (block, scene) = (&self.blocks[column], &self.blocks[column].scene);
        let namesakes = self
            .blocks
            .iter()
            .filter(|other| other.scene.name == scene.name);
        let values = namesakes
            .skip(1)
            .take(1)
            .flat_map(|_| scene.params.values());
        let remarks = block
            .kind()
            .into_iter()
            .chain(scene.is_tuning.then_some("tuned on"))
            .join(", ");
        let remarks = if remarks.is_empty() {
            remarks
        } else {
            format!("({remarks})")
        };
        [[&scene.name].into_iter().chain(values).join(" "), remarks]
    }
}

fn text(row: Option<&Row>) -> String {
    let Some(row) = row else {
        return "not run".to_owned();
    };
    match row.mean_f() {
        Some(spread) => spread.to_string(),
        None if row.run().scene.missing.is_some() => "data not present".to_owned(),
        None => row.absence().to_owned(),
    }
}

/// Why a cell lacks draws, or else its method's views and supervision.
pub(super) fn remark(row: &Row) -> String {
    let problems = row.problems();
    if !problems.is_empty() {
        return problems.iter().join("; ");
    }
    let shown = row.run().shown.iter();
    key_values(shown.filter(|(key, _)| CELL_KEYS.contains(&key.as_str())))
}
