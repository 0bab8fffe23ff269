//! The one declaration of a parameter, from which experiment files, `--set`, `--help` and tables follow.

use std::fmt;
use std::ops::RangeInclusive;

use super::SceneDefaults;
use crate::support::names::UnknownName;

/// A parameter's name, default, valid values and help. Declare it as a constant:
///
/// ```
/// # use pointbench::methods::{Parameter, Value};
/// const TREES: Parameter = Parameter::integer("trees", 100, 1..=10_000, "Trees in the forest");
/// assert_eq!(TREES.parse("50"), Ok(Value::Integer(50)));
/// assert!(TREES.parse("0").is_err());
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Parameter {
    /// Its key in `--set` and in experiment files.
    pub name: &'static str,
    /// One line for `--help`.
    pub help: &'static str,
    /// Whether tables name its value even where that is the default.
    pub is_always_shown: bool,
    domain: Domain,
    default: Preset,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Preset {
    Fixed(Value),
    SceneRadius,
    SceneLabels,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Domain {
    Number(f64, f64),
    Integer(usize, usize),
    Choice(&'static [&'static str]),
    Text,
}

/// A valid value of a parameter. It displays as text that parses back to the same value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value {
    /// A finite number.
    Number(f64),
    /// A count.
    Integer(usize),
    /// One of the declared words, or free text.
    Choice(&'static str),
}

/// Why a setting was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ParameterError {
    /// No such key, or no such choice.
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    /// Not a number, or outside the range.
    #[error("`{name}` must be {valid}, not `{given}`")]
    Invalid {
        /// The key.
        name: &'static str,
        /// The valid values, in words.
        valid: String,
        /// The text that was given.
        given: String,
    },
}

impl Parameter {
    /// The radius of a point's neighbourhood. Its default is the scene's, from the catalogue.
    pub const RADIUS: Self = Self {
        default: Preset::SceneRadius,
        ..Self::number(
            "radius",
            1.0,
            0.001..=1000.0,
            "Radius of a point's neighbourhood, in metres",
        )
    };

    /// How many points of each class the draw labels. Its default is the scene's, from the catalogue.
    pub(crate) const LABELS: Self = Self {
        default: Preset::SceneLabels,
        ..Self::integer(
            "labels",
            1,
            1..=100_000_000,
            "Labelled points drawn from each class",
        )
    };

    /// A real number within `range`.
    pub const fn number(
        name: &'static str,
        default: f64,
        range: RangeInclusive<f64>,
        help: &'static str,
    ) -> Self {
        assert!(*range.start() <= default && default <= *range.end());
        Self::new(
            name,
            Value::Number(default),
            Domain::Number(*range.start(), *range.end()),
            help,
        )
    }

    /// A whole number within `range`.
    pub const fn integer(
        name: &'static str,
        default: usize,
        range: RangeInclusive<usize>,
        help: &'static str,
    ) -> Self {
        assert!(*range.start() <= default && default <= *range.end());
        Self::new(
            name,
            Value::Integer(default),
            Domain::Integer(*range.start(), *range.end()),
            help,
        )
    }

    /// One of `choices`, of which the first is the default.
    pub const fn choice(
        name: &'static str,
        choices: &'static [&'static str],
        help: &'static str,
    ) -> Self {
        Self::new(
            name,
            Value::Choice(choices[0]),
            Domain::Choice(choices),
            help,
        )
    }

    /// Any text, such as a path. Read it with [`Params::choice`](super::Params::choice).
    pub const fn text(name: &'static str, default: &'static str, help: &'static str) -> Self {
        Self::new(name, Value::Choice(default), Domain::Text, help)
    }

    const fn new(name: &'static str, default: Value, domain: Domain, help: &'static str) -> Self {
        Self {
            name,
            help,
            is_always_shown: false,
            domain,
            default: Preset::Fixed(default),
        }
    }

    /// Makes every table name this parameter's value, the default included.
    #[must_use]
    pub const fn always_shown(self) -> Self {
        Self {
            is_always_shown: true,
            ..self
        }
    }

    /// Its value on `scene` unless it is set.
    pub fn default_on(&self, scene: SceneDefaults) -> Value {
        match self.default {
            Preset::Fixed(value) => value,
            Preset::SceneRadius => Value::Number(scene.radius),
            Preset::SceneLabels => Value::Integer(scene.labels),
        }
    }

    /// The value that `text` stands for, if it is a valid one.
    pub fn parse(&self, text: &str) -> Result<Value, ParameterError> {
        let text = text.trim();
        let value = match self.domain {
            // Adding zero turns -0 into 0, so that one value has one spelling in the store.
            Domain::Number(low, high) => text
                .parse()
                .ok()
                .filter(|n| (low..=high).contains(n))
                .map(|n: f64| Value::Number(n + 0.0)),
            Domain::Integer(low, high) => text
                .parse()
                .ok()
                .filter(|n| (low..=high).contains(n))
                .map(Value::Integer),
            // A few bytes for each setting are never freed, which lets values stay `Copy`.
            Domain::Text => (!text.is_empty()).then(|| Value::Choice(text.to_owned().leak())),
            Domain::Choice(choices) => {
                let choice = choices
                    .iter()
                    .find(|choice| choice.eq_ignore_ascii_case(text));
                Some(Value::Choice(
                    choice.ok_or_else(|| UnknownName::new(self.name, text, choices))?,
                ))
            }
        };
        value.ok_or_else(|| ParameterError::Invalid {
            name: self.name,
            valid: self.domain.to_string(),
            given: text.to_owned(),
        })
    }
}

/// Displays as its line in `--help`, without the name.
impl fmt::Display for Parameter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let default = match self.default {
            Preset::Fixed(value) => value.to_string(),
            Preset::SceneRadius | Preset::SceneLabels => "the scene's".to_owned(),
        };
        write!(
            formatter,
            "{} [{}; default: {default}]",
            self.help, self.domain
        )
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(low, high) => write!(formatter, "a number from {low} to {high}"),
            Self::Integer(low, high) => write!(formatter, "a whole number from {low} to {high}"),
            Self::Choice(choices) => formatter.write_str(&choices.join(" or ")),
            Self::Text => formatter.write_str("a name or a path"),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Integer(integer) => integer.fmt(formatter),
            Self::Choice(choice) => choice.fmt(formatter),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_must_be_finite_and_in_range() {
        let strength = Parameter::number("strength", 1.0, 0.0..=10.0, "");
        assert_eq!(strength.parse(" 2.50"), Ok(Value::Number(2.5)));
        assert_eq!(strength.parse("-0").unwrap().to_string(), "0");
        for text in ["NaN", "inf", "-1", "10.1", "1,5", ""] {
            let message = strength.parse(text).unwrap_err().to_string();
            assert_eq!(
                message,
                format!("`strength` must be a number from 0 to 10, not `{text}`")
            );
        }
    }

    #[test]
    fn choices_ignore_case_and_offer_the_nearest() {
        let network = Parameter::choice("network", &["compact", "paper"], "");
        assert_eq!(network.parse("Paper"), Ok(Value::Choice("paper")));
        assert!(
            network
                .parse("papr")
                .unwrap_err()
                .to_string()
                .contains("nearest is `paper`")
        );
    }
}
