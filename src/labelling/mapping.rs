//! Maps classes onto one another, for scoring.

use std::str::FromStr;

use crate::formats::{Code, Label, asprs};

/// Classes that count as another one, or as none. As text it is `FROM,FROM=TO`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClassMapping {
    pub(super) from: Vec<Label>,
    to: Option<Label>,
}

impl FromStr for ClassMapping {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let label = |text: &str| {
            let text = Some(text.trim()).filter(|text| !text.is_empty())?;
            Some(Label {
                name: Code::parse(text),
                number: text.parse().ok(),
            })
        };
        let parse = || {
            let (from, to) = text
                .split_once('=')
                .filter(|(_, to)| !to.contains([',', '=']))?;
            Some(Self {
                from: from.split(',').map(label).collect::<Option<_>>()?,
                to: label(to),
            })
        };
        parse().ok_or("expected classes, `=` and at most one class, as in 3,4,5=vegetation")
    }
}

/// The distinct classes once `mappings` are applied to `labels`, and the index there of each label that keeps one.
pub(super) fn mapped(
    labels: &[Label],
    mappings: &[ClassMapping],
) -> (Vec<Label>, Vec<Option<usize>>) {
    let target = |label: &Label| {
        let names_it =
            |mapping: &&ClassMapping| mapping.from.iter().any(|from| is_same_class(label, from));
        mappings
            .iter()
            .find(names_it)
            .map_or(Some(label), |mapping| mapping.to.as_ref())
            .cloned()
    };
    let targets = Vec::from_iter(labels.iter().map(target));
    let (classes, indices) = asprs::merge(&Vec::from_iter(targets.iter().flatten().cloned()));
    let mut indices = indices.into_iter();
    let index = |target: Option<Label>| target.and_then(|_| indices.next());
    (classes, targets.into_iter().map(index).collect())
}

/// Whether the two have the same name or, where either is only a number, the same code.
pub(super) fn is_same_class(one: &Label, other: &Label) -> bool {
    let is_bare = |label: &Label| matches!(label.name, Code::Number(_));
    let code = |label: &Label| asprs::code_of(label).map(|(code, _)| code);
    one.name == other.name || ((is_bare(one) || is_bare(other)) && code(one) == code(other))
}
