//! The training images. None comes from the scene that is being labelled.

mod folder;
mod kitti;
mod set;

use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

use self::set::BuiltIn;
use crate::cloud::{Class, LabelledImage};
use crate::engine::{Hashed, MethodError, Origin, Resources, SceneInfo};
use crate::formats::FormatError;

/// Up to `max` images of each of the `sets`, which are joined by `+`, with masks of the scene's classes.
pub fn training_images(
    sets: &str,
    max: usize,
    scene: &SceneInfo,
    resources: &Resources,
) -> Result<Hashed<Vec<LabelledImage>>, MethodError> {
    let key = (
        sets.to_owned(),
        max,
        scene.classes.clone(),
        scene.origin.clone(),
    );
    resources.inputs.get_or_compute(key, |(sets, max, classes, origin)| {
        let mut images = Vec::new();
        for set in sets.split('+') {
            images.extend(read_set(set, *max, classes, origin, resources)?);
        }
        let is_shown = |class| images.iter().any(|one| one.mask.pixels.contains(&Some(class)));
        if let Some((name, _)) = classes.iter().zip(0..).find(|&(_, class)| !is_shown(class)) {
            return Err(MethodError::Unsuitable(format!(
                "no training image of `{sets}` shows the class `{name}`: give others, or --set supervision=labels"
            )));
        }
        let mut hash = Xxh3::new();
        for LabelledImage { image, mask } in &images {
            hash.update(bytemuck::cast_slice(&image.size));
            hash.update(image.pixels.as_flattened());
            hash.update(&mask.map(|class| class.unwrap_or(Class::MAX)).pixels);
        }
        Ok(Hashed::new(format!("{:032x}", hash.digest128()), images))
    })
}

fn read_set(
    name: &str,
    max: usize,
    classes: &[String],
    origin: &Origin,
    resources: &Resources,
) -> Result<Vec<LabelledImage>, MethodError> {
    let BuiltIn { kitti, camvid } = BuiltIn::read();
    let absent = |folder: &Path| {
        MethodError::Absent(format!(
            "the training images `{name}` are not in the folder `{}` of the data folder. \
             docs/methods/multiview.md says how to get them; --set supervision=labels needs none",
            folder.display()
        ))
    };
    match (name, resources.simulator) {
        ("streets", Some(simulate)) => Ok(simulate(classes, max)),
        ("camvid", _) => match resources.data_dir.join(&camvid.folder) {
            folder if folder.is_dir() => Ok(folder::read(&folder, &camvid, classes, max)?),
            _ => Err(absent(&camvid.folder)),
        },
        ("kitti", _) => {
            let images = kitti::read(&resources.data_dir, &kitti, origin, classes, max)?;
            if images.is_empty() {
                Err(absent(&kitti.folder))
            } else {
                Ok(images)
            }
        }
        _ if Path::new(name).is_dir() => Ok(folder::read(Path::new(name), &camvid, classes, max)?),
        _ => {
            let cause = "`supervision` takes labels, kitti, camvid, streets or a folder, and there is no such folder";
            Err(FormatError::content(Path::new(name), cause).into())
        }
    }
}
