//! Sets panels, one under the other, as SVG or PNG.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::ends;
use super::{MAX_PANELS, MAX_SERIES, Panel, Series, Shape};
use crate::report::figure::{FONT, PARTIAL, applicable, encode_png, failed, load_font};
use crate::report::{ReportError, one_line};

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

type Drawn<Backend> = Result<(), DrawingAreaErrorKind<<Backend as DrawingBackend>::ErrorType>>;
type Canvas<Backend> = DrawingArea<Backend, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

pub(super) fn svg(panels: &[Panel]) -> Result<String, ReportError> {
    let mut svg = String::new();
    draw(SVGBackend::with_string(&mut svg, size(panels)), panels).map_err(failed)?;
    Ok(svg)
}

pub(super) fn png(panels: &[Panel]) -> Result<Vec<u8>, ReportError> {
    let (width, height) = size(panels);
    let mut pixels = vec![0; 3 * (width * height) as usize];
    draw(
        BitMapBackend::with_buffer(&mut pixels, (width, height)),
        panels,
    )
    .map_err(failed)?;
    encode_png(&pixels, width)
}

fn size(panels: &[Panel]) -> (u32, u32) {
    (WIDTH, panels.iter().take(MAX_PANELS).map(height).sum())
}

fn height(panel: &Panel) -> u32 {
    PLOT_HEIGHT + LEGEND_LINE * (drawn(panel).len() as u32 + 3)
}

fn drawn(panel: &Panel) -> &[Series] {
    &panel.series[..panel.series.len().min(MAX_SERIES)]
}

fn draw<Backend: DrawingBackend>(backend: Backend, panels: &[Panel]) -> Drawn<Backend> {
    load_font();
    let whole = backend.into_drawing_area();
    whole.fill(&WHITE)?;
    let mut rest = whole.clone();
    for panel in panels.iter().take(MAX_PANELS) {
        let (area, below) = rest.split_vertically(height(panel));
        let (plot_area, legend_area) = area.split_vertically(PLOT_HEIGHT);
        plot(&plot_area, panel)?;
        let is_partial = panel.series.len() > MAX_SERIES || panels.len() > MAX_PANELS;
        legend(&legend_area, drawn(panel), is_partial)?;
        rest = below;
    }
    whole.present()
}

fn plot<Backend: DrawingBackend>(
    area: &DrawingArea<Backend, Shift>,
    panel: &Panel,
) -> Drawn<Backend> {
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
    let foot = |place| EmptyElement::at((place, y_range.start));
    let below = |text: &str, depth| {
        let centred = TextStyle::from((FONT, 18)).pos(Pos::new(HPos::Center, VPos::Top));
        Text::new(one_line(text), (0, depth), centred)
    };
    let line = [x.range.start, x.range.end].map(|end| (end, y_range.start));
    canvas.draw(&PathElement::new(line, BLACK))?;
    canvas.draw(&(foot(x.range.start.midpoint(x.range.end)) + below(&x.label, 38)))?;
    for (place, text) in &x.ticks {
        canvas
            .draw(&(foot(*place) + PathElement::new([(0, 0), (0, 5)], BLACK) + below(text, 10)))?;
    }
    let coloured = || drawn(panel).iter().zip(COLOURS);
    coloured().try_for_each(|(series, colour)| body(canvas, series, colour))?;
    coloured().try_for_each(|(series, colour)| marks(canvas, series, colour))
}

/// A range that holds all of `series`, in steps of 5 so that its ticks are whole numbers.
fn fit(series: &[Series]) -> Range<f64> {
    let (low, high) = ends(series.iter().flat_map(|series| {
        let spreads = series.points.iter().flat_map(|(_, f)| f.per_cent_ends());
        spreads.chain(series.printed.iter().map(|&(_, f)| f))
    }));
    let (low, high) = (((low - 1.0) / 5.0).floor(), ((high + 1.0) / 5.0).ceil());
    (5.0 * low).max(0.0)..(5.0 * high).min(100.0)
}

