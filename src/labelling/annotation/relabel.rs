//! Labels the scan in memory by the steps of `label`, with what does not depend on the clicks taken from the cache.

use std::collections::HashMap;
use std::sync::Arc;

use super::marks::{Annotation, Marks};
use crate::cloud::{Class, Cloud};
use crate::engine::{Context, LabelledPoint, Method, Output, Task, execute};
use crate::experiment;
use crate::formats::{Code, Label};
use crate::labelling::labeller::{Known, Labeller, Labels};
use crate::labelling::snap::{self, Snapped};
use crate::labelling::{LabelError, Request};
use crate::methods::multiscale::Multiscale;

/// The labels for one version of the clicks.
pub struct Labelling<'a> {
    /// That version.
    pub marks: Arc<Marks<'a>>,
    /// The name of each class.
    pub names: Vec<String>,
    /// The class of each point.
    pub labels: Vec<Option<Class>>,
    /// The confidence of each point.
    pub confidences: Vec<f32>,
    /// Whether the method saw only a sample of the scan. If not, `label` gives the same.
    pub is_preview: bool,
    pub(super) run: Arc<Run>,
}

/// One run of the method, on the scan or on its sample.
pub(super) struct Run {
    pub classes: Vec<Label>,
    /// Each `click` is an index into [`Marks::given`].
    clicked: Vec<Snapped>,
    output: Output,
}

impl<'a> Annotation<'a> {
    /// What the method is run on.
    fn subject(&self) -> &Cloud {
        self.sample
            .as_ref()
            .map_or(self.cloud(), |sample| &sample.cloud)
    }

    /// Has the default method compute its features before the first click. Others could take minutes to no purpose.
    pub fn warm_up(&self, request: &Request) -> Result<(), LabelError> {
        if request.method.name == Multiscale::NAME {
            let method = request.prepare_for(&[Label {
                name: Code::Number(0),
                number: None,
            }])?;
            let labelled = &[LabelledPoint { index: 0, class: 0 }];
            let task = Task {
                cloud: self.subject(),
                classes: &method.classes,
                labelled,
                suggested: 0,
            };
            execute(&method, &task, &fresh(request)).map_err(|error| request.failed(error))?;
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
        let is_same = |old: &&Labelling| {
            (&old.marks.given, &old.marks.clicks.classes) == (given, &clicks.classes)
        };
        let run = match earlier.filter(is_same) {
            Some(earlier) => earlier.run.clone(),
            None => Arc::new(self.run(request, &marks)?),
        };
        let mut output = Output {
            labels: run.output.labels.clone(),
            confidences: run.output.confidences.clone(),
            ..Output::default()
        };
        if let Some(sample) = &self.sample {
            output = output.spread(&sample.cell_of);
        }
        let Labels {
            classes: mut labels,
            mut confidences,
            ..
        } = output.into();
        if self.sample.is_none() {
            snap::impose(given, &self.cloud().points, &mut labels, &mut confidences);
        }
        let place = (&self.tree, self.cloud().origin);
        clicks
            .regions
            .impose(&run.classes, place, &mut labels, &mut confidences);
        Ok(Labelling {
            names: names(&clicks.regions.classes_after(&run.classes).0),
            is_preview: self.sample.is_some() && !run.classes.is_empty(),
            marks,
            labels,
            confidences,
            run,
        })
    }

    fn run(&self, request: &Request, marks: &Marks) -> Result<Run, LabelError> {
        let clicked = match &self.sample {
            Some(sample) => sample.moved(marks.snapped.clone()),
            None => marks.snapped.clone(),
        };
        if clicked.is_empty() && request.method.needs_labels {
            let output = self.subject().points.iter().map(|_| None).collect();
            return Ok(Run {
                classes: Vec::new(),
                clicked,
                output,
            });
        }
        let (mut clicks, context) = (marks.clicks.clone(), &fresh(request));
        let labeller = Labeller {
            request: Request {
                context,
                ..*request
            },
            method: &request.prepare(&mut clicks)?,
            clicks: &clicks,
            has_model: false,
        };
        let known = Known::new(clicked, Vec::new(), &[]);
        let output = labeller.run(self.subject(), &known, context)?;
        // The lines of the file may change while the clicks stay the same.
        let place_of =
            HashMap::<_, _>::from_iter(marks.snapped.iter().map(|click| click.click).zip(0..));
        let renumbered = |click: Snapped| Snapped {
            click: place_of[&click.click],
            ..click
        };
        Ok(Run {
            classes: clicks.classes,
            clicked: known.clicked.into_iter().map(renumbered).collect(),
            output,
        })
    }

    /// The first `count` points that `suggest` would name.
    pub fn suggest(
        &self,
        request: &Request,
        labelling: &Labelling,
        count: usize,
    ) -> Result<Vec<usize>, LabelError> {
        let Run {
            classes,
            clicked,
            output,
        } = &*labelling.run;
        let task = Task {
            cloud: self.subject(),
            classes: &names(classes),
            labelled: &Vec::from_iter(clicked.iter().map(|click| click.point)),
            suggested: 0,
        };
        let points = experiment::suggest(&task, output, count, request.context.seed());
        let in_scan = |point: usize| {
            self.sample
                .as_ref()
                .map_or(point, |sample| sample.points[point] as usize)
        };
        Ok(points
            .map_err(|error| request.failed(error))?
            .into_iter()
            .map(in_scan)
            .collect())
    }
}

impl Labelling<'_> {
    /// The class that is likelier, for each clicked point and class that is probably wrong.
    pub fn suspects(&self) -> HashMap<(usize, &String), &String> {
        let (run, given) = (&self.run, &self.marks.given);
        let name = |class: Class| self.names.get(usize::from(class));
        let suspects = run.output.suspects.iter().filter_map(|suspect| {
            let click = given[run.clicked.get(suspect.label)?.click];
            Some(((click.index, name(click.class)?), name(suspect.likelier)?))
        });
        suspects.collect()
    }
}

/// A context for other clicks. The method's notes would be repeated at each, so they are dropped.
fn fresh<'a>(request: &Request<'a>) -> Context<'a> {
    request.context.progress().start("labelling", 1);
    Context {
        on_note: &|_| (),
        ..request.context.for_draw(request.context.seed())
    }
}

fn names(classes: &[Label]) -> Vec<String> {
    classes.iter().map(|class| class.name.to_string()).collect()
}
