//! The scenes of the catalogue, and their draws.

use std::path::{Path, PathBuf};

use super::ArrayError;
use super::clouds::PointCloud;
use crate::cloud::Class;
use crate::datasets::{Catalogue, DataFolders, Scene, cache_dir};
use crate::engine::{Params, Settings};
use crate::experiment::{Draw, DrawConfig};

/// A scene with its ground truth.
#[derive(Debug)]
pub struct LoadedScene {
    scene: Scene,
    /// Its own defaults, such as that of `labels`.
    defaults: Settings,
}

/// The scenes that have an entry of their own in the built-in catalogue or in these `catalogues`.
pub fn scene_names(catalogues: &[PathBuf]) -> Result<Vec<String>, ArrayError> {
    let catalogue = Catalogue::with_files(catalogues)?;
    Ok(catalogue
        .iter()
        .map(|dataset| dataset.name.clone())
        .collect())
}

pub(super) fn folders(data_dir: Option<&Path>) -> Result<DataFolders, ArrayError> {
    Ok(DataFolders::new(data_dir, cache_dir())?.fetching(|line| eprintln!("{line}")))
}

impl LoadedScene {
    /// Reads, downloads or simulates the scene called `name`, as `pointbench run` does. `settings` are its keys.
    pub fn load(
        name: &str,
        data_dir: Option<&Path>,
        catalogues: &[PathBuf],
        settings: &[(String, String)],
    ) -> Result<Self, ArrayError> {
        let dataset = Catalogue::with_files(catalogues)?.get(name)?;
        let defaults = dataset.defaults();
        let params =
            Params::defaults(&dataset.parameters(), &defaults).with(settings.iter().cloned())?;
        Ok(Self {
            scene: folders(data_dir)?.load(&dataset, &params)?,
            defaults,
        })
    }

    /// Its points with their true classes.
    pub fn cloud(&self) -> PointCloud {
        let cloud = self.scene.cloud();
        let position =
            |point: &[f32; 3]| [0, 1, 2].map(|axis| cloud.origin[axis] + f64::from(point[axis]));
        PointCloud {
            positions: cloud.points.iter().map(position).collect(),
            colours: cloud.colours.clone(),
            intensities: cloud.intensities.clone(),
            returns: cloud.returns.clone(),
            classes: self.scene.classes().to_vec(),
            labels: Some(
                self.scene
                    .truth()
                    .iter()
                    .map(|class| class.map_or(-1, i32::from))
                    .collect(),
            ),
            indices: (0..cloud.points.len() as i64).collect(),
        }
    }

    /// The points that every method is given for this `seed`, and their classes. `settings` are keys of the draw.
    pub fn draw(
        &self,
        seed: u64,
        settings: &[(String, String)],
    ) -> Result<(Vec<i64>, Vec<Class>), ArrayError> {
        let params = Params::defaults(&DrawConfig::random_parameters(), &self.defaults);
        let draw = Draw::with(
            &self.scene,
            &params.with(settings.iter().cloned())?.config(),
            seed,
        )?;
        Ok(draw
            .task()
            .labelled
            .iter()
            .map(|point| (point.index as i64, point.class))
            .unzip())
    }
}
