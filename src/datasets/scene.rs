//! A loaded scene.

use std::sync::OnceLock;

use xxhash_rust::xxh3::Xxh3;

use super::DatasetError;
use crate::algorithms::projection::Blocks;
use crate::cloud::{Camera, Class, Cloud};

/// A cloud with the true class of each point that has one. As it is loaded, every class has points.
#[derive(Debug, Clone, PartialEq)]
pub struct Scene {
    name: String,
    cloud: Cloud,
    classes: Vec<String>,
    pub(super) listed: Vec<String>,
    truth: Vec<Option<Class>>,
    in_view: OnceLock<Vec<bool>>,
    /// If its files can come in several forms, which one was read.
    pub note: Option<String>,
    /// Whether its files have more points, which [`DataFolders::visit_raw_points`](super::DataFolders::visit_raw_points) shows.
    pub is_sample: bool,
}

impl Scene {
    /// Leaves out the classes that no point has, and renumbers the rest.
    pub(crate) fn new(
        name: &str,
        cloud: Cloud,
        classes: &[&str],
        mut truth: Vec<Option<Class>>,
    ) -> Result<Self, DatasetError> {
        if truth.iter().all(Option::is_none) {
            return Err(DatasetError::Empty(name.to_owned()));
        }
        let (mut present, mut renumbered) = (Vec::new(), Vec::new());
        let sizes = class_sizes(truth.iter().flatten().copied(), classes.len());
        for (class, size) in classes.iter().zip(sizes) {
            renumbered.push(present.len() as Class);
            if size > 0 {
                present.push((*class).to_owned());
            }
        }
        truth
            .iter_mut()
            .flatten()
            .for_each(|class| *class = renumbered[usize::from(*class)]);
        Ok(Self {
            name: name.to_owned(),
            cloud,
            classes: present,
            listed: classes.iter().map(|&name| name.to_owned()).collect(),
            is_sample: false,
            truth,
            in_view: OnceLock::new(),
            note: None,
        })
    }

    pub(super) fn with_cameras(mut self, cameras: Vec<Camera>) -> Self {
        self.cloud.cameras = cameras;
        self
    }

    /// The same with the class numbers of `classes`, which must include its own.
    #[must_use]
    pub fn renumbered(mut self, classes: &[String]) -> Self {
        let numbers = class_numbers(&self.classes, classes);
        self.truth
            .iter_mut()
            .flatten()
            .for_each(|class| *class = numbers[usize::from(*class)]);
        self.classes = classes.to_vec();
        self
    }

    /// Its name in the catalogue.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its points.
    pub fn cloud(&self) -> &Cloud {
        &self.cloud
    }

    /// The name of each [`Class`].
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The classes that its entry lists, with points or without. It may list none.
    pub fn listed_classes(&self) -> &[String] {
        &self.listed
    }

    /// The true class of each point. One without it is neither drawn nor scored.
    pub fn truth(&self) -> &[Option<Class>] {
        &self.truth
    }

    /// If it has cameras, whether each point falls inside some image, hidden or not.
    pub fn in_view(&self) -> Option<&[bool]> {
        (!self.cloud.cameras.is_empty())
            .then(|| &self.in_view.get_or_init(|| in_view(&self.cloud))[..])
    }

    /// How many points each class has.
    pub fn class_sizes(&self) -> Vec<usize> {
        class_sizes(self.truth.iter().flatten().copied(), self.classes.len())
    }

    /// A hash of everything in it but its name.
    pub fn content_hash(&self) -> String {
        // No `..` here: a new attribute must not be forgotten.
        let Cloud {
            origin,
            points,
            colours,
            intensities,
            returns,
            cameras,
            frame: _,
        } = &self.cloud;
        let classes = format!("{:?}", self.classes);
        let colours = colours.as_deref().unwrap_or_default().as_flattened();
        // An image counts by its content, so that moving the data folder changes nothing.
        let cameras = format!("{cameras:?}");
        let truth = Vec::from_iter(self.truth.iter().map(|class| class.unwrap_or(Class::MAX)));
        let mut hash = Xxh3::new();
        for part in [
            bytemuck::cast_slice(origin),
            bytemuck::cast_slice(points),
            colours,
            bytemuck::cast_slice(intensities.as_deref().unwrap_or_default()),
            cameras.as_bytes(),
            classes.as_bytes(),
            &truth,
        ] {
            hash.update(&(part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        hash.update(returns.as_deref().unwrap_or_default().as_flattened());
        format!("{:032x}", hash.digest128())
    }
}

/// Whether each point of `cloud` falls inside the image of one of its cameras, hidden or not.
pub fn in_view(cloud: &Cloud) -> Vec<bool> {
    let viewpoints = cloud.cameras.iter().map(|camera| camera.viewpoint);
    Blocks::new(&cloud.points, Blocks::STREET_SIDE).in_view(&cloud.points, viewpoints)
}

/// The number that each of `names` has among `classes`. One that is not among them gets a number past their end.
pub fn class_numbers(names: &[String], classes: &[String]) -> Vec<Class> {
    let number = |name| classes.iter().take_while(|&class| class != name).count() as Class;
    names.iter().map(number).collect()
}

pub(super) fn class_sizes(truth: impl Iterator<Item = Class>, classes: usize) -> Vec<usize> {
    let mut sizes = vec![0; classes];
    truth.for_each(|class| sizes[usize::from(class)] += 1);
    sizes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absent_classes_are_left_out() {
        let cloud = Cloud::from_coordinates(&[[0.0; 3]; 3]);
        let scene = Scene::new(
            "scene",
            cloud,
            &["a", "b", "c"],
            vec![Some(2), Some(0), None],
        )
        .unwrap();
        assert_eq!(scene.classes(), ["a", "c"]);
        assert_eq!(scene.truth(), [Some(1), Some(0), None]);
    }
}
