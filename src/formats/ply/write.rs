//! Writes classified points as binary PLY. serde-ply's writer would need all of them in memory.

use std::io::Write;

use rayon::prelude::*;

use crate::formats::Classified;
use crate::formats::error::{Cause, Result};

/// The label of a point without a class.
const NO_CLASS: i32 = -1;

pub(in crate::formats) fn write_ply(classified: &Classified, out: &mut impl Write) -> Result<()> {
    let metadata = &classified.source.metadata;
    let mut header = "ply\nformat binary_little_endian 1.0\n".to_owned();
    for line in classified.legend().lines() {
        header += &format!("comment {line}\n");
    }
    header += &format!("element vertex {}\n", classified.labels.len());
    for (is_present, kind, names) in [
        (true, "double", &["x", "y", "z"][..]),
        (metadata.has_colour, "uchar", &["red", "green", "blue"]),
        (metadata.has_intensity, "float", &["intensity"]),
        (true, "int", &["label"]),
        (true, "float", &["confidence"]),
    ] {
        let names = names.iter().filter(|_| is_present);
        header.extend(names.map(|name| format!("property {kind} {name}\n")));
    }
    writeln!(out, "{header}end_header").map_err(Cause::Write)?;

    let mut writer = classified.row_writer(|bytes| out.write_all(bytes));
    classified.source.for_each_block(&mut |points| {
        writer.write(points.par_iter(), |bytes, point, (class, confidence)| {
            bytes.extend(point.position.map(f64::to_le_bytes).as_flattened());
            if metadata.has_colour {
                bytes.extend(classified.ranges.colour_u8(point.colour));
            }
            if metadata.has_intensity {
                bytes.extend(point.intensity.to_le_bytes());
            }
            let code = class.map_or(NO_CLASS, |class| classified.codes[class] as i32);
            bytes.extend(code.to_le_bytes());
            bytes.extend(confidence.to_le_bytes());
        })
    })
}
