//! A user's file as a cloud that methods can work on.

use super::LabelError;
use crate::algorithms::geometry::KdTree;
use crate::cloud::Cloud;
use crate::datasets::load_cloud;
use crate::formats::{Axes, FormatError, Label, PointFile, Ranges, Transform, is_valid};

pub(super) struct Scan {
    pub file: PointFile,
    pub ranges: Ranges,
    pub transform: Transform,
    /// How many points are withheld or noise.
    pub hidden: usize,
    /// The valid points of the file.
    pub cloud: Cloud,
    /// The classes that its points have already, if the file was opened for them.
    pub labels: Vec<Label>,
    label_of: Vec<Option<u16>>,
    /// For each invalid or hidden point, how many valid ones come before it.
    gaps: Vec<u32>,
}

impl Scan {
    pub fn read(file: PointFile, axes: Axes, note: &dyn Fn(&str)) -> Result<Self, LabelError> {
        let mut contents = load_cloud(&file, axes, note)?;
        let label_of = contents.take_label_indices();
        let (mut gaps, positions) = (Vec::new(), &mut contents.positions);
        for (index, position) in positions.iter().enumerate() {
            if !is_valid(position) {
                gaps.push((index - gaps.len()) as u32);
            }
        }
        let colours = contents.colours.map(|values| of_valid(values, positions));
        let intensities = contents
            .intensities
            .map(|values| of_valid(values, positions));
        let returns = contents.returns.map(|values| of_valid(values, positions));
        let label_of = of_valid(label_of, positions);
        positions.retain(is_valid);
        Ok(Self {
            transform: Transform::new(file.units(), axes),
            hidden: contents.hidden.len(),
            ranges: contents.ranges,
            cloud: Cloud {
                frame: file.frame(axes),
                colours,
                intensities,
                returns,
                ..Cloud::centred(positions)
            },
            labels: contents.labels,
            label_of,
            file,
            gaps,
        })
    }

    pub fn tree(&self) -> Result<KdTree, FormatError> {
        KdTree::new(&self.cloud.points)
            .map_err(|error| FormatError::content(self.file.path(), error))
    }

    /// The index into [`Scan::labels`] of the label of a `point` of the cloud.
    pub fn label_of(&self, point: usize) -> Option<u16> {
        self.label_of.get(point).copied().flatten()
    }

    /// The index in the file of a `point` of the cloud.
    pub fn index_in_file(&self, point: usize) -> usize {
        point
            + self
                .gaps
                .partition_point(|&before| before as usize <= point)
    }

    /// From a value for each point of the file to one for each point of the cloud.
    pub fn without_gaps<T: Copy>(&self, values: Vec<T>) -> Vec<T> {
        (0..self.cloud.points.len())
            .map(|point| values[self.index_in_file(point)])
            .collect()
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

/// The `values` of the valid points.
fn of_valid<T>(mut values: Vec<T>, positions: &[[f64; 3]]) -> Vec<T> {
    let mut positions = positions.iter();
    values.retain(|_| positions.next().is_some_and(is_valid));
    values
}
