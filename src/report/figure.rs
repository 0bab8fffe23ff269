//! A finished plot or render, and what both need in order to be drawn.

use std::sync::Once;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::register_font;

use super::error::ReportError;

/// The only font. It is built in, so a PNG looks the same everywhere.
pub(super) const FONT: &str = "sans-serif";

pub(super) const TRUNCATED: &str = "The tables have more rows than are drawn.";

pub(super) struct Figure {
    /// The name of its files, without the extension.
    pub name: String,
    /// Its heading on the page.
    pub heading: String,
    /// A render has none.
    pub svg: Option<String>,
    pub png: Vec<u8>,
}

/// A plot that can be drawn on any of plotters' back ends.
pub(super) trait Plot {
    /// The width and the height, in pixels.
    fn size(&self) -> (u32, u32);
    fn draw<B: DrawingBackend>(&self, page: &DrawingArea<B, Shift>) -> Result<(), ReportError>;
}

impl Figure {
    /// Draws `plot` as SVG and as PNG.
    pub fn plot(name: &str, heading: &str, plot: &impl Plot) -> Result<Self, ReportError> {
        fn draw(backend: impl DrawingBackend, plot: &impl Plot) -> Result<(), ReportError> {
            let page = backend.into_drawing_area();
            page.fill(&WHITE)?;
            plot.draw(&page)?;
            Ok(page.present()?)
        }
        load_font();
        let size @ (width, height) = plot.size();
        let (mut svg, mut pixels) = (String::new(), vec![0; 3 * width as usize * height as usize]);
        draw(SVGBackend::with_string(&mut svg, size), plot)?;
        draw(BitMapBackend::with_buffer(&mut pixels, size), plot)?;
        let figure = Self::render((name, heading), encode_png(&pixels, width)?);
        let svg = Some(svg);
        Ok(Self { svg, ..figure })
    }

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
    crate::formats::png::encode(pixels, width)
        .map_err(|cause| ReportError::Drawing(cause.to_string()))
}
