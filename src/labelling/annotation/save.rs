//! Saves the labelled scan as `label` would write it, or a model as `train` would.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::marks::Annotation;
use super::relabel::Labelling;
use crate::cloud::Class;
use crate::formats::{Classified, OutputFormat, extension};
use crate::labelling::{Destinations, LabelError, Request, codes, survey, train};
use crate::support::files::check_output;

/// A file to save.
#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    /// Where it goes.
    pub path: &'a Path,
    /// That of the labelled cloud. Without one it is a model.
    pub format: Option<OutputFormat>,
}

impl<'a> Target<'a> {
    /// Checks that each of `paths` can be written.
    pub fn check_all(
        paths: impl Iterator<Item = &'a Path>,
        request: &Request<'a>,
    ) -> Result<Vec<Self>, LabelError> {
        let mut others = request.inputs();
        let check = |path| {
            let format = (extension(path) != "model")
                .then(|| OutputFormat::of(path))
                .transpose()?;
            if format.is_none() && !request.method.has_model {
                return Err(LabelError::NoModel(
                    request.method.name.clone(),
                    "save the labelled cloud instead",
                ));
            }
            check_output(path, &others)?;
            others.push(path);
            Ok(Self { path, format })
        };
        paths.map(check).collect()
    }
}

impl<'a> Annotation<'a> {
    /// Writes `target`. If the `labelling` is a preview, it returns the labels that were written instead.
    pub fn save(
        &self,
        request: &Request,
        labelling: &Labelling<'a>,
        target: Target,
    ) -> Result<Option<Labelling<'a>>, LabelError> {
        let (scan, marks) = (&self.scan, &labelling.marks);
        check_output(target.path, &request.inputs())?;
        // `label` and `train` read the file of clicks, and refuse one that has none.
        let has_rows = !marks.classes.is_empty();
        let request = Request {
            clicks: if has_rows { request.clicks } else { &[] },
            ..*request
        };
        let Some(format) = target.format else {
            return match has_rows {
                true => train(request, target.path).map(|_| None),
                false => Err(LabelError::NoClicks(request.method.name.clone())),
            };
        };
        if labelling.is_preview {
            return self.label_in_pieces(request, labelling, target.path);
        }
        request.context.progress().start("writing", 1);
        let classes = marks.clicks.regions.classes_after(&labelling.run.classes).0;
        let classified = Classified {
            reference: None,
            source: &scan.file,
            ranges: &scan.ranges,
            names: &labelling.names,
            codes: &codes::for_output(&classes, format, &scan.file, target.path)?,
            predictions: &(
                scan.with_gaps(labelling.labels.clone(), None),
                scan.with_gaps(labelling.confidences.clone(), 0.0),
            ),
        };
        classified.write(target.path, format)?;
        Ok(None)
    }

    fn label_in_pieces(
        &self,
        request: Request,
        preview: &Labelling<'a>,
        path: &Path,
    ) -> Result<Option<Labelling<'a>>, LabelError> {
        let written = Mutex::<(Vec<_>, Vec<_>)>::default();
        let keep = |points: &[(Option<Class>, f32)]| {
            written
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(points.iter().copied())
        };
        let destinations = Destinations {
            cloud: path,
            preview: None,
            keep: None,
            shard: None,
        };
        let counts = survey::label(request, destinations, &keep)?;
        // The labels must be those of the points in memory.
        self.scan.file.check_is_unchanged()?;
        let (labels, confidences) = written.into_inner().unwrap_or_else(PoisonError::into_inner);
        // Nothing is written if a killed run had finished the same output.
        Ok((!labels.is_empty()).then(|| Labelling {
            marks: preview.marks.clone(),
            names: counts.classes.into_iter().map(|class| class.name).collect(),
            labels: self.scan.without_gaps(labels),
            confidences: self.scan.without_gaps(confidences),
            is_preview: false,
            run: preview.run.clone(),
        }))
    }
}
