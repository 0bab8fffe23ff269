//! The user's edits, with undo and redo.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;

use super::lasso::Lasso;
use super::state::{Classes, Shown};
use crate::cloud::Point;
use crate::formats::class_named;
use crate::labelling::{Annotation, Marks, would_merge};
use crate::viewer::ViewerError;

/// The oldest steps cannot be undone once their versions of the file add up to this.
const MAX_HISTORY_BYTES: usize = 256 << 20;

/// A `class` is an id.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub(super) enum Edit {
    AddClasses { names: Vec<String> },
    Rename { class: u8, name: String },
    DeleteClass { class: u8 },
    Label { class: u8, points: Vec<Point> },
    Delete { point: Point },
    Fix { class: u8, lasso: Lasso },
    Release { key: String },
    Undo,
    Redo,
}

/// The clicks and the classes at one moment.
#[derive(Clone)]
pub(super) struct Document<'a> {
    pub marks: Arc<Marks<'a>>,
    pub classes: Classes,
}

/// The bytes of the file, and the listed classes.
type Step = (Arc<[u8]>, Vec<u8>);

#[derive(Default)]
pub(super) struct Editor {
    pub undone: Vec<Step>,
    pub done: Vec<Step>,
    /// The number of each tab's latest edit.
    pub numbers: HashMap<String, u64>,
}

impl<'a> Document<'a> {
    /// Takes `marks`, and lists their classes.
    pub fn set(&mut self, marks: Marks<'a>) -> Result<(), ViewerError> {
        for name in marks.classes_as_written() {
            self.classes.list(name)?;
        }
        self.marks = Arc::new(marks);
        Ok(())
    }

    fn step(&self) -> Step {
        (self.marks.content.clone(), self.classes.listed.clone())
    }

    /// The name that the file will have for a new class, which the user has `typed`.
    fn new_name(&self, typed: &str) -> Result<String, ViewerError> {
        let Some(name) = class_named(typed).map(|code| code.to_string()) else {
            return Err(ViewerError::Refused(format!(
                "“{typed}” cannot name a class; use a word or a whole number"
            )));
        };
        for &id in &self.classes.listed {
            let other = self.classes.name(id)?;
            if would_merge(&name, other) {
                return Err(ViewerError::Refused(format!(
                    "that class is already there, as “{other}”"
                )));
            }
        }
        Ok(name)
    }
}

impl Editor {
    /// Takes up what another program has written to the file. Undoing a step from before would overwrite that.
    pub fn refresh<'a>(
        &mut self,
        annotation: &Annotation<'a>,
        document: &mut Document<'a>,
    ) -> Result<(), ViewerError> {
        if let Some(marks) = annotation.changed_since(&document.marks)? {
            (self.done, self.undone) = Default::default();
            document.set(marks)?;
        }
        Ok(())
    }

    /// Makes an `edit` in the file, and returns the result. A lasso leaves out the hidden classes of `shown`.
    pub fn apply<'a>(
        &mut self,
        annotation: &Annotation<'a>,
        before: &Document<'a>,
        edit: &Edit,
        shown: Option<&Shown>,
    ) -> Result<Document<'a>, ViewerError> {
        let (marks, mut after) = (&*before.marks, before.clone());
        let name = |class: &u8| before.classes.name(*class);
        let edited = match edit {
            Edit::Undo => return travel(annotation, before, &mut self.done, &mut self.undone),
            Edit::Redo => return travel(annotation, before, &mut self.undone, &mut self.done),
            Edit::AddClasses { names } => {
                for typed in names {
                    after.classes.list(&after.new_name(typed)?)?;
                }
                None
            }
            Edit::Rename { class, name: typed } => {
                let (old, listed) = (name(class)?, &before.classes.listed);
                after.classes.listed.retain(|id| id != class);
                let new = after.new_name(typed)?;
                let new_id = after.classes.id(&new)?;
                after.classes.listed = Vec::from_iter(
                    listed
                        .iter()
                        .map(|id| if id == class { new_id } else { *id }),
                );
                Some(annotation.rename_class(marks, old, &new)?)
            }
            Edit::DeleteClass { class } => {
                after.classes.listed.retain(|id| id != class);
                Some(annotation.delete_class(marks, name(class)?)?)
            }
            Edit::Label { class, points } => Some(annotation.click(marks, points, name(class)?)?),
            Edit::Delete { point } => Some(annotation.delete_click(marks, *point)?),
            Edit::Fix { class, lasso } => {
                let is_shown =
                    |point| shown.is_none_or(|shown| !lasso.hidden.contains(&shown.of(point)[0]));
                let is_inside = lasso.select(&annotation.cloud().points, is_shown);
                let is_inside = is_inside.ok_or_else(|| {
                    ViewerError::Refused("there is no point inside the lasso".to_owned())
                })?;
                Some(annotation.fix(marks, &is_inside, name(class)?)?)
            }
            Edit::Release { key } => Some(annotation.release(marks, key)?),
        };
        if let Some(marks) = edited {
            after.set(marks)?;
        }
        if after.step() != before.step() {
            self.undone.clear();
            self.done.push(before.step());
            let mut bytes = self.done.iter().map(|step| step.0.len()).sum::<usize>();
            while bytes > MAX_HISTORY_BYTES && self.done.len() > 1 {
                bytes -= self.done.remove(0).0.len();
            }
        }
        Ok(after)
    }
}

/// Goes to the last step of `from`, and adds the present one to `to`.
fn travel<'a>(
    annotation: &Annotation<'a>,
    before: &Document<'a>,
    from: &mut Vec<Step>,
    to: &mut Vec<Step>,
) -> Result<Document<'a>, ViewerError> {
    let mut after = before.clone();
    if let Some((content, listed)) = from.last() {
        after.classes.listed.clone_from(listed);
        after.set(annotation.replace(content.clone())?)?;
        from.pop();
        to.push(before.step());
    }
    Ok(after)
}
