//! The sizes, colours and captions that all renders share.

use plotters::style::RGBColor;

use crate::cloud::{Class, class_colour};

/// Sizes are in pixels.
pub const GAP: usize = 16;
pub const WIDTH: usize = 1400;
/// The width of a picture beside another, and of one alone.
pub const WIDTHS: [usize; 2] = [(WIDTH - 3 * GAP) / 2, WIDTH - 2 * GAP];

pub const GIVEN_LABELS: &str = "White dots are the given labels.";
pub const CLOSED_GAPS: &str = "Separate parts of the scene are moved closer together.";

/// This class would hide a room, so it is not drawn.
pub const CEILING: &str = "ceiling";
pub const UNLABELLED: RGBColor = RGBColor(0x66, 0x66, 0x66);
pub const WRONG: RGBColor = RGBColor(0xff, 0x22, 0x22);

pub fn colour(label: Option<Class>) -> RGBColor {
    label.map_or(UNLABELLED, |class| {
        let [red, green, blue] = class_colour(class);
        RGBColor(red, green, blue)
    })
}

/// The name and colour of each class.
pub fn legend(classes: &[String]) -> Vec<(&str, RGBColor)> {
    let colours = (0..=Class::MAX).map(|class| colour(Some(class)));
    classes.iter().map(String::as_str).zip(colours).collect()
}
