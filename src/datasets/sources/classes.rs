//! How the labels in a scene's files map to its classes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;

use crate::cloud::{Class, MAX_CLASSES};
use crate::datasets::DatasetError;
use crate::datasets::error::{EntryError, distinct};
use crate::datasets::scene::class_sizes;
use crate::formats::{Code, Record};

/// What a file says of a point.
#[derive(Debug, Clone, Copy)]
pub(super) enum Truth {
    /// It has this class of the scene.
    Listed(Class),
    /// It has a label of no class of the scene.
    Unlisted,
    /// It has no label.
    Unknown,
}

impl Truth {
    pub(super) fn listed(self) -> Option<Class> {
        match self {
            Self::Listed(class) => Some(class),
            _ => None,
        }
    }
}

/// The `classes` of a catalogue's entry.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Vec<ClassEntry>")]
pub(super) struct ClassMap {
    entries: Vec<ClassEntry>,
    by_code: BTreeMap<Code, Class>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct ClassEntry {
    name: String,
    /// None stands for the name.
    codes: Option<Vec<Code>>,
    points: Option<usize>,
}

impl TryFrom<Vec<ClassEntry>> for ClassMap {
    type Error = EntryError;

    fn try_from(entries: Vec<ClassEntry>) -> Result<Self, EntryError> {
        if entries.len() > MAX_CLASSES {
            return Err(EntryError::TooManyClasses(entries.len()));
        }
        distinct("class", entries.iter().map(|entry| entry.name.clone()))?;
        let mut by_code = BTreeMap::new();
        for (entry, class) in entries.iter().zip(0..=Class::MAX) {
            let own_name = [Code::Word(entry.name.clone())];
            for code in entry.codes.as_deref().unwrap_or(&own_name) {
                let code = code.to_string();
                if by_code.insert(Code::parse(&code), class).is_some() {
                    return Err(EntryError::Repeated("code", code));
                }
            }
        }
        Ok(Self { entries, by_code })
    }
}

impl ClassMap {
    /// Makes a class of each code, in their natural order.
    pub(super) fn one_for_each(codes: &[Code]) -> Result<Self, EntryError> {
        let codes = BTreeSet::from_iter(codes);
        let entry = |code: &Code| ClassEntry {
            name: code.to_string(),
            codes: None,
            points: None,
        };
        Self::try_from(Vec::from_iter(codes.into_iter().map(entry)))
    }

    pub(super) fn names(&self) -> Vec<&str> {
        self.entries
            .iter()
            .map(|entry| entry.name.as_str())
            .collect()
    }

    pub(super) fn class_of(&self, code: &Code) -> Option<Class> {
        self.by_code.get(code).copied()
    }

    /// Stops checking the sizes of the classes with these `names`.
    pub(super) fn allow_fewer(&mut self, names: &[String]) {
        for entry in self
            .entries
            .iter_mut()
            .filter(|entry| names.contains(&entry.name))
        {
            entry.points = None;
        }
    }

    /// The truth of a point with this `code`, in a data set whose `void` codes stand for no label.
    pub(super) fn truth(&self, code: u32, void: &[u32]) -> Truth {
        match self.class_of(&Code::Number(code)) {
            Some(class) => Truth::Listed(class),
            None if void.contains(&code) => Truth::Unknown,
            None => Truth::Unlisted,
        }
    }

    /// Gives each of `points` its [`ClassMap::truth`].
    pub(super) fn classify(
        &self,
        points: Vec<(Record, u32)>,
        void: &[u32],
    ) -> impl Iterator<Item = (Record, Truth)> {
        points
            .into_iter()
            .map(|(record, code)| (record, self.truth(code, void)))
    }

    /// Checks the expected sizes against the `truth` that was read from `place`.
    pub(super) fn verify(
        &self,
        truth: impl Iterator<Item = Class>,
        place: &Path,
    ) -> Result<(), DatasetError> {
        let sizes = class_sizes(truth, self.entries.len());
        self.entries
            .iter()
            .zip(sizes)
            .try_for_each(|(entry, size)| {
                let holder = format!("class `{}` in {}", entry.name, place.display());
                verify(holder, size, entry.points)
            })
    }
}

pub(super) fn verify(
    holder: String,
    found: usize,
    expected: Option<usize>,
) -> Result<(), DatasetError> {
    match expected {
        Some(expected) if expected != found => Err(DatasetError::Count {
            holder,
            found,
            expected,
        }),
        _ => Ok(()),
    }
}
