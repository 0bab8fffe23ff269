//! Draws panels, one under the other.

use std::ops::Range;

use itertools::iproduct;
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::min_max;
use super::panel::{MAX_PANELS, MAX_SERIES, Panel, Series, Style};
use crate::report::error::ReportError;
use crate::report::figure::{FONT, Plot, TRUNCATED, applicable};
use crate::report::text::one_line;

/// Sizes are in pixels.
const WIDTH: u32 = 1200;
const PLOT_HEIGHT: u32 = 500;
const LEGEND_LINE: u32 = 24;
const MARGIN: i32 = 20;
const Y_LABELS: i32 = 60;
const DASHES: u32 = 60;
/// Paul Tol's "muted" scheme and a grey, which readers with colour blindness can tell apart.
const COLOURS: [RGBColor; MAX_SERIES] = [
    RGBColor(0x44, 0xaa, 0x99),
    RGBColor(0xcc, 0x66, 0x77),
    RGBColor(0xdd, 0xcc, 0x77),
    RGBColor(0x11, 0x77, 0x33),
    RGBColor(0x88, 0xcc, 0xee),
    RGBColor(0xaa, 0x44, 0x99),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0x88, 0x22, 0x55),
    RGBColor(0x33, 0x22, 0x88),
    RGBColor(0xaa, 0xaa, 0xaa),
];

type DrawResult<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;
type Canvas<B> = DrawingArea<B, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

pub(super) struct Panels(pub Vec<Panel>);

impl Plot for Panels {
    fn size(&self) -> (u32, u32) {
        (WIDTH, self.0.iter().take(MAX_PANELS).map(height).sum())
    }

    fn draw<B: DrawingBackend>(&self, page: &DrawingArea<B, Shift>) -> Result<(), ReportError> {
        let mut rest = page.clone();
        for panel in self.0.iter().take(MAX_PANELS) {
            let (area, below) = rest.split_vertically(height(panel));
            let (plot_area, legend_area) = area.split_vertically(PLOT_HEIGHT);
            plot(&plot_area, panel)?;
            let is_truncated = panel.series.len() > MAX_SERIES || self.0.len() > MAX_PANELS;
            legend(&legend_area, drawn(panel), is_truncated)?;
            rest = below;
        }
        Ok(())
    }
}

fn height(panel: &Panel) -> u32 {
    PLOT_HEIGHT + LEGEND_LINE * (drawn(panel).len() as u32 + 3)
}

fn drawn(panel: &Panel) -> &[Series] {
    &panel.series[..panel.series.len().min(MAX_SERIES)]
}

