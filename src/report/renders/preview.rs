//! A picture of a user's labelled cloud.

use plotters::style::RGBColor;

use super::sheet::{Picture, Sheet, WIDTH};
use super::view::View;
use super::{CEILING, UNLABELLED, colour};
use crate::cloud::Class;
use crate::engine::Task;
use crate::report::ReportError;
use crate::report::figure::{applicable, encode_png};

/// Of a larger cloud, points are drawn at even steps.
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
        let is_shown = |place: usize| !self.labels[drawn[place]].is_some_and(is_ceiling);
        let view = View::new(
            &Vec::from_iter(drawn.iter().map(|&point| cloud.points[point])),
            is_shown,
        );

        let sureness = |point: usize| {
            let level = CONFIDENCES
                .iter()
                .find(|(limit, _)| self.confidences[point] < *limit);
            level.unwrap_or(&CONFIDENCES[2]).1
        };
        let picture = |caption: [&str; 2], colour: &dyn Fn(usize) -> RGBColor| Picture {
            caption: caption.map(str::to_owned),
            colours: drawn.iter().map(|&point| colour(point)).collect(),
            dots: (0..dotted.len()).filter(|&place| is_shown(place)).collect(),
        };
        let legend = (classes.iter().zip(0..=Class::MAX))
            .map(|(name, class)| (name.clone(), colour(Some(class))));
        let unlabelled = self
            .labels
            .contains(&None)
            .then(|| ("no class".to_owned(), UNLABELLED));
        let remarks = [
            (!dotted.is_empty(), "White dots are the given labels."),
            (
                classes.iter().any(|class| class == CEILING),
                "The ceiling is not drawn.",
            ),
            (
                view.has_closed_gaps,
                "Separate parts of the scene are moved closer together.",
            ),
        ];
        let sheet = Sheet {
            title: self.title.clone(),
            remark: applicable(remarks).join(" "),
            legend: legend.chain(unlabelled).collect(),
            view: &view,
            pictures: vec![
                picture(["Classes", ""], &|point| colour(self.labels[point])),
                picture(
                    [
                        "Confidence",
                        "red: under 0.5, yellow: under 0.8, blue: the rest",
                    ],
                    &sureness,
                ),
            ],
        };
        encode_png(&sheet.draw()?, WIDTH as u32)
    }
}
