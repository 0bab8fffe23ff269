//! The points of a scene while its files are being read.

use std::path::Path;

use super::classes::ClassMap;
use crate::cloud::{Class, Cloud, Frame};
use crate::datasets::{DatasetError, Scene};
use crate::formats::Record;

/// Points with their true classes. Either all have an attribute, or none has.
#[derive(Default)]
pub(super) struct Labelled {
    coordinates: Vec<[f64; 3]>,
    colours: Vec<[u8; 3]>,
    intensities: Vec<f32>,
    returns: Vec<[u8; 2]>,
    truth: Vec<Class>,
    pub frame: Frame,
}

impl Extend<(Record, Class)> for Labelled {
    fn extend<Points: IntoIterator<Item = (Record, Class)>>(&mut self, points: Points) {
        for (record, class) in points {
            self.coordinates.push(record.position);
            self.colours.extend(record.colour);
            self.intensities.extend(record.intensity);
            self.returns.extend(record.returns);
            self.truth.push(class);
        }
    }
}

impl Labelled {
    pub(super) fn len(&self) -> usize {
        self.truth.len()
    }

    /// Checks the sizes of the classes, which were read from `place`.
    pub(super) fn into_scene(
        self,
        name: &str,
        classes: &ClassMap,
        place: &Path,
    ) -> Result<Scene, DatasetError> {
        classes.verify(&self.truth, place)?;
        let cloud = Cloud {
            colours: Some(self.colours).filter(|colours| !colours.is_empty()),
            intensities: Some(self.intensities).filter(|values| !values.is_empty()),
            returns: Some(self.returns).filter(|values| !values.is_empty()),
            frame: self.frame,
            ..Cloud::from_coordinates(&self.coordinates)
        };
        Scene::new(name, cloud, &classes.names(), self.truth)
    }
}
