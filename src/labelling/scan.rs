//! A user's file as a cloud that methods can work on.

use super::{LabelError, Remarks};
use crate::cloud::Cloud;
use crate::formats::{Contents, PointFile, Ranges, Units, is_valid};

/// A cloud under 1 across and so many times as high has its height in metres and the rest in degrees.
const TALLEST: f64 = 100.0;

pub(super) struct Scan {
    pub file: PointFile,
    pub ranges: Ranges,
    /// The valid points of the file.
    pub cloud: Cloud,
    /// For each invalid point, how many valid ones come before it.
    gaps: Vec<u32>,
}

impl Scan {
    pub fn read(file: PointFile, remark: Remarks) -> Result<Self, LabelError> {
        let mut contents = Contents::read(&file)?;
        check_units(&file, &contents.ranges, remark)?;
        let (mut gaps, positions) = (Vec::new(), &mut contents.positions);
        for (index, position) in positions.iter().enumerate() {
            if !is_valid(position) {
                gaps.push((index - gaps.len()) as u32);
            }
        }
        let colours = informative(contents.colours, positions);
        let intensities = informative(contents.intensities, positions);
        positions.retain(is_valid);
        Ok(Self {
            file,
            ranges: contents.ranges,
            cloud: Cloud {
                colours,
                intensities,
                ..Cloud::centred(positions)
            },
            gaps,
        })
    }

    /// The index in the file of a `point` of the cloud.
    pub fn index_in_file(&self, point: usize) -> usize {
        point
            + self
                .gaps
                .partition_point(|&before| before as usize <= point)
    }

    /// From a value for each point of the cloud to one for each point of the file.
    pub fn with_gaps<T: Copy>(&self, values: Vec<T>, filler: T) -> Vec<T> {
        if self.gaps.is_empty() {
            return values;
        }
        let mut all = vec![filler; values.len() + self.gaps.len()];
        for (point, value) in values.into_iter().enumerate() {
            all[self.index_in_file(point)] = value;
        }
        all
    }
}

/// The `values` of the valid points, unless they are all the same: many files have a field that was never filled.
fn informative<T: PartialEq>(values: Option<Vec<T>>, positions: &[[f64; 3]]) -> Option<Vec<T>> {
    let (mut values, mut positions) = (values?, positions.iter());
    values.retain(|_| positions.next().is_some_and(is_valid));
    values
        .windows(2)
        .any(|pair| pair[0] != pair[1])
        .then_some(values)
}

fn check_units(file: &PointFile, ranges: &Ranges, remark: Remarks) -> Result<(), LabelError> {
    let [low, high] = ranges.bounds;
    let could_be_angles = [low, high]
        .iter()
        .all(|[x, y, _]| x.abs().max(y.abs()) <= 360.0);
    let [across, along, height] = [0, 1, 2].map(|axis| high[axis] - low[axis]);
    let width = across.max(along);
    let reason = match file.units() {
        Units::Degrees if could_be_angles => "its header says so".to_owned(),
        Units::Metres
            if could_be_angles && width > 0.0 && width < 1.0 && height > TALLEST * width =>
        {
            format!("it is {width:.5} wide and {height:.1} high")
        }
        Units::Feet => {
            let file = file.path().display();
            remark(&format!(
                "{file} is in feet, which are taken for metres: multiply lengths such as `radius` by 3.28"
            ));
            return Ok(());
        }
        _ => return Ok(()),
    };
    Err(LabelError::Degrees {
        file: file.path().to_owned(),
        reason,
    })
}
