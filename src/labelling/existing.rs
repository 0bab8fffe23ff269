//! The classes that a cloud has before it is labelled: those that `--preserve` keeps, and those that are replaced.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{LabelError, Request};
use crate::cloud::Class;
use crate::formats::{Code, FormatError, Label, asprs};
use crate::support::names::abridged;

/// What became of the classification that the input had.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replaced {
    /// The names of its classes that were not preserved.
    pub classes: BTreeSet<String>,
    /// How many points had one of them.
    pub points: usize,
    /// How many of those have another class now.
    pub changed: usize,
}

/// The labels of one file, in terms of the classes of the output.
pub(super) struct Existing<'a> {
    labels: &'a [Label],
    /// For each label.
    class_of: Vec<Option<Class>>,
    preserved: &'a [Class],
}

impl<'a> Existing<'a> {
    pub fn new(labels: &'a [Label], classes: &[Label], preserved: &'a [Class]) -> Self {
        Self {
            labels,
            class_of: labels.iter().map(|label| find(label, classes)).collect(),
            preserved,
        }
    }

    /// The class that a point with this `label` keeps.
    pub fn kept(&self, label: Option<u16>) -> Option<Class> {
        self.class_of[usize::from(label?)].filter(|class| self.preserved.contains(class))
    }

    /// Whether a point that had this `label` has another `class` now.
    pub fn is_changed(&self, label: Option<u16>, class: Option<Class>) -> bool {
        label.is_some_and(|label| {
            self.is_replaced(label)
                && (class.is_none() || self.class_of[usize::from(label)] != class)
        })
    }

    /// `sizes` are the numbers of points with each label.
    pub fn replaced(&self, sizes: &[usize], changed: usize) -> Replaced {
        let labels =
            (0..sizes.len()).filter(|&label| sizes[label] > 0 && self.is_replaced(label as u16));
        Replaced {
            classes: labels
                .clone()
                .map(|label| self.labels[label].name.to_string())
                .collect(),
            points: labels.map(|label| sizes[label]).sum(),
            changed,
        }
    }

    fn is_replaced(&self, label: u16) -> bool {
        is_class(&self.labels[usize::from(label)]) && self.kept(Some(label)).is_none()
    }
}

/// 0 and 1 stand for "never classified" and "unclassified".
fn is_class(label: &Label) -> bool {
    !matches!(label.name, Code::Number(0 | 1))
}

/// The class with the name of `label`. Or else the one with its code, unless a file has named that code.
fn find(label: &Label, classes: &[Label]) -> Option<Class> {
    let name = label.name.to_string();
    let by_name = classes
        .iter()
        .position(|class| class.name.to_string() == name);
    let by_code = || {
        let is_named = matches!(label.name, Code::Word(_)) && label.number.is_some();
        let code_of = |label: &Label| match label.name {
            Code::Number(code) => Some((code, 0)),
            Code::Word(_) => asprs::code_of(label),
        };
        let (code, _) = if is_named {
            asprs::standard(&label.name)
        } else {
            code_of(label)
        }?;
        let rank = |(index, class)| Some((code_of(class).filter(|own| own.0 == code)?.1, index));
        Some(classes.iter().enumerate().filter_map(rank).min()?.1)
    };
    by_name.or_else(by_code).map(|class| class as Class)
}

fn label_of(name: &str) -> Label {
    Label {
        name: Code::parse(name.trim()),
        number: name.trim().parse().ok(),
    }
}

impl Request<'_> {
    /// Appends the preserved classes that `classes` lacks.
    pub(super) fn add_preserved(&self, classes: &mut Vec<Label>) {
        for label in self.preserve.iter().map(|name| label_of(name)) {
            if find(&label, classes).is_none() {
                classes.push(label);
            }
        }
    }

    /// Which of `classes` are preserved.
    pub(super) fn preserved(&self, classes: &[Label]) -> Vec<Class> {
        let class = |name: &String| find(&label_of(name), classes);
        self.preserve.iter().filter_map(class).collect()
    }

    /// Refuses to preserve a class that is probably mistyped, or any in an input that has no classification.
    pub(super) fn check_preserved(
        &self,
        files: &[&[Label]],
        classes: &[Label],
    ) -> Result<(), LabelError> {
        let labels = || files.iter().copied().flatten();
        for (name, class) in self.preserve.iter().zip(self.preserved(classes)) {
            if labels().any(|label| find(label, classes) == Some(class)) {
                continue;
            }
            let others = BTreeSet::from_iter(
                labels()
                    .filter(|label| is_class(label))
                    .map(|label| &label.name),
            );
            let others = abridged(others.iter().map(|name| format!("`{name}`")));
            let absent = format!("no point has the class `{name}` that --preserve names");
            let cause = match asprs::code_of(&classes[usize::from(class)]) {
                _ if others.is_empty() => format!("{absent}, as it has no classification"),
                None => format!("{absent}; its classes are {others}"),
                Some(_) => {
                    self.context
                        .note(&format!("{absent}, so none will have it"));
                    continue;
                }
            };
            return Err(FormatError::content(self.cloud(), cause).into());
        }
        Ok(())
    }
}
