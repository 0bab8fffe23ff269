//! The only font. It is built in, so that text is measured exactly and looks the same everywhere.

use std::sync::LazyLock;

use ttf_parser::{Face, GlyphId};

use crate::report::text::one_line;

/// The size of all text, in points. It stays over 7 in a column that is 6% narrower than the plots.
pub const SIZE: f64 = 7.5;
/// The distance between lines.
pub const LINE: f64 = 9.0;
/// Text that needs more lines ends in an ellipsis.
const MAX_LINES: usize = 6;

pub static FACE: LazyLock<Face> =
    LazyLock::new(|| Face::parse(file(), 0).expect("the built-in font parses"));

pub fn file() -> &'static [u8] {
    dejavu::sans_condensed::regular()
}

/// A character that the font lacks is drawn as a box.
pub fn glyph(character: char) -> GlyphId {
    FACE.glyph_index(character).unwrap_or_default()
}

/// The length of one of the font's units, in points.
pub fn unit() -> f64 {
    SIZE / f64::from(FACE.units_per_em())
}

pub fn advance(glyph: GlyphId) -> f64 {
    f64::from(FACE.glyph_hor_advance(glyph).unwrap_or(0)) * unit()
}

pub fn width(text: &str) -> f64 {
    text.chars().map(glyph).map(advance).sum()
}

/// The width of the widest of `texts`.
pub fn max_width(texts: impl IntoIterator<Item = impl AsRef<str>>) -> f64 {
    let widths = texts.into_iter().map(|text| width(text.as_ref()));
    widths.fold(0.0, f64::max)
}

/// The first character that does not fit `room`, and its index. One character always fits.
fn overflow(text: &str, room: f64) -> Option<(usize, char)> {
    let mut used = 0.0;
    text.char_indices().find(|&(index, character)| {
        used += advance(glyph(character));
        index > 0 && used > room + 1e-6
    })
}

/// `text`, or as much of it as fits `room` with an ellipsis.
pub fn shortened(text: &str, room: f64) -> String {
    match overflow(text, room).and(overflow(text, room - width("…"))) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Breaks `text` into lines that fit `room`: between words, or else after a sign, or else anywhere.
pub fn wrap(text: &str, room: f64) -> Vec<String> {
    let text = one_line(text);
    let (mut rest, mut lines) = (text.trim(), Vec::new());
    loop {
        let Some((end, next)) = overflow(rest, room) else {
            lines.push(rest.to_owned());
            return lines;
        };
        if lines.len() + 1 == MAX_LINES {
            lines.push(shortened(rest, room));
            return lines;
        }
        let after = |signs: &[char]| Some(rest[..end].rfind(signs)? + 1);
        let split = match next {
            ' ' => end,
            _ => after(&[' '])
                .or(after(&['=', '-', '_', '/']))
                .unwrap_or(end),
        };
        lines.push(rest[..split].trim_end().to_owned());
        rest = rest[split..].trim_start();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapped_lines_fit_and_lose_nothing() {
        let text = "multiscale without=segment-features éééééééééééééééééééé";
        let lines = wrap(text, 60.0);
        assert_eq!(lines[0], "multiscale");
        assert!(max_width(&lines) <= 60.0);
        assert_eq!(lines.concat(), text.replace(' ', ""));
        assert!(wrap(&"x".repeat(1000), 60.0)[MAX_LINES - 1].ends_with('…'));
    }
}
