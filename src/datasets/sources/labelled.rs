//! The points of a scene while its files are being read.

use std::path::Path;

use super::classes::{ClassMap, Truth};
use crate::cloud::{Class, Cloud, Frame, MAX_CLASSES};
use crate::datasets::error::EntryError;
use crate::datasets::unlabelled::Unlabelled;
use crate::datasets::{DatasetError, Scene};
use crate::formats::{FormatError, Record};

const OTHER: &str = "other";

/// Points with their true classes. The scene gets the attributes that all of them have.
pub(super) struct Labelled {
    unlabelled: Unlabelled,
    coordinates: Vec<[f64; 3]>,
    colours: Vec<[u8; 3]>,
    intensities: Vec<f32>,
    returns: Vec<[u8; 2]>,
    truth: Vec<Truth>,
    pub frame: Frame,
}

impl Extend<(Record, Truth)> for Labelled {
    fn extend<Points: IntoIterator<Item = (Record, Truth)>>(&mut self, points: Points) {
        for (record, truth) in points {
            let is_kept = match truth {
                Truth::Listed(_) => true,
                // Some scanners store a beam with no return as 0, 0, 0.
                _ => self.unlabelled != Unlabelled::Drop && record.position != [0.0; 3],
            };
            if is_kept {
                self.coordinates.push(record.position);
                self.colours.extend(record.colour);
                self.intensities.extend(record.intensity);
                self.returns.extend(record.returns);
                self.truth.push(truth);
            }
        }
    }
}

impl Labelled {
    pub(super) fn new(unlabelled: Unlabelled) -> Self {
        Self {
            unlabelled,
            coordinates: Vec::new(),
            colours: Vec::new(),
            intensities: Vec::new(),
            returns: Vec::new(),
            truth: Vec::new(),
            frame: Frame::default(),
        }
    }

    /// How many points have a listed class.
    pub(super) fn listed(&self) -> usize {
        self.truth.iter().filter_map(|truth| truth.listed()).count()
    }

    /// Checks the sizes of the classes, which were read from `place`.
    pub(super) fn into_scene(
        self,
        name: &str,
        classes: &ClassMap,
        place: &Path,
    ) -> Result<Scene, DatasetError> {
        classes.verify(self.truth.iter().filter_map(|truth| truth.listed()), place)?;
        let (mut names, mut other) = (classes.names(), None);
        if self.unlabelled == Unlabelled::Other {
            if !names.contains(&OTHER) {
                names.push(OTHER);
            }
            if names.len() > MAX_CLASSES {
                let cause = EntryError::TooManyClasses(names.len());
                return Err(FormatError::content(place, cause).into());
            }
            other = names.iter().position(|&name| name == OTHER);
        }
        let class = |truth: &Truth| match truth {
            Truth::Unlisted => other.map(|other| other as Class),
            _ => truth.listed(),
        };
        let count = self.truth.len();
        let cloud = Cloud {
            colours: Some(self.colours).filter(|colours| colours.len() == count),
            intensities: Some(self.intensities).filter(|values| values.len() == count),
            returns: Some(self.returns).filter(|values| values.len() == count),
            frame: self.frame,
            ..Cloud::from_coordinates(&self.coordinates)
        };
        Scene::new(name, cloud, &names, self.truth.iter().map(class).collect())
    }
}
