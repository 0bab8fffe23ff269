//! How every command loads a user's cloud, whole or a block at a time.

use rayon::prelude::*;

use crate::formats::{
    Axes, Contents, FormatError, PointFile, Ranges, Summary, Transform, Units, describe_units,
    is_valid,
};
use crate::support::files::FileError;

/// In metres: the distances from the centre of the Earth at which its surface lies.
const EARTH_RADII: std::ops::Range<f64> = 6.34e6..6.40e6;
/// In metres. A larger z is no height above the sea.
const MAX_HEIGHT: f64 = 20_000.0;
/// A cloud under 1 across and this many times as high has its height in metres and the rest in degrees.
const MAX_ASPECT: f64 = 100.0;

/// Reads `file` for a method to work on. Its positions are in metres with z up, and channels that were never filled
/// are dropped.
pub fn load_cloud(
    file: &PointFile,
    axes: Axes,
    note: &dyn Fn(&str),
) -> Result<Contents, FormatError> {
    check_declaration(file, axes)?;
    let mut contents = Contents::read(file)?;
    check_ranges(file, axes, &contents.ranges, note)?;
    to_metres(file, axes, &mut contents.positions);
    let positions = &contents.positions;
    contents
        .colours
        .take_if(|values| is_constant(values, positions));
    contents
        .intensities
        .take_if(|values| is_constant(values, positions));
    contents
        .returns
        .take_if(|values| is_constant(values, positions));
    Ok(contents)
}

/// Checks `file` as [`load_cloud`] does, but keeps none of its points. `visit` sees each block of positions.
pub fn summarise_cloud(
    file: &PointFile,
    axes: Axes,
    note: &dyn Fn(&str),
    visit: &mut dyn FnMut(&[[f64; 3]]),
) -> Result<Summary, FormatError> {
    check_declaration(file, axes)?;
    let summary = Summary::read(file, &mut |positions| {
        to_metres(file, axes, positions);
        visit(positions);
    })?;
    check_ranges(file, axes, &summary.ranges, note).map(|()| summary)
}

/// Passes the points of a `file` with this `summary` to `sink` a block at a time, each with the index of its first.
pub fn stream_cloud(
    file: &PointFile,
    axes: Axes,
    summary: &Summary,
    sink: &mut dyn FnMut(usize, Contents) -> Result<(), FileError>,
) -> Result<(), FormatError> {
    summary.for_each_block(file, &mut |first, mut block| {
        to_metres(file, axes, &mut block.positions);
        sink(first, block)
    })
}

fn to_metres(file: &PointFile, axes: Axes, positions: &mut [[f64; 3]]) {
    let transform = Transform::new(file.units(), axes);
    if transform != Transform::IDENTITY {
        (positions.par_iter_mut()).for_each(|position| *position = transform.apply(*position));
    }
}

fn check_ranges(
    file: &PointFile,
    axes: Axes,
    ranges: &Ranges,
    note: &dyn Fn(&str),
) -> Result<(), FormatError> {
    check_extent(file.units(), axes, ranges.bounds)
        .map_err(|cause| FormatError::content(file.path(), cause))?;
    let scales = Transform::new(file.units(), axes).scales;
    if scales != Transform::IDENTITY.scales {
        let (file, units) = (file.path().display(), describe_units(scales));
        note(&format!(
            "{file} is in {units}: methods work in metres, and the output keeps the file's units"
        ));
    }
    Ok(())
}

/// Whether all valid points have the same value.
fn is_constant<T: PartialEq>(values: &[T], positions: &[[f64; 3]]) -> bool {
    let mut valid = values
        .iter()
        .zip(positions)
        .filter(|(_, position)| is_valid(position));
    valid
        .next()
        .is_none_or(|(first, _)| valid.all(|(value, _)| value == first))
}

fn check_declaration(file: &PointFile, axes: Axes) -> Result<(), FormatError> {
    let cause = match file.units() {
        Units::Geocentric => geocentric("its CRS says so"),
        Units::Unknown(reason) if axes.units.is_none() => {
            format!("{reason}; give the unit with --units, or `units` in a catalogue")
        }
        _ => return Ok(()),
    };
    Err(FormatError::content(file.path(), cause))
}

/// `bounds` are in the file's own coordinates.
fn check_extent(units: &Units, axes: Axes, bounds: [[f64; 3]; 2]) -> Result<(), String> {
    let transform = Transform::new(units, axes);
    let [low, high] = bounds.map(|corner| transform.rotate(corner));
    let could_be_angles = [low, high]
        .iter()
        .all(|[x, y, _]| x.abs().max(y.abs()) <= 360.0);
    let [across, along, height] = [0, 1, 2].map(|axis| (high[axis] - low[axis]).abs());
    let width = across.max(along);
    let is_on_the_globe = |corner: &[f64; 3]| {
        let [x, y, z] = transform.apply(*corner);
        EARTH_RADII.contains(&x.hypot(y).hypot(z)) && z.abs() > MAX_HEIGHT
    };
    if could_be_angles && *units == Units::Degrees && axes.units.is_none() {
        Err(degrees("its header says so"))
    } else if could_be_angles && width > 0.0 && width < 1.0 && height > MAX_ASPECT * width {
        Err(degrees(&format!(
            "it is {width:.5} wide and {height:.1} high"
        )))
    } else if bounds.iter().all(is_on_the_globe) {
        Err(geocentric("it lies one Earth's radius from the origin"))
    } else {
        Ok(())
    }
}

fn degrees(reason: &str) -> String {
    format!(
        "its coordinates are in degrees ({reason}), and shapes are measured in metres; reproject it, for example to UTM"
    )
}

fn geocentric(reason: &str) -> String {
    format!(
        "its coordinates are geocentric ({reason}), so z is not up; reproject it, for example to UTM"
    )
}