fn plot<B: DrawingBackend>(area: &DrawingArea<B, Shift>, panel: &Panel) -> DrawResult<B> {
    let x = &panel.x;
    let y_range = panel.y_range.clone().unwrap_or_else(|| fit(drawn(panel)));
    let mut chart = ChartBuilder::on(area)
        .caption(one_line(&panel.title), (FONT, 22))
        .margin(MARGIN)
        .margin_right(2 * MARGIN)
        .margin_bottom(3 * MARGIN + 10)
        .y_label_area_size(Y_LABELS)
        .build_cartesian_2d(x.range.clone(), y_range.clone())?;
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .y_desc(panel.y_label)
        .y_label_formatter(&|f| format!("{f:.0}"))
        .label_style((FONT, 18))
        .draw()?;

    let canvas = chart.plotting_area();
    let on_axis = |position| EmptyElement::at((position, y_range.start));
    let below = |text: &str, depth| {
        let centred = TextStyle::from((FONT, 18)).pos(Pos::new(HPos::Center, VPos::Top));
        Text::new(one_line(text), (0, depth), centred)
    };
    let line = [x.range.start, x.range.end].map(|end| (end, y_range.start));
    canvas.draw(&PathElement::new(line, BLACK))?;
    canvas.draw(&(on_axis(x.range.start.midpoint(x.range.end)) + below(&x.label, 38)))?;
    for (position, text) in &x.ticks {
        canvas.draw(
            &(on_axis(*position) + PathElement::new([(0, 0), (0, 5)], BLACK) + below(text, 10)),
        )?;
    }
    let coloured = || drawn(panel).iter().zip(COLOURS);
    coloured().try_for_each(|(series, colour)| draw_series(canvas, series, colour))?;
    coloured().try_for_each(|(series, colour)| draw_markers(canvas, series, colour))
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

fn draw_series<B: DrawingBackend>(
    canvas: &Canvas<B>,
    series: &Series,
    colour: RGBColor,
) -> DrawResult<B> {
    let points = &series.points;
    let means: Vec<_> = points.iter().map(|&(x, f)| (x, f.mean)).collect();
    let deviations = |colour: RGBColor| {
        let mut spread = points.iter().filter(|(_, f)| f.deviation.is_some());
        spread.try_for_each(|&(x, f)| {
            let ends = f.band().map(|end| (x, end));
            canvas.draw(&PathElement::new(ends, colour.stroke_width(2)))
        })
    };
    match series.style {
        Style::Bars(width) => {
            for &(x, f) in &means {
                let corners = [(x - width / 2.0, 0.0), (x + width / 2.0, f)];
                canvas.draw(&Rectangle::new(corners, colour.filled()))?;
            }
            deviations(BLACK)
        }
        Style::Dots => {
            deviations(colour)?;
            means
                .iter()
                .try_for_each(|&mean| canvas.draw(&Circle::new(mean, 6, colour.filled())))?;
            canvas.draw(&PathElement::new(means, colour.stroke_width(2)))
        }
        Style::Curve => {
            let ends = points.iter().map(|&(x, f)| (x, f.band()));
            let edge = |side: usize| ends.clone().map(move |(x, ends)| (x, ends[side]));
            let band: Vec<_> = edge(0).chain(edge(1).rev()).collect();
            canvas.draw(&Polygon::new(band, colour.mix(0.2)))?;
            canvas.draw(&PathElement::new(means, colour.stroke_width(2)))
        }
        Style::Level => {
            let Range { start, end } = canvas.get_x_range();
            let step = (end - start) / f64::from(DASHES);
            for (&(_, f), dash) in iproduct!(&means, 0..DASHES) {
                let ends = [0.0, 0.6].map(|part| (start + step * (f64::from(dash) + part), f));
                canvas.draw(&PathElement::new(ends, colour.stroke_width(2)))?;
            }
            Ok(())
        }
    }
}

fn draw_markers<B: DrawingBackend>(
    canvas: &Canvas<B>,
    series: &Series,
    colour: RGBColor,
) -> DrawResult<B> {
    let has_dots = series.style == Style::Dots;
    let ring = if has_dots { colour } else { BLACK };
    for &printed in &series.printed {
        canvas.draw(&Circle::new(printed, 6, ring.filled()))?;
        canvas.draw(&Circle::new(printed, 4, WHITE.filled()))?;
    }
    series
        .crosses
        .iter()
        .try_for_each(|&cross| canvas.draw(&Cross::new(cross, 4, BLACK)))
}

fn legend<B: DrawingBackend>(
    area: &DrawingArea<B, Shift>,
    series: &[Series],
    is_truncated: bool,
) -> DrawResult<B> {
    let (left, mut top) = (MARGIN + Y_LABELS, 0);
    for (series, colour) in series.iter().zip(COLOURS) {
        let inset = if series.style == Style::Level { 7 } else { 0 };
        let corners = [(left, top + inset), (left + 16, top + 16 - inset)];
        area.draw(&Rectangle::new(corners, colour.filled()))?;
        let label = one_line(&series.label);
        area.draw(&Text::new(label, (left + 26, top), (FONT, 18)))?;
        top += LEGEND_LINE as i32;
    }
    let any = |has: fn(&Series) -> bool| series.iter().any(has);
    let sentences = [
        (true, "Mean ± standard deviation over the draws."),
        (
            any(|series| series.style == Style::Level),
            "Dashed: a row's final mean F, for reference.",
        ),
        (
            any(|series| !series.printed.is_empty()),
            "Rings: as printed in the paper.",
        ),
        (
            any(|series| !series.crosses.is_empty()),
            "Crosses: a round with a flag in rounds.csv, such as dropped_k_dist.",
        ),
        (is_truncated, TRUNCATED),
    ];
    for line in applicable(sentences).chunks(3) {
        area.draw(&Text::new(line.join(" "), (left, top + 4), (FONT, 16)))?;
        top += LEGEND_LINE as i32;
    }
    Ok(())
}
