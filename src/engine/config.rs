//! Typed configs. Each field declares its default, range and help once.

use std::ops::RangeInclusive;

use super::parameter::{AUTO, Domain, Parameter, Params};

/// Declares a struct and implements [`Config`] for it.
///
/// A field is `name: Type = default`, then any calls of the methods of [`Field`], then a semicolon. Its doc comment is
/// its help. A field without a default is another config, whose keys are included as they are.
///
/// ```
/// pointbench::config! {
///     struct Smoothing {
///         /// Rounds of averaging
///         rounds: usize = 4, range(0..=100);
///         /// Whether colour is used
///         colour: bool = false, always_shown();
///         radius: pointbench::Radius;
///     }
/// }
/// assert_eq!(Smoothing::default().rounds, 4);
/// ```
#[macro_export]
macro_rules! config {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident {$(
        $(#[doc = $help:literal])* $field:ident: $type:ty $(= $default:expr $(, $call:ident($($argument:expr)?))*)?;
    )*}) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, PartialEq)]
        #[allow(missing_docs, reason = "an included config has its own help")]
        $visibility struct $name {
            $($(#[doc = $help])* pub $field: $type,)*
        }

        impl $crate::Config for $name {
            fn read(_reader: &mut $crate::Reader) -> Self {
                Self {$(
                    $field: $crate::config!(@read _reader, $field, concat!($($help),*) $(, $default $(, $call($($argument)?))*)?),
                )*}
            }

            fn write(&self, _values: &mut Vec<String>) {
                $($crate::config!(@write _values, &self.$field $(, $default)?);)*
            }
        }

        impl Default for $name {
            fn default() -> Self {
                $crate::Config::read(&mut $crate::Reader::default())
            }
        }
    };
    (@read $reader:ident, $field:ident, $help:expr) => { $crate::Config::read($reader) };
    (@read $reader:ident, $field:ident, $help:expr, $default:expr $(, $call:ident($($argument:expr)?))*) => {
        $reader.read($crate::Field::new(stringify!($field), $help, $default)$(.$call($($argument)?))*)
    };
    (@write $values:ident, $config:expr) => { $crate::Config::write($config, $values) };
    (@write $values:ident, $value:expr, $default:expr) => { $values.push($crate::Value::text($value)) };
}

/// Implements [`Value`] for an enum, given the word for each variant.
///
/// ```
/// #[derive(Debug, Clone, PartialEq)]
/// enum Kernel { Box, Gaussian }
/// pointbench::choice!(Kernel { Box = "box", Gaussian = "gaussian" });
/// ```
#[macro_export]
macro_rules! choice {
    ($type:ty { $($variant:ident = $word:literal),+ $(,)? }) => {
        impl $crate::Value for $type {
            fn domain() -> $crate::Domain {
                $crate::Domain::Choice(vec![$($word),+])
            }

            fn parse(text: &str) -> Option<Self> {
                [$(($word, Self::$variant)),+].into_iter().find_map(|(word, value)| (word == text).then_some(value))
            }

            fn text(&self) -> String {
                match self { $(Self::$variant => $word.to_owned()),+ }
            }
        }
    };
}

/// The typed parameters of a method. Implement it with [`config!`](crate::config).
pub trait Config: Sized {
    /// Reads each field from `reader`.
    fn read(reader: &mut Reader) -> Self;

    /// Appends the text of each field, in the order in which they are read.
    fn write(&self, values: &mut Vec<String>);
}

/// The source of a config's fields. It also collects their declarations.
#[derive(Default)]
pub struct Reader {
    given: Params,
    declared: Vec<Parameter>,
}

impl Reader {
    /// The value that was given for `field`, or else its default.
    pub fn read<T: Value>(&mut self, field: Field<T>) -> T {
        let given = self
            .given
            .get(&field.parameter.name)
            .and_then(|text| T::parse(text));
        debug_assert!(
            field.parameter.parse(&field.default.text()).is_ok(),
            "the default is out of range"
        );
        self.declared.push(field.parameter);
        given.unwrap_or(field.default)
    }
}

