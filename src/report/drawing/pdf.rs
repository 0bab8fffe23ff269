//! A drawing as a vector PDF of one page. The glyphs that it uses are embedded as TrueType, as publishers require.

use std::collections::BTreeMap;

use pdf_writer::types::{CidFontType, FontFlags, LineJoinStyle, SystemInfo, UnicodeCmap};
use pdf_writer::{Content, Finish, Name, Pdf, Rect, Ref, Str};
use subsetter::GlyphRemapper;
use ttf_parser::GlyphId;

use super::font::{self, FACE, SIZE};
use super::shapes::{Drawing, Element, OPACITY, Position};
use crate::report::error::ReportError;

const FONT: Name = Name(b"F");
const TRANSLUCENT: Name = Name(b"T");
const IDENTITY: SystemInfo = SystemInfo {
    registry: Str(b"Adobe"),
    ordering: Str(b"Identity"),
    supplement: 0,
};

/// The glyphs in use, numbered anew, and the character of each new number.
struct Subset {
    glyphs: GlyphRemapper,
    characters: BTreeMap<u16, char>,
}

pub fn render(drawing: &Drawing) -> Result<Vec<u8>, ReportError> {
    let mut subset = Subset {
        glyphs: GlyphRemapper::new(),
        characters: BTreeMap::new(),
    };
    let content = content(drawing, &mut subset);
    let [catalog, pages, page_id, stream, font] = [1, 2, 3, 4, 5].map(Ref::new);
    let mut pdf = Pdf::new();
    // pdfLaTeX warns about a figure of a later version than its own.
    pdf.set_version(1, 4);
    pdf.catalog(catalog).pages(pages);
    pdf.pages(pages).kids([page_id]).count(1);
    let mut page = pdf.page(page_id);
    let size = Rect::new(0.0, 0.0, drawing.width as f32, drawing.height as f32);
    page.parent(pages).media_box(size).contents(stream);
    let mut resources = page.resources();
    resources.fonts().pair(FONT, font);
    resources
        .ext_g_states()
        .insert(TRANSLUCENT)
        .dict()
        .pair(Name(b"ca"), OPACITY);
    resources.finish();
    page.finish();
    pdf.stream(stream, &content);
    subset.embed(&mut pdf, font)?;
    Ok(pdf.finish())
}

fn content(drawing: &Drawing, subset: &mut Subset) -> Vec<u8> {
    // PDF measures up from the bottom.
    let place = |[x, y]: Position| {
        [x, drawing.height - y].map(|value| (value * 100.0).round() as f32 / 100.0)
    };
    let shares =
        |colour: [u8; 3]| colour.map(|channel| (f32::from(channel) / 0.255).round() / 1000.0);
    let trace = |content: &mut Content, points: &[Position]| {
        for (index, [x, y]) in points.iter().copied().map(place).enumerate() {
            if index == 0 {
                content.move_to(x, y)
            } else {
                content.line_to(x, y)
            };
        }
    };
    let mut content = Content::new();
    content.set_line_join(LineJoinStyle::RoundJoin);
    for shape in &drawing.shapes {
        content.save_state();
        match shape {
            Element::Line(points, pen) => {
                let [red, green, blue] = shares(pen.colour);
                content
                    .set_stroke_rgb(red, green, blue)
                    .set_line_width(pen.width);
                content.set_dash_pattern(pen.dashes.iter().copied(), 0.0);
                trace(&mut content, points);
                content.stroke();
            }
            Element::Area {
                corners,
                colour,
                is_translucent,
            } => {
                let [red, green, blue] = shares(*colour);
                content.set_fill_rgb(red, green, blue);
                if *is_translucent {
                    content.set_parameters(TRANSLUCENT);
                }
                trace(&mut content, corners);
                content.fill_nonzero();
            }
            Element::Text(text) => {
                let ([red, green, blue], [x, y]) = (shares(text.colour), place(text.start()));
                let (sin, cos) = if text.is_rotated {
                    (1.0, 0.0)
                } else {
                    (0.0, 1.0)
                };
                content.set_fill_rgb(red, green, blue).begin_text();
                content
                    .set_font(FONT, SIZE as f32)
                    .set_text_matrix([cos, sin, -sin, cos, x, y]);
                content.show(Str(&subset.encode(&text.text))).end_text();
            }
        }
        content.restore_state();
    }
    content.finish().to_vec()
}

impl Subset {
    fn encode(&mut self, text: &str) -> Vec<u8> {
        let code = |character| {
            let code = self.glyphs.remap(font::glyph(character).0);
            self.characters.insert(code, character);
            code.to_be_bytes()
        };
        text.chars().flat_map(code).collect()
    }

    /// Writes the font as object `id`, and its parts as the next four.
    fn embed(&self, pdf: &mut Pdf, id: Ref) -> Result<(), ReportError> {
        let file =
            subsetter::subset(font::file(), 0, &self.glyphs).map_err(ReportError::drawing)?;
        let [glyphs, descriptor, unicode, stream] =
            [1, 2, 3, 4].map(|step| Ref::new(id.get() + step));
        // Six capitals tell subsets apart, so that a document with several figures does not mix them up.
        let hash = xxhash_rust::xxh3::xxh3_64(&file).to_le_bytes();
        let name = Vec::from_iter(
            hash[..6]
                .iter()
                .map(|byte| b'A' + byte % 26)
                .chain(*b"+DejaVuSansCondensed"),
        );
        let name = Name(&name);
        let per_mille = |points: f64| (1000.0 * points / SIZE) as f32;
        let scaled = |units: i16| per_mille(f64::from(units) * font::unit());

        pdf.type0_font(id)
            .base_font(name)
            .encoding_predefined(Name(b"Identity-H"))
            .descendant_font(glyphs)
            .to_unicode(unicode);
        let widths = self
            .glyphs
            .remapped_gids()
            .map(|glyph| per_mille(font::advance(GlyphId(glyph))));
        pdf.cid_font(glyphs)
            .subtype(CidFontType::Type2)
            .base_font(name)
            .system_info(IDENTITY)
            .font_descriptor(descriptor)
            .cid_to_gid_map_predefined(Name(b"Identity"))
            .widths()
            .consecutive(0, widths);
        let bounds = FACE.global_bounding_box();
        let [left, bottom, right, top] =
            [bounds.x_min, bounds.y_min, bounds.x_max, bounds.y_max].map(scaled);
        pdf.font_descriptor(descriptor)
            .name(name)
            .flags(FontFlags::SYMBOLIC)
            .bbox(Rect::new(left, bottom, right, top))
            .italic_angle(0.0)
            .ascent(scaled(FACE.ascender()))
            .descent(scaled(FACE.descender()))
            .cap_height(scaled(FACE.capital_height().unwrap_or(FACE.ascender())))
            .stem_v(80.0)
            .font_file2(stream);
        let mut map = UnicodeCmap::new(Name(b"Custom"), IDENTITY);
        for (&code, &character) in &self.characters {
            map.pair(code, character);
        }
        pdf.cmap(unicode, &map.finish());
        pdf.stream(stream, &file)
            .pair(Name(b"Length1"), file.len() as i32);
        Ok(())
    }
}
