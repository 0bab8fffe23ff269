//! A finished plot or render, and what both need in order to be drawn.

use std::sync::Once;

use plotters::style::{FontStyle, register_font};

use super::ReportError;

/// The only font. It is built in, so a PNG looks the same everywhere.
pub(super) const FONT: &str = "sans-serif";

pub(super) const PARTIAL: &str = "The tables have more rows than are drawn.";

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

pub(super) fn encode_png(pixels: &[u8], width: u32) -> Result<Vec<u8>, ReportError> {
    crate::formats::png::encode(pixels, width).map_err(failed)
}

pub(super) fn failed(cause: impl ToString) -> ReportError {
    ReportError::Drawing(cause.to_string())
}
