//! The methods that can be named.

use super::Method;
use crate::support::names::UnknownName;

/// A list of methods with distinct names. The default one is empty.
#[derive(Default)]
pub struct Registry {
    methods: Vec<Box<dyn Method>>,
    is_extended: bool,
}

impl Registry {
    /// The methods that come with pointbench.
    pub fn built_in() -> Self {
        Self {
            methods: super::built_in(),
            is_extended: false,
        }
    }

    /// Adds `method`, in place of any that has its name.
    #[must_use]
    pub fn with(mut self, method: impl Method + 'static) -> Self {
        self.methods.retain(|other| other.name() != method.name());
        self.methods.push(Box::new(method));
        self.is_extended = true;
        self
    }

    /// Whether it holds a method whose source is not pointbench's.
    pub fn is_extended(&self) -> bool {
        self.is_extended
    }

    /// The method called `name`.
    pub fn get(&self, name: &str) -> Result<&dyn Method, UnknownName> {
        self.iter()
            .find(|method| method.name() == name)
            .ok_or_else(|| UnknownName::new("method", name, self.iter().map(Method::name)))
    }

    /// Every method, in the order in which they were added.
    pub fn iter(&self) -> impl Iterator<Item = &dyn Method> {
        self.methods.iter().map(Box::as_ref)
    }
}
