//! Scenes that are a room of S3DIS, from its folder or from the publisher's archive.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::classes::{ClassMap, Truth};
use super::files::{at_most_one, file_name, walk};
use super::labelled::Labelled;

use crate::datasets::unlabelled::Unlabelled;
use crate::datasets::{DatasetError, Scene};
use crate::formats::archive::{Zip, has_extension};
use crate::formats::{Code, s3dis};
use crate::support::files::{FileError, is_hidden};

/// As deep as ARCHIVE/RELEASE/Area_N/ROOM/Annotations.
const DEPTH: usize = 5;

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
        let paths = walk(&folder, DEPTH)?;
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
    pub(super) fn load(
        &self,
        name: &str,
        data_dir: &Path,
        unlabelled: Unlabelled,
    ) -> Result<Scene, DatasetError> {
        let mut labelled = Labelled::new(unlabelled);
        let mut add = |text: &mut dyn Read, path: &Path, class| {
            let records = s3dis::read(text, path);
            records
                .map(|records| labelled.extend(records.into_iter().map(|record| (record, class))))
        };
        let wanted = |path: &Path| {
            self.class_of(path)
                .filter(|truth| truth.listed().is_some() || unlabelled != Unlabelled::Drop)
        };
        let place = match self.locate(data_dir)? {
            Room::Folder(folder) => {
                for path in walk(&folder, 1)? {
                    if let Some(class) = wanted(&path) {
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
                    if let Some(class) = wanted(&path) {
                        add(&mut zip.member(index)?, &archive.join(path), class)?;
                    }
                }
                archive
            }
        };
        labelled.into_scene(name, &self.classes, &place)
    }

    /// What `*` can stand for at the end of its `room`, such as `5-hallway6` in `Area_*`.
    pub(super) fn endings(&self, data_dir: &Path) -> Vec<String> {
        let mut paths = walk(&data_dir.join(&self.folder), DEPTH).unwrap_or_default();
        let archives = paths.iter().filter(|path| has_extension(path, "zip"));
        let members =
            archives.flat_map(|path| Zip::open(path).map_or(Vec::new(), |zip| zip.names()));
        let members = members.filter(|name| !name.split('/').any(is_hidden));
        let folders = BTreeSet::from_iter(members.map(|name| Path::new(&name).with_file_name("")));
        paths.extend(folders);
        let start = plain(&self.room);
        let ending = |path: &PathBuf| {
            let [area, room] = area_and_room(path)?;
            match area.strip_prefix(&start) {
                Some(rest) if !rest.is_empty() => Some(format!("{rest}-{room}")),
                _ => Some(format!("{area}{room}").strip_prefix(&start)?.to_owned()),
            }
        };
        paths.iter().filter_map(ending).collect()
    }

    fn is_annotations(&self, path: &Path) -> bool {
        area_and_room(path).is_some_and(|names| names.concat() == plain(&self.room))
    }

    /// An object's file is `CLASS_N.txt`, where N may be damaged, as in `wall_3 (1).txt`.
    fn class_of(&self, path: &Path) -> Option<Truth> {
        let name = Code::parse(file_name(path).split(['_', '.']).next()?);
        let class = self.classes.class_of(&name);
        has_extension(path, "txt").then(|| class.map_or(Truth::Unlisted, Truth::Listed))
    }
}

/// The [`plain`] names of the area and the room, if `path` is a room's folder of annotations.
fn area_and_room(path: &Path) -> Option<[String; 2]> {
    let mut names = path.ancestors().map(|path| plain(&file_name(path)));
    let [last, room, area] = [names.next()?, names.next()?, names.next()?];
    (last == "annotations").then_some([area, room])
}

/// Only letters and digits count, so that `area5-hallway6` names `Area_5/hallway_6`.
fn plain(name: &str) -> String {
    name.to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}
