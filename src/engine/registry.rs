//! The methods that can be named, behind one type.

use super::config::Config;
use super::context::Context;
use super::error::MethodError;
use super::method::Method;
use super::output::Output;
use super::parameter::{Domain, Parameter, Params, Settings};
use super::plausibility::{check_units, check_vertical};
use super::setup::{Declared, Resources, SceneInfo, Setup};
use super::task::Task;
use crate::cloud::Cloud;
use crate::nn::Device;
use crate::support::names::UnknownName;
use crate::support::panics;

type RunFn = Box<dyn Fn(&Task, &Context) -> Result<Output, MethodError> + Send + Sync>;
type PrepareFn = Box<dyn Fn(&mut Params, &mut Setup) -> Result<RunFn, MethodError> + Send + Sync>;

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
    /// As [`Method::NEEDS_LABELS`].
    pub needs_labels: bool,
    /// As [`Method::HAS_ARTIFACTS`].
    pub has_artifacts: bool,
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
        Self {
            name: name.to_owned(),
            summary: String::new(),
            uses_device: false,
            needs_labels: true,
            has_artifacts: false,
            parameters: Parameter::all_of::<C>(),
            fingerprint: None,
            takes_any_key: false,
            prepare: Box::new(move |params, setup| {
                let mut config = params.config();
                let run = prepare(&mut config, setup)?;
                params.update(&config);
                Ok(Box::new(run))
            }),
        }
    }

    pub(crate) fn of<M: Method>() -> Self {
        let prepare = |config: &mut M::Config, setup: &mut Setup| {
            let method = M::prepare(config, setup)?;
            Ok(move |task: &Task, context: &Context| method.run(task, context))
        };
        Self {
            summary: M::SUMMARY.to_owned(),
            uses_device: M::USES_DEVICE,
            needs_labels: M::NEEDS_LABELS,
            has_artifacts: M::HAS_ARTIFACTS,
            ..Self::new(M::NAME, prepare)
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
        let run = caught(|| (self.prepare)(&mut params, &mut setup))?;
        Ok(Prepared {
            params,
            classes: setup.scene.classes,
            declared: setup.declared,
            run,
        })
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
    run: RunFn,
}

impl Prepared {
    /// Checks that `cloud` has what the method requires.
    pub(crate) fn check(&self, cloud: &Cloud) -> Result<(), MethodError> {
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
        Ok(())
    }

    pub(super) fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        caught(|| (self.run)(task, context))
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

fn caught<T>(step: impl FnOnce() -> Result<T, MethodError>) -> Result<T, MethodError> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(step)).map_err(|panic| {
        MethodError::failed(format!("the method panicked: {}", panics::message(&*panic)))
    })?
}
