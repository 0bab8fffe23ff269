//! The native module of the Python package. It converts arguments and results, and `pointbench::arrays` does the work.

#[path = "../../src/allocator.rs"]
mod allocator;
mod call;
mod clouds;
mod convert;
mod geometry;
mod labelling;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use pointbench::Registry;
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

/// The whole program. It returns the exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| {
        let status = pointbench::cli::main_with(Registry::built_in(), arguments);
        io::stdout().flush().ok();
        u8::from(status != ExitCode::SUCCESS)
    })
}

/// The name and the summary of each method.
#[pyfunction]
fn methods() -> Vec<(String, String)> {
    let registry = Registry::built_in();
    registry
        .iter()
        .map(|method| (method.name.clone(), method.summary.clone()))
        .collect()
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::clouds::{Scene, read, scenes, write};
    #[pymodule_export]
    use super::geometry::{Graph, features, ground_height, neighbours};
    #[pymodule_export]
    use super::labelling::{Model, label, train};
    #[pymodule_export]
    use super::{main, methods};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
