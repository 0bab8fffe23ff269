//! Pictures of a scene in a grid, over a legend, at the width of a page. Lengths are in points.

use itertools::Itertools;

use super::view::View;
use crate::cloud::Image;
use crate::report::drawing::font::{self, LINE};
use crate::report::drawing::raster::{self, SCALE};
use crate::report::drawing::{Anchor, BLACK, Drawing, Pen, Position, WHITE};
use crate::report::error::ReportError;
use crate::report::legend;
use crate::support::palette::Colour;

/// Two columns of a paper, 6.9 inches.
const WIDTH: f64 = 496.0;
const GAP: f64 = 4.0;

pub(super) struct Montage<'a> {
    /// Lines of text above the pictures.
    pub remarks: Vec<String>,
    pub legend: Vec<(&'a str, Colour)>,
    pub columns: usize,
    pub pictures: Vec<Picture>,
}

pub(super) struct Picture {
    caption: String,
    image: Image,
    /// The pixels of the given labels.
    dots: Vec<(usize, usize)>,
}

/// The width of each picture in a grid of `columns`, in pixels.
pub(super) fn picture_width(columns: usize) -> usize {
    (((WIDTH - GAP) / columns as f64 - GAP) * SCALE) as usize
}

impl Picture {
    /// `colour` is that of a point, and the points `dotted` get a white dot.
    pub fn new(
        caption: String,
        view: &View,
        colour: impl Fn(usize) -> Colour,
        dotted: &[usize],
    ) -> Self {
        let lit = |&(point, light): &(usize, f32)| {
            colour(point).map(|channel| (f32::from(channel) * light) as u8)
        };
        let pixels = view
            .pixels
            .iter()
            .map(|pixel| pixel.as_ref().map_or(WHITE, lit))
            .collect();
        Self {
            caption,
            image: Image {
                size: [view.width, view.height],
                pixels,
            },
            dots: dotted
                .iter()
                .filter_map(|&point| view.pixel_of(point))
                .collect(),
        }
    }
}

impl Montage<'_> {
    /// The bytes of a PNG file.
    pub fn draw(self) -> Result<Vec<u8>, ReportError> {
        let (mut drawing, mut images) = (Drawing::new(WIDTH), Vec::new());
        self.remarks
            .iter()
            .for_each(|remark| drawing.paragraph(remark));
        let has_dots = self.pictures.iter().any(|picture| !picture.dots.is_empty());
        let width = picture_width(self.columns) as f64 / SCALE;
        for row in &self.pictures.into_iter().chunks(self.columns) {
            let row = row
                .map(|picture| (font::wrap(&picture.caption, width), picture))
                .collect_vec();
            let lines = row
                .iter()
                .map(|(caption, _)| caption.len())
                .fold(1, usize::max);
            let height = row
                .iter()
                .map(|(_, picture)| picture.image.size[1])
                .fold(0, usize::max) as f64
                / SCALE;
            let top = drawing.height + GAP;
            for (column, (caption, Picture { image, dots, .. })) in row.into_iter().enumerate() {
                let left = GAP + column as f64 * (width + GAP);
                let middle = top + height + 2.0 + LINE * caption.len() as f64 / 2.0;
                drawing.lines(&caption, [left + width / 2.0, middle], Anchor::Middle);
                let top = top + (height - image.size[1] as f64 / SCALE) / 2.0;
                for (column, row) in dots {
                    dot(
                        &mut drawing,
                        [left + column as f64 / SCALE, top + row as f64 / SCALE],
                    );
                }
                images.push(([left, top], image));
            }
            drawing.height = top + height + LINE * lines as f64 + GAP;
        }
        drawing.height += GAP;
        let names = self.legend.iter().map(|(name, _)| *name);
        let names = names.chain(has_dots.then_some("given label")).collect_vec();
        let mut places = legend::lay_out(&mut drawing, &names, 7.0).into_iter();
        for ((_, colour), [x, y]) in self.legend.iter().zip(&mut places) {
            drawing.rectangle([x - 3.5, y - 3.5], [7.0; 2], *colour);
        }
        places.for_each(|place| dot(&mut drawing, place));
        raster::render(&drawing, &images)
    }
}

fn dot(drawing: &mut Drawing, [x, y]: Position) {
    let corners = (0..=12).map(|step| (f64::from(step) * std::f64::consts::TAU / 12.0).sin_cos());
    let ring = corners.map(|(sin, cos)| [x + 1.1 * sin, y + 1.1 * cos]);
    drawing.polygon(ring.clone(), WHITE);
    drawing.line(ring, Pen::solid(BLACK, 0.45));
}
