//! The one function through which every command loads a user's cloud.

use crate::formats::{Contents, FormatError, PointFile, Units, is_valid};

/// A cloud under 1 across and this many times as high has its height in metres and the rest in degrees.
const MAX_ASPECT: f64 = 100.0;

/// Reads `file` for a method to work on. It checks the units, and drops channels that were never filled.
pub fn load_cloud(file: &PointFile, note: &dyn Fn(&str)) -> Result<Contents, FormatError> {
    let mut contents = Contents::read(file)?;
    check_units(file, contents.ranges.bounds, note)?;
    let positions = &contents.positions;
    contents
        .colours
        .take_if(|values| is_constant(values, positions));
    contents
        .intensities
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

fn check_units(
    file: &PointFile,
    [low, high]: [[f64; 3]; 2],
    note: &dyn Fn(&str),
) -> Result<(), FormatError> {
    let could_be_angles = [low, high]
        .iter()
        .all(|[x, y, _]| x.abs().max(y.abs()) <= 360.0);
    let [across, along, height] = [0, 1, 2].map(|axis| high[axis] - low[axis]);
    let width = across.max(along);
    let reason = match file.units() {
        Units::Degrees if could_be_angles => "its header says so".to_owned(),
        Units::Metres
            if could_be_angles && width > 0.0 && width < 1.0 && height > MAX_ASPECT * width =>
        {
            format!("it is {width:.5} wide and {height:.1} high")
        }
        Units::Feet => {
            let file = file.path().display();
            note(&format!(
                "{file} is in feet, which are taken for metres: multiply lengths such as `radius` by 3.28"
            ));
            return Ok(());
        }
        _ => return Ok(()),
    };
    let cause = format!(
        "its coordinates are in degrees ({reason}), and shapes are measured in metres; reproject it, for example to UTM"
    );
    Err(FormatError::content(file.path(), cause))
}
