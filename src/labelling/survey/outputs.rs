//! Where each file of a survey is written.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf, is_separator};

use super::inputs::real;
use crate::formats::{FormatError, OutputFormat, extension};
use crate::labelling::{LabelError, Request};
use crate::support::files::FileError;

/// Whether `output` is a folder of files, rather than one file.
pub fn is_folder_output(request: &Request, output: &Path) -> bool {
    request.clouds.len() > 1
        || request.cloud().is_dir()
        || output.is_dir()
        || output.to_string_lossy().ends_with(is_separator)
}

/// The output of each of the `inputs` in `folder`, which is made if need be.
pub(super) fn in_folder(
    inputs: &[PathBuf],
    folder: &Path,
    request: &Request,
) -> Result<Vec<PathBuf>, LabelError> {
    let refuse = |path: &Path, cause: String| Err(FormatError::content(path, cause).into());
    if !folder.is_dir() && (folder.exists() || OutputFormat::of(folder).is_ok()) {
        let cause =
            "each file of a folder, or of several, has an output of its own; give -o a folder";
        return refuse(folder, cause.to_owned());
    }
    let protected = inputs.iter().map(PathBuf::as_path).chain(request.inputs());
    let protected: HashSet<_> = protected.map(real).collect();
    let outputs = Vec::from_iter(inputs.iter().map(|input| folder.join(name(input))));
    let mut sources = HashMap::new();
    for (input, output) in inputs.iter().zip(&outputs) {
        if protected.contains(&real(output)) || protected.contains(&real(folder)) {
            let cause = "it is also an input, or holds one; give -o another folder";
            return refuse(folder, cause.to_owned());
        }
        if let Some(other) = sources.insert(output, input) {
            let [one, other] = [input, other].map(|path| path.display());
            return refuse(
                output,
                format!("both {other} and {one} would be written to it; rename one"),
            );
        }
    }
    fs::create_dir_all(folder).map_err(FileError::writing(folder))?;
    tempfile::tempfile_in(folder).map_err(FileError::writing(folder))?;
    Ok(outputs)
}

/// The input's own name, if its format can be written.
fn name(input: &Path) -> PathBuf {
    let name = Path::new(input.file_name().unwrap_or_default());
    match &*extension(name) {
        _ if OutputFormat::of(name).is_ok() => name.to_owned(),
        // Only the `.copc` before it can be in the way.
        "laz" => name.with_extension("").with_extension("laz"),
        "xyz" | "pts" | "asc" | "txt" => name.with_extension("csv"),
        _ => name.with_extension("ply"),
    }
}
