//! What a drawing is made of.

use super::font::{self, LINE, SIZE};
use crate::report::text::one_line;
use crate::support::palette::Colour;

pub const BLACK: Colour = [0; 3];
pub const WHITE: Colour = [u8::MAX; 3];
/// Of a translucent area.
pub(super) const OPACITY: f32 = 0.18;

/// Right and down from the top left corner.
pub type Position = [f64; 2];

pub struct Drawing {
    pub width: f64,
    pub height: f64,
    pub(super) shapes: Vec<Element>,
}

pub(super) enum Element {
    Line(Vec<Position>, Pen),
    Area {
        corners: Vec<Position>,
        colour: Colour,
        is_translucent: bool,
    },
    Text(Text),
}

pub(super) struct Text {
    pub text: String,
    /// The anchor's place on the baseline.
    pub at: Position,
    pub anchor: Anchor,
    pub colour: Colour,
    /// Whether it reads from the bottom up.
    pub is_rotated: bool,
}

#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Clone, Copy)]
pub struct Pen {
    pub colour: Colour,
    pub width: f32,
    /// The lengths of dashes and gaps, in turn. A solid line has none.
    pub dashes: &'static [f32],
}

impl Pen {
    pub const fn solid(colour: Colour, width: f32) -> Self {
        Self {
            colour,
            width,
            dashes: &[],
        }
    }
}

impl Drawing {
    /// Its height is set once its content is laid out.
    pub fn new(width: f64) -> Self {
        Self {
            width,
            height: 0.0,
            shapes: Vec::new(),
        }
    }

    pub fn line(&mut self, points: impl IntoIterator<Item = Position>, pen: Pen) {
        let points = Vec::from_iter(points);
        if points.len() > 1 {
            self.shapes.push(Element::Line(points, pen));
        }
    }

    pub fn polygon(&mut self, corners: impl IntoIterator<Item = Position>, colour: Colour) {
        self.area(Vec::from_iter(corners), colour, false);
    }

    /// A polygon that lets what is behind it show.
    pub fn tint(&mut self, corners: impl IntoIterator<Item = Position>, colour: Colour) {
        self.area(Vec::from_iter(corners), colour, true);
    }

    fn area(&mut self, corners: Vec<Position>, colour: Colour, is_translucent: bool) {
        if corners.len() > 2 {
            self.shapes.push(Element::Area {
                corners,
                colour,
                is_translucent,
            });
        }
    }

    pub fn rectangle(&mut self, [left, top]: Position, [width, height]: [f64; 2], colour: Colour) {
        let (right, bottom) = (left + width, top + height);
        self.polygon(
            [[left, top], [right, top], [right, bottom], [left, bottom]],
            colour,
        );
    }

    /// A line of black text, whose middle is at the height of `at`.
    pub fn text(&mut self, text: &str, at: Position, anchor: Anchor) {
        self.coloured_text(text, at, anchor, BLACK);
    }

    pub fn coloured_text(&mut self, text: &str, [x, y]: Position, anchor: Anchor, colour: Colour) {
        self.write(text, [x, y + 0.35 * SIZE], anchor, colour, false);
    }

    /// Lines of text, whose middle is at the height of `at`.
    pub fn lines(&mut self, lines: &[String], [x, y]: Position, anchor: Anchor) {
        for (line, offset) in lines.iter().zip(offsets(lines.len())) {
            self.text(line, [x, y + offset], anchor);
        }
    }

    /// Lines that read from the bottom up, whose middle is above or below `at`.
    pub fn rotated_lines(&mut self, lines: &[String], [x, y]: Position, anchor: Anchor) {
        for (line, offset) in lines.iter().zip(offsets(lines.len())) {
            self.write(line, [x + offset + 0.35 * SIZE, y], anchor, BLACK, true);
        }
    }

    /// Wraps `text` to the drawing's width, and adds it at the bottom.
    pub fn paragraph(&mut self, text: &str) {
        for line in font::wrap(text, self.width - 4.0) {
            self.text(&line, [2.0, self.height + LINE / 2.0 + 1.0], Anchor::Start);
            self.height += LINE;
        }
        self.height += 2.0;
    }

    fn write(
        &mut self,
        text: &str,
        at: Position,
        anchor: Anchor,
        colour: Colour,
        is_rotated: bool,
    ) {
        let text = one_line(text);
        if !text.is_empty() {
            self.shapes.push(Element::Text(Text {
                text,
                at,
                anchor,
                colour,
                is_rotated,
            }));
        }
    }
}

impl Text {
    /// Where its baseline starts.
    pub fn start(&self) -> Position {
        let before = font::width(&self.text) * f64::from(self.anchor as u8) / 2.0;
        let [x, y] = self.at;
        if self.is_rotated {
            [x, y + before]
        } else {
            [x - before, y]
        }
    }
}

fn offsets(lines: usize) -> impl Iterator<Item = f64> {
    (0..lines).map(move |line| LINE * (line as f64 - (lines - 1) as f64 / 2.0))
}

/// The colour that is `share` of the way between two others.
pub fn mix(from: Colour, to: Colour, share: f64) -> Colour {
    [0, 1, 2].map(|part| {
        (f64::from(from[part]) * (1.0 - share) + f64::from(to[part]) * share).round() as u8
    })
}
