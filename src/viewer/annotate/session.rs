//! Answers the page of `annotate`, and runs the method for it.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::Deserialize;
use serde_json::{Value, json};

use super::editor::{Document, Edit, Editor};
use super::state::{Classes, Shown, State};
use crate::engine::{Context, MethodError, Round};
use crate::labelling::{Annotation, Labelling, Marks, Request, Target};
use crate::support::progress::Progress;
use crate::viewer::ViewerError;
use crate::viewer::detail::{Detail, NO_CLASS};
use crate::viewer::server::{Reply, Site, number};

/// How long a request for news waits while the method is working, and while it is not.
const PATIENCE: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(20)];

pub(super) struct Session<'a> {
    annotation: Annotation<'a>,
    detail: Detail,
    targets: Vec<Target<'a>>,
    progress: Progress,
    /// Held for the whole of an edit.
    editor: Mutex<Editor>,
    /// For edits, which would otherwise wait for the threads that the method is using.
    pool: ThreadPool,
    state: Mutex<State<'a>>,
    changed: Condvar,
    jobs: Sender<Job>,
}

/// The labels are to be brought up to date. Then an errand may be done with them, and its result sent back.
pub(super) type Job = Option<(Errand, Sender<Result<Value, ViewerError>>)>;

#[derive(Clone, Copy)]
pub(super) enum Errand {
    /// The suggestion after this many.
    Suggest(usize),
    /// The output with this index.
    Save(usize),
}

#[derive(Deserialize)]
struct Message {
    tab: String,
    number: u64,
    edit: Edit,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Session<'a> {
    pub fn open(
        request: &Request<'a>,
        targets: Vec<Target<'a>>,
        jobs: Sender<Job>,
    ) -> Result<Self, ViewerError> {
        let (annotation, marks) = Annotation::open(request)?;
        let mut classes = Classes::default();
        for name in marks.classes_as_written() {
            classes.list(name)?;
        }
        jobs.send(None).ok();
        Ok(Self {
            detail: Detail::new(annotation.cloud(), annotation.tree()),
            annotation,
            progress: request.context.progress().clone(),
            editor: Mutex::default(),
            pool: ThreadPoolBuilder::new()
                .num_threads(rayon::current_num_threads())
                .build()?,
            state: Mutex::new(State {
                version: 1,
                tab: String::new(),
                marks: Arc::new(marks),
                classes,
                shown: None,
                is_working: true,
                problem: None,
                saved: vec![None; targets.len()],
                can_undo: false,
                can_redo: false,
            }),
            targets,
            changed: Condvar::new(),
            jobs,
        })
    }

    /// Does the `jobs` as they come. Several edits in a row need one run of the method.
    pub fn work(&self, request: &Request, jobs: &Receiver<Job>) {
        let mut attempted = None;
        for job in jobs {
            while let marks = self.marks()
                && attempted.as_ref() != Some(&marks.content)
            {
                let outcome = self.relabel(request, marks.clone());
                attempted = (!matches!(outcome, Ok(false))).then(|| marks.content.clone());
                self.change(|state| state.problem = outcome.err().map(|error| error.to_string()));
            }
            if let Some((errand, answer)) = job {
                // The tab may have been closed meanwhile.
                answer.send(self.run_errand(request, errand)).ok();
            }
            let is_current = |state: &State| attempted.as_ref() == Some(&state.marks.content);
            self.change(|state| state.is_working = !is_current(state));
        }
    }

    /// Returns whether it was finished, and not given up for newer clicks.
    fn relabel(&self, request: &Request, marks: Arc<Marks<'a>>) -> Result<bool, ViewerError> {
        let earlier = self.shown();
        let is_blank = earlier.is_none() && marks.given.is_empty();
        // A method that works in rounds can take minutes, so it stops at the first round after another click.
        let is_overtaken = || self.marks().given != marks.given;
        let on_round = |_: Round| match is_overtaken() {
            true => Err(MethodError::failed("there are newer clicks")),
            false => Ok(()),
        };
        let context = &Context {
            on_round: &on_round,
            ..request.context.clone()
        };
        let earlier = earlier.as_ref().map(|shown| &shown.labelling);
        match self.annotation.label(
            &Request {
                context,
                ..*request
            },
            marks.clone(),
            earlier,
        ) {
            Err(_) if is_overtaken() => return Ok(false),
            labelling => self.show(labelling?)?,
        }
        if is_blank {
            self.annotation.warm_up(request)?;
        }
        Ok(true)
    }

    fn show(&self, labelling: Labelling<'a>) -> Result<(), ViewerError> {
        // An edit has a copy of the classes, to which this may add.
        let _editing = lock(&self.editor);
        self.change(|state| state.show(labelling))
    }

