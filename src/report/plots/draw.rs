//! Draws a panel at the width of one column. Lengths are in points.

use std::ops::Range;

use itertools::{Itertools, chain};

use super::axis::min_max;
use super::look::Look;
use super::panel::{MAX_SERIES, Panel, Series, Style};
use crate::report::drawing::font::{self, LINE};
use crate::report::drawing::{Anchor, BLACK, Drawing, Pen, Position};
use crate::report::figure::{COLUMN, parts};
use crate::report::legend;
use crate::report::summary::Spread;

const HEIGHT: f64 = 125.0;
/// The room right of the axes, which holds half of a tick's label.
const RIGHT: f64 = 9.0;
const MAX_NAME_WIDTH: f64 = 85.0;
/// A plot with more names on its axis is drawn in parts.
const MAX_NAMES: usize = 14;
/// How far series are shifted against each other, so that their deviations do not overlap: on a name, and on a number.
const SHIFTS: [f64; 2] = [3.0, 1.2];
const AXIS: Pen = Pen::solid(BLACK, 0.5);
const GRID: Pen = Pen::solid([0xdd; 3], 0.4);

/// Where values go on the page. An axis of names runs down the left side, so that the names can be read.
struct Frame {
    left: f64,
    top: f64,
    height: f64,
    x: Range<f64>,
    y: Range<f64>,
    has_names: bool,
}

pub(super) fn draw(panel: &Panel) -> Vec<Drawing> {
    let max_ticks = if panel.x.has_names {
        MAX_NAMES
    } else {
        usize::MAX
    };
    let pairs =
        parts(&panel.series, MAX_SERIES).cartesian_product(parts(&panel.x.ticks, max_ticks));
    pairs
        .map(|(series, ticks)| part(panel, series, ticks))
        .collect()
}

fn part(panel: &Panel, series: &[Series], ticks: &[(f64, String)]) -> Drawing {
    let mut drawing = Drawing::new(COLUMN);
    panel
        .scene_mark
        .iter()
        .for_each(|mark| drawing.paragraph(mark));
    let frame = match panel.x.has_names {
        true => name_axes(&mut drawing, panel, ticks, series.len()),
        false => number_axes(&mut drawing, panel),
    };
    let looks = looks(series);
    let is_shifted =
        |one: &&Series| one.style == Style::Line || (frame.has_names && one.style == Style::Dots);
    let middle = (series.iter().filter(is_shifted).count() as f64 - 1.0) / 2.0;
    // Bands of one colour would merge.
    let curves = series.iter().filter(|one| one.style == Style::Curve);
    let has_bands = legend::grouped(curves, |one| &one.method)
        .values()
        .all(|curves| curves.len() == 1);
    for (index, (one, &look)) in series.iter().zip(&looks).enumerate().rev() {
        let rank = series[..index].iter().filter(is_shifted).count() as f64;
        let shift = if is_shifted(&one) { rank - middle } else { 0.0 };
        // Markers on curves that are close together are staggered.
        let phase = (index as f64 + 0.5) / series.len() as f64;
        match one.style {
            Style::Curve => curve(&mut drawing, &frame, one, look, phase, has_bands),
            Style::Level => level(&mut drawing, &frame, one, look),
            _ => markers(&mut drawing, &frame, one, look, shift),
        }
    }
    for &(x, y) in series.iter().flat_map(|one| &one.crosses) {
        cross(&mut drawing, frame.at(x, y));
    }
    numbers(&mut drawing, &frame, series);
    add_legend(&mut drawing, series, &looks);
    drawing
}

impl Frame {
    fn at(&self, x: f64, y: f64) -> Position {
        let share =
            |value: f64, range: &Range<f64>| (value - range.start) / (range.end - range.start);
        let (x, y) = (share(x, &self.x), share(y, &self.y));
        let [right, down] = if self.has_names { [y, x] } else { [x, 1.0 - y] };
        [
            self.left + right * (COLUMN - RIGHT - self.left),
            self.top + down * self.height,
        ]
    }

    /// The grid lines and the labels of the scores.
    fn scores(&self, drawing: &mut Drawing) -> Vec<(f64, String)> {
        let span = self.y.end - self.y.start;
        let step = [1, 2, 5, 10]
            .into_iter()
            .find(|&step| span <= 7.0 * f64::from(step))
            .unwrap_or(20);
        let scores = (0..=100).step_by(step as usize).map(f64::from);
        let scores = scores
            .filter(|score| (self.y.start..=self.y.end).contains(score))
            .collect_vec();
        for &score in &scores {
            drawing.line([self.x.start, self.x.end].map(|x| self.at(x, score)), GRID);
        }
        scores
            .into_iter()
            .map(|score| (score, score.to_string()))
            .collect()
    }

