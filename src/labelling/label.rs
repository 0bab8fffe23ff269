//! Gives each point of a file a class and a confidence.

use std::fs;
use std::path::Path;

use super::job::{Job, Loaded};
use super::{LabelError, Request, check_output, codes, snap};
use crate::cloud::Class;
use crate::formats::{Classified, OutputFormat};
use crate::report::Preview;
use crate::support::files::{FileError, write_atomically};

/// Where [`label`] writes.
#[derive(Debug, Clone, Copy)]
pub struct Destinations<'a> {
    /// The labelled cloud. Its extension gives the format.
    pub cloud: &'a Path,
    /// A PNG of the classes and the confidences.
    pub preview: Option<&'a Path>,
    /// A folder for the method's own files.
    pub keep: Option<&'a Path>,
}

/// How many points got each class.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Counts {
    /// For each class.
    pub classes: Vec<ClassCount>,
    /// The invalid points, and those that the method left open.
    pub without_class: usize,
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
    let job = Job::new(request)?;
    let codes = match format.largest_code(&job.file) {
        None => Vec::new(),
        Some(largest) => {
            codes::assign(job.classes(), largest).map_err(|class| LabelError::Code {
                file: destinations.cloud.to_owned(),
                class: class.name.to_string(),
                largest,
            })?
        }
    };

    let loaded = job.load()?;
    let (output, scan) = (loaded.run()?, &loaded.scan);
    let mut labels = output.labels;
    // A method without scores is as sure as it can be of any class that it gives.
    let certain = || {
        labels
            .iter()
            .map(|label| f32::from(label.is_some()))
            .collect()
    };
    let mut confidences = output.confidences.unwrap_or_else(certain);
    snap::impose(
        &loaded.given,
        &scan.cloud.points,
        &mut labels,
        &mut confidences,
    );

    request.context.progress().start("writing", 1);
    let preview = Preview {
        title: format!(
            "{}, labelled by {}",
            file_name(request.cloud),
            request.method.name()
        ),
        task: loaded.task(),
        labels: &labels,
        confidences: &confidences,
    };
    let preview = destinations.preview.map(|path| (path, preview.draw()));
    let classified = Classified {
        source: &scan.file,
        ranges: &scan.ranges,
        names: &loaded.names,
        codes: &codes,
        labels: &scan.with_gaps(labels, None),
        confidences: &scan.with_gaps(confidences, 0.0),
    };
    classified.write(destinations.cloud, format)?;
    if let Some((path, png)) = preview {
        write_atomically(path, &png?)?;
    }
    destinations.keep_files(&request, &loaded)?;
    Ok(count(&loaded, &codes, classified.labels))
}

impl Destinations<'_> {
    fn check(&self, request: &Request) -> Result<(), LabelError> {
        match self.keep {
            Some(folder) if request.method.has_files() => {
                fs::create_dir_all(folder).map_err(FileError::writing(folder))?;
                tempfile::tempfile_in(folder).map_err(FileError::writing(folder))?;
            }
            Some(_) => (request.remark)(&format!(
                "method `{}` has no files to keep",
                request.method.name()
            )),
            None => (),
        }
        check_output(self.cloud, request.inputs())?;
        (self.preview).map_or(Ok(()), |path| {
            check_output(path, request.inputs().chain([self.cloud]))
        })
    }

    fn keep_files(&self, request: &Request, loaded: &Loaded) -> Result<(), LabelError> {
        let Some(folder) = self.keep else {
            return Ok(());
        };
        let files = request
            .method
            .files(&loaded.task(), &loaded.params, request.context);
        for (name, content) in files.map_err(|error| request.failed(error))? {
            let path = folder.join(name);
            check_output(
                &path,
                request.inputs().chain([self.cloud]).chain(self.preview),
            )?;
            write_atomically(&path, &content)?;
        }
        Ok(())
    }
}

fn count(loaded: &Loaded, codes: &[u32], labels: &[Option<Class>]) -> Counts {
    let empty = |(class, name): (usize, &String)| ClassCount {
        name: name.clone(),
        code: codes.get(class).copied(),
        clicks: 0,
        points: 0,
    };
    let mut classes = Vec::from_iter(loaded.names.iter().enumerate().map(empty));
    loaded
        .given
        .iter()
        .for_each(|point| classes[usize::from(point.class)].clicks += 1);
    labels
        .iter()
        .flatten()
        .for_each(|&class| classes[usize::from(class)].points += 1);
    Counts {
        without_class: labels.len() - classes.iter().map(|class| class.points).sum::<usize>(),
        classes,
    }
}

fn file_name(path: &Path) -> std::path::Display<'_> {
    path.file_name().map_or(path, Path::new).display()
}
