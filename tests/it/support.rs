//! A scratch folder to run experiments in, and small methods to run.

use std::collections::HashMap;
use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output as Exit};

use pointbench::internals::datasets::{Catalogue, DataFolders, DatasetError, Scene};
use pointbench::internals::experiment::store::Store;
use pointbench::internals::experiment::{
    Experiment, ExperimentError, Harness, Overrides, RunCounts, Runner,
};
use pointbench::internals::nn::Device;
use pointbench::internals::report::{self, Scenes};
use pointbench::{
    Context, MethodEntry, MethodError, Output, Params, Radius, Registry, Task, choice, config,
};
use tempfile::TempDir;

/// The entry of the scene that every [`Workspace`] has.
pub const CATALOGUE: &str = r#"
[yard]
radius = 0.5

[yard.source.oakland]
folder = "yard"
parts = [{ name = "scan", points = 80 }]
classes = [{ name = "ground", codes = [1200], points = 60 }, { name = "roof", codes = [1400, 1401] }]
"#;

pub const SCAN: &str = "data/yard/scan.xyz_label_conf";

/// 60 points of ground, 20 of a roof far above it, and one of no class.
pub fn scan() -> String {
    let line = |index: u32| {
        let (height, code) = if index < 60 {
            (0, 1200)
        } else {
            (50, 1400 + index % 2)
        };
        format!("{}.5 {} {height} {code} 2\n", index % 10, index / 10)
    };
    format!(
        "# x y z label confidence\n{}3 3 3 9999 2\n",
        (0..80).map(line).collect::<String>()
    )
}

#[derive(Debug, Clone, PartialEq)]
enum Flavour {
    Plain,
    Fancy,
}
choice!(Flavour { Plain = "plain", Fancy = "fancy" });

config! {
    struct Keys {
        radius: Radius;
        steps: usize = 1, range(1..=1000);
        flavour: Flavour = Flavour::Plain, always_shown();
    }
}

/// A method made of a closure. It has the keys `radius`, `steps`, and `flavour`, which is always shown.
pub fn method<Run>(name: &str, run: Run) -> MethodEntry
where
    Run: Fn(&Task, &Context) -> Result<Output, MethodError> + Clone + Send + Sync + 'static,
{
    let mut method = MethodEntry::new(name, move |_: &mut Keys, _| Ok(run.clone()));
    method.uses_device = name.starts_with("device");
    method
}

/// Gives each point the class of the nearest labelled one.
pub fn nearest(task: &Task, _: &Context) -> Result<Output, MethodError> {
    let points = &task.cloud.points;
    let label = |point: &[f32; 3]| {
        let distance = |index: usize| {
            (0..3)
                .map(|axis| (point[axis] - points[index][axis]).powi(2))
                .sum::<f32>()
        };
        let nearest = task
            .labelled
            .iter()
            .min_by(|a, b| distance(a.index).total_cmp(&distance(b.index)));
        nearest.map(|labelled| labelled.class)
    };
    Ok(points.iter().map(label).collect())
}

/// The methods `nearest`, and `first`, which gives every point the first class.
pub fn small_methods() -> Registry {
    let first = method("first", |task, _| {
        Ok(task.cloud.points.iter().map(|_| 0).collect())
    });
    Registry::default()
        .with_entry(method("nearest", nearest))
        .with_entry(first)
}

pub fn setting(key: &str, value: &str) -> Overrides {
    Overrides {
        set: vec![(key.into(), value.into())],
        ..Overrides::default()
    }
}

/// A folder with the scene `yard` and the experiment `trial`.
pub struct Workspace {
    folder: TempDir,
    pub concurrent_runs: usize,
}

impl Workspace {
    /// `trial` is the text of the experiment's file.
    pub fn new(trial: &str) -> Self {
        let workspace = Self {
            folder: tempfile::tempdir().unwrap(),
            concurrent_runs: 1,
        };
        workspace.write("trial.toml", trial);
        workspace.write("catalogue.toml", CATALOGUE);
        workspace.write(SCAN, &scan());
        workspace
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: &(impl AsRef<[u8]> + ?Sized)) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn store(&self) -> Store {
        Store::new(&self.path("results"))
    }

