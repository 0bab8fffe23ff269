//! The modules beside a Python file that it imports, since an edit to them changes its labels too.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::support::files::FileError;

/// The files in `folder` that `source` imports, directly or not. A package counts with all its files.
pub(super) fn imported_files(source: &[u8], folder: &Path) -> Result<BTreeSet<PathBuf>, FileError> {
    let (mut waiting, mut seen, mut files) = (modules(source), BTreeSet::new(), BTreeSet::new());
    while let Some(module) = waiting.pop() {
        if !seen.insert(module.clone()) {
            continue;
        }
        let places = [format!("{module}.py"), module].map(|name| folder.join(name));
        for entry in places.iter().flat_map(WalkDir::new).flatten() {
            let path = entry.into_path();
            if path.extension().is_some_and(|end| end == "py") && path.is_file() {
                waiting.extend(modules(
                    &fs::read(&path).map_err(FileError::reading(&path))?,
                ));
                files.insert(path);
            }
        }
    }
    Ok(files)
}

/// The top-level names in the import statements of `source`. One in a string counts too, which does no harm.
fn modules(source: &[u8]) -> Vec<String> {
    let source = String::from_utf8_lossy(source);
    let statements = source
        .trim_start_matches('\u{feff}')
        .split(['\n', ';', ':']);
    let paths = statements.filter_map(|statement| match statement.trim().split_once(' ')? {
        ("import", paths) => Some(paths),
        ("from", rest) => rest.split_whitespace().next(),
        _ => None,
    });
    let is_part = |&letter: &char| letter.is_alphanumeric() || letter == '_';
    let root = |path: &str| String::from_iter(path.trim().chars().take_while(is_part));
    let roots = paths.flat_map(|paths| paths.split(',')).map(root);
    roots.filter(|root| !root.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_followed_through_modules_and_packages() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("nets")).unwrap();
        for (name, text) in [
            (
                "helper.py",
                "def f():\r\n    from nets.small import unused\r\n",
            ),
            ("loss.py", ""),
            (
                "nets/small.py",
                "from . import x\ntry: import loss, helper\n",
            ),
            ("nets/weights.bin", ""),
            ("unused.py", ""),
        ] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let files = imported_files(b"import numpy as np, helper  # x\n", folder.path()).unwrap();
        let expected = ["helper.py", "loss.py", "nets/small.py"];
        assert_eq!(files, expected.map(|name| folder.path().join(name)).into());
    }
}
