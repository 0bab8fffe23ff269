//! The methods that can be named, behind one type.

use std::sync::Arc;

use super::config::Config;
use super::context::Context;
use super::error::MethodError;
use super::method::{Method, Steps, Typed};
use super::model::Model;
use super::output::Output;
use super::parameter::{Domain, Parameter, Params, Settings};
use super::plausibility::{check_units, check_vertical};
use super::setup::{Declared, Resources, SceneInfo, Setup};
use super::task::Task;
use crate::cloud::Cloud;
use crate::nn::Device;
use crate::support::names::UnknownName;
use crate::support::panics;

type PrepareFn =
    Box<dyn Fn(&mut Params, &mut Setup) -> Result<Box<dyn Steps>, MethodError> + Send + Sync>;

/// A list of methods with distinct names. The default one is empty.
#[derive(Default)]
pub struct Registry {
    pub(crate) methods: Vec<MethodEntry>,
}

impl Registry {
    /// Adds the method `M`, in place of any that has its name.
    #[must_use]
    pub fn with<M: Method>(self) -> Self {
        self.with_entry(MethodEntry::of::<M>())
    }

    /// Like [`Registry::with`], for a method that is made at run time.
    #[must_use]
    pub fn with_entry(mut self, method: MethodEntry) -> Self {
        self.methods.retain(|other| other.name != method.name);
        self.methods.push(method);

        self
    }

    /// The method called `name`.
    pub fn get(&self, name: &str) -> Result<&MethodEntry, UnknownName> {
        let unknown = || UnknownName::new("method", name, self.iter().map(|method| &method.name));
        self.iter()
            .find(|method| method.name == name)
            .ok_or_else(unknown)
    }

    /// Every method, in the order in which they were added.
    pub fn iter(&self) -> impl Iterator<Item = &MethodEntry> {
        self.methods.iter()
    }
}

/// A method in a [`Registry`], with its types erased.
pub struct MethodEntry {
    /// As [`Method::NAME`].
    pub name: String,
    /// As [`Method::SUMMARY`].
    pub summary: String,
    /// As [`Method::USES_DEVICE`].
    pub uses_device: bool,
    /// As [`Method::IS_BATCHED`].
    pub is_batched: bool,
    /// As [`Method::NEEDS_LABELS`].
    pub needs_labels: bool,
    /// As [`Method::HAS_ARTIFACTS`].
    pub has_artifacts: bool,
    /// As [`Method::HAS_MODEL`].
    pub has_model: bool,
    pub(crate) parameters: Vec<Parameter>,
    /// Whether it also takes keys that it does not declare.
    pub(crate) takes_any_key: bool,
    /// The hash of the code that can change its labels. A library user's method has none.
    pub(crate) fingerprint: Option<&'static str>,
    prepare: PrepareFn,
}

impl MethodEntry {
    /// A method whose two steps are closures: `prepare` returns the one that runs.
    pub fn new<C: Config, Run>(
        name: &str,
        prepare: impl Fn(&mut C, &mut Setup) -> Result<Run, MethodError> + Send + Sync + 'static,
    ) -> Self
    where
        Run: Fn(&Task, &Context) -> Result<Output, MethodError> + Send + Sync + 'static,
    {
        Self::with_steps(name, prepare)
    }

