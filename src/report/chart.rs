//! The bar chart of F by class, with a panel for each scene.

use std::sync::Once;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::register_font;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::summary::{Block, Row, Summary};
use super::{ReportError, one_line};

const FONT: &str = "sans-serif";
/// Sizes are in pixels.
const WIDTH: u32 = 1200;
const PLOT_HEIGHT: u32 = 480;
const LEGEND_LINE: u32 = 24;
const MARGIN: i32 = 20;
/// More panels than this are left to the tables, as are more bars than there are colours.
const MOST_PANELS: usize = 12;
/// Paul Tol's "muted" scheme and its grey, which readers with colour blindness can tell apart.
const COLOURS: [RGBColor; 10] = [
    RGBColor(0x88, 0xcc, 0xee),
    RGBColor(0x44, 0xaa, 0x99),
    RGBColor(0x11, 0x77, 0x33),
    RGBColor(0xdd, 0xcc, 0x77),
    RGBColor(0xcc, 0x66, 0x77),
    RGBColor(0xaa, 0x44, 0x99),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0x88, 0x22, 0x55),
    RGBColor(0x33, 0x22, 0x88),
    RGBColor(0xdd, 0xdd, 0xdd),
];
/// The share of a class's width that its bars fill.
const GROUP: f64 = 0.84;

type Drawn<Backend> = Result<(), DrawingAreaErrorKind<<Backend as DrawingBackend>::ErrorType>>;

pub(super) fn svg(summary: &Summary) -> Result<String, ReportError> {
    let mut svg = String::new();
    draw(SVGBackend::with_string(&mut svg, size(summary)), summary).map_err(failed)?;
    Ok(svg)
}

pub(super) fn png(summary: &Summary) -> Result<Vec<u8>, ReportError> {
    let (width, height) = size(summary);
    let mut pixels = vec![0; 3 * (width * height) as usize];
    draw(
        BitMapBackend::with_buffer(&mut pixels, (width, height)),
        summary,
    )
    .map_err(failed)?;
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header().map_err(failed)?;
    writer
        .write_image_data(&pixels)
        .and_then(|()| writer.finish())
        .map_err(failed)?;
    Ok(file)
}

fn failed(cause: impl ToString) -> ReportError {
    ReportError::Chart(cause.to_string())
}

fn size(summary: &Summary) -> (u32, u32) {
    (
        WIDTH,
        summary
            .blocks
            .iter()
            .take(MOST_PANELS)
            .map(panel_height)
            .sum(),
    )
}

fn panel_height(block: &Block) -> u32 {
    PLOT_HEIGHT + LEGEND_LINE * (block.rows.len().min(COLOURS.len()) as u32 + 2)
}

fn draw<Backend: DrawingBackend>(backend: Backend, summary: &Summary) -> Drawn<Backend> {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| {
        assert!(register_font(FONT, FontStyle::Normal, dejavu::sans::regular()).is_ok())
    });
    let whole = backend.into_drawing_area();
    whole.fill(&WHITE)?;
    let mut rest = whole.clone();
    for block in summary.blocks.iter().take(MOST_PANELS) {
        let (panel, below) = rest.split_vertically(panel_height(block));
        let (plot_area, legend_area) = panel.split_vertically(PLOT_HEIGHT);
        plot(&plot_area, block)?;
        legend(&legend_area, block, summary.blocks.len())?;
        rest = below;
    }
    whole.present()
}

fn plot<Backend: DrawingBackend>(
    area: &DrawingArea<Backend, Shift>,
    block: &Block,
) -> Drawn<Backend> {
    if block.scene.missing.is_some() {
        return area
            .titled(&one_line(&block.heading()), (FONT, 24))
            .map(drop);
    }
    let classes = &block.scene.classes;
    let mut chart = ChartBuilder::on(area)
        .caption(
            one_line(&format!("F of each class on {}", block.heading())),
            (FONT, 24),
        )
        .margin(MARGIN)
        .margin_bottom(2 * MARGIN)
        .y_label_area_size(60)
        .build_cartesian_2d(0.0..classes.len() as f64, 0.0..100.0)?;
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .y_desc("F (%)")
        .y_label_formatter(&|f| format!("{f:.0}"))
        .label_style((FONT, 18))
        .draw()?;

    let width = GROUP / block.rows.len().min(COLOURS.len()) as f64;
    let canvas = chart.plotting_area();
    for (class, name) in classes.iter().enumerate() {
        let centred = TextStyle::from((FONT, 18)).pos(Pos::new(HPos::Center, VPos::Top));
        canvas.draw(
            &(EmptyElement::at((class as f64 + 0.5, 0.0))
                + Text::new(one_line(name), (0, 10), centred)),
        )?;
        for (place, (row, colour)) in block.rows.iter().zip(COLOURS).enumerate() {
            let middle = class as f64 + (1.0 - GROUP) / 2.0 + (place as f64 + 0.5) * width;
            let Some(f) = row.class_f(class) else {
                continue;
            };
            canvas.draw(&Rectangle::new(
                [
                    (middle - 0.45 * width, 0.0),
                    (middle + 0.45 * width, f.mean),
                ],
                colour.filled(),
            ))?;
            if let Some(deviation) = f.deviation {
                let ends = [
                    (middle, (f.mean - deviation).max(0.0)),
                    (middle, (f.mean + deviation).min(100.0)),
                ];
                canvas.draw(&PathElement::new(ends, BLACK.stroke_width(2)))?;
            }
            if let Some(printed) = row.published_f(name) {
                canvas.draw(&Circle::new((middle, printed), 5, BLACK.filled()))?;
                canvas.draw(&Circle::new((middle, printed), 3, WHITE.filled()))?;
            }
        }
    }
    Ok(())
}

fn legend<Backend: DrawingBackend>(
    area: &DrawingArea<Backend, Shift>,
    block: &Block,
    scenes: usize,
) -> Drawn<Backend> {
    let (left, mut top) = (MARGIN + 60, 0);
    for (row, colour) in block.rows.iter().zip(COLOURS) {
        area.draw(&Rectangle::new(
            [(left, top), (left + 16, top + 16)],
            colour.filled(),
        ))?;
        area.draw(&Text::new(
            one_line(&entry(row)),
            (left + 26, top),
            (FONT, 18),
        ))?;
        top += LEGEND_LINE as i32;
    }
    let mut key = "Bars: mean over the draws. Lines: standard deviation.".to_owned();
    if block.rows.iter().any(|row| row.published().is_some()) {
        key += " Rings: as printed in the paper.";
    }
    if block.rows.len() > COLOURS.len() || scenes > MOST_PANELS {
        key += " The tables have more rows than are drawn.";
    }
    area.draw(&Text::new(key, (left, top + 4), (FONT, 16)))
}

fn entry(row: &Row) -> String {
    format!(
        "{} ({}, {} of {} draws)",
        row.label(),
        row.run().key.device,
        row.finished().count(),
        row.draws.len()
    )
}
