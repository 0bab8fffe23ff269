//! Every method on every scene, as one table and as a heat map.

use indexmap::{IndexMap, IndexSet};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::document::{Document, Table};
use super::figure::{FONT, Figure, encode_png, failed, load_font};
use super::summary::{Block, Row, Summary};
use super::{ReportError, one_line, spell};

/// The name of its files.
pub(super) const NAME: &str = "matrix";
const HEADING: &str = "Mean F of every method on every scene";
/// The keys that a method settles for each scene, so that they belong to a cell and not to a row.
const OF_CELL: [&str; 4] = ["views", "supervision", "encoder", "training"];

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
                let run = row.run();
                let line = [
                    run.key.method.clone(),
                    row.changes(),
                    run.key.device.clone(),
                ];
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
                _ if scene.is_simulated => format!("simulated, {}", spell(&scene.params)),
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
        Document {
            title: HEADING.to_owned(),
            tables: vec![Table { caption: "Mean F over the whole cloud, in per cent, ± its standard deviation over the draws".to_owned(), header, rows }],
            notes: notes.collect(),
        }
    }

    pub fn figure(&self) -> Result<Figure, ReportError> {
        let counts = [self.blocks.len(), self.lines.len()];
        let [width, height] =
            [0, 1].map(|axis| (MARGINS[axis] + CELL[axis] * counts[axis] as i32 + 20) as u32);
        let (mut svg, mut pixels) = (String::new(), vec![0; 3 * width as usize * height as usize]);
        self.draw(SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area())?;
        self.draw(BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area())?;
        Ok(Figure {
            name: NAME.to_owned(),
            heading: HEADING.to_owned(),
            svg: Some(svg),
            png: encode_png(&pixels, width)?,
        })
    }

    fn draw<Backend: DrawingBackend>(
        &self,
        page: DrawingArea<Backend, Shift>,
    ) -> Result<(), ReportError> {
        load_font();
        let write = |text: &str, place, size: i32, colour: &RGBColor, side| {
            let style = TextStyle::from((FONT, size))
                .color(colour)
                .pos(Pos::new(side, VPos::Center));
            page.draw(&Text::new(one_line(text), place, style))
                .map_err(failed)
        };
        let corner = |column: usize, line: usize| {
            (
                MARGINS[0] + CELL[0] * column as i32,
                MARGINS[1] + CELL[1] * line as i32,
            )
        };
        page.fill(&WHITE).map_err(failed)?;
        write(
            &format!("{HEADING} (%), over the whole cloud"),
            (20, 28),
            24,
            &BLACK,
            HPos::Left,
        )?;
        for (column, Block { scene, .. }) in self.blocks.iter().enumerate() {
            let (left, top) = corner(column, 0);
            let kinds = [
                (scene.is_simulated, "simulated"),
                (scene.stand_in.is_some(), "stand-in"),
            ];
            let kind = kinds
                .into_iter()
                .find(|(applies, _)| *applies)
                .map_or("", |(_, kind)| kind);
            write(
                &scene.name,
                (left + CELL[0] / 2, top - 36),
                15,
                &BLACK,
                HPos::Center,
            )?;
            write(
                kind,
                (left + CELL[0] / 2, top - 16),
                15,
                &BLACK,
                HPos::Center,
            )?;
        }
        for (line, ([method, settings, _], rows)) in self.lines.iter().enumerate() {
            let middle = corner(0, line).1 + CELL[1] / 2;
            let lift = if settings.is_empty() { 0 } else { 8 };
            write(
                method,
                (MARGINS[0] - 12, middle - lift),
                18,
                &BLACK,
                HPos::Right,
            )?;
            write(
                settings,
                (MARGINS[0] - 12, middle + 12),
                13,
                &BLACK,
                HPos::Right,
            )?;
            for (column, &row) in rows.iter().enumerate() {
                let ((left, top), score) = (
                    corner(column, line),
                    row.and_then(Row::mean_f).map(|f| f.mean),
                );
                let fill = score.map_or(RGBColor(0xee, 0xee, 0xee), shade);
                let ends = [(left + 1, top + 1), (left + CELL[0] - 1, top + CELL[1] - 1)];
                page.draw(&Rectangle::new(ends, fill.filled()))
                    .map_err(failed)?;
                let ink = if score.is_some_and(|score| score < 75.0) {
                    WHITE
                } else {
                    BLACK
                };
                write(
                    &text(row),
                    (left + CELL[0] / 2, middle),
                    18,
                    &ink,
                    HPos::Center,
                )?;
            }
        }
        page.present().map_err(failed)
    }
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

/// Why a cell lacks draws, or else what its method saw and learnt from.
fn remark(row: &Row) -> String {
    let problems = row.problems();
    if problems.is_empty() {
        return spell(
            row.run()
                .shown
                .iter()
                .filter(|(key, _)| OF_CELL.contains(&key.as_str())),
        );
    }
    Vec::from_iter(problems).join("; ")
}

fn shade(score: f64) -> RGBColor {
    let along = ((score - 40.0) / 30.0).clamp(0.0, 2.0);
    let stop = (along as usize).min(1);
    let (from, to) = (SCALE[stop], SCALE[stop + 1]);
    let [red, green, blue] =
        [0, 1, 2].map(|part| (from[part] + (along - stop as f64) * (to[part] - from[part])) as u8);
    RGBColor(red, green, blue)
}
