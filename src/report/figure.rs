//! A finished plot or render, and the names of its files.

use std::collections::HashSet;

use super::drawing::{Drawing, pdf, raster, svg};
use super::error::ReportError;

/// The width of one column of a paper, 3.3 inches, in points.
pub(super) const COLUMN: f64 = 237.6;
/// These come between the name of a kind of figure and a scene or a part.
const ON: &str = "-on-";
const PART: &str = "-part-";
/// The most bytes of a user's name that go into a file's.
const MAX_NAME: usize = 60;

pub(super) struct Figure {
    /// The name of its files, without the extension.
    pub name: String,
    /// Its section of the page.
    pub heading: String,
    /// It is on the page only, so that a paper can have its own.
    pub caption: String,
    /// The SVG and the PDF. A render has neither.
    pub vector: Option<(String, Vec<u8>)>,
    pub png: Vec<u8>,
}

impl Figure {
    pub fn plot(
        name: String,
        heading: &str,
        caption: &str,
        drawing: &Drawing,
    ) -> Result<Self, ReportError> {
        Ok(Self {
            vector: Some((svg::render(drawing), pdf::render(drawing)?)),
            ..Self::render(name, heading, caption, raster::render(drawing, &[])?)
        })
    }

    pub fn render(name: String, heading: &str, caption: &str, png: Vec<u8>) -> Self {
        Self {
            name,
            heading: heading.to_owned(),
            caption: caption.to_owned(),
            vector: None,
            png,
        }
    }

    pub fn files(&self) -> impl Iterator<Item = (String, Vec<u8>)> {
        let vector = self
            .vector
            .iter()
            .flat_map(|(svg, pdf)| [("svg", svg.as_bytes()), ("pdf", pdf)]);
        vector
            .chain([("png", &self.png[..])])
            .map(|(extension, content)| (format!("{}.{extension}", self.name), content.to_vec()))
    }
}

/// Gives each figure a file name of its own: `KIND`, `KIND-on-SCENE`, and either with `-part-2` and so on.
#[derive(Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    /// `scene` is given if the report has several.
    pub fn next(&mut self, kind: &str, scene: Option<&str>) -> String {
        let first = scene.map_or(kind.to_owned(), |scene| {
            format!("{kind}{ON}{}", file_name(scene))
        });
        let (mut name, mut part) = (first.clone(), 1);
        // Some file systems ignore case.
        while !self.0.insert(name.to_lowercase()) {
            part += 1;
            name = format!("{first}{PART}{part}");
        }
        name
    }
}

/// Whether `name` is one that [`Names`] gives to figures of this `kind`.
pub(super) fn is_of_kind(name: &str, kind: &str) -> bool {
    name.strip_prefix(kind)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(ON) || rest.starts_with(PART))
}

/// A user's `text` as a part of a file's name.
pub(super) fn file_name(text: &str) -> String {
    let safe = |letter: char| {
        if letter.is_alphanumeric() || letter == '-' {
            letter
        } else {
            '_'
        }
    };
    text[..text.floor_char_boundary(MAX_NAME)]
        .chars()
        .map(safe)
        .collect()
}

/// Splits `items` evenly into as few parts as hold at most `max` each.
pub(super) fn parts<T>(items: &[T], max: usize) -> std::slice::Chunks<'_, T> {
    let count = items.len().div_ceil(max).max(1);
    items.chunks(items.len().div_ceil(count).max(1))
}

/// Joins the sentences of a caption whose condition holds.
pub(super) fn applicable<'a>(sentences: impl IntoIterator<Item = (bool, &'a str)>) -> String {
    let kept = sentences
        .into_iter()
        .filter(|(applies, text)| *applies && !text.is_empty());
    Vec::from_iter(kept.map(|(_, text)| text)).join(" ")
}