fn body<Backend: DrawingBackend>(
    canvas: &Canvas<Backend>,
    series: &Series,
    colour: RGBColor,
) -> Drawn<Backend> {
    let points = &series.points;
    let means: Vec<_> = points.iter().map(|&(x, f)| (x, f.mean)).collect();
    let deviations = |colour: RGBColor| {
        let mut spread = points.iter().filter(|(_, f)| f.deviation.is_some());
        spread.try_for_each(|&(x, f)| {
            canvas.draw(&PathElement::new(
                f.per_cent_ends().map(|end| (x, end)),
                colour.stroke_width(2),
            ))
        })
    };
    match series.shape {
        Shape::Bars(width) => {
            for &(x, f) in &means {
                let corners = [(x - width / 2.0, 0.0), (x + width / 2.0, f)];
                canvas.draw(&Rectangle::new(corners, colour.filled()))?;
            }
            deviations(BLACK)
        }
        Shape::Dots => {
            deviations(colour)?;
            means
                .iter()
                .try_for_each(|&mean| canvas.draw(&Circle::new(mean, 6, colour.filled())))?;
            canvas.draw(&PathElement::new(means, colour.stroke_width(2)))
        }
        Shape::Curve => {
            let edge = |side: usize| {
                points
                    .iter()
                    .map(move |&(x, f)| (x, f.per_cent_ends()[side]))
            };
            let band: Vec<_> = edge(0).chain(edge(1).rev()).collect();
            canvas.draw(&Polygon::new(band, colour.mix(0.2)))?;
            canvas.draw(&PathElement::new(means, colour.stroke_width(2)))
        }
        Shape::Level => {
            let Range { start, end } = canvas.get_x_range();
            let step = (end - start) / f64::from(DASHES);
            for (&(_, f), dash) in means
                .iter()
                .flat_map(|mean| (0..DASHES).map(move |dash| (mean, dash)))
            {
                let ends = [0.0, 0.6].map(|part| (start + step * (f64::from(dash) + part), f));
                canvas.draw(&PathElement::new(ends, colour.stroke_width(2)))?;
            }
            Ok(())
        }
    }
}

fn marks<Backend: DrawingBackend>(
    canvas: &Canvas<Backend>,
    series: &Series,
    colour: RGBColor,
) -> Drawn<Backend> {
    let ring = if series.shape == Shape::Dots {
        colour
    } else {
        BLACK
    };
    for &printed in &series.printed {
        canvas.draw(&Circle::new(printed, 6, ring.filled()))?;
        canvas.draw(&Circle::new(printed, 4, WHITE.filled()))?;
    }
    series
        .crosses
        .iter()
        .try_for_each(|&cross| canvas.draw(&Cross::new(cross, 4, BLACK)))
}

fn legend<Backend: DrawingBackend>(
    area: &DrawingArea<Backend, Shift>,
    series: &[Series],
    is_partial: bool,
) -> Drawn<Backend> {
    let (left, mut top) = (MARGIN + Y_LABELS, 0);
    for (series, colour) in series.iter().zip(COLOURS) {
        let inset = if series.shape == Shape::Level { 7 } else { 0 };
        let corners = [(left, top + inset), (left + 16, top + 16 - inset)];
        area.draw(&Rectangle::new(corners, colour.filled()))?;
        area.draw(&Text::new(
            one_line(&series.label),
            (left + 26, top),
            (FONT, 18),
        ))?;
        top += LEGEND_LINE as i32;
    }
    let any = |has: fn(&Series) -> bool| series.iter().any(has);
    let sentences = [
        (true, "Mean ± standard deviation over the draws."),
        (
            any(|series| series.shape == Shape::Level),
            "Dashed: a row's final mean F, for reference.",
        ),
        (
            any(|series| !series.printed.is_empty()),
            "Rings: as printed in the paper.",
        ),
        (
            any(|series| !series.crosses.is_empty()),
            "Crosses: k_dist was dropped here in one of the draws.",
        ),
        (is_partial, PARTIAL),
    ];
    for line in applicable(sentences).chunks(3) {
        area.draw(&Text::new(line.join(" "), (left, top + 4), (FONT, 16)))?;
        top += LEGEND_LINE as i32;
    }
    Ok(())
}
