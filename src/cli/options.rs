//! The options that several subcommands have.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum, value_parser};
use indicatif::MultiProgress;

use super::console::tell;
use super::error::CliError;
use crate::datasets::{Catalogue, DataFolders, DatasetError, cache_dir};
use crate::engine::{Context, Registry};
use crate::formats::{Axes, Unit, Up};
use crate::labelling::{LabelError, MAX_POINTS, ModelFile, Request};
use crate::methods::external::External;
use crate::nn::{Device, DeviceChoice};
use crate::support::progress::Progress;

#[derive(Args)]
pub(super) struct Data {
    /// Where the scenes are; none is downloaded [default: ./data, the cache]
    #[arg(long, value_name = "DIR", global = true)]
    data_dir: Option<PathBuf>,
    /// A TOML file of further scenes; may be repeated
    #[arg(long, value_name = "FILE", global = true)]
    catalogue: Vec<PathBuf>,
}

impl Data {
    /// Where scenes are looked for, with no downloads.
    pub fn folders(&self) -> Result<DataFolders, DatasetError> {
        DataFolders::new(self.data_dir.as_deref(), cache_dir())
    }

    /// The same, with downloads unless the user has ruled them out.
    pub fn fetching_folders(&self) -> Result<DataFolders, DatasetError> {
        Ok(self.folders()?.fetching(tell))
    }

    pub fn catalogue(&self) -> Result<Catalogue, DatasetError> {
        Catalogue::with_files(&self.catalogue)
    }
}

#[derive(Args)]
pub(super) struct Hardware {
    /// For the networks
    #[arg(long, default_value = "auto")]
    device: DeviceName,
    #[command(flatten)]
    threads: Threads,
}

#[derive(Args)]
pub(super) struct Threads {
    /// Threads on the CPU [default: one per core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Threads {
    pub fn start(&self) -> Result<(), CliError> {
        let builder = rayon::ThreadPoolBuilder::new();
        Ok(builder
            .num_threads(self.threads.map_or(0, usize::from))
            .build_global()?)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum DeviceName {
    Auto,
    Cpu,
    Cuda,
    Wgpu,
}

impl Hardware {
    /// Starts the threads and opens the device.
    pub fn start(&self) -> Result<Device, CliError> {
        self.threads.start()?;
        Ok(Device::open(match self.device {
            DeviceName::Auto => DeviceChoice::Auto,
            DeviceName::Cpu => DeviceChoice::Cpu,
            DeviceName::Cuda => DeviceChoice::Cuda,
            DeviceName::Wgpu => DeviceChoice::Wgpu,
        })?)
    }
}

/// How to read a cloud's coordinates.
#[derive(Args)]
pub(super) struct Coordinates {
    /// The unit of the coordinates [default: what the file declares, or else m]
    #[arg(long, value_name = "UNIT")]
    units: Option<Unit>,
    /// The axis that points up [default: z]
    #[arg(long, value_name = "AXIS")]
    up: Option<Up>,
}

impl Coordinates {
    pub fn axes(&self) -> Axes {
        Axes {
            units: self.units,
            up: self.up,
        }
    }
}

/// The clouds of `label` and `train`.
#[derive(Args)]
pub(super) struct Clouds {
    /// Files or folders of LAS, LAZ, PLY, PCD, E57, PTX, NPY, KITTI's BIN, or text such as CSV, XYZ and PTS
    #[arg(required = true, value_name = "CLOUD_OR_FOLDER")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    pieces: Pieces,
}

#[derive(Args)]
pub(super) struct Pieces {
    /// Work through more points than this in pieces; fewer need less memory
    #[arg(long, value_name = "N", default_value_t = MAX_POINTS as u32, value_parser = value_parser!(u32).range(1000..))]
    pub max_points: u32,
}

/// What a request has besides the options of [`Labelling`].
pub(super) struct Subject<'a> {
    pub clouds: &'a [PathBuf],
    pub max_points: usize,
    pub model: Option<&'a Path>,
    pub preserve: &'a [String],
}

impl<'a> Subject<'a> {
    pub fn of(clouds: &'a Clouds) -> Self {
        Self {
            clouds: &clouds.paths,
            max_points: clouds.pieces.max_points as usize,
            model: None,
            preserve: &[],
        }
    }
}

/// What the commands that label a user's cloud have in common.
#[derive(Args)]
pub(super) struct Labelling {
    /// CSV of `x,y,z,label`, a CloudCompare picking list, or a cloud with a few classified points; may be repeated
    #[arg(long, value_name = "CLICKS")]
    labels: Vec<PathBuf>,
    /// The column or property of the labels in CLICKS [default: label, class or classification]
    #[arg(long, value_name = "NAME")]
    label_field: Option<String>,
    #[command(flatten)]
    coordinates: Coordinates,
    /// A TOML file of photographs with their calibration, for `multiview` and `hybrid`
    #[arg(long, value_name = "FILE")]
    cameras: Option<PathBuf>,
    /// The folder that holds the training images `kitti` and `camvid` [default: ./data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// One that `pointbench methods` lists, or FILE.py [default: multiscale]
    #[arg(long, value_name = "NAME")]
    method: Option<String>,
    /// The seed of the method's random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Set a key of the method; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    #[command(flatten)]
    hardware: Hardware,
}

impl Labelling {
    /// Does `work` on the request that the options make for one `cloud`, under a progress bar.
    pub fn carry_out<T>(
        &self,
        cloud: &PathBuf,
        registry: &Registry,
        work: impl FnOnce(Request) -> Result<T, LabelError>,
    ) -> Result<T, CliError> {
        let subject = Subject {
            clouds: std::slice::from_ref(cloud),
            max_points: MAX_POINTS,
            model: None,
            preserve: &[],
        };
        self.carry_out_on(subject, registry, work)
    }

