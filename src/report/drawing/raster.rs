//! A drawing as PNG.

use tiny_skia::{
    Color, ColorU8, FillRule, LineJoin, Paint, Path, PathBuilder, Pixmap, Stroke, StrokeDash,
    Transform,
};
use ttf_parser::OutlineBuilder;

use super::font::{self, FACE};
use super::shapes::{Drawing, Element, OPACITY, Position, Text};
use crate::cloud::{Image, pixels_of};
use crate::report::error::ReportError;

/// Pixels per point, which is 216 per inch.
pub const SCALE: f64 = 3.0;

/// Paints `drawing` over `images`, which lie inside it with their top left corners at the given positions.
pub fn render(drawing: &Drawing, images: &[(Position, Image)]) -> Result<Vec<u8>, ReportError> {
    let [width, height] = [drawing.width, drawing.height].map(|side| (side * SCALE).ceil() as u32);
    let mut page = Pixmap::new(width, height).ok_or(ReportError::drawing("it has no area"))?;
    page.fill(Color::WHITE);
    let pixels = page.pixels_mut();
    for (corner, image) in images {
        let [left, top] = corner.map(|at| (at * SCALE) as usize);
        for [column, row] in pixels_of(image.size) {
            let [red, green, blue] = image[[column, row]];
            pixels[(top + row) * width as usize + left + column] =
                ColorU8::from_rgba(red, green, blue, u8::MAX).premultiply();
        }
    }
    for shape in &drawing.shapes {
        paint(&mut page, shape);
    }
    let pixels = page
        .pixels()
        .iter()
        .flat_map(|pixel| [pixel.red(), pixel.green(), pixel.blue()]);
    crate::formats::png::encode(&Vec::from_iter(pixels), width).map_err(ReportError::drawing)
}

fn paint(page: &mut Pixmap, shape: &Element) {
    let scale = Transform::from_scale(SCALE as f32, SCALE as f32);
    let ink = |[red, green, blue]: [u8; 3], opacity: f32| {
        let mut paint = Paint::default();
        paint.set_color_rgba8(red, green, blue, (255.0 * opacity) as u8);
        paint
    };
    match shape {
        Element::Line(points, pen) => {
            let stroke = Stroke {
                width: pen.width,
                line_join: LineJoin::Round,
                dash: StrokeDash::new(pen.dashes.to_vec(), 0.0),
                ..Stroke::default()
            };
            if let Some(path) = path(points) {
                page.stroke_path(&path, &ink(pen.colour, 1.0), &stroke, scale, None);
            }
        }
        Element::Area {
            corners,
            colour,
            is_translucent,
        } => {
            let ink = ink(*colour, if *is_translucent { OPACITY } else { 1.0 });
            if let Some(path) = path(corners) {
                page.fill_path(&path, &ink, FillRule::Winding, scale, None);
            }
        }
        Element::Text(text) => {
            for (path, place) in outlines(text) {
                page.fill_path(
                    &path,
                    &ink(text.colour, 1.0),
                    FillRule::Winding,
                    place.post_concat(scale),
                    None,
                );
            }
        }
    }
}

fn path(points: &[Position]) -> Option<Path> {
    let mut path = PathBuilder::new();
    path.move_to(points[0][0] as f32, points[0][1] as f32);
    for &[x, y] in &points[1..] {
        path.line_to(x as f32, y as f32);
    }
    path.finish()
}

/// The outline of each glyph, and the transform that puts it in its place.
fn outlines(text: &Text) -> impl Iterator<Item = (Path, Transform)> {
    let ([x, y], unit) = (text.start(), font::unit() as f32);
    let angle = if text.is_rotated { -90.0 } else { 0.0 };
    let mut place = Transform::from_translate(x as f32, y as f32).pre_rotate(angle);
    text.text.chars().map(font::glyph).filter_map(move |glyph| {
        let own = place.pre_scale(unit, -unit);
        place = place.pre_translate(font::advance(glyph) as f32, 0.0);
        let mut outline = Outline(PathBuilder::new());
        FACE.outline_glyph(glyph, &mut outline)?;
        Some((outline.0.finish()?, own))
    })
}

struct Outline(PathBuilder);

impl OutlineBuilder for Outline {
    fn move_to(&mut self, x: f32, y: f32) {
        self.0.move_to(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.0.line_to(x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.0.quad_to(x1, y1, x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.0.cubic_to(x1, y1, x2, y2, x, y);
    }

    fn close(&mut self) {
        self.0.close();
    }
}
