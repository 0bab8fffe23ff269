//! The value of each parameter for one run.

use super::{MethodError, Parameter, ParameterError, Value};
use crate::support::names::UnknownName;

/// The defaults that depend on the scene.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SceneDefaults {
    /// The default of [`Parameter::RADIUS`], in metres.
    pub radius: f64,
    /// How many points of each class are labelled unless `labels` is set.
    pub labels: usize,
}

/// A valid value for each declared parameter.
#[derive(Debug, Clone, PartialEq)]
pub struct Params {
    values: Vec<(Parameter, Value)>,
}

impl Params {
    /// The defaults of `declared` on `scene`.
    pub fn defaults(declared: &[Parameter], scene: SceneDefaults) -> Self {
        Self {
            values: declared
                .iter()
                .map(|parameter| (*parameter, parameter.default_on(scene)))
                .collect(),
        }
    }

    /// Sets `key` to the value that `text` stands for.
    pub fn with(mut self, key: &str, text: &str) -> Result<Self, ParameterError> {
        let Some((parameter, value)) = self
            .values
            .iter_mut()
            .find(|(parameter, _)| parameter.name == key)
        else {
            return Err(UnknownName::new(
                "key",
                key,
                self.iter().map(|(parameter, _)| parameter.name),
            )
            .into());
        };
        *value = parameter.parse(text)?;
        Ok(self)
    }

    /// Each parameter with its value, in the order of declaration.
    pub fn iter(&self) -> impl Iterator<Item = (Parameter, Value)> {
        self.values.iter().copied()
    }

    /// The value of a [`Parameter::number`].
    pub fn number(&self, parameter: Parameter) -> Result<f64, MethodError> {
        match self.value(parameter) {
            Some(Value::Number(number)) => Ok(number),
            _ => Err(undeclared(parameter, "a number")),
        }
    }

    /// The value of a [`Parameter::integer`].
    pub fn integer(&self, parameter: Parameter) -> Result<usize, MethodError> {
        match self.value(parameter) {
            Some(Value::Integer(integer)) => Ok(integer),
            _ => Err(undeclared(parameter, "a whole number")),
        }
    }

    /// The value of a [`Parameter::choice`].
    pub fn choice(&self, parameter: Parameter) -> Result<&'static str, MethodError> {
        match self.value(parameter) {
            Some(Value::Choice(choice)) => Ok(choice),
            _ => Err(undeclared(parameter, "a choice")),
        }
    }

    fn value(&self, wanted: Parameter) -> Option<Value> {
        self.iter()
            .find(|(parameter, _)| parameter.name == wanted.name)
            .map(|(_, value)| value)
    }
}

fn undeclared(parameter: Parameter, wanted: &'static str) -> MethodError {
    MethodError::Undeclared {
        name: parameter.name,
        wanted,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TREES: Parameter = Parameter::integer("trees", 100, 1..=1000, "");

    #[test]
    fn the_radius_is_the_scenes_until_it_is_set() {
        let params = Params::defaults(
            &[Parameter::RADIUS],
            SceneDefaults {
                radius: 0.25,
                labels: 15,
            },
        );
        assert_eq!(params.number(Parameter::RADIUS).unwrap(), 0.25);
        let params = params.with("radius", "2").unwrap();
        assert_eq!(params.number(Parameter::RADIUS).unwrap(), 2.0);
    }

    #[test]
    fn undeclared_keys_and_wrong_types_are_errors() {
        let params = Params::defaults(
            &[TREES],
            SceneDefaults {
                radius: 1.0,
                labels: 15,
            },
        );
        assert_eq!(params.integer(TREES).unwrap(), 100);
        assert!(params.number(TREES).is_err());
        assert!(params.number(Parameter::RADIUS).is_err());
        assert!(
            params
                .with("tree", "5")
                .unwrap_err()
                .to_string()
                .contains("nearest is `trees`")
        );
    }
}
