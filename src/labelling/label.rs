//! Gives each point of a file a class and a confidence.

use std::fs;
use std::path::Path;

use super::clicks::Clicks;
use super::{LabelError, Request, codes, snap};
use crate::cloud::{Class, Point};
use crate::engine::{LabelledPoint, Task, save_artifacts};
use crate::formats::{Classified, OutputFormat};
use crate::report::Preview;
use crate::support::files::{FileError, check_output, write_atomically};

/// Where [`label`] writes.
#[derive(Debug, Clone, Copy)]
pub struct Destinations<'a> {
    /// The labelled cloud. Its extension gives the format.
    pub cloud: &'a Path,
    /// A PNG of the classes and the confidences.
    pub preview: Option<&'a Path>,
    /// A folder for the method's artifacts.
    pub keep: Option<&'a Path>,
}

/// How many points got each class.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Counts {
    /// For each class.
    pub classes: Vec<ClassCount>,
    /// The invalid points, and those that the method left open.
    pub without_class: usize,
    /// The points that are withheld or noise, which no method saw.
    pub hidden: usize,
}

/// One class of a labelled cloud.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClassCount {
    /// Its name.
    pub name: String,
    /// Its code in the output, unless that holds names.
    pub code: Option<u32>,
    /// How many points the user gave it.
    pub clicks: usize,
    /// How many have it now.
    pub points: usize,
}

/// Runs a method on a cloud, and writes all its points in their order. What can fail early does.
pub fn label(request: Request, destinations: Destinations) -> Result<Counts, LabelError> {
    let format = OutputFormat::of(destinations.cloud)?;
    destinations.check(&request)?;
    let checked = request.check()?;
    let classes = checked.clicks.all_classes();
    let names = Vec::from_iter(classes.iter().map(|class| class.name.to_string()));
    let codes = codes::for_output(&classes, format, &checked.file, destinations.cloud)?;

    let loaded = checked.load()?;
    let (task, scan) = (
        Task {
            classes: &names,
            ..loaded.task()
        },
        &loaded.scan,
    );
    let output = loaded.run(destinations.keep.is_some())?;
    let (mut labels, mut confidences) = settled(
        output.labels,
        output.confidences,
        task.labelled,
        &scan.cloud.points,
    );

    let Clicks {
        classes, regions, ..
    } = &loaded.clicks;
    if !regions.is_empty() {
        let place = (&scan.tree()?, scan.cloud.origin);
        regions.impose(classes, place, &mut labels, &mut confidences);
    }

    request.context.progress().start("writing", 1);
    let preview = Preview {
        title: format!(
            "{}, labelled by {}",
            file_name(request.cloud),
            request.method.name
        ),
        task,
        labels: &labels,
        confidences: &confidences,
    };
    let preview = destinations.preview.map(|path| (path, preview.draw()));
    let classified = Classified {
        reference: None,
        source: &scan.file,
        ranges: &scan.ranges,
        names: task.classes,
        codes: &codes,
        labels: &scan.with_gaps(labels, None),
        confidences: &scan.with_gaps(confidences, 0.0),
    };
    classified.write(destinations.cloud, format)?;
    if let Some((path, png)) = preview {
        write_atomically(path, &png?)?;
    }
    if let Some(folder) = destinations.keep {
        let others = [
            request.inputs(),
            vec![destinations.cloud],
            Vec::from_iter(destinations.preview),
        ];
        save_artifacts(&output.artifacts, folder, &others.concat())?;
    }
    Ok(count(&task, &codes, classified.labels, scan.hidden))
}

/// A method's `labels` and `confidences`, with those of the `given` points as the user gave them.
pub(super) fn settled(
    mut labels: Vec<Option<Class>>,
    confidences: Option<Vec<f32>>,
    given: &[LabelledPoint],
    points: &[Point],
) -> (Vec<Option<Class>>, Vec<f32>) {
    // A method without scores is as sure as it can be of any class that it gives.
    let certain = || {
        labels
            .iter()
            .map(|label| f32::from(label.is_some()))
            .collect()
    };
    let mut confidences = confidences.unwrap_or_else(certain);
    snap::impose(given, points, &mut labels, &mut confidences);
    (labels, confidences)
}

impl Destinations<'_> {
    fn check(&self, request: &Request) -> Result<(), LabelError> {
        match self.keep {
            Some(folder) if request.method.has_artifacts => {
                fs::create_dir_all(folder).map_err(FileError::writing(folder))?;
                tempfile::tempfile_in(folder).map_err(FileError::writing(folder))?;
            }
            Some(_) => request.context.note(&format!(
                "method `{}` has no files to keep",
                request.method.name
            )),
            None => (),
        }
        let mut others = request.inputs();
        for path in [self.cloud].into_iter().chain(self.preview) {
            check_output(path, &others)?;
            others.push(path);
        }
        Ok(())
    }
}

fn count(task: &Task, codes: &[u32], labels: &[Option<Class>], hidden: usize) -> Counts {
    let empty = |(class, name): (usize, &String)| ClassCount {
        name: name.clone(),
        code: codes.get(class).copied(),
        clicks: 0,
        points: 0,
    };
    let mut classes = Vec::from_iter(task.classes.iter().enumerate().map(empty));
    task.labelled
        .iter()
        .for_each(|point| classes[usize::from(point.class)].clicks += 1);
    labels
        .iter()
        .flatten()
        .for_each(|&class| classes[usize::from(class)].points += 1);
    Counts {
        hidden,
        without_class: labels.len()
            - hidden
            - classes.iter().map(|class| class.points).sum::<usize>(),
        classes,
    }
}

fn file_name(path: &Path) -> std::path::Display<'_> {
    path.file_name().map_or(path, Path::new).display()
}
