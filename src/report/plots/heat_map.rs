//! A table of scores as coloured cells, at the width of one column. Lengths are in points.

use itertools::Itertools;

use crate::report::drawing::font::{self, LINE};
use crate::report::drawing::{Anchor, BLACK, Drawing, Pen, WHITE, mix};
use crate::report::figure::{COLUMN, parts};
use crate::support::palette::{Colour, rgb};

/// Viridis.
const SCALE: [u32; 9] = [
    0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725,
];
/// The widths of a cell for a whole number, and for one with a decimal or under a heading of two lines.
const CELL_WIDTHS: [f64; 2] = [13.5, 18.0];
/// The least and the most room for the names of the rows.
const NAME_WIDTHS: [f64; 2] = [55.0, 125.0];
const MAX_HEADING: f64 = 100.0;
/// A map with more lines of text in its rows is drawn in parts.
const MAX_LINES: usize = 40;

pub struct HeatMap {
    /// Names a simulated or stand-in scene as such.
    pub scene_mark: Option<String>,
    /// The label of the colour bar.
    pub quantity: &'static str,
    /// A name, and a remark that may be empty.
    pub columns: Vec<[String; 2]>,
    /// A name, and for each column a score or a few letters on why there is none.
    pub rows: Vec<(String, Vec<Result<f64, &'static str>>)>,
}

impl HeatMap {
    pub fn draw(&self) -> Vec<Drawing> {
        let has_remarks = self.columns.iter().any(|[_, remark]| !remark.is_empty());
        let min_cell = CELL_WIDTHS[usize::from(has_remarks)];
        let columns = (0..self.columns.len()).collect_vec();
        let mut drawings = Vec::new();
        for columns in parts(
            &columns,
            ((COLUMN - NAME_WIDTHS[0] - 5.0) / min_cell) as usize,
        ) {
            let room = (COLUMN - 5.0 - min_cell * columns.len() as f64).min(NAME_WIDTHS[1]);
            let names = self
                .rows
                .iter()
                .map(|(name, _)| font::wrap(name, room))
                .enumerate()
                .collect_vec();
            let lines: usize = names.iter().map(|(_, name)| name.len()).sum();
            let rows = parts(&names, names.len().div_ceil(lines.div_ceil(MAX_LINES)));
            drawings.extend(rows.map(|rows| self.part(rows, columns)));
        }
        drawings
    }

    fn part(&self, rows: &[(usize, Vec<String>)], columns: &[usize]) -> Drawing {
        let mut drawing = Drawing::new(COLUMN);
        self.scene_mark
            .iter()
            .for_each(|mark| drawing.paragraph(mark));
        let left = font::max_width(rows.iter().flat_map(|(_, name)| name)) + 4.0;
        let cell = (COLUMN - 1.0 - left) / columns.len() as f64;
        let middle = |slot: usize| left + cell * (slot as f64 + 0.5);

        let texts = |column: usize| self.columns[column].iter().filter(|text| !text.is_empty());
        let is_level =
            font::max_width(columns.iter().flat_map(|&column| texts(column))) <= cell - 1.0;
        let heading = |&column: &usize| {
            let lines = texts(column).map(|text| font::shortened(text, MAX_HEADING));
            lines.collect_vec()
        };
        let headings = columns.iter().map(heading).collect_vec();
        drawing.height += 3.0
            + match is_level {
                true => LINE * headings.iter().map(Vec::len).fold(1, usize::max) as f64,
                false => font::max_width(headings.iter().flatten()),
            };
        for (slot, lines) in headings.iter().enumerate() {
            let (x, bottom) = (middle(slot), drawing.height - 2.0);
            match is_level {
                true => drawing.lines(
                    lines,
                    [x, bottom - LINE * lines.len() as f64 / 2.0],
                    Anchor::Middle,
                ),
                false => drawing.rotated_lines(lines, [x, bottom], Anchor::Start),
            }
        }

        let scores = self.rows.iter().flat_map(|(_, cells)| cells).flatten();
        let lowest = 20.0 * (scores.fold(80.0, |low, &score| score.min(low)) / 20.0).floor();
        let share = |score: f64| (score - lowest) / (100.0 - lowest);
        for (row, name) in rows {
            let (top, height) = (drawing.height, LINE * name.len() as f64 + 3.0);
            drawing.lines(name, [left - 3.0, top + height / 2.0], Anchor::End);
            for (slot, &column) in columns.iter().enumerate() {
                let (text, fill, ink) = match self.rows[*row].1[column] {
                    Ok(score) => {
                        let decimals = usize::from(cell >= CELL_WIDTHS[1] && score < 99.95);
                        let ink = if share(score) < 0.55 { WHITE } else { BLACK };
                        (format!("{score:.decimals$}"), shade(share(score)), ink)
                    }
                    Err(reason) => (reason.to_owned(), [0xee; 3], BLACK),
                };
                drawing.rectangle(
                    [middle(slot) - cell / 2.0, top],
                    [cell - 0.4, height - 0.4],
                    fill,
                );
                drawing.coloured_text(
                    &text,
                    [middle(slot) - 0.2, top + height / 2.0],
                    Anchor::Middle,
                    ink,
                );
            }
            drawing.height += height;
        }
        self.colour_bar(&mut drawing, lowest);
        drawing
    }

    fn colour_bar(&self, drawing: &mut Drawing, lowest: f64) {
        const STEPS: u8 = 40;
        let (left, width, top) = (COLUMN - 130.0, 120.0, drawing.height + 6.0);
        for step in 0..STEPS {
            let share = f64::from(step) / f64::from(STEPS);
            // Each reaches under the next, so that no seam shows.
            let length = (1.0 - share).min(2.0 / f64::from(STEPS));
            let colour = shade(share + 0.5 / f64::from(STEPS));
            drawing.rectangle([left + share * width, top], [length * width, 6.0], colour);
        }
        for score in (lowest as u8..=100).step_by(20) {
            let x = left + width * (f64::from(score) - lowest) / (100.0 - lowest);
            drawing.line([[x, top + 6.0], [x, top + 8.0]], Pen::solid(BLACK, 0.5));
            drawing.text(&score.to_string(), [x, top + 13.0], Anchor::Middle);
        }
        drawing.text(self.quantity, [left - 6.0, top + 3.0], Anchor::End);
        drawing.height = top + 19.0;
    }
}

fn shade(share: f64) -> Colour {
    let along = share.clamp(0.0, 1.0) * (SCALE.len() - 1) as f64;
    let stop = (along as usize).min(SCALE.len() - 2);
    mix(rgb(SCALE[stop]), rgb(SCALE[stop + 1]), along - stop as f64)
}