    /// Draws both axes, and under them `ticks`, which are in order, and `label`. A tick's text is left out if it has no room.
    fn finish(
        &self,
        drawing: &mut Drawing,
        ticks: impl Iterator<Item = (f64, String)>,
        label: &str,
    ) {
        let (bottom, right) = (self.top + self.height, COLUMN - RIGHT);
        drawing.line(
            [[self.left, self.top], [self.left, bottom], [right, bottom]],
            AXIS,
        );
        let mut free = 0.0;
        for (x, text) in ticks {
            drawing.line([[x, bottom], [x, bottom + 2.0]], AXIS);
            let half = font::width(&text) / 2.0;
            let x = x.min(COLUMN - half);
            if x - half >= free {
                drawing.text(&text, [x, bottom + 7.5], Anchor::Middle);
                free = x + half + 2.5;
            }
        }
        let lines = font::wrap(label, right - self.left);
        let height = LINE * lines.len() as f64;
        drawing.lines(
            &lines,
            [self.left.midpoint(right), bottom + 13.0 + height / 2.0],
            Anchor::Middle,
        );
        drawing.height = bottom + height + 16.0;
    }
}

fn number_axes(drawing: &mut Drawing, panel: &Panel) -> Frame {
    let frame = Frame {
        left: 28.0,
        top: drawing.height + 5.0,
        height: HEIGHT,
        x: panel.x.range.clone(),
        y: fit(&panel.series),
        has_names: false,
    };
    for (score, text) in frame.scores(drawing) {
        let [x, y] = frame.at(frame.x.start, score);
        drawing.text(&text, [x - 3.0, y], Anchor::End);
    }
    drawing.rotated_lines(
        &[panel.y_label.to_owned()],
        [5.0, frame.top + HEIGHT / 2.0],
        Anchor::Middle,
    );
    let ticks = panel
        .x
        .ticks
        .iter()
        .map(|(x, text)| (frame.at(*x, 0.0)[0], text.clone()));
    frame.finish(drawing, ticks, &panel.x.label);
    frame
}

fn name_axes(
    drawing: &mut Drawing,
    panel: &Panel,
    ticks: &[(f64, String)],
    series: usize,
) -> Frame {
    let names = ticks
        .iter()
        .map(|(_, name)| font::wrap(name, MAX_NAME_WIDTH))
        .collect_vec();
    let lines = names.iter().map(Vec::len).fold(1, usize::max);
    let slot = (LINE * lines as f64).max(SHIFTS[0] * series as f64) + 4.0;
    let label_width = if panel.x.label.is_empty() {
        0.0
    } else {
        LINE + 2.0
    };
    let frame = Frame {
        left: label_width + font::max_width(names.iter().flatten()) + 5.0,
        top: drawing.height + 2.0,
        height: slot * ticks.len() as f64,
        x: ticks[0].0 - 0.5..ticks[ticks.len() - 1].0 + 0.5,
        y: fit(&panel.series),
        has_names: true,
    };
    for (index, ((x, _), name)) in ticks.iter().zip(&names).enumerate() {
        let [left, y] = frame.at(*x, frame.y.start);
        drawing.lines(name, [left - 4.0, y], Anchor::End);
        if index % 2 == 0 {
            drawing.rectangle(
                [left, y - slot / 2.0],
                [COLUMN - RIGHT - left, slot],
                [0xf3; 3],
            );
        }
    }
    let label = font::shortened(&panel.x.label, frame.height);
    drawing.rotated_lines(
        &[label],
        [5.0, frame.top + frame.height / 2.0],
        Anchor::Middle,
    );
    let scores = frame.scores(drawing).into_iter();
    frame.finish(
        drawing,
        scores.map(|(score, text)| (frame.at(0.0, score)[0], text)),
        panel.y_label,
    );
    frame
}

/// A range that holds all of `series`, in steps of 5 so that its ticks are whole numbers.
fn fit(series: &[Series]) -> Range<f64> {
    let (low, high) = min_max(series.iter().flat_map(|series| {
        let spreads = series.points.iter().flat_map(|(_, f)| f.band());
        spreads.chain(series.printed.iter().map(|&(_, f)| f))
    }));
    let (low, high) = (((low - 1.0) / 5.0).floor(), ((high + 1.0) / 5.0).ceil());
    (5.0 * low).max(0.0)..(5.0 * high).min(100.0)
}

fn looks(series: &[Series]) -> Vec<Look> {
    let look = |(index, one): (usize, &Series)| {
        let peers = |among: &[Series]| {
            among
                .iter()
                .filter(|other| other.method == one.method)
                .count()
        };
        match one.style {
            Style::Numbered(_) => Look::of(&one.method),
            style => Look::of(&one.method).variant(
                peers(&series[..index]),
                peers(series),
                style.has_line(),
            ),
        }
    };
    series.iter().enumerate().map(look).collect()
}

