//! All that the page shows besides the points, and its description in JSON.

use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::{Value, json};

use crate::cloud::{MAX_CLASSES, Point};
use crate::labelling::{Labelling, Marks, Target};
use crate::support::files::file_name;
use crate::support::palette::class_colours;
use crate::viewer::ViewerError;
use crate::viewer::detail::NO_CLASS;

pub(super) struct State<'a> {
    /// Grows with each change.
    pub version: u64,
    /// The tab that was opened last.
    pub tab: String,
    pub marks: Arc<Marks<'a>>,
    pub classes: Classes,
    /// The latest labels, which may be those of earlier clicks.
    pub shown: Option<Arc<Shown<'a>>>,
    pub is_working: bool,
    /// Why the method has failed on the latest clicks.
    pub problem: Option<String>,
    /// For each output, the clicks with which it was saved.
    pub saved: Vec<Option<Arc<[u8]>>>,
    pub can_undo: bool,
    pub can_redo: bool,
}

/// The classes on the page. Their numbers in the file's order change with the clicks, so the page has ids that do not.
#[derive(Clone, Default)]
pub(super) struct Classes {
    /// By id. None is ever removed.
    names: IndexSet<String>,
    /// The ids of those that are listed, with clicks or without.
    pub listed: Vec<u8>,
}

/// A labelling with the id and the size of each of its classes.
pub(super) struct Shown<'a> {
    pub labelling: Labelling<'a>,
    version: u64,
    ids: Vec<u8>,
    sizes: Vec<usize>,
}

impl Classes {
    /// The id of the class with this `name`, which is listed from now on.
    pub fn list(&mut self, name: &str) -> Result<u8, ViewerError> {
        let id = self.id(name)?;
        if !self.listed.contains(&id) {
            self.listed.push(id);
        }
        Ok(id)
    }

    pub fn id(&mut self, name: &str) -> Result<u8, ViewerError> {
        if !self.names.contains(name) && self.names.len() == MAX_CLASSES {
            return Err(ViewerError::Refused(format!(
                "one session can have {MAX_CLASSES} names of classes"
            )));
        }
        let known = self.names.get_index_of(name);
        Ok(known.unwrap_or_else(|| self.names.insert_full(name.to_owned()).0) as u8)
    }

    /// The name of a class that is listed.
    pub fn name(&self, id: u8) -> Result<&str, ViewerError> {
        let name = self
            .names
            .get_index(id.into())
            .filter(|_| self.listed.contains(&id));
        name.map(String::as_str)
            .ok_or_else(|| ViewerError::Refused("that class is gone".to_owned()))
    }
}

impl<'a> Shown<'a> {
    /// The id of the class of a `point`, and its confidence.
    pub fn of(&self, point: usize) -> [u8; 2] {
        let Labelling {
            labels,
            confidences,
            ..
        } = &self.labelling;
        let id = labels[point].map_or(NO_CLASS, |class| self.ids[usize::from(class)]);
        [id, (255.0 * confidences[point]).round() as u8]
    }
}

impl<'a> State<'a> {
    /// Makes `labelling` the one that is shown.
    pub fn show(&mut self, labelling: Labelling<'a>) -> Result<(), ViewerError> {
        // Only a method's own classes are new here. One that the user has deleted meanwhile must not come back.
        let mut id = |name: &String| match labelling.marks.classes.contains(name) {
            true => self.classes.id(name),
            false => self.classes.list(name),
        };
        let ids = labelling
            .names
            .iter()
            .map(&mut id)
            .collect::<Result<_, _>>()?;
        let mut sizes = vec![0; labelling.names.len()];
        labelling
            .labels
            .iter()
            .flatten()
            .for_each(|&class| sizes[usize::from(class)] += 1);
        self.shown = Some(Arc::new(Shown {
            labelling,
            version: self.version,
            ids,
            sizes,
        }));
        Ok(())
    }

    /// `web/session.js` has its type. `work` is the method's stage, and how much of that is done.
    pub fn describe(
        &self,
        points: &[Point],
        targets: &[Target],
        (stage, share): (String, f32),
    ) -> Value {
        let Self {
            marks,
            classes,
            shown,
            ..
        } = self;
        let id = |name: &String| classes.names.get_index_of(name);
        let names = Vec::from_iter(
            classes
                .listed
                .iter()
                .map(|&id| classes.names[usize::from(id)].clone()),
        );
        let class = |(name, colour): (&String, _)| {
            let clicks = marks
                .given
                .iter()
                .filter(|click| marks.classes[usize::from(click.class)] == *name);
            let size = |shown: &Arc<Shown>| {
                Some(
                    shown.sizes[shown
                        .labelling
                        .names
                        .iter()
                        .position(|other| other == name)?],
                )
            };
            json!({
                "id": id(name),
                "name": name,
                "colour": colour,
                "clicks": clicks.count(),
                "points": shown.as_ref().and_then(size).unwrap_or(0),
            })
        };
        let suspects = shown
            .as_ref()
            .map(|shown| shown.labelling.suspects())
            .unwrap_or_default();
        let clicks = marks.given.iter().map(|click| {
            let class = &marks.classes[usize::from(click.class)];
            let likelier = suspects
                .get(&(click.index, class))
                .and_then(|name| id(name));
            json!({ "point": points[click.index], "class": id(class), "likelier": likelier })
        });
        let regions = marks.regions.iter().map(|region| json!({ "key": region.key, "class": id(&marks.classes[region.class]), "centre": region.centre }));
        let outputs = targets.iter().zip(&self.saved).map(|(target, saved)| {
            json!({ "name": file_name(target.path), "isModel": target.format.is_none(), "isSaved": saved.as_ref() == Some(&marks.content) })
        });
        json!({
            "version": self.version,
            "labels": shown.as_ref().map_or(0, |shown| shown.version),
            "isPreview": shown.as_ref().is_some_and(|shown| shown.labelling.is_preview),
        "tab": self.tab,
            "classes": Vec::from_iter(names.iter().zip(class_colours(&names)).map(class)),
            "clicks": Vec::from_iter(clicks),
            "regions": Vec::from_iter(regions),
            "outputs": Vec::from_iter(outputs),
            "work": self.is_working.then(|| json!({ "stage": stage, "share": share })),
            "problem": self.problem,
            "canUndo": self.can_undo,
            "canRedo": self.can_redo,
        })
    }
}
