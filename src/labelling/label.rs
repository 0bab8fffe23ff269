//! Gives each point of a file a class and a confidence.

use std::fs;
use std::path::Path;

use super::counts::{ClassCount, Counts};
use super::destinations::Destinations;
use super::existing::Existing;
use super::{LabelError, Request, codes, survey};
use crate::engine::{Task, save_artifacts};
use crate::formats::{Classified, FormatError, OutputFormat, PointFile};
use crate::support::files::{FileError, folder_of, write_atomically};

/// Runs a method or a model on the clouds, and writes all their points in their order. What can fail early does.
pub fn label(request: Request, destinations: Destinations) -> Result<Counts, LabelError> {
    request.params()?;
    let refuse = |cause| Err(FormatError::content(destinations.cloud, cause).into());
    if survey::is_folder_output(&request, destinations.cloud) {
        return match destinations.keep {
            Some(_) => refuse("--keep is for one file, and this is a folder"),
            None => survey::label(request, destinations, &|_| ()),
        };
    }
    // A mistyped folder would otherwise count as one file, and its output get the blame.
    fs::metadata(request.cloud()).map_err(FileError::reading(request.cloud()))?;
    if destinations.shard.is_some() {
        return refuse("--shard shares out the files of a folder, and this is one file");
    }
    let format = OutputFormat::of(destinations.cloud)?;
    destinations.check(&request, &[destinations.cloud])?;
    match destinations.keep {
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
    let file = PointFile::open(request.cloud(), request.purpose())?;
    let has_artifacts = destinations.keep.is_some() && request.method.has_artifacts;
    if file.max_points() > request.max_points && request.can_work_in_pieces() && !has_artifacts {
        return survey::label(request, destinations, &|_| ());
    }
    file.keep_decoded(folder_of(destinations.cloud));
    label_whole(request, file, destinations, format)
}

fn label_whole(
    request: Request,
    file: PointFile,
    destinations: Destinations,
    format: OutputFormat,
) -> Result<Counts, LabelError> {
    let checked = request.check_file(file)?;
    let codes = |classes: &[_], file| codes::for_output(classes, format, file, destinations.cloud);
    codes(&checked.clicks.all_classes(), &checked.file)?;

    let loaded = checked.load()?;
    let (scan, classes) = (&loaded.scan, loaded.clicks.all_classes());
    let names = Vec::from_iter(classes.iter().map(|class| class.name.to_string()));
    let codes = codes::for_output(&classes, format, &scan.file, destinations.cloud)?;
    let moves = codes::moves(&classes, &codes, format.max_code(&scan.file).unwrap_or(0));
    moves.iter().for_each(|line| request.context.note(line));
    let labels = loaded.label(destinations.keep.is_some())?;
    request.note_unfamiliar(labels.unfamiliar);

    request.context.progress().start("writing", 1);
    let task = Task {
        classes: &names,
        ..loaded.task()
    };
    let preview = destinations.draw(&request, task, &labels.classes, &labels.confidences);
    let preserved = request.preserved(&classes);
    let existing = Existing::new(&scan.labels, &classes, &preserved);
    let (mut sizes, mut old_sizes, mut changed) =
        (vec![0; classes.len()], vec![0; scan.labels.len()], 0);
    for (point, &class) in labels.classes.iter().enumerate() {
        let label = scan.label_of(point);
        class.inspect(|&class| sizes[usize::from(class)] += 1);
        label.inspect(|&label| old_sizes[usize::from(label)] += 1);
        changed += usize::from(existing.is_changed(label, class));
    }
    let classified = Classified {
        reference: None,
        source: &scan.file,
        ranges: &scan.ranges,
        names: &names,
        codes: &codes,
        predictions: &(
            scan.with_gaps(labels.classes, None),
            scan.with_gaps(labels.confidences, 0.0),
        ),
    };
    classified.write(destinations.cloud, format)?;
    if let Some((path, png)) = preview {
        write_atomically(path, &png?)?;
    }
    if let Some(folder) = destinations.keep {
        let others: [Vec<&Path>; 3] = [
            request.inputs(),
            vec![destinations.cloud],
            Vec::from_iter(destinations.preview),
        ];
        save_artifacts(&labels.artifacts, folder, &others.concat())?;
    }
    let clicked = task.labelled.iter().map(|point| point.class.into());
    Ok(Counts::new(
        ClassCount::all(&classes, &codes, clicked, &sizes),
        classified.predictions.count(),
        scan.hidden,
        existing.replaced(&old_sizes, changed),
    ))
}
