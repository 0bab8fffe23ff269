//! Names that users give or see: patterns, lists, and the error for one that is not valid.

use std::fmt;

/// A name that the user gave and that does not exist. Its message offers the nearest valid one.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct UnknownName {
    kind: String,
    given: String,
    valid: Vec<String>,
}

impl UnknownName {
    /// `kind` says what was named, such as `"method"`.
    pub fn new(kind: &str, given: &str, valid: impl IntoIterator<Item = impl ToString>) -> Self {
        let mut distinct = Vec::new();
        for name in valid.into_iter().map(|name| name.to_string()) {
            if !distinct.contains(&name) {
                distinct.push(name);
            }
        }
        Self {
            kind: kind.to_owned(),
            given: given.to_owned(),
            valid: distinct,
        }
    }
}

impl fmt::Display for UnknownName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "unknown {} `{}`", self.kind, self.given)?;
        let given = self.given.to_lowercase();
        let unlikeness = |name: &&String| -strsim::jaro_winkler(&given, name);
        let nearest = self
            .valid
            .iter()
            .min_by(|a, b| unlikeness(a).total_cmp(&unlikeness(b)));
        match nearest {
            Some(nearest) => write!(
                formatter,
                "; the nearest is `{nearest}` (valid: {})",
                self.valid.join(", ")
            ),
            None => Ok(()),
        }
    }
}

/// What the first `*` of `pattern` stands for in `text`, if they match.
pub fn wildcard<'a>(pattern: &str, text: &'a str) -> Option<&'a str> {
    let (start, end) = pattern.split_once('*')?;
    text.strip_prefix(start)?.strip_suffix(end)
}

/// The first of some `names`, as a list for a message.
pub fn abridged(names: impl IntoIterator<Item = impl ToString>) -> String {
    const MAX_SHOWN: usize = 20;
    let names = names.into_iter().take(MAX_SHOWN + 1);
    let mut names = Vec::from_iter(names.map(|name| name.to_string()));
    if let Some(last) = names.get_mut(MAX_SHOWN) {
        *last = "…".to_owned();
    }
    names.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offers_the_nearest_name() {
        let error = UnknownName::new(
            "method",
            "Psuedo_dist",
            ["crf", "pseudo", "pseudo-dist", "crf"],
        );
        assert_eq!(
            error.to_string(),
            "unknown method `Psuedo_dist`; the nearest is `pseudo-dist` (valid: crf, pseudo, pseudo-dist)"
        );
    }
}
