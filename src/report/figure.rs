//! A finished plot or render, and what both need in order to be drawn.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Once;

use plotters::style::{FontStyle, register_font};

use super::ReportError;

/// The only font. It is built in, so a PNG looks the same everywhere.
pub(super) const FONT: &str = "sans-serif";

pub(super) const PARTIAL: &str = "The tables have more rows than are drawn.";

const PALETTE_SIZE: usize = 256;

pub(super) struct Figure {
    /// The name of its files, without the extension.
    pub name: String,
    /// Its heading on the page.
    pub heading: String,
    /// A render has none.
    pub svg: Option<String>,
    pub png: Vec<u8>,
}

impl Figure {
    pub fn render((name, heading): (&str, &str), png: Vec<u8>) -> Self {
        Self {
            name: name.to_owned(),
            heading: heading.to_owned(),
            svg: None,
            png,
        }
    }

    pub fn files(&self) -> impl Iterator<Item = (String, Vec<u8>)> {
        let svg = self.svg.iter().map(|svg| ("svg", svg.as_bytes()));
        svg.chain([("png", &self.png[..])])
            .map(|(extension, content)| (format!("{}.{extension}", self.name), content.to_vec()))
    }
}

/// The sentences of a caption whose condition holds.
pub(super) fn applicable<'a>(sentences: impl IntoIterator<Item = (bool, &'a str)>) -> Vec<&'a str> {
    sentences
        .into_iter()
        .filter_map(|(applies, text)| applies.then_some(text))
        .collect()
}

/// Call it before drawing any text.
pub(super) fn load_font() {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| {
        assert!(register_font(FONT, FontStyle::Normal, dejavu::sans::regular()).is_ok())
    });
}

/// A PNG of RGB `pixels`. A palette of the commonest colours changes only the edges of text, and halves the file.
pub(super) fn encode_png(pixels: &[u8], width: u32) -> Result<Vec<u8>, ReportError> {
    let pixels = pixels.as_chunks::<3>().0;
    let stretches = || pixels.chunk_by(|left, right| left == right);
    let mut counts = HashMap::new();
    stretches().for_each(|stretch| *counts.entry(stretch[0]).or_insert(0) += stretch.len());
    let mut colours: Vec<_> = counts.keys().copied().collect();
    colours.sort_by_key(|colour| (Reverse(counts[colour]), *colour));
    let palette = &colours[..colours.len().min(PALETTE_SIZE)];
    let nearest = |colour: &[u8; 3]| {
        let distance = |entry: &usize| -> u32 {
            let pairs = palette[*entry].iter().zip(colour);
            pairs
                .map(|(one, other)| u32::from(one.abs_diff(*other)).pow(2))
                .sum()
        };
        (
            *colour,
            (0..palette.len()).min_by_key(distance).unwrap_or(0) as u8,
        )
    };
    let entries: HashMap<_, _> = colours.iter().map(nearest).collect();
    let indices: Vec<_> = stretches()
        .flat_map(|stretch| std::iter::repeat_n(entries[&stretch[0]], stretch.len()))
        .collect();

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, pixels.len() as u32 / width);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette.as_flattened());
    encoder.set_compression(png::Compression::High);
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header().map_err(failed)?;
    writer
        .write_image_data(&indices)
        .and_then(|()| writer.finish())
        .map_err(failed)?;
    Ok(file)
}

pub(super) fn failed(cause: impl ToString) -> ReportError {
    ReportError::Drawing(cause.to_string())
}
