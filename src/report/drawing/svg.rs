//! A drawing as SVG, whose text stays text.

use itertools::Itertools;
use maud::html;

use super::font::SIZE;
use super::shapes::{Drawing, Element, OPACITY, Position};

/// The built-in font, and others of about its width.
const FONTS: &str = "'DejaVu Sans Condensed', Arial, Helvetica, 'Liberation Sans', sans-serif";

pub fn render(drawing: &Drawing) -> String {
    let number = |value: f64| (value * 100.0).round() / 100.0;
    let pair = |&[x, y]: &Position| format!("{},{}", number(x), number(y));
    let list = |points: &[Position]| points.iter().map(pair).join(" ");
    let hex = |[red, green, blue]: [u8; 3]| format!("#{red:02x}{green:02x}{blue:02x}");
    let (width, height) = (number(drawing.width), number(drawing.height));
    let svg = html! {
        svg xmlns="http://www.w3.org/2000/svg" width={ (width) "pt" } height={ (height) "pt" }
            viewBox={ "0 0 " (width) " " (height) } font-family=(FONTS) font-size=(SIZE) stroke-linejoin="round" { "\n"
            rect width="100%" height="100%" fill="#fff" {} "\n"
            @for shape in &drawing.shapes {
                @match shape {
                    Element::Line(points, pen) => {
                        polyline points=(list(points)) fill="none" stroke=(hex(pen.colour)) stroke-width=(pen.width)
                            stroke-dasharray=[(!pen.dashes.is_empty()).then(|| pen.dashes.iter().join(" "))] {}
                    }
                    Element::Area { corners, colour, is_translucent } => {
                        polygon points=(list(corners)) fill=(hex(*colour)) opacity=[is_translucent.then_some(OPACITY)] {}
                    }
                    Element::Text(text) => {
                        text x=(number(text.at[0])) y=(number(text.at[1])) fill=(hex(text.colour))
                            text-anchor=(["start", "middle", "end"][text.anchor as usize])
                            transform=[text.is_rotated.then(|| format!("rotate(-90,{})", pair(&text.at)))] { (text.text) }
                    }
                }
                "\n"
            }
        } "\n"
    };
    svg.0
}
