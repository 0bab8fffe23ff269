//! Outside methods: a Python file or any command, run in a process of its own. docs/own-methods.md has the protocol.

mod imports;
mod process;
mod protocol;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use serde::Deserialize;
use tempfile::TempDir;
use xxhash_rust::xxh3::Xxh3;

use crate::cloud::Channel;
use crate::config;
use crate::engine::{
    Context, Fitted, MethodEntry, MethodError, Output, Radius, Settings, Setup, Steps, Task,
    Training, Weights,
};
use crate::support::files::{FileError, folder_of};

/// Calls `segment`, `fit` or `predict` in the user's file, and speaks the protocol for it.
const RUNNER: &str = include_str!("runner.py");
/// Python's installer for Windows makes no `python3`.
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
/// Stands for a fingerprint. Raise it when a change to the protocol can change a method's labels.
const PROTOCOL_VERSION: &str = "external-1";

/// The array of a model that holds what the method wrote.
const ARRAY: &str = "model";
/// The margin of a model's tiles, in multiples of the key `radius`.
const MARGIN: f64 = 10.0;

config! {
    #[derive(Copy)]
    struct ExternalConfig {
        radius: Radius;
        /// Seconds after which the method is stopped; 0 is no limit
        timeout: f64 = 0.0, range(0.0..=1e9);
    }
}

/// An outside method.
#[derive(Debug, Clone, PartialEq)]
pub enum External {
    /// A file with the function `segment`.
    Python(PathBuf),
    /// A program, and the folder that it runs in.
    Command(CommandSpec, PathBuf),
}

/// A `[command.NAME]` of an experiment file.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommandSpec {
    /// The program and its arguments. The task's folder is appended.
    run: Vec<String>,
    /// Further files whose content decides its labels. Those that `run` names count already.
    #[serde(default)]
    files: Vec<PathBuf>,
    /// Whether it knows the steps `fit` and `predict`.
    #[serde(default)]
    has_model: bool,
}

/// The hash of an outside method's code, with the source of a Python file.
#[derive(Clone)]
struct Code {
    hash: String,
    source: Vec<u8>,
}

impl External {
    /// The method's name and the method, if `name` is the path of a Python file, from `folder`.
    pub fn python(name: &str, folder: &Path) -> Option<(String, Self)> {
        let path = folder.join(name);
        path.extension()?.eq_ignore_ascii_case("py").then_some(())?;
        Some((path.file_stem()?.display().to_string(), Self::Python(path)))
    }

    /// Its entry for a registry. It takes any key.
    pub fn entry(self, name: &str) -> MethodEntry {
        let has_model = !matches!(&self, Self::Command(spec, _) if !spec.has_model);
        let mut entry = MethodEntry::with_steps(
            name,
            move |config: &mut ExternalConfig, setup: &mut Setup| {
                let code = setup
                    .resources
                    .inputs
                    .get_or_compute(self.clone(), Self::read)?;
                setup.hash_input("source_hash", &code.hash);
                setup.caveat("an outside method: it chooses its own device, and its time includes starting its process");
                Ok(Program {
                    method: self.clone(),
                    code,
                    params: setup.settings.clone(),
                    python: setup.resources.python.clone().unwrap_or(PYTHON.into()),
                    config: *config,
                })
            },
        );
        entry.summary = "An outside method".to_owned();
        entry.has_model = has_model;
        entry.takes_any_key = true;
        entry.fingerprint = Some(PROTOCOL_VERSION);
        entry
    }

    fn read(&self) -> Result<Code, FileError> {
        let read = |path: &Path| fs::read(path).map_err(FileError::reading(path));
        let (source, files) = match self {
            Self::Python(path) => {
                let source = read(path)?;
                let imported = imports::imported_files(&source, folder_of(path))?;
                (source, imported.into_iter().collect::<Vec<_>>())
            }
            Self::Command(CommandSpec { run, files, .. }, folder) => {
                let named = run
                    .iter()
                    .map(|word| folder.join(word))
                    .filter(|path| path.is_file());
                (
                    format!("{run:?}").into_bytes(),
                    named
                        .chain(files.iter().map(|file| folder.join(file)))
                        .collect(),
                )
            }
        };
        let mut hash = Xxh3::new();
        hash.update(&source);
        for file in files {
            hash.update(&xxhash_rust::xxh3::xxh3_128(&read(&file)?).to_le_bytes());
        }
        Ok(Code {
            hash: format!("{:032x}", hash.digest128()),
            source,
        })
    }
}

