//! The colours and captions that all renders share.

use crate::cloud::Class;
use crate::support::palette::{Colour, class_colours, rgb};

pub const CLOSED_GAPS: &str = "Separate parts of the scene are moved closer together.";

/// This class would hide a room, so it is not drawn.
pub const CEILING: &str = "ceiling";
pub const UNLABELLED: Colour = rgb(0xd8d8d8);
pub const CORRECT: Colour = rgb(0x8fb0cc);
pub const WRONG: Colour = rgb(0xe81818);

/// A class with a smaller share of the points is drawn with larger dots.
const THIN: f64 = 0.02;

/// The name and the colour of each class.
pub struct Palette<'a>(pub Vec<(&'a str, Colour)>);

impl<'a> Palette<'a> {
    pub fn new(classes: &'a [String]) -> Self {
        Self(
            classes
                .iter()
                .map(String::as_str)
                .zip(class_colours(classes))
                .collect(),
        )
    }

    pub fn colour(&self, label: Option<Class>) -> Colour {
        label.map_or(UNLABELLED, |class| self.0[usize::from(class)].1)
    }
}

/// For each possible class, how many of `labels` it has.
pub fn class_sizes(labels: impl Iterator<Item = Class>) -> Vec<usize> {
    let mut sizes = vec![0; usize::from(Class::MAX) + 1];
    labels.for_each(|class| sizes[usize::from(class)] += 1);
    sizes
}

/// Tells whether a class has so few of `labels` that it would vanish among the others.
pub fn thin_classes(labels: impl Iterator<Item = Class>) -> impl Fn(Class) -> bool {
    let sizes = class_sizes(labels);
    let limit = THIN * sizes.iter().sum::<usize>() as f64;
    move |class| (sizes[usize::from(class)] as f64) < limit
}
