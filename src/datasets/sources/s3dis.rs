//! Scenes that are a room of S3DIS, from its folder or from the publisher's archive.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::classes::ClassMap;
use super::files::{at_most_one, file_name, walk};
use super::labelled::Labelled;
use crate::cloud::Class;
use crate::datasets::{DatasetError, Scene};
use crate::formats::archive::{Zip, has_extension};
use crate::formats::{Code, s3dis};
use crate::support::files::{FileError, is_hidden};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::datasets) struct Source {
    pub folder: PathBuf,
    pub room: String,
    classes: ClassMap,
}

pub(super) enum Room {
    Folder(PathBuf),
    /// The archive, and the path and index of each of the room's members, in order of name.
    Archive(PathBuf, BTreeSet<(PathBuf, usize)>),
}

impl Source {
    pub(super) fn locate(&self, data_dir: &Path) -> Result<Room, DatasetError> {
        let folder = data_dir.join(&self.folder);
        // As deep as ARCHIVE/RELEASE/Area_N/ROOM/Annotations.
        let paths = walk(&folder, 5)?;
        let unpacked = paths.iter().filter(|path| self.is_annotations(path));
        if let Some(annotations) = at_most_one(&self.room, unpacked.cloned())? {
            return Ok(Room::Folder(annotations));
        }
        let mut found = Vec::new();
        for archive in paths.iter().filter(|path| has_extension(path, "zip")) {
            let names = Zip::open(archive)?.names().into_iter().zip(0..);
            let members: BTreeSet<_> = names
                .filter(|(name, _)| !name.split('/').any(is_hidden))
                .map(|(name, index)| (PathBuf::from(name), index))
                .filter(|(path, _)| {
                    path.parent()
                        .is_some_and(|parent| self.is_annotations(parent))
                })
                .collect();
            if !members.is_empty() {
                found.push((archive.clone(), members));
            }
        }
        let places: BTreeSet<_> = (found.iter())
            .flat_map(|(archive, members)| {
                members
                    .iter()
                    .filter_map(|(path, _)| Some(archive.join(path.parent()?)))
            })
            .collect();
        at_most_one(&self.room, places.into_iter())?;
        let room = found
            .pop()
            .map(|(archive, members)| Room::Archive(archive, members));
        room.ok_or_else(|| {
            DatasetError::NotFound(format!("room {} in {}", self.room, folder.display()))
        })
    }

    /// Joins the room's objects in the order of their names.
    pub(super) fn load(&self, name: &str, data_dir: &Path) -> Result<Scene, DatasetError> {
        let mut labelled = Labelled::default();
        let mut add = |text: &mut dyn Read, path: &Path, class| {
            let records = s3dis::read(text, path);
            records
                .map(|records| labelled.extend(records.into_iter().map(|record| (record, class))))
        };
        let place = match self.locate(data_dir)? {
            Room::Folder(folder) => {
                for path in walk(&folder, 1)? {
                    if let Some(class) = self.class_of(&path) {
                        add(
                            &mut File::open(&path).map_err(FileError::reading(&path))?,
                            &path,
                            class,
                        )?;
                    }
                }
                folder
            }
            Room::Archive(archive, members) => {
                let mut zip = Zip::open(&archive)?;
                for (path, index) in members {
                    if let Some(class) = self.class_of(&path) {
                        add(&mut zip.member(index)?, &archive.join(path), class)?;
                    }
                }
                archive
            }
        };
        labelled.into_scene(name, &self.classes, &place)
    }

    /// Only letters and digits count, so that `area5-hallway6` names `Area_5/hallway_6`.
    fn is_annotations(&self, path: &Path) -> bool {
        let plain = |name: &str| {
            name.to_lowercase()
                .replace(|c: char| !c.is_alphanumeric(), "")
        };
        let names: Vec<_> = path.ancestors().take(3).map(file_name).collect();
        matches!(&names[..], [last, room, area]
            if plain(last) == "annotations" && plain(area) + &plain(room) == plain(&self.room))
    }

    /// An object's file is `CLASS_N.txt`, where N may be damaged, as in `wall_3 (1).txt`.
    fn class_of(&self, path: &Path) -> Option<Class> {
        let class = Code::parse(file_name(path).split(['_', '.']).next()?);
        self.classes
            .class_of(&class)
            .filter(|_| has_extension(path, "txt"))
    }
}
