//! The header of PLY output, and the two properties that it adds to each vertex.

use std::io::Write;

use super::element::Element;
use crate::formats::Classified;
use crate::formats::classified::Prediction;
use crate::formats::error::{Cause, Result};

/// The label of a point without a class.
const NO_CLASS: i32 = -1;

/// `notes` are whole comment lines. The element at `vertex_index` gets `label` and a property named `confidence`.
pub(super) fn write_header(
    classified: &Classified,
    notes: &[String],
    elements: &[Element],
    (vertex_index, confidence): (usize, &str),
    out: &mut impl Write,
) -> Result<()> {
    let mut lines = vec!["ply\nformat binary_little_endian 1.0".to_owned()];
    lines.extend_from_slice(notes);
    lines.extend(
        classified
            .legend()
            .lines()
            .map(|line| format!("comment {line}")),
    );
    for (index, element) in elements.iter().enumerate() {
        lines.push(format!("element {} {}", element.name, element.count));
        let kept = element
            .properties
            .iter()
            .filter(|property| property.is_kept);
        lines.extend(kept.map(ToString::to_string));
        if index == vertex_index {
            lines.push(format!("property int label\nproperty float {confidence}"));
        }
    }
    writeln!(out, "{}\nend_header", lines.join("\n")).map_err(Cause::Write)
}

pub(super) fn push_prediction(
    out: &mut Vec<u8>,
    classified: &Classified,
    (class, confidence): Prediction,
) {
    let code = class.map_or(NO_CLASS, |class| classified.codes[class] as i32);
    out.extend(code.to_le_bytes());
    out.extend(confidence.to_le_bytes());
}
