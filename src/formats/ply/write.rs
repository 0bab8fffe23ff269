//! Writes classified points as binary PLY.

use std::io::Write;
use std::path::Path;

use rayon::prelude::*;

use crate::formats::FormatError;
use crate::formats::classified::{Classified, Verdict};
use crate::formats::point_file::FilePoint;
use crate::support::files::FileError;

/// The label of a point without a class.
const NO_CLASS: i32 = -1;

pub(in crate::formats) fn write(
    classified: &Classified,
    path: &Path,
    out: &mut impl Write,
) -> Result<(), FormatError> {
    let description = &classified.source.description;
    let (has_colour, has_intensity) = (description.has_colour, description.has_intensity);
    let mut header = "ply\nformat binary_little_endian 1.0\n".to_owned();
    header.extend(
        classified
            .legend()
            .lines()
            .map(|line| format!("comment {line}\n")),
    );
    header += &format!("element vertex {}\n", classified.labels.len());
    for (is_there, kind, names) in [
        (true, "double", &["x", "y", "z"][..]),
        (has_colour, "uchar", &["red", "green", "blue"]),
        (has_intensity, "float", &["intensity"]),
        (true, "int", &["label"]),
        (true, "float", &["confidence"]),
    ] {
        let names = names.iter().filter(|_| is_there);
        header.extend(names.map(|name| format!("property {kind} {name}\n")));
    }
    writeln!(out, "{header}end_header").map_err(FileError::writing(path))?;

    let append = |mut bytes: Vec<u8>, (point, (class, confidence)): (FilePoint, Verdict)| {
        bytes.extend(point.position.map(f64::to_le_bytes).as_flattened());
        if has_colour {
            bytes.extend(classified.ranges.narrow_colour(point.colour));
        }
        if has_intensity {
            bytes.extend(point.intensity.to_le_bytes());
        }
        let code = class.map_or(NO_CLASS, |class| {
            classified.codes[usize::from(class)] as i32
        });
        bytes.extend(code.to_le_bytes());
        bytes.extend(confidence.to_le_bytes());
        bytes
    };
    let mut verdicts = classified.verdicts();
    classified.source.for_each_block(&mut |points| {
        let verdicts = verdicts.next(points.len())?;
        let pieces: Vec<_> = (points.into_par_iter().zip(verdicts))
            .fold(Vec::new, append)
            .collect();
        let writing = pieces.iter().try_for_each(|piece| out.write_all(piece));
        Ok(writing.map_err(FileError::writing(path))?)
    })
}