impl Parameter {
    /// The parameters of the config `C`.
    pub fn all_of<C: Config>() -> Vec<Self> {
        let mut reader = Reader::default();
        C::read(&mut reader);
        reader.declared
    }
}

impl Params {
    /// The values of `config`.
    pub fn of<C: Config>(config: &C) -> Self {
        let mut values = Vec::new();
        config.write(&mut values);
        Self(Parameter::all_of::<C>().into_iter().zip(values).collect())
    }

    /// The config with these values. Any other field has its default.
    pub fn config<C: Config>(&self) -> C {
        C::read(&mut Reader {
            given: self.clone(),
            declared: Vec::new(),
        })
    }

    /// Takes the values of `config` for the parameters that both have.
    pub(super) fn update(&mut self, config: &impl Config) {
        let updated = Self::of(config);
        for (parameter, value) in &mut self.0 {
            *value = updated.get(&parameter.name).unwrap_or(value).clone();
        }
    }
}

/// The declaration of one field of a [`config!`](crate::config).
pub struct Field<T> {
    parameter: Parameter,
    default: T,
}

impl<T: Value> Field<T> {
    /// A field that accepts every value of its type.
    pub fn new(name: &'static str, help: &'static str, default: T) -> Self {
        let parameter = Parameter {
            name: name.to_owned(),
            is_always_shown: false,
            is_added_later: false,
            help: help.trim(),
            domain: T::domain(),
            default: default.text(),
            has_scene_default: false,
            paper: None,
        };
        Self { parameter, default }
    }

    /// Accepts only the numbers in `range`.
    pub fn range(mut self, range: RangeInclusive<T>) -> Self
    where
        Domain: From<RangeInclusive<T>>,
    {
        self.parameter.domain = range.into();
        self
    }

    /// Gives it a key other than its name.
    pub fn key(mut self, key: &'static str) -> Self {
        self.parameter.name = key.to_owned();
        self
    }

    /// Makes every table show its value, the default included.
    pub fn always_shown(mut self) -> Self {
        self.parameter.is_always_shown = true;
        self
    }

    /// For a key whose default is what was done before it existed. Runs that were stored without it then still count.
    pub fn added_later(mut self) -> Self {
        self.parameter.is_added_later = true;
        self
    }

    /// Gives the value that `--preset paper` sets.
    pub fn paper(mut self, value: T) -> Self {
        self.parameter.paper = Some(value.text());
        self
    }

    /// Lets a scene's entry in the catalogue replace its default.
    pub(crate) fn scene_default(mut self) -> Self {
        self.parameter.has_scene_default = true;
        self
    }
}

impl Field<Option<usize>> {
    /// Accepts only `auto` and the numbers in `range`.
    pub fn auto_or_range(mut self, range: RangeInclusive<usize>) -> Self {
        self.parameter.domain = Domain::IntegerOrAuto(range);
        self
    }
}

impl From<RangeInclusive<f64>> for Domain {
    fn from(range: RangeInclusive<f64>) -> Self {
        Self::Number(range)
    }
}

impl From<RangeInclusive<usize>> for Domain {
    fn from(range: RangeInclusive<usize>) -> Self {
        Self::Integer(range)
    }
}

/// A type that a config's field can have: `f64`, `usize`, `String`, `bool` (`on` or `off`), an enum with
/// [`choice!`](crate::choice), or an `Option` of any of them but `f64`, where `auto` is `None`.
pub trait Value: Sized {
    /// The texts that are valid.
    fn domain() -> Domain;

    /// The value of a valid text in its canonical spelling.
    fn parse(text: &str) -> Option<Self>;

    /// The inverse of [`Value::parse`].
    fn text(&self) -> String;
}

