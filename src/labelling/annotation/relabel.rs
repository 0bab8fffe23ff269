//! Labels the scan in memory as `label` would label its file, and saves the result.

use std::path::Path;
use std::sync::Arc;

use super::marks::{Annotation, Marks};
use crate::cloud::Class;
use crate::engine::{Context, LabelledPoint, Method, Output, Task, execute};
use crate::experiment;
use crate::formats::{Classified, Code, Label, OutputFormat};
use crate::labelling::label::settled;
use crate::labelling::request::own_classes;
use crate::labelling::{LabelError, Request, codes};
use crate::methods::multiscale::Multiscale;
use crate::support::files::check_output;

/// What `label` makes of one version of the clicks.
pub struct Labelling<'a> {
    /// That version.
    pub marks: Arc<Marks<'a>>,
    /// The name of each class.
    pub names: Vec<String>,
    /// The class of each point.
    pub labels: Vec<Option<Class>>,
    /// The confidence of each point.
    pub confidences: Vec<f32>,
    /// What the method gave, and its classes.
    run: Arc<(Output, Vec<Label>)>,
}

/// A file to save.
#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    /// Where it goes.
    pub path: &'a Path,
    format: OutputFormat,
}

impl<'a> Target<'a> {
    /// Checks that each of `paths` can be written.
    pub fn check_all(
        paths: impl Iterator<Item = &'a Path>,
        request: &Request<'a>,
    ) -> Result<Vec<Self>, LabelError> {
        let mut others = request.inputs();
        let check = |path| {
            let format = OutputFormat::of(path)?;
            check_output(path, &others)?;
            others.push(path);
            Ok(Self { path, format })
        };
        paths.map(check).collect()
    }

    /// Whether it is a model, and not the labelled cloud.
    pub fn is_model(&self) -> bool {
        false
    }
}

impl<'a> Annotation<'a> {
    /// Has the default method compute its features before the first click. Others could take minutes to no purpose.
    pub fn warm_up(&self, request: &Request) -> Result<(), LabelError> {
        if request.method.name == Multiscale::NAME {
            let class = Label {
                name: Code::Number(0),
                number: None,
            };
            self.run(request, &[class], &[LabelledPoint { index: 0, class: 0 }])?;
        }
        Ok(())
    }

    /// Labels the scan. The method is not run if the `earlier` labelling had the same clicks.
    pub fn label(
        &self,
        request: &Request,
        marks: Arc<Marks<'a>>,
        earlier: Option<&Labelling>,
    ) -> Result<Labelling<'a>, LabelError> {
        let (clicks, given) = (&marks.clicks, &marks.given);
        let run = match earlier
            .filter(|old| (&old.marks.given, &old.marks.clicks.classes) == (given, &clicks.classes))
        {
            Some(earlier) => earlier.run.clone(),
            None => Arc::new(self.run(request, &clicks.classes, given)?),
        };
        let (output, clicked) = &*run;
        let (mut labels, mut confidences) = settled(
            output.labels.clone(),
            output.confidences.clone(),
            given,
            &self.cloud().points,
        );
        clicks.regions.impose(
            clicked,
            (&self.tree, self.cloud().origin),
            &mut labels,
            &mut confidences,
        );
        let names = names(&clicks.regions.classes_after(clicked).0);
        Ok(Labelling {
            marks,
            names,
            labels,
            confidences,
            run,
        })
    }

    fn run(
        &self,
        request: &Request,
        classes: &[Label],
        given: &[LabelledPoint],
    ) -> Result<(Output, Vec<Label>), LabelError> {
        let cloud = self.cloud();
        if given.is_empty() && request.method.needs_labels {
            return Ok((cloud.points.iter().map(|_| None).collect(), Vec::new()));
        }
        let method = request.prepare(classes, !cloud.cameras.is_empty())?;
        let task = Task {
            cloud,
            classes: &method.classes,
            labelled: given,
            suggested: 0,
        };
        // The scene's cache is kept, so only what depends on the clicks is computed again.
        let context = Context {
            on_note: &|_| (),
            ..request.context.for_draw(request.context.seed())
        };
        context.progress().start("labelling", 1);
        let execution = execute(&method, &task, &context).map_err(|error| request.failed(error))?;
        let classes = if given.is_empty() {
            own_classes(&method, request.cloud)?
        } else {
            classes.to_vec()
        };
        Ok((execution.output, classes))
    }

    /// The first `count` points that `suggest` would name.
    pub fn suggest(
        &self,
        request: &Request,
        labelling: &Labelling,
        count: usize,
    ) -> Result<Vec<usize>, LabelError> {
        let (output, classes) = &*labelling.run;
        let task = Task {
            cloud: self.cloud(),
            classes: &names(classes),
            labelled: &labelling.marks.given,
            suggested: 0,
        };
        experiment::suggest(&task, output, count, request.context.seed())
            .map_err(|error| request.failed(error))
    }

    /// Writes `target` as `label` would.
    pub fn save(
        &self,
        request: &Request,
        labelling: &Labelling,
        target: Target,
    ) -> Result<(), LabelError> {
        let scan = &self.scan;
        check_output(target.path, &request.inputs())?;
        let classes = labelling
            .marks
            .clicks
            .regions
            .classes_after(&labelling.run.1)
            .0;
        let classified = Classified {
            reference: None,
            source: &scan.file,
            ranges: &scan.ranges,
            names: &labelling.names,
            codes: &codes::for_output(&classes, target.format, &scan.file, target.path)?,
            labels: &scan.with_gaps(labelling.labels.clone(), None),
            confidences: &scan.with_gaps(labelling.confidences.clone(), 0.0),
        };
        Ok(classified.write(target.path, target.format)?)
    }
}

impl Labelling<'_> {
    /// Each clicked point that is probably wrong, with its class and the likelier one.
    pub fn suspects(&self) -> impl Iterator<Item = (usize, &String, &String)> {
        let name = |class: Class| &self.names[usize::from(class)];
        self.run.0.suspects.iter().map(move |suspect| {
            let click = self.marks.given[suspect.label];
            (click.index, name(click.class), name(suspect.likelier))
        })
    }
}

fn names(classes: &[Label]) -> Vec<String> {
    classes.iter().map(|class| class.name.to_string()).collect()
}
