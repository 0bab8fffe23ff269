//! Writes a scene with its ground truth, one draw, and the labels of a stored run.

use std::path::Path;

use super::{LabelError, codes};
use crate::cloud::{Class, Cloud};
use crate::datasets::Scene;
use crate::formats::{
    Classified, Code, Contents, FormatError, Label, OutputFormat, PointFile, Purpose, Reference,
    array, csv,
};
use crate::support::files::{FileError, check_output, write_atomically_with};

/// Writes the points of `scene` in its order. `given` are the indices of the drawn ones, and `inputs` are its own files.
pub fn export(
    scene: &Scene,
    given: &[usize],
    labels: &[Option<Class>],
    output: &Path,
    inputs: &[&Path],
) -> Result<(), LabelError> {
    let format = OutputFormat::of(output)?;
    check_output(output, inputs)?;
    let mut is_given = vec![false; labels.len()];
    given.iter().for_each(|&point| is_given[point] = true);
    let reference = Reference {
        truth: scene.truth(),
        is_given: &is_given,
    };
    if format == OutputFormat::Csv {
        return Ok(write_csv(scene, labels, reference, output)?);
    }

    // The writers convert a file, so the scene becomes one first.
    let copy = tempfile::NamedTempFile::with_suffix(".npy").map_err(FileError::writing(output))?;
    std::fs::write(&copy, as_npy(scene.cloud())).map_err(FileError::writing(copy.path()))?;
    let source = PointFile::open(copy.path(), Purpose::Points)?;
    let class = |name: &String| Label {
        name: Code::parse(name),
        number: None,
    };
    let classes = Vec::from_iter(scene.classes().iter().map(class));
    let classified = Classified {
        source: &source,
        ranges: &Contents::read(&source)?.ranges,
        names: scene.classes(),
        codes: &codes::for_output(&classes, format, &source, output)?,
        // A stored run has no confidences.
        predictions: &(
            labels,
            Vec::from_iter(labels.iter().map(|label| f32::from(label.is_some()))),
        ),
        reference: Some(reference),
    };
    Ok(classified.write(output, format)?)
}

fn write_csv(
    scene: &Scene,
    labels: &[Option<Class>],
    reference: Reference,
    output: &Path,
) -> Result<(), FormatError> {
    let names = Vec::from_iter(scene.classes().iter().map(|name| csv::guarded(name)));
    write_atomically_with(output, |file| {
        let mut writer = ::csv::Writer::from_writer(file);
        let mut write = || {
            writer.write_record(["x", "y", "z", "label", "truth", "given"])?;
            for (point, label) in labels.iter().enumerate() {
                let name = |class: Class| &names[usize::from(class)];
                let (truth, given) = (
                    reference.truth[point].map(name),
                    u8::from(reference.is_given[point]),
                );
                writer.serialize((
                    coordinates(scene.cloud(), point),
                    label.map(name),
                    truth,
                    given,
                ))?;
            }
            writer.flush()
        };
        Ok(write().map_err(FileError::writing(output))?)
    })
}

/// To a hundredth of a millimetre, which drops the rounding errors of `f32` in a small scene.
fn coordinates(cloud: &Cloud, point: usize) -> [f64; 3] {
    [0, 1, 2].map(|axis| {
        ((cloud.origin[axis] + f64::from(cloud.points[point][axis])) * 1e5).round() / 1e5
    })
}

fn as_npy(cloud: &Cloud) -> Vec<u8> {
    let mut fields = vec![("x", "f8"), ("y", "f8"), ("z", "f8")];
    fields.extend(
        cloud
            .colours
            .iter()
            .flat_map(|_| [("red", "u1"), ("green", "u1"), ("blue", "u1")]),
    );
    fields.extend(cloud.intensities.iter().map(|_| ("intensity", "f4")));
    let mut records = Vec::new();
    for point in 0..cloud.points.len() {
        records.extend(
            coordinates(cloud, point)
                .map(f64::to_ne_bytes)
                .as_flattened(),
        );
        records.extend(cloud.colours.iter().flat_map(|colours| colours[point]));
        records.extend(
            cloud
                .intensities
                .iter()
                .flat_map(|values| values[point].to_ne_bytes()),
        );
    }
    array::encode_records(&fields, cloud.points.len(), &records)
}
