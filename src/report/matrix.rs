//! Every method on every scene, as one table and as a heat map.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::document::Document;
use super::error::ReportError;
use super::figure::{FONT, Figure, Plot};
use super::summary::{Block, Row, Summary};
use super::table::Table;
use super::text::{key_values, one_line};

/// The name of its files.
pub(super) const NAME: &str = "matrix";
const HEADING: &str = "Mean F of every method on every scene";
/// The keys that a method resolves for each scene, so that they belong to a cell and not to a row.
const CELL_KEYS: [&str; 4] = ["views", "supervision", "encoder", "training"];

/// Sizes are in pixels.
const CELL: [i32; 2] = [170, 46];
const MARGINS: [i32; 2] = [200, 110];
/// Three stops of viridis, for a mean F of 40 or less, 70 and 100.
const SCALE: [[f64; 3]; 3] = [
    [68.0, 1.0, 84.0],
    [33.0, 145.0, 140.0],
    [253.0, 231.0, 37.0],
];

pub(super) struct Matrix<'a> {
    blocks: &'a [Block],
    /// By method, settings and device: its row in each block.
    lines: IndexMap<[String; 3], Vec<Option<&'a Row>>>,
}

impl<'a> Matrix<'a> {
    pub fn new(summary: &'a Summary) -> Self {
        let (blocks, mut lines) = (&summary.blocks[..], IndexMap::new());
        for (column, block) in blocks.iter().enumerate() {
            for row in &block.rows {
                let key = &row.run().key;
                let line = [key.method.clone(), row.changes(), key.device.clone()];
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

    pub fn figure(&self) -> Result<Figure, ReportError> {
        Figure::plot(NAME, HEADING, self)
    }
}

impl Plot for Matrix<'_> {
    fn size(&self) -> (u32, u32) {
        let (right, bottom) = corner(self.blocks.len(), self.lines.len());
        (right as u32 + 20, bottom as u32 + 20)
    }

    fn draw<B: DrawingBackend>(&self, page: &DrawingArea<B, Shift>) -> Result<(), ReportError> {
        let write = |text: &str, position, size: i32, colour: &RGBColor, side| {
            let anchor = Pos::new(side, VPos::Center);
            let style = TextStyle::from((FONT, size)).color(colour).pos(anchor);
            page.draw(&Text::new(one_line(text), position, style))
        };
        let title = format!("{HEADING} (%), over the whole cloud");
        write(&title, (20, 28), 24, &BLACK, HPos::Left)?;
        for (column, Block { scene, .. }) in self.blocks.iter().enumerate() {
            let (left, top) = corner(column, 0);
            let centre = left + CELL[0] / 2;
            let kind = match scene.stand_in {
                _ if scene.is_simulated => "simulated",
                Some(_) => "stand-in",
                None => "",
            };
            write(&scene.name, (centre, top - 36), 15, &BLACK, HPos::Center)?;
            write(kind, (centre, top - 16), 15, &BLACK, HPos::Center)?;
        }
        for (line, ([method, settings, _], rows)) in self.lines.iter().enumerate() {
            let (right, middle) = (MARGINS[0] - 12, corner(0, line).1 + CELL[1] / 2);
            let lift = if settings.is_empty() { 0 } else { 8 };
            write(method, (right, middle - lift), 18, &BLACK, HPos::Right)?;
            write(settings, (right, middle + 12), 13, &BLACK, HPos::Right)?;
            for (column, &row) in rows.iter().enumerate() {
                let (left, top) = corner(column, line);
                let score = row.and_then(Row::mean_f).map(|f| f.mean);
                let fill = score.map_or(RGBColor(0xee, 0xee, 0xee), shade);
                let ends = [(left + 1, top + 1), (left + CELL[0] - 1, top + CELL[1] - 1)];
                page.draw(&Rectangle::new(ends, fill.filled()))?;
                let is_dark = score.is_some_and(|score| score < 75.0);
                let colour = if is_dark { WHITE } else { BLACK };
                let centre = (left + CELL[0] / 2, middle);
                write(&text(row), centre, 18, &colour, HPos::Center)?;
            }
        }
        Ok(())
    }
}

/// The top left corner of a cell.
fn corner(column: usize, line: usize) -> (i32, i32) {
    let left = MARGINS[0] + CELL[0] * column as i32;
    (left, MARGINS[1] + CELL[1] * line as i32)
}

fn text(row: Option<&Row>) -> String {
    let Some(row) = row else {
        return "not run".to_owned();
    };
    match (row.mean_f(), row.problems().first()) {
        (Some(spread), _) => spread.to_string(),
        _ if row.run().scene.missing.is_some() => "data not present".to_owned(),
        (None, problem) => problem
            .and_then(|problem| problem.split(':').next())
            .unwrap_or_default()
            .to_owned(),
    }
}

/// Why a cell lacks draws, or else its method's views and supervision.
fn remark(row: &Row) -> String {
    let problems = row.problems();
    if !problems.is_empty() {
        return problems.iter().join("; ");
    }
    let shown = row.run().shown.iter();
    key_values(shown.filter(|(key, _)| CELL_KEYS.contains(&key.as_str())))
}

fn shade(score: f64) -> RGBColor {
    let along = ((score - 40.0) / 30.0).clamp(0.0, 2.0);
    let stop = (along as usize).min(1);
    let (from, to) = (SCALE[stop], SCALE[stop + 1]);
    let [red, green, blue] =
        [0, 1, 2].map(|part| (from[part] + (along - stop as f64) * (to[part] - from[part])) as u8);
    RGBColor(red, green, blue)
}