/// An outside method with its settings.
struct Program {
    method: External,
    code: Code,
    params: Settings,
    /// Unless `POINTBENCH_PYTHON` is set.
    python: PathBuf,
    config: ExternalConfig,
}

impl Steps for Program {
    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        let folder = self.start("segment", task.classes, context)?;
        protocol::write_cloud(folder.path(), task)?;
        self.call(folder.path(), context)?;
        protocol::read_answer(folder.path(), task)
    }

    fn fit(&self, training: &Training, context: &Context) -> Result<Fitted, MethodError> {
        let folder = self.start("fit", training.classes, context)?;
        let (mut count, mut channels) = (0, Channel::ALL.to_vec());
        training.for_each(|task, _| {
            let own = folder.path().join(protocol::CLOUDS).join(count.to_string());
            fs::create_dir_all(&own).map_err(FileError::writing(&own))?;
            count += 1;
            channels.retain(|&channel| task.cloud.has(channel));
            Ok(protocol::write_cloud(&own, task)?)
        })?;
        if count == 0 {
            return Err(Training::nothing_labelled());
        }
        self.call(folder.path(), context)?;
        let mut weights = Weights::default();
        weights.insert(ARRAY, &protocol::read_model(folder.path())?);
        let margin = (MARGIN * self.config.radius.metres) as f32;
        // Which channels it reads is not known, so it needs all that it could have read.
        Ok(Fitted {
            weights,
            channels,
            margin,
        })
    }

    fn predict(
        &self,
        weights: &Weights,
        task: &Task,
        context: &Context,
    ) -> Result<Output, MethodError> {
        let folder = self.start("predict", task.classes, context)?;
        protocol::write_cloud(folder.path(), task)?;
        protocol::write(&folder.path().join(protocol::MODEL), &weights.get(ARRAY)?)?;
        self.call(folder.path(), context)?;
        protocol::read_answer(folder.path(), task)
    }
}

impl Program {
    /// A temporary folder that describes the `step`.
    fn start(
        &self,
        step: &str,
        classes: &[String],
        context: &Context,
    ) -> Result<TempDir, FileError> {
        let folder = tempfile::Builder::new().prefix("pointbench-").tempdir();
        let folder = folder.map_err(FileError::writing(&env::temp_dir()))?;
        protocol::describe(folder.path(), step, classes, &self.params, context.seed())?;
        Ok(folder)
    }

    fn call(&self, folder: &Path, context: &Context) -> Result<(), MethodError> {
        let Self {
            method,
            code,
            config,
            ..
        } = self;
        let timeout = (config.timeout > 0.0).then(|| Duration::from_secs_f64(config.timeout));
        let (words, working_folder): (Vec<OsString>, _) = match method {
            External::Python(path) => {
                // It runs this copy, which is what was hashed, whatever happens to the user's file meanwhile.
                protocol::write(&folder.join("method.py"), &code.source)?;
                protocol::write(&folder.join("runner.py"), RUNNER.as_bytes())?;
                let python = env::var_os("POINTBENCH_PYTHON").filter(|python| !python.is_empty());
                (
                    vec![
                        python.unwrap_or(self.python.clone().into()),
                        folder.join("runner.py").into(),
                        path.into(),
                    ],
                    Path::new(""),
                )
            }
            External::Command(spec, home) => (
                spec.run.iter().map(OsString::from).collect(),
                home.as_path(),
            ),
        };
        process::run(&words, working_folder, folder, timeout, context.progress())
            .map_err(MethodError::failed)?;
        // A command reads its own files, so they must be as they were hashed.
        if matches!(method, External::Command(..)) && method.read()?.hash != code.hash {
            return Err(MethodError::failed(
                "its files changed after the command started",
            ));
        }
        Ok(())
    }
}
