//! A picture of a user's labelled cloud.

use plotters::style::RGBColor;

use super::montage::{Montage, Picture};
use super::style::{CEILING, CLOSED_GAPS, GIVEN_LABELS, UNLABELLED, WIDTH, colour, legend};
use super::view::View;
use crate::cloud::Class;
use crate::engine::Task;
use crate::report::error::ReportError;
use crate::report::figure::{applicable, encode_png};

/// A larger cloud is subsampled with an even stride.
const MAX_POINTS: usize = 2_000_000;
/// More dots would hide the labels.
const MAX_DOTS: usize = 2_000;
/// A point has the first colour whose confidence it is under, or else the last.
const CONFIDENCES: [(f32, RGBColor); 3] = [
    (0.5, RGBColor(0xff, 0x30, 0x30)),
    (0.8, RGBColor(0xff, 0xc0, 0x40)),
    (1.0, RGBColor(0x78, 0x90, 0xb0)),
];

/// The classes of a cloud, beside their confidences.
pub struct Preview<'a> {
    /// Its heading.
    pub title: String,
    /// The cloud, which has at least one point, with its classes and given labels.
    pub task: Task<'a>,
    /// For each point.
    pub labels: &'a [Option<Class>],
    /// For each point.
    pub confidences: &'a [f32],
}

impl Preview<'_> {
    /// The bytes of a PNG file.
    pub fn draw(&self) -> Result<Vec<u8>, ReportError> {
        let Task {
            cloud,
            classes,
            labelled,
            ..
        } = self.task;
        let dotted = if labelled.len() <= MAX_DOTS {
            labelled
        } else {
            &[]
        };
        let sample = (0..cloud.points.len()).step_by(cloud.points.len().div_ceil(MAX_POINTS));
        let drawn = Vec::from_iter(dotted.iter().map(|point| point.index).chain(sample));
        let is_ceiling = |class: Class| classes[usize::from(class)] == CEILING;
        let is_shown = |index: usize| !self.labels[drawn[index]].is_some_and(is_ceiling);
        let points = Vec::from_iter(drawn.iter().map(|&point| cloud.points[point]));
        let view = View::new(&points, is_shown);

        let confidence_colour = |point: usize| {
            let level = CONFIDENCES
                .iter()
                .find(|(limit, _)| self.confidences[point] < *limit);
            level.unwrap_or(&CONFIDENCES[2]).1
        };
        let picture = |caption: [&str; 2], colour: &dyn Fn(usize) -> RGBColor| Picture {
            caption: caption.map(str::to_owned),
            colours: drawn.iter().map(|&point| colour(point)).collect(),
            dots: (0..dotted.len()).filter(|&index| is_shown(index)).collect(),
        };
        let mut legend = legend(classes);
        if self.labels.contains(&None) {
            legend.push(("no class", UNLABELLED));
        }
        let has_ceiling = classes.iter().any(|class| class == CEILING);
        let remarks = [
            (!dotted.is_empty(), GIVEN_LABELS),
            (has_ceiling, "The ceiling is not drawn."),
            (view.has_closed_gaps, CLOSED_GAPS),
        ];
        let scale = "red: under 0.5, yellow: under 0.8, blue: the rest";
        let montage = Montage {
            title: self.title.clone(),
            remark: applicable(remarks).join(" "),
            legend,
            view: &view,
            pictures: vec![
                picture(["Classes", ""], &|point| colour(self.labels[point])),
                picture(["Confidence", scale], &confidence_colour),
            ],
        };
        encode_png(&montage.draw()?, WIDTH as u32)
    }
}
