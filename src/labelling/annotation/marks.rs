//! A scan, and what its file of clicks says.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, slice};

use super::sample::Sample;
use crate::algorithms::geometry::KdTree;
use crate::cloud::{Cloud, Point};
use crate::engine::LabelledPoint;
use crate::formats::{Axes, Changes, FormatError, PointFile, Purpose, Transform, has_labels};
use crate::labelling::clicks::{Clicks, transform};
use crate::labelling::scan::Scan;
use crate::labelling::snap::{Snapped, snap_with};
use crate::labelling::{LabelError, Request};
use crate::support::files::{FileError, check_output, write_atomically_with};

/// A scan, and the one file of its clicks.
pub struct Annotation<'a> {
    pub(super) scan: Scan,
    pub(super) tree: KdTree,
    /// What stands for the scan until it is saved, if `label` would work through it in pieces.
    pub(super) sample: Option<Sample>,
    pub(super) path: &'a PathBuf,
    pub(super) label_field: Option<&'a str>,
    axes: Axes,
}

/// One version of a file of clicks.
pub struct Marks<'a> {
    /// The bytes of the file.
    pub content: Arc<[u8]>,
    /// The name of each class: those with clicks, and then those that only regions have.
    pub classes: Vec<String>,
    /// The clicked points.
    pub given: Vec<LabelledPoint>,
    /// In the order of the file.
    pub regions: Vec<Region>,
    pub(super) clicks: Clicks<'a>,
    pub(super) snapped: Vec<Snapped>,
    /// From the coordinates of the file.
    pub(super) transform: Transform,
}

/// Consecutive rows that fix one class.
pub struct Region {
    /// It stays the same when other rows change.
    pub key: String,
    /// An index into [`Marks::classes`].
    pub class: usize,
    /// A point in it.
    pub centre: Point,
    pub(super) lines: Vec<usize>,
}

impl<'a> Annotation<'a> {
    /// Reads the cloud of `request`, and its clicks if their file is there yet.
    pub fn open(request: &Request<'a>) -> Result<(Self, Marks<'a>), LabelError> {
        let [path] = request.clicks else {
            return Err(LabelError::OneClicksFile);
        };
        request.params()?;
        check_output(
            path,
            &Vec::from_iter([request.cloud()].into_iter().chain(request.cameras)),
        )?;
        let file = PointFile::open(request.cloud(), Purpose::Points)?;
        file.remark().inspect(|note| request.context.note(note));
        let content = match read(path)? {
            Some(content) => content,
            None => Changes::default().apply(&[], path, request.label_field)?,
        };
        if path.extension().is_some_and(|end| {
            ["las", "laz", "ply", "pcd", "e57", "npy"]
                .iter()
                .any(|other| end.eq_ignore_ascii_case(other))
        }) {
            return Err(FormatError::content(
                path,
                "clicks are saved as text, so give a .csv file",
            )
            .into());
        }
        has_labels(&content, path, request.label_field)?;
        let cameras = request.read_cameras(&file)?;
        let scan = request.read_scan(file, cameras)?;
        let tree = scan.tree()?;
        let is_large = scan.cloud.points.len() > request.max_points && request.can_work_in_pieces();
        let annotation = Self {
            sample: is_large.then(|| Sample::new(&scan.cloud, &tree, request.max_points)),
            tree,
            scan,
            path,
            label_field: request.label_field,
            axes: request.axes,
        };
        let marks = annotation.marks(content.into(), request.context.on_note)?;
        Ok((annotation, marks))
    }

    /// The valid points of the scan.
    pub fn cloud(&self) -> &Cloud {
        &self.scan.cloud
    }

    /// The index of those points.
    pub fn tree(&self) -> &KdTree {
        &self.tree
    }

    /// What the file holds now, if another program has changed it since it held `marks`.
    pub fn changed_since(&self, marks: &Marks) -> Result<Option<Marks<'a>>, LabelError> {
        let content = read(self.path)?.filter(|content| **content != *marks.content);
        content
            .map(|content| self.marks(content.into(), &|_| ()))
            .transpose()
    }

    /// Replaces the file with `content`, and reads it as `label` would.
    pub fn replace(&self, content: Arc<[u8]>) -> Result<Marks<'a>, LabelError> {
        self.write(&content)?;
        self.marks(content, &|_| ())
    }

    /// A link stays a link, and the file keeps its permissions.
    pub(super) fn write(&self, content: &[u8]) -> Result<(), FileError> {
        let path = &self
            .path
            .canonicalize()
            .unwrap_or_else(|_| self.path.clone());
        write_atomically_with(path, |file| {
            let permitted = path
                .metadata()
                .map_or(Ok(()), |old| file.set_permissions(old.permissions()));
            // Some file systems have no permissions to keep.
            permitted.ok();
            file.write_all(content)
                .map_err(FileError::writing(self.path))
        })
    }

    /// The file must hold `content`, unless that has no labels.
    pub(super) fn marks(
        &self,
        content: Arc<[u8]>,
        note: &dyn Fn(&str),
    ) -> Result<Marks<'a>, LabelError> {
        let cloud = (self.scan.file.units(), self.axes);
        let has_clicks = has_labels(&content, self.path, self.label_field)?;
        let paths = if has_clicks {
            slice::from_ref(self.path)
        } else {
            &[]
        };
        let clicks = Clicks::read(paths, self.label_field, cloud, note)?;
        let transform = match PointFile::open(self.path, Purpose::Labels(self.label_field)) {
            Ok(file) => transform(&file, cloud)?,
            // It is empty or absent, so its header will declare no units.
            Err(_) => self.scan.transform,
        };

        let (classes, class_of) = clicks.regions.classes_after(&clicks.classes);
        let runs = clicks
            .regions
            .balls
            .chunk_by(|one, next| one.label == next.label && one.line + 1 == next.line);
        let regions = runs.map(|balls| Region {
            key: format!(
                "{:?} {} {}",
                balls[0].centre,
                balls.len(),
                classes[class_of[balls[0].label]].name
            ),
            class: class_of[balls[0].label],
            centre: self.local(balls[0].centre),
            lines: balls.iter().map(|ball| ball.line).collect(),
        });
        let snapped = snap_with(&clicks, &self.scan, &self.tree)?;
        Ok(Marks {
            content,
            regions: regions.collect(),
            classes: classes.iter().map(|class| class.name.to_string()).collect(),
            given: snapped.iter().map(|click| click.point).collect(),
            snapped,
            clicks,
            transform,
        })
    }

    /// A position in metres with z up, from the origin of the cloud.
    pub(super) fn local(&self, position: [f64; 3]) -> Point {
        std::array::from_fn(|axis| (position[axis] - self.scan.cloud.origin[axis]) as f32)
    }
}

impl Marks<'_> {
    /// The names of the classes, in the order in which the file first has them.
    pub fn classes_as_written(&self) -> impl Iterator<Item = &String> {
        let clicked = self.clicks.list.iter().map(|click| click.class);
        let fixed = self.regions.iter().map(|region| region.class);
        clicked.chain(fixed).map(|class| &self.classes[class])
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>, FileError> {
    match fs::read(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        content => content.map(Some).map_err(FileError::reading(path)),
    }
}