macro_rules! value_from_str {
    ($($type:ty => $domain:expr),*) => {$(
        impl Value for $type {
            fn domain() -> Domain {
                $domain.into()
            }

            fn parse(text: &str) -> Option<Self> {
                text.parse().ok()
            }

            fn text(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

value_from_str!(f64 => f64::MIN..=f64::MAX, usize => 0..=usize::MAX, String => Domain::Text);

impl Value for bool {
    fn domain() -> Domain {
        Domain::Choice(vec!["on", "off"])
    }

    fn parse(text: &str) -> Option<Self> {
        Some(text == "on")
    }

    fn text(&self) -> String {
        if *self { "on" } else { "off" }.to_owned()
    }
}

impl<T: Value> Value for Option<T> {
    fn domain() -> Domain {
        let mut domain = T::domain();
        match &mut domain {
            Domain::Choice(choices) => choices.insert(0, AUTO),
            Domain::Integer(range) => domain = Domain::IntegerOrAuto(range.clone()),
            _ => {}
        }
        domain
    }

    fn parse(text: &str) -> Option<Self> {
        Some(T::parse(text).filter(|_| text != AUTO))
    }

    fn text(&self) -> String {
        self.as_ref().map_or(AUTO.to_owned(), T::text)
    }
}

config! {
    /// The key `radius`, whose default is the scene's. Include it in a config to get that default.
    #[derive(Copy)]
    pub struct Radius {
        /// Radius of a point's neighbourhood, in metres
        metres: f64 = 1.0, key("radius"), range(0.001..=1000.0), scene_default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Settings;

    #[derive(Debug, Clone, PartialEq)]
    enum Network {
        Compact,
        Paper,
    }
    choice!(Network { Compact = "compact", Paper = "paper" });

    config! {
        struct Trial {
            strength: f64 = 1.0, range(0.0..=10.0);
            radius: Radius;
            network: Network = Network::Compact;
            filter: Option<bool> = None;
        }
    }

    fn set(settings: &[(&str, &str)]) -> Result<Params, String> {
        let scene = Settings::from([
            ("radius".into(), "0.25".into()),
            ("strength".into(), "7".into()),
        ]);
        let defaults = Params::defaults(&Parameter::all_of::<Trial>(), &scene);
        defaults
            .with(settings.iter().copied())
            .map_err(|error| error.to_string())
    }

    #[test]
    fn numbers_must_be_finite_and_in_range() {
        assert_eq!(
            set(&[("strength", " 2.50")])
                .unwrap()
                .config::<Trial>()
                .strength,
            2.5
        );
        assert_eq!(set(&[("strength", "-0")]), set(&[("strength", "0")]));
        for text in ["NaN", "inf", "-1", "10.1", "1,5", ""] {
            assert_eq!(
                set(&[("strength", text)]).unwrap_err(),
                format!("`strength` must be a number from 0 to 10, not `{text}`")
            );
        }
    }

    #[test]
    fn choices_ignore_case_and_offer_the_nearest() {
        assert_eq!(
            set(&[("network", "Paper")])
                .unwrap()
                .config::<Trial>()
                .network,
            Network::Paper
        );
        assert!(
            set(&[("network", "papr")])
                .unwrap_err()
                .contains("nearest is `paper`")
        );
    }

    #[test]
    fn the_radius_is_the_scenes_until_it_is_set() {
        let config: Trial = set(&[]).unwrap().config();
        assert_eq!((config.radius.metres, config.strength), (0.25, 1.0));
        assert_eq!(
            set(&[("radius", "2")]).unwrap().config::<Radius>().metres,
            2.0
        );
    }

    #[test]
    fn an_undeclared_key_is_an_error() {
        assert!(
            set(&[("strenght", "5")])
                .unwrap_err()
                .contains("nearest is `strength`")
        );
    }

    #[test]
    fn text_survives_the_typed_form() {
        for filter in ["auto", "on", "off"] {
            let params = set(&[("filter", filter), ("strength", "0.1")]).unwrap();
            assert_eq!(Params::of(&params.config::<Trial>()), params);
        }
    }
}
