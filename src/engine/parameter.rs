//! Parameters as text, which is how experiment files, `--set`, `--help`, tables and the store see a config.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use crate::support::names::UnknownName;

/// Values as text, by key.
pub type Settings = BTreeMap<String, String>;

/// The value that a method replaces when it is prepared.
pub(super) const AUTO: &str = "auto";

/// The description of one field of a config.
#[derive(Debug, Clone, PartialEq)]
pub struct Parameter {
    /// Its key in `--set` and in experiment files.
    pub name: String,
    /// Whether tables show its value even where that is the default.
    pub is_always_shown: bool,
    /// One line for `--help`.
    pub help: &'static str,
    /// Whether a run's key leaves it out at its default.
    pub(crate) is_added_later: bool,
    pub(super) domain: Domain,
    pub(super) default: String,
    pub(super) has_scene_default: bool,
    /// Its value in the paper, where that is not the default.
    pub(super) paper: Option<String>,
}

/// The valid values of a parameter.
#[derive(Debug, Clone, PartialEq)]
pub enum Domain {
    /// A real number in this range.
    Number(RangeInclusive<f64>),
    /// An integer in this range.
    Integer(RangeInclusive<usize>),
    /// An integer in this range, or `auto`.
    IntegerOrAuto(RangeInclusive<usize>),
    /// An integer from 1 to this, a share such as `0.1%`, or `all`.
    CountOrShare(usize),
    /// One of these words, in any letter case.
    Choice(Vec<&'static str>),
    /// Any text that is not empty.
    Text,
    /// The same for a key that nothing declares, in which a comma separates the values of a sweep.
    Any,
}

/// Why a setting was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ParameterError {
    /// No such key, or no such choice.
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    /// One key was given two values where only one can be used.
    #[error("`{0}` is set twice: give it one value")]
    Repeated(String),
    /// Not a number, or outside the range.
    #[error("`{name}` must be {valid}, not `{given}`")]
    Invalid {
        /// The key.
        name: String,
        /// The valid values, in words.
        valid: String,
        /// The text that was given.
        given: String,
    },
}

impl Parameter {
    /// A key that a method takes without declaring it. It has no default, so it is shown wherever it is set.
    pub(super) fn undeclared(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            is_always_shown: false,
            is_added_later: false,
            help: "",
            domain: Domain::Any,
            default: String::new(),
            has_scene_default: false,
            paper: None,
        }
    }

    /// Its default on a scene that has these defaults of its own.
    pub fn default_on<'a>(&'a self, scene: &'a Settings) -> &'a str {
        let own = scene.get(&self.name).filter(|_| self.has_scene_default);
        own.unwrap_or(&self.default)
    }

    /// Its value in its method's paper, where that is not the default. A scene can have such values of its own.
    pub(crate) fn in_paper_on<'a>(&'a self, scene: &'a Settings) -> Option<&'a String> {
        scene.get(&self.name).or(self.paper.as_ref())
    }

    /// The values in `text`, which are separated by commas unless they are free text, such as a path.
    pub(crate) fn split<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        text.splitn(
            if self.domain == Domain::Text {
                1
            } else {
                usize::MAX
            },
            ',',
        )
    }

    /// Checks `text`, and gives the canonical spelling of its value.
    pub fn parse(&self, text: &str) -> Result<String, ParameterError> {
        let text = text.trim();
        let value = match &self.domain {
            Domain::Number(range) => {
                let number = text.parse().ok().filter(|number| range.contains(number));
                // Adding zero turns -0 into 0.
                number.map(|number: f64| (number + 0.0).to_string())
            }
            Domain::IntegerOrAuto(_) if text.eq_ignore_ascii_case(AUTO) => Some(AUTO.to_owned()),
            Domain::Integer(range) | Domain::IntegerOrAuto(range) => {
                let integer = text.parse().ok().filter(|integer| range.contains(integer));
                integer.as_ref().map(usize::to_string)
            }
            Domain::CountOrShare(_) if text.eq_ignore_ascii_case("all") => Some("all".to_owned()),
            Domain::CountOrShare(max) => match text.strip_suffix('%') {
                Some(share) => {
                    let share = share.trim_end().parse::<f64>().ok();
                    let share = share.filter(|&share| share > 0.0 && share <= 100.0);
                    share.map(|share| format!("{share}%"))
                }
                None => {
                    let count = text.parse().ok().filter(|count| (1..=*max).contains(count));
                    count.as_ref().map(usize::to_string)
                }
            },
            Domain::Text | Domain::Any => (!text.is_empty()).then(|| text.to_owned()),
            Domain::Choice(choices) => {
                // TOML and Python have their own words for a switch.
                let switch = [("true", "on"), ("false", "off")]
                    .into_iter()
                    .find(|(word, _)| word.eq_ignore_ascii_case(text));
                let wanted = switch
                    .filter(|(_, word)| choices.contains(word))
                    .map_or(text, |(_, word)| word);
                let choice = choices
                    .iter()
                    .find(|choice| choice.eq_ignore_ascii_case(wanted));
                let unknown = || UnknownName::new(&self.name, text, choices);
                Some(choice.ok_or_else(unknown)?.to_string())
            }
        };
        value.ok_or_else(|| ParameterError::Invalid {
            name: self.name.clone(),
            valid: self.domain.to_string(),
            given: text.to_owned(),
        })
    }
}

