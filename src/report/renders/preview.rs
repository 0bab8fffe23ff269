//! A picture of a user's labelled cloud.

use super::montage::{Montage, Picture, picture_width};
use super::style::{CEILING, CLOSED_GAPS, Palette, UNLABELLED, thin_classes};
use super::view::View;
use crate::cloud::Class;
use crate::engine::Task;
use crate::report::error::ReportError;
use crate::report::figure::applicable;
use crate::support::palette::{Colour, rgb};

/// A scene whose picture is this many times as wide as high gets the whole width.
const ELONGATED: usize = 2;
/// A larger cloud is subsampled with an even stride.
const MAX_POINTS: usize = 2_000_000;
/// More dots would hide the labels.
const MAX_DOTS: usize = 2_000;
/// A point has the first colour whose confidence it is under, or else the last.
const CONFIDENCES: [(f32, Colour); 3] = [
    (0.5, rgb(0xe81818)),
    (0.8, rgb(0xffc040)),
    (1.0, rgb(0x7890b0)),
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
        let dotted = Vec::from_iter(dotted.iter().map(|point| point.index));
        let mut drawn = Vec::from_iter(dotted.iter().copied().chain(sample));
        drawn.sort_unstable();
        let is_ceiling = |class: Class| classes[usize::from(class)] == CEILING;
        let is_shown = |point: &usize| !self.labels[*point].is_some_and(is_ceiling);
        let hides_ceiling = drawn.iter().any(is_shown) && !drawn.iter().all(is_shown);
        drawn.retain(|point| !hides_ceiling || is_shown(point));
        let is_thin = thin_classes(drawn.iter().filter_map(|&point| self.labels[point]));
        let view_in = |columns| {
            let is_thin = |point: usize| self.labels[point].is_some_and(&is_thin);
            (
                View::new(
                    &cloud.points,
                    drawn.clone(),
                    is_thin,
                    picture_width(columns),
                ),
                columns,
            )
        };
        let (view, columns) = match view_in(2) {
            (view, _) if view.width > ELONGATED * view.height => view_in(1),
            beside => beside,
        };

        let confidence_colour = |point: usize| {
            let level = CONFIDENCES
                .iter()
                .find(|(limit, _)| self.confidences[point] < *limit);
            level.unwrap_or(&CONFIDENCES[2]).1
        };
        let palette = Palette::new(classes);
        let mut legend = palette.0.clone();
        if self.labels.contains(&None) {
            legend.push(("no class", UNLABELLED));
        }
        let remarks = [
            (true, &format!("{}.", self.title)[..]),
            (hides_ceiling, "The ceiling is not drawn."),
            (view.has_closed_gaps, CLOSED_GAPS),
        ];
        let confidence = "Confidence (red: under 0.5, yellow: under 0.8, blue: the rest)";
        let montage = Montage {
            remarks: vec![applicable(remarks)],
            legend,
            columns,
            pictures: vec![
                Picture::new(
                    "Classes".to_owned(),
                    &view,
                    |point| palette.colour(self.labels[point]),
                    &dotted,
                ),
                Picture::new(confidence.to_owned(), &view, confidence_colour, &dotted),
            ],
        };
        montage.draw()
    }
}