    fn run_errand(&self, request: &Request, errand: Errand) -> Result<Value, ViewerError> {
        let refuse = |cause: &str| ViewerError::Refused(cause.to_owned());
        if let Some(problem) = &lock(&self.state).problem {
            return Err(refuse(problem));
        }
        let labelling = &self.shown().ok_or(ViewerError::NotLoaded)?.labelling;
        match errand {
            Errand::Suggest(_) if labelling.names.len() < 2 => {
                Err(refuse("first click a few points of two classes or more"))
            }
            Errand::Suggest(skipped) => {
                let points =
                    self.annotation
                        .suggest(request, labelling, skipped.saturating_add(1))?;
                let point = points
                    .get(skipped)
                    .ok_or_else(|| refuse("no point is left to ask about"))?;
                Ok(json!(self.annotation.cloud().points[*point]))
            }
            Errand::Save(_) if labelling.names.is_empty() => Err(refuse("nothing is labelled yet")),
            Errand::Save(output) => {
                let target = *self.targets.get(output).ok_or(ViewerError::NotFound)?;
                self.change(|state| state.is_working = true);
                if let Some(whole) = self.annotation.save(request, labelling, target)? {
                    self.show(whole)?;
                }
                self.change(|state| state.saved[output] = Some(labelling.marks.content.clone()));
                Ok(Value::Null)
            }
        }
    }

    fn marks(&self) -> Arc<Marks<'a>> {
        lock(&self.state).marks.clone()
    }

    fn shown(&self) -> Option<Arc<Shown<'a>>> {
        lock(&self.state).shown.clone()
    }

    fn change<T>(&self, change: impl FnOnce(&mut State<'a>) -> T) -> T {
        let state = &mut *lock(&self.state);
        state.version += 1;
        self.changed.notify_all();
        change(state)
    }

    /// The state, once it is newer than the `known` version or the patience has run out.
    fn news(&self, known: u64) -> Reply {
        let state = lock(&self.state);
        let patience = PATIENCE[usize::from(!state.is_working)];
        let waited = self
            .changed
            .wait_timeout_while(state, patience, |state| state.version <= known);
        let state = waited.unwrap_or_else(PoisonError::into_inner).0;
        Reply::Json(state.describe(
            &self.annotation.cloud().points,
            &self.targets,
            self.progress.stage(),
        ))
    }

    /// Reads the file again if another program has changed it, and makes the edit of a `message`.
    fn edit(&self, message: Option<Message>) -> Result<(), ViewerError> {
        let editor = &mut *lock(&self.editor);
        let (mut document, shown) = {
            let State {
                marks,
                classes,
                shown,
                ..
            } = &*lock(&self.state);
            (
                Document {
                    marks: marks.clone(),
                    classes: classes.clone(),
                },
                shown.clone(),
            )
        };
        let result = self.pool.install(|| {
            editor.refresh(&self.annotation, &mut document)?;
            let is_new =
                |message: &Message| editor.numbers.get(&message.tab) < Some(&message.number);
            if let Some(Message { tab, number, edit }) = message.filter(is_new) {
                document = editor.apply(&self.annotation, &document, &edit, shown.as_deref())?;
                editor.numbers.insert(tab, number);
            }
            Ok(())
        });
        self.change(|state| {
            state.is_working |= state.marks.content != document.marks.content;
            (state.marks, state.classes) = (document.marks, document.classes);
            (state.can_undo, state.can_redo) = (!editor.done.is_empty(), !editor.undone.is_empty());
        });
        self.jobs.send(None).ok();
        result
    }

    fn ask(&self, errand: Errand) -> Result<Reply, ViewerError> {
        self.edit(None)?;
        let (sender, answer) = mpsc::channel();
        self.jobs.send(Some((errand, sender))).ok();
        answer
            .recv()
            .map_err(|_| ViewerError::NotLoaded)?
            .map(Reply::Json)
    }
}

impl Site for Session<'_> {
    fn answer(&self, path: &[&str], body: Option<&[u8]>) -> Result<Reply, ViewerError> {
        let (cloud, tree) = (self.annotation.cloud(), self.annotation.tree());
        match (path, body) {
            (["scenes", "0", "cloud"], None) => Ok(Reply::Json(self.detail.describe(cloud))),
            (["scenes", "0", "points", node], None) => self.detail.points(cloud, tree, node),
            (["scenes", "0", "labels", "0", nodes], None) => {
                let shown = self.shown();
                self.detail.labels(tree, nodes, |point| {
                    shown
                        .as_ref()
                        .map_or([NO_CLASS, 0], |shown| shown.of(point))
                })
            }
            (["state", known], None) => Ok(self.news(number(known)? as u64)),
            (["claim"], Some(body)) => {
                let tab = serde_json::from_slice(body)?;
                self.change(|state| state.tab = tab);
                self.edit(None).map(|()| self.news(0))
            }
            (["edit"], Some(body)) => self
                .edit(Some(serde_json::from_slice(body)?))
                .map(|()| self.news(0)),
            (["next", skipped], None) => {
                self.ask(Errand::Suggest(number(skipped)?.min(cloud.points.len())))
            }
            (["save", output], Some(_)) => self.ask(Errand::Save(number(output)?)),
            _ => Err(ViewerError::NotFound),
        }
    }
}