/// Displays as its line in `--help`, without the name.
impl fmt::Display for Parameter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { help, domain, .. } = self;
        let default = if self.has_scene_default {
            "the scene's"
        } else {
            &self.default
        };
        let paper = self.paper.as_ref().map(|value| format!("; paper: {value}"));
        write!(
            formatter,
            "{help} [{domain}; default: {default}{}]",
            paper.unwrap_or_default()
        )
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&match self {
            Self::Number(range) => format!("a number from {} to {}", range.start(), range.end()),
            Self::Integer(range) => {
                format!("a whole number from {} to {}", range.start(), range.end())
            }
            Self::IntegerOrAuto(range) => format!("{AUTO} or {}", Self::Integer(range.clone())),
            Self::CountOrShare(max) => {
                format!("{}, a share such as 0.1%, or all", Self::Integer(1..=*max))
            }
            Self::Choice(choices) => choices.join(" or "),
            Self::Text | Self::Any => "a name or a path".to_owned(),
        })
    }
}

/// A valid value for each of some parameters.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Params(pub(super) Vec<(Parameter, String)>);

impl Params {
    /// The defaults of `declared`, on a scene that has these defaults of its own.
    pub fn defaults(declared: &[Parameter], scene: &Settings) -> Self {
        let entry =
            |parameter: &Parameter| (parameter.clone(), parameter.default_on(scene).to_owned());
        Self(declared.iter().map(entry).collect())
    }

    /// Sets each key to the value that its text stands for.
    pub fn with(
        mut self,
        settings: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self, ParameterError> {
        let mut given = BTreeMap::new();
        for (key, text) in settings {
            let key = key.as_ref();
            let Some((parameter, value)) = self.0.iter_mut().find(|entry| entry.0.name == key)
            else {
                let valid = self.0.iter().map(|entry| &entry.0.name);
                return Err(UnknownName::new("key", key, valid).into());
            };
            *value = parameter.parse(text.as_ref())?;
            if given
                .insert(parameter.name.clone(), value.clone())
                .is_some_and(|earlier| earlier != *value)
            {
                return Err(ParameterError::Repeated(parameter.name.clone()));
            }
        }
        Ok(self)
    }

    /// The values of those parameters for which `is_wanted` holds.
    pub fn settings(&self, is_wanted: impl Fn(&Parameter, &str) -> bool) -> Settings {
        let wanted = self
            .0
            .iter()
            .filter(|(parameter, value)| is_wanted(parameter, value));
        wanted
            .map(|(parameter, value)| (parameter.name.clone(), value.clone()))
            .collect()
    }

    /// Those for which `is_wanted` holds.
    pub(crate) fn only(&self, is_wanted: impl Fn(&Parameter) -> bool) -> Self {
        Self(
            self.0
                .iter()
                .filter(|(parameter, _)| is_wanted(parameter))
                .cloned()
                .collect(),
        )
    }

    /// The parameters, in the order of their declaration.
    pub fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.0.iter().map(|(parameter, _)| parameter)
    }

    pub(super) fn get(&self, key: &str) -> Option<&String> {
        let entry = self.0.iter().find(|(parameter, _)| parameter.name == key);
        entry.map(|(_, value)| value)
    }
}