fn markers(drawing: &mut Drawing, frame: &Frame, series: &Series, look: Look, shift: f64) {
    let at = |x, y| match frame.at(x, y) {
        [right, down] if frame.has_names => [right, down + shift * SHIFTS[0]],
        [right, down] => [right + shift * SHIFTS[1], down],
    };
    let is_inside = |x: &f64| (frame.x.start..=frame.x.end).contains(x);
    let points = || series.points.iter().filter(|(x, _)| is_inside(x));
    if series.style == Style::Line {
        drawing.line(points().map(|&(x, f)| at(x, f.mean)), look.pen);
    }
    for &(x, f) in points().filter(|(_, f)| f.deviation.is_some()) {
        drawing.line(
            f.band().map(|end| at(x, end)),
            Pen::solid(look.pen.colour, 0.6),
        );
    }
    for &(x, f) in series.printed.iter().filter(|(x, _)| is_inside(x)) {
        look.mark_hollow(drawing, at(x, f));
    }
    points().for_each(|&(x, f)| look.mark(drawing, at(x, f.mean)));
}

fn curve(
    drawing: &mut Drawing,
    frame: &Frame,
    series: &Series,
    look: Look,
    phase: f64,
    has_band: bool,
) {
    let points = &series.points;
    if has_band && points.iter().any(|(_, f)| f.deviation.is_some()) {
        let edge = |side: usize| {
            points
                .iter()
                .map(move |&(x, f)| frame.at(x, f.band()[side]))
        };
        drawing.tint(edge(0).chain(edge(1).rev()), look.pen.colour);
    }
    let means = points
        .iter()
        .map(|&(x, f)| frame.at(x, f.mean))
        .collect_vec();
    drawing.line(means.iter().copied(), look.pen);
    for third in [0.0, 1.0, 2.0] {
        look.mark(
            drawing,
            means[((third + phase) / 3.0 * means.len() as f64) as usize],
        );
    }
}

fn level(drawing: &mut Drawing, frame: &Frame, series: &Series, look: Look) {
    let Range { start, end } = frame.x;
    for (_, f) in &series.points {
        let ends = [start, end].map(|x| frame.at(x, f.mean));
        drawing.line(ends, pen(series, look));
        // Between the ends, a marker would look like a measurement.
        ends.into_iter().for_each(|end| look.mark(drawing, end));
    }
}

fn pen(series: &Series, look: Look) -> Pen {
    let width = if series.style == Style::Level {
        0.5
    } else {
        look.pen.width
    };
    Pen { width, ..look.pen }
}

fn cross(drawing: &mut Drawing, [x, y]: Position) {
    for rise in [-1.5, 1.5] {
        drawing.line([[x - 1.5, y - rise], [x + 1.5, y + rise]], AXIS);
    }
}

/// Writes each number on the side of its marker that is farthest from other markers and numbers.
fn numbers(drawing: &mut Drawing, frame: &Frame, series: &[Series]) {
    let place = |(x, f): &(f64, Spread)| frame.at(*x, f.mean);
    let mut taken = series
        .iter()
        .flat_map(|one| &one.points)
        .map(place)
        .collect_vec();
    for one in series {
        let Style::Numbered(number) = one.style else {
            continue;
        };
        let [x, y] = place(&one.points[0]);
        let room = |[x, y]: &Position| {
            taken
                .iter()
                .map(|other| (other[0] - x).hypot(other[1] - y))
                .fold(f64::MAX, f64::min)
        };
        let sides = [
            [-6.0, -5.0],
            [-6.0, 5.0],
            [6.0, 5.0],
            [6.0, -5.0],
            [-8.0, 0.0],
            [8.0, 0.0],
        ];
        let sides = sides.into_iter().map(|[right, down]| [x + right, y + down]);
        let best = sides
            .max_by(|a, b| room(a).total_cmp(&room(b)))
            .unwrap_or([x, y]);
        drawing.text(&number.to_string(), best, Anchor::Middle);
        taken.push(best);
    }
}

fn add_legend(drawing: &mut Drawing, series: &[Series], looks: &[Look]) {
    let has_printed = series.iter().any(|one| !one.printed.is_empty());
    let flags = series
        .iter()
        .flat_map(|one| &one.flags)
        .sorted()
        .dedup()
        .join(", ");
    let labels = series.iter().map(|one| one.label.as_str());
    let labels = chain!(
        labels,
        has_printed.then_some("published"),
        (!flags.is_empty()).then_some(&flags[..])
    );
    let width = if series.iter().any(|one| one.style.has_line()) {
        20.0
    } else {
        6.0
    };
    let mut places = legend::lay_out(drawing, &labels.collect_vec(), width).into_iter();
    for ((one, &look), [x, y]) in series.iter().zip(looks).zip(&mut places) {
        if one.style.has_line() {
            drawing.line([[x - width / 2.0, y], [x + width / 2.0, y]], pen(one, look));
        }
        look.mark(drawing, [x, y]);
    }
    if let Some(place) = has_printed.then(|| places.next()).flatten() {
        Look::NEUTRAL.mark_hollow(drawing, place);
    }
    places.for_each(|place| cross(drawing, place));
}