    /// The same for any `subject`.
    pub fn carry_out_on<T>(
        &self,
        subject: Subject,
        registry: &Registry,
        work: impl FnOnce(Request) -> Result<T, LabelError>,
    ) -> Result<T, CliError> {
        let model = subject.model.map(ModelFile::read).transpose()?;
        let name = self
            .method
            .as_deref()
            .or(model.as_ref().map(ModelFile::method))
            .unwrap_or("multiscale");
        // A model holds no code, so only the user can name a file to run.
        let external = self
            .method
            .as_deref()
            .and_then(|name| External::python(name, Path::new("")));
        let external = external.map(|(name, file)| file.entry(&name));
        let method = match (&external, registry.get(name)) {
            (Some(method), _) | (None, Ok(method)) => method,
            (None, Err(_)) if self.method.is_none() => {
                return Err(CliError::ModelMethod(name.to_owned()));
            }
            (None, Err(unknown)) => return Err(unknown.into()),
        };
        let device = method.device(&self.hardware.start()?);
        if method.uses_device {
            announce(&device);
        }
        let data = Data {
            data_dir: self.data_dir.clone(),
            catalogue: Vec::new(),
        };

        let screen = MultiProgress::new();
        let progress = Progress::on(&screen, method.name.clone());
        Ok(work(Request {
            clouds: subject.clouds,
            model: model.as_ref(),
            preserve: subject.preserve,
            max_points: subject.max_points,
            clicks: &self.labels,
            label_field: self.label_field.as_deref(),
            axes: self.coordinates.axes(),
            cameras: self.cameras.as_deref(),
            method,
            settings: &self.set,
            resources: &data.fetching_folders()?.resources,
            context: &Context {
                device,
                progress,
                on_note: &|line| screen.suspend(|| tell(line)),
                ..Context::new(self.seed)
            },
        })?)
    }
}

/// Says which device was taken.
pub(super) fn announce(device: &Device) {
    if let Some(reason) = device.fallback_reason() {
        tell(&format!("a GPU was passed over: {reason}"));
    }
    tell(&format!(
        "device: {device}; threads: {}",
        rayon::current_num_threads()
    ));
}

/// Reads one `--set`.
pub(super) fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}
