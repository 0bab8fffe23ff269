//! The folder through which an outside method gets its task and gives its answer.

use std::fs;
use std::path::Path;

use bytemuck::cast_slice;
use ndarray::{Array2, ArrayView1, Axis};
use serde_json::{Map, Value, json};

use crate::cloud::Class;
use crate::engine::{MethodError, Output, Settings, Task};
use crate::formats::array;
use crate::support::files::FileError;

const ANSWER: &str = "answer.npy";
/// What `fit` writes and `predict` reads, in a format of the method's own.
pub const MODEL: &str = "model.bin";
/// Holds a numbered folder for each training cloud.
pub const CLOUDS: &str = "clouds";
const MAX_MODEL_BYTES: u64 = 2 << 30;

/// The folder is temporary, so this does not wait for the disk.
pub fn write(path: &Path, content: &[u8]) -> Result<(), FileError> {
    fs::write(path, content).map_err(FileError::writing(path))
}

pub fn write_cloud(folder: &Path, task: &Task) -> Result<(), FileError> {
    let (cloud, points) = (task.cloud, task.cloud.points.len());
    let save = |name: &str, kind, shape: &[usize], values| {
        write(&folder.join(name), &array::encode(kind, shape, values))
    };
    save("xyz.npy", "f4", &[points, 3], cast_slice(&cloud.points))?;
    if let Some(colours) = &cloud.colours {
        save("rgb.npy", "u1", &[points, 3], colours.as_flattened())?;
    }
    if let Some(intensities) = &cloud.intensities {
        save("intensity.npy", "f4", &[points], cast_slice(intensities))?;
    }
    if let Some(returns) = &cloud.returns {
        save("returns.npy", "u1", &[points, 2], returns.as_flattened())?;
    }
    let given = task
        .labelled
        .iter()
        .map(|point| (point.index as i64, i64::from(point.class)));
    let (indices, labels): (Vec<_>, Vec<_>) = given.unzip();
    save("labelled.npy", "i8", &[indices.len()], cast_slice(&indices))?;
    save("labels.npy", "i8", &[labels.len()], cast_slice(&labels))
}

pub fn describe(
    folder: &Path,
    step: &str,
    classes: &[String],
    params: &Settings,
    seed: u64,
) -> Result<(), FileError> {
    let params: Map<_, _> = params
        .iter()
        .map(|(key, text)| (key.clone(), typed(text)))
        .collect();
    let description =
        json!({ "version": 1, "step": step, "classes": classes, "seed": seed, "params": params });
    write(
        &folder.join("task.json"),
        description.to_string().as_bytes(),
    )
}

/// A number or a truth value where `text` is one, and otherwise the text.
fn typed(text: &str) -> Value {
    let value = serde_json::from_str(text).ok();
    value
        .filter(|value: &Value| value.is_number() || value.is_boolean())
        .unwrap_or_else(|| text.into())
}

pub fn read_model(folder: &Path) -> Result<Vec<u8>, MethodError> {
    let file = folder.join(MODEL);
    match fs::metadata(&file).map(|found| found.len()) {
        Err(_) => Err(MethodError::failed(format!("it wrote no {MODEL}"))),
        Ok(length) if length > MAX_MODEL_BYTES => Err(MethodError::failed(format!(
            "its model has {length} bytes, and the limit is {MAX_MODEL_BYTES}"
        ))),
        Ok(_) => Ok(fs::read(&file).map_err(FileError::reading(&file))?),
    }
}

pub fn read_answer(folder: &Path, task: &Task) -> Result<Output, MethodError> {
    let (points, classes) = (task.cloud.points.len(), task.classes.len());
    let refuse = |cause: String| MethodError::failed(format!("its answer {cause}"));
    let file = folder.join(ANSWER);
    let length = fs::metadata(&file)
        .map_err(|_| MethodError::failed(format!("it wrote no {ANSWER}")))?
        .len();
    // Eight bytes for each score, and room for any header.
    if length > (8 * points * classes.max(1) + (1 << 16)) as u64 {
        return Err(refuse(format!(
            "has {length} bytes, which is too many for {points} points"
        )));
    }
    let bytes = fs::read(&file).map_err(FileError::reading(&file))?;
    let (shape, values) =
        array::decode(&bytes).map_err(|cause| refuse(format!("cannot be read: {cause}")))?;
    if shape == [points] {
        let label = |value: f32| match value {
            -1.0 => Ok(None),
            _ if value.fract() == 0.0 && (0.0..classes as f32).contains(&value) => {
                Ok(Some(value as Class))
            }
            _ => Err(refuse(format!(
                "has the label {value}; the classes are 0 to {}, and -1 is none",
                classes - 1
            ))),
        };
        return values.into_iter().map(label).collect();
    }
    if shape != [points, classes] {
        return Err(refuse(format!(
            "has the shape {shape:?}; return {points} labels, or {points} × {classes} scores"
        )));
    }
    let mut scores =
        Array2::from_shape_vec((points, classes), values).map_err(MethodError::failed)?;
    // The logarithm of a probability of zero is a score too.
    let is_usable = |row: ArrayView1<f32>| {
        row.iter().all(|&score| score < f32::INFINITY) && row.iter().any(|score| score.is_finite())
    };
    if !scores.rows().into_iter().all(is_usable) {
        return Err(refuse("has scores that are not finite numbers".to_owned()));
    }
    if !scores.iter().all(|score| (0.0..=1.0).contains(score)) {
        for mut row in scores.axis_iter_mut(Axis(0)) {
            let max = row.fold(f32::MIN, |max, &score| max.max(score));
            row.mapv_inplace(|score| (score - max).exp());
            row /= row.sum();
        }
    }
    Ok(Output::most_probable(scores.view()))
}
