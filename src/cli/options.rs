//! The options that several subcommands have.

use std::path::PathBuf;

use clap::{Args, ValueEnum, value_parser};

use super::{CliError, tell};
use crate::datasets::{Catalogue, DataFolders, DatasetError};
use crate::nn::{Device, DeviceChoice};

#[derive(Args)]
pub(super) struct Data {
    /// The folder that holds the data sets; no scene is then downloaded [default: ./data, then the cache]
    #[arg(long, value_name = "DIR", global = true)]
    data_dir: Option<PathBuf>,
    /// A TOML file of further scenes; may be repeated
    #[arg(long, value_name = "FILE", global = true)]
    catalogue: Vec<PathBuf>,
}

impl Data {
    /// Where scenes are looked for, with no downloads.
    pub fn folders(&self) -> Result<DataFolders, DatasetError> {
        (self.data_dir.as_deref())
            .map_or_else(|| Ok(DataFolders::standard()), DataFolders::only)
            .map(DataFolders::caching_models)
    }

    /// The same, with downloads unless the user has ruled them out.
    pub fn fetching_folders(&self) -> Result<DataFolders, DatasetError> {
        let folders = self.folders()?;
        let is_offline = std::env::var_os("POINTBENCH_OFFLINE")
            .is_some_and(|value| !value.is_empty() && value != "0");
        Ok(if is_offline {
            folders
        } else {
            folders.fetching(tell)
        })
    }

    pub fn catalogue(&self) -> Result<Catalogue, DatasetError> {
        self.catalogue
            .iter()
            .try_fold(Catalogue::built_in(), |catalogue, path| {
                catalogue.with_file(path)
            })
    }
}

#[derive(Args)]
pub(super) struct Hardware {
    /// Where networks run
    #[arg(long, default_value = "auto")]
    device: DeviceName,
    /// Threads on the CPU [default: one a core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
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
        rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads.map_or(0, usize::from))
            .build_global()?;
        Ok(Device::open(match self.device {
            DeviceName::Auto => DeviceChoice::Auto,
            DeviceName::Cpu => DeviceChoice::Cpu,
            DeviceName::Cuda => DeviceChoice::Cuda,
            DeviceName::Wgpu => DeviceChoice::Wgpu,
        })?)
    }
}

/// Says which device was taken.
pub(super) fn announce(device: &Device) {
    if let Some(reason) = device.passed_over() {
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
