//! The one function through which every command loads a user's cloud.

use rayon::prelude::*;

use crate::formats::{
    Axes, Contents, FormatError, PointFile, Transform, Units, describe_units, is_valid,
};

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
    let refuse = |cause| FormatError::content(file.path(), cause);
    check_declaration(file.units(), axes).map_err(refuse)?;
    let mut contents = Contents::read(file)?;
    check_extent(file.units(), axes, contents.ranges.bounds).map_err(refuse)?;
    let transform = Transform::new(file.units(), axes);
    if transform != Transform::IDENTITY {
        (contents.positions.par_iter_mut())
            .for_each(|position| *position = transform.apply(*position));
    }
    if transform.scales != Transform::IDENTITY.scales {
        let (file, units) = (file.path().display(), describe_units(transform.scales));
        note(&format!(
            "{file} is in {units}: methods work in metres, and the output keeps the file's units"
        ));
    }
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

fn check_declaration(units: &Units, axes: Axes) -> Result<(), String> {
    match units {
        Units::Geocentric => Err(geocentric("its CRS says so")),
        Units::Unknown(reason) if axes.units.is_none() => Err(format!(
            "{reason}; give the unit with --units, or `units` in a catalogue"
        )),
        _ => Ok(()),
    }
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