    /// Runs and reports `trial` through the library.
    pub fn try_run(
        &self,
        registry: Registry,
        overrides: &Overrides,
    ) -> Result<RunCounts, ExperimentError> {
        let catalogue = Catalogue::built_in().with_file(&self.path("catalogue.toml"))?;
        let harness = Harness {
            registry,
            catalogue,
            data: DataFolders::new(Some(&self.path("data")), None)?,
            device: Device::cpu(),
        };
        let plan = harness
            .plan(&[Experiment::find(&self.path("trial.toml"))?], overrides)?
            .remove(0);
        let runner = Runner {
            store: &self.store(),
            concurrent_runs: self.concurrent_runs,
            on_start: &|_| (),
            on_outcome: &|_, _| (),
        };
        let tally = runner.run(plan).unwrap();
        let scenes = Scenes {
            catalogue: &harness.catalogue,
            folders: &harness.data,
        };
        report::write(&self.store(), "trial", Some(&scenes)).unwrap();
        Ok(tally)
    }

    pub fn run(&self, registry: Registry) -> RunCounts {
        self.try_run(registry, &Overrides::default()).unwrap()
    }

    /// The program in this folder, with a cache of its own and no downloads. `arguments` are split at spaces.
    pub fn program(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pointbench"));
        command
            .current_dir(self.folder.path())
            .env("POINTBENCH_CACHE_DIR", self.path("cache"))
            .env("POINTBENCH_OFFLINE", "1")
            .env_remove("HF_HOME")
            .env_remove("HF_HUB_CACHE")
            .env_remove("HF_HUB_OFFLINE")
            .env_remove("HF_TOKEN")
            .args(arguments.split(' '));
        command
    }

    /// Runs [`Workspace::program`].
    pub fn command(&self, arguments: &str) -> Exit {
        self.program(arguments).output().unwrap()
    }

    /// Loads a scene of the built-in catalogue or of this folder's.
    pub fn load(&self, name: &str) -> Result<Scene, DatasetError> {
        load(
            &Catalogue::built_in().with_file(&self.path("catalogue.toml"))?,
            name,
            &self.path("data"),
        )
    }

    /// The standard output of a command that must succeed.
    pub fn stdout(&self, arguments: &str) -> String {
        let exit = self.command(arguments);
        assert!(
            exit.status.success(),
            "{}",
            String::from_utf8_lossy(&exit.stderr)
        );
        String::from_utf8(exit.stdout).unwrap()
    }

    /// One of the files that `trial` wrote.
    pub fn output(&self, name: &str) -> String {
        fs::read_to_string(self.path("results/trial").join(name)).unwrap()
    }

    /// A column of one of the CSV files that `trial` wrote.
    pub fn column(&self, file: &str, column: &str) -> Vec<String> {
        let mut reader = csv::Reader::from_path(self.path("results/trial").join(file)).unwrap();
        reader
            .deserialize()
            .map(|row: csv::Result<HashMap<String, String>>| row.unwrap()[column].clone())
            .collect()
    }
}

/// Where the real data sets are, for the ignored tests.
pub fn data_dir() -> PathBuf {
    let beside_the_project = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    std::env::var_os("POINTBENCH_DATA_DIR").map_or(beside_the_project, PathBuf::from)
}

/// One of the real scenes.
pub fn real_scene(name: &str) -> Scene {
    load(&Catalogue::built_in(), name, &data_dir()).unwrap()
}

/// The simulated street of so many points.
pub fn street(points: usize) -> Scene {
    let street = Catalogue::built_in().get("street").unwrap();
    let params = Params::defaults(&street.parameters(), &street.defaults());
    let params = params.with([("scene_points", points.to_string())]).unwrap();
    street.load(Path::new(""), &params).unwrap()
}

fn load(catalogue: &Catalogue, name: &str, data_dir: &Path) -> Result<Scene, DatasetError> {
    let dataset = catalogue.get(name).unwrap();
    DataFolders::new(Some(data_dir), None)?.load(&dataset, &Params::default())
}

/// A zip archive of these names and texts.
pub fn zip(members: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in members {
        writer
            .start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        writer.write_all(text.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
