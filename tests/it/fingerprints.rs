//! A stored run is reused until the code of its own method changes.

#[path = "../../build/fingerprint.rs"]
mod fingerprint;

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use fingerprint::{METHODS, files, of_methods, significant_text};
use pointbench::Registry;
use walkdir::WalkDir;

/// The methods whose fingerprint changes when `old` becomes `new` in `file`, for each of the edits.
fn changed_by(edits: &[(&str, &str, &str)]) -> Vec<String> {
    let copy = tempfile::tempdir().unwrap();
    for entry in ["src", "ontologies", "Cargo.lock"]
        .into_iter()
        .flat_map(WalkDir::new)
        .map(Result::unwrap)
    {
        let target = copy.path().join(entry.path());
        match entry.file_type().is_dir() {
            true => fs::create_dir(target).unwrap(),
            false => drop(fs::copy(entry.path(), target).unwrap()),
        }
    }
    let mut before = of_methods(copy.path(), "").unwrap();
    let changed = |&(file, old, new): &(&str, &str, &str)| {
        let text = fs::read_to_string(copy.path().join(file)).unwrap();
        assert!(text.contains(old), "{file}: {old}");
        fs::write(copy.path().join(file), text.replacen(old, new, 1)).unwrap();
        let after = of_methods(copy.path(), "").unwrap();
        let names = Vec::from_iter(
            after
                .keys()
                .copied()
                .filter(|name| after[name] != before[name]),
        );
        before = after;
        names.join(" ")
    };
    edits.iter().map(changed).collect()
}

#[test]
fn help_comments_messages_and_tests_change_no_fingerprint() {
    let changed = changed_by(&[
        (
            "src/methods/crf.rs",
            "/// Cost of an edge",
            "/// Price of an edge",
        ),
        (
            "src/methods/crf.rs",
            "\"The forest, smoothed",
            "\"A forest, smoothed",
        ),
        ("src/methods/crf.rs", "// A cut has", "// The cut has"),
        (
            "src/methods/crf.rs",
            "fn costs_are_smoothed",
            "fn the_costs_are_smoothed",
        ),
        (
            "src/experiment/draw.rs",
            "is too many for",
            "is too large for",
        ),
        ("src/cli/help.rs", "Examples:", "Some examples:"),
        ("ontologies/street.ttl", "\n", "\n# A comment.\n"),
    ]);
    assert_eq!(changed, [""; 7]);
}

#[test]
fn code_changes_the_fingerprints_of_the_methods_that_use_it() {
    let changed = changed_by(&[
        ("src/methods/crf.rs", "f32 = 0.05", "f32 = 0.06"),
        (
            "src/methods/pseudo/proximity.rs",
            "f32 = 0.01",
            "f32 = 0.02",
        ),
        ("ontologies/street.ttl", "\"pole\"", "\"post\""),
        (
            "Cargo.lock",
            "name = \"linfa\"\nversion = \"",
            "name = \"linfa\"\nversion = \"1",
        ),
    ]);
    let expected = [
        "crf seg-aided",
        "pseudo pseudo-dist pseudo-dist-rgb",
        "hybrid knowledge",
        "crf forest multiscale seg-aided",
    ];
    assert_eq!(changed, expected);
}

#[test]
fn each_fingerprint_covers_all_that_its_method_imports() {
    let registry = Registry::built_in();
    assert!(
        registry
            .iter()
            .map(|method| method.name.as_str())
            .eq(METHODS.map(|(name, _)| name))
    );
    for (method, parts) in METHODS {
        let paths = Vec::from_iter(parts.iter().flat_map(|part| part.paths));
        for file in files(Path::new(""), parts).unwrap() {
            // `super` is `methods` in the top file of a method.
            let folder = if file.ends_with("mod.rs") {
                file.parent().unwrap()
            } else {
                &file
            };
            let parent = folder
                .parent()
                .unwrap()
                .strip_prefix("src")
                .unwrap_or(folder);
            let text = significant_text(&file).unwrap().replace(" : : ", "/");
            let text = text.replace(" super/", &format!(" crate/{}/", parent.display()));
            for import in text
                .split([' ', '('])
                .filter_map(|word| word.strip_prefix("crate/"))
            {
                let steps = Vec::from_iter(import.split('/'));
                let module = match steps[..] {
                    ["methods" | "algorithms", name, ..] => format!("src/{}/{name}", steps[0]),
                    ["nn", ..] => "src/nn".to_owned(),
                    _ => continue,
                };
                let is_covered = paths.iter().any(|path| path.starts_with(&module));
                assert!(
                    is_covered,
                    "{method}: {} uses {module}, so add that in build/fingerprint.rs",
                    file.display()
                );
            }
        }
    }
}

#[test]
fn no_method_names_geometry_that_its_fingerprint_leaves_out() {
    let folder = Path::new("src/algorithms/geometry");
    let exports = fs::read_to_string(folder.join("mod.rs")).unwrap();
    for (method, parts) in METHODS {
        let files = files(Path::new(""), parts).unwrap();
        let text = String::from_iter(files.iter().map(|file| significant_text(file).unwrap()));
        let words = HashSet::<_>::from_iter(text.split([' ', '(', ')']));
        for statement in exports.split(" use ").skip(1) {
            let (module, names) = statement
                .split(';')
                .next()
                .unwrap()
                .split_once("::")
                .unwrap();
            let is_covered = files
                .iter()
                .any(|file| file.with_extension("").starts_with(folder.join(module)));
            let mut names = names
                .split(['{', '}', ',', ' ', '\n'])
                .filter(|name| !name.is_empty());
            assert!(
                is_covered || !names.any(|name| words.contains(name)),
                "{method} uses geometry/{module}"
            );
        }
    }
}