    pub(crate) fn with_steps<C: Config, S: Steps + 'static>(
        name: &str,
        prepare: impl Fn(&mut C, &mut Setup) -> Result<S, MethodError> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.to_owned(),
            summary: String::new(),
            uses_device: false,
            is_batched: false,
            needs_labels: true,
            has_artifacts: false,
            has_model: false,
            parameters: Parameter::all_of::<C>(),
            fingerprint: None,
            takes_any_key: false,
            prepare: Box::new(move |params, setup| {
                let mut config = params.config();
                let steps = prepare(&mut config, setup)?;
                params.update(&config);
                Ok(Box::new(steps))
            }),
        }
    }

    pub(crate) fn of<M: Method>() -> Self {
        let prepare =
            |config: &mut M::Config, setup: &mut Setup| M::prepare(config, setup).map(Typed);
        Self {
            summary: M::SUMMARY.to_owned(),
            uses_device: M::USES_DEVICE,
            is_batched: M::IS_BATCHED,
            needs_labels: M::NEEDS_LABELS,
            has_artifacts: M::HAS_ARTIFACTS,
            has_model: M::HAS_MODEL,
            ..Self::with_steps(M::NAME, prepare)
        }
    }

    /// The defaults of its parameters.
    pub fn defaults(&self) -> Params {
        Params::defaults(&self.parameters, &Settings::new())
    }

    /// Its parameters. If it takes any key, they include those of `keys` that it does not declare.
    pub(crate) fn parameters_with<'a>(
        &self,
        keys: impl Iterator<Item = &'a str>,
    ) -> Vec<Parameter> {
        let mut parameters = self.parameters.clone();
        for key in keys.filter(|_| self.takes_any_key) {
            if parameters.iter().all(|parameter| parameter.name != key) {
                parameters.push(Parameter::undeclared(key));
            }
        }
        parameters
    }

    /// Does [`Method::prepare`] with these `params`. A panic becomes an error.
    pub fn prepare(
        &self,
        params: &Params,
        scene: SceneInfo,
        resources: &Resources,
    ) -> Result<Prepared, MethodError> {
        let mut params = params.clone();
        let mut setup = Setup {
            scene,
            resources,
            settings: params.settings(|parameter, _| {
                parameter.domain == Domain::Any || self.parameters.contains(parameter)
            }),
            declared: Declared::default(),
        };
        let steps = caught(|| (self.prepare)(&mut params, &mut setup))?;
        Ok(Prepared {
            name: self.name.clone(),
            params,
            classes: setup.scene.classes,
            declared: setup.declared,
            steps,
            model: None,
            checks_density: true,
        })
    }

    /// Prepares it with the settings and the classes of `model`, so that [`execute`](crate::execute) predicts with that.
    pub fn prepare_model(
        &self,
        model: Arc<Model>,
        resources: &Resources,
    ) -> Result<Prepared, MethodError> {
        if model.method != self.name {
            return Err(MethodError::failed(format!(
                "the model is one of the method `{}`",
                model.method
            )));
        }
        let declared = self.parameters_with(model.settings.keys().map(String::as_str));
        // A key that a later release has dropped was one for training.
        let is_declared =
            |(key, _): &(&String, _)| declared.iter().any(|parameter| parameter.name == **key);
        let params = Params::defaults(&declared, &Settings::new())
            .with(model.settings.iter().filter(is_declared));
        let method = self.prepare(
            &params.map_err(MethodError::failed)?,
            SceneInfo::new(&model.classes),
            resources,
        )?;
        Ok(with_model(method, model))
    }

    /// The device that it runs on, when the user has `chosen` this one.
    pub(crate) fn device(&self, chosen: &Device) -> Device {
        if self.uses_device {
            chosen.clone()
        } else {
            Device::cpu()
        }
    }
}

/// A method that is ready for [`execute`](crate::execute).
pub struct Prepared {
    /// The settings, with each `auto` resolved.
    pub params: Params,
    /// The scene's classes, or the method's own if the scene had none.
    pub classes: Vec<String>,
    pub(crate) declared: Declared,
    pub(super) name: String,
    pub(super) steps: Box<dyn Steps>,
    /// With one, it predicts in place of running.
    model: Option<Arc<Model>>,
    checks_density: bool,
}

/// Makes [`execute`](crate::execute) predict with `model`, which was fitted by a `method` like this one.
pub fn with_model(method: Prepared, model: Arc<Model>) -> Prepared {
    Prepared {
        model: Some(model),
        ..method
    }
}

impl Prepared {
    /// For clouds that are pieces of a larger one. A piece at the edge may be sparse, and says nothing about units or
    /// the vertical. So the caller calls [`Prepared::check`] first, on a typical piece.
    #[must_use]
    pub fn for_pieces(mut self) -> Self {
        (
            self.declared.radius,
            self.declared.needs_z_up,
            self.checks_density,
        ) = (None, false, false);
        self
    }

    /// The key and the value that the method chooses for `cloud`, if any. The caller then prepares it again with them.
    pub fn setting_for(
        &self,
        cloud: &Cloud,
        context: &Context,
    ) -> Result<Option<(String, String)>, MethodError> {
        let Some((key, choose)) = &self.declared.choice else {
            return Ok(None);
        };
        self.check(cloud)?;
        Ok(caught(|| choose(cloud, context))?.map(|value| ((*key).to_owned(), value)))
    }

    /// Checks that `cloud` has what the method requires.
    pub fn check(&self, cloud: &Cloud) -> Result<(), MethodError> {
        if self.declared.needs_colour && cloud.colours.is_none() {
            return Err(MethodError::Unsuitable(
                "the scene has no colour".to_owned(),
            ));
        }
        if let Some(radius) = self.declared.radius {
            check_units(cloud, radius)?;
        }
        if self.declared.needs_z_up {
            check_vertical(cloud)?;
        }
        if let Some(model) = &self.model {
            model.check_channels(cloud)?;
            if self.checks_density {
                model.check_density(cloud)?;
            }
        }
        Ok(())
    }

    pub(super) fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        caught(|| match &self.model {
            Some(model) => self.steps.predict(&model.weights, task, context),
            None => self.steps.run(task, context),
        })
    }
}

/// The fingerprint that the build script computed for the built-in method called `name`.
pub fn fingerprint(name: &str) -> Option<&'static str> {
    let mut pairs = env!("POINTBENCH_FINGERPRINTS")
        .split(' ')
        .filter_map(|pair| pair.split_once('='));
    pairs
        .find(|&(method, _)| method == name)
        .map(|(_, hash)| hash)
}

pub(super) fn caught<T>(step: impl FnOnce() -> Result<T, MethodError>) -> Result<T, MethodError> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(step)).map_err(|panic| {
        MethodError::failed(format!("the method panicked: {}", panics::message(&*panic)))
    })?
}
