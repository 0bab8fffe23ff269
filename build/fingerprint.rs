//! A hash of all the code that can change a method's labels or scores, and of no other.
//!
//! Comments, formatting, help, error messages and tests do not count. `tests/it/fingerprints.rs` checks that the lists
//! here cover what the methods import.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

/// Files and folders, and the prefixes of the crates whose arithmetic they rely on.
pub struct Part {
    pub paths: &'static [&'static str],
    crates: &'static [&'static str],
}

/// The point order, the draw and the scores.
const PROTOCOL: Part = Part {
    paths: &[
        "src/engine/output.rs",
        "src/engine/shuffle.rs",
        "src/engine/training.rs",
        "src/engine/density.rs",
        "src/experiment/active_learning.rs",
        "src/experiment/draw.rs",
        "src/experiment/protocol.rs",
        "src/experiment/queries.rs",
        "src/experiment/training.rs",
        "src/metrics.rs",
        "src/cloud",
        "src/algorithms/geometry/balls.rs",
        "src/algorithms/geometry/cells.rs",
        "src/algorithms/geometry/closest.rs",
        "src/algorithms/geometry/eigen.rs",
        "src/algorithms/geometry/entropy.rs",
        "src/algorithms/geometry/features.rs",
        "src/algorithms/geometry/fit.rs",
        "src/algorithms/geometry/kd_tree.rs",
        "src/algorithms/geometry/nearest.rs",
        "src/algorithms/geometry/vicinity.rs",
        "src/algorithms/geometry/within.rs",
        "src/support/collections.rs",
        "src/support/random.rs",
        "src/support/simd.rs",
        "src/support/union_find.rs",
    ],
    crates: &["rand", "ndarray", "glam", "nalgebra", "pulp"],
};
/// The geometry that Yao's methods do not use.
const SEGMENTATION: Part = Part {
    paths: &["src/algorithms/dijkstra.rs", "src/algorithms/geometry"],
    crates: &[],
};
const GRAPH: Part = Part {
    paths: &["src/algorithms/dijkstra.rs", "src/algorithms/graph"],
    crates: &[],
};
const TREES: Part = Part {
    paths: &["src/algorithms/forest"],
    crates: &["linfa"],
};
const FOREST: Part = Part {
    paths: &[
        "src/methods/forest.rs",
        "src/methods/reservoir.rs",
        "src/methods/colour.rs",
        "src/methods/scene_geometry.rs",
    ],
    crates: &[],
};
const CRF: Part = Part {
    paths: &["src/methods/crf.rs"],
    crates: &[],
};
const SEG_AIDED: Part = Part {
    paths: &["src/methods/seg_aided.rs"],
    crates: &[],
};
const NETWORKS: Part = Part {
    paths: &["src/nn"],
    crates: &["burn", "cubecl"],
};
const POINTNET: Part = Part {
    paths: &[
        "src/methods/pointnet",
        "src/methods/merging.rs",
        "src/methods/colour.rs",
    ],
    crates: &[],
};
const PSEUDO: Part = Part {
    paths: &["src/methods/pseudo"],
    crates: &[],
};
const MULTIVIEW: Part = Part {
    paths: &[
        "src/methods/multiview",
        "src/algorithms/projection",
        "src/algorithms/raster.rs",
        "src/formats/image.rs",
    ],
    crates: &["zune-jpeg"],
};
const KNOWLEDGE: Part = Part {
    paths: &[
        "src/methods/knowledge",
        "src/formats/asprs.rs",
        "src/algorithms/raster.rs",
        "ontologies",
    ],
    crates: &["oxigraph", "spareval"],
};
const HYBRID: Part = Part {
    paths: &["src/methods/hybrid.rs"],
    crates: &[],
};
const MULTISCALE: Part = Part {
    paths: &[
        "src/methods/multiscale",
        "src/methods/merging.rs",
        "src/methods/reservoir.rs",
    ],
    crates: &[],
};

/// What each built-in method is made of.
pub const METHODS: [(&str, &[Part]); 11] = [
    ("forest", &[PROTOCOL, GRAPH, TREES, FOREST]),
    ("crf", &[PROTOCOL, GRAPH, TREES, FOREST, CRF]),
    (
        "seg-aided",
        &[PROTOCOL, GRAPH, TREES, FOREST, CRF, SEG_AIDED],
    ),
    ("pointnet", &[PROTOCOL, NETWORKS, POINTNET]),
    ("pseudo", &[PROTOCOL, NETWORKS, POINTNET, PSEUDO]),
    ("pseudo-dist", &[PROTOCOL, NETWORKS, POINTNET, PSEUDO]),
    ("pseudo-dist-rgb", &[PROTOCOL, NETWORKS, POINTNET, PSEUDO]),
    ("multiview", &[PROTOCOL, SEGMENTATION, NETWORKS, MULTIVIEW]),
    ("knowledge", &[PROTOCOL, SEGMENTATION, KNOWLEDGE]),
    (
        "hybrid",
        &[
            PROTOCOL,
            SEGMENTATION,
            NETWORKS,
            MULTIVIEW,
            KNOWLEDGE,
            HYBRID,
        ],
    ),
    (
        "multiscale",
        &[PROTOCOL, SEGMENTATION, GRAPH, TREES, NETWORKS, MULTISCALE],
    ),
];

/// The fingerprint of each method in the package at `root`.
pub fn of_methods(root: &Path, profile: &str) -> io::Result<BTreeMap<&'static str, String>> {
    let lock = fs::read_to_string(root.join("Cargo.lock")).unwrap_or_default();
    let (mut texts, mut fingerprints) = (BTreeMap::new(), BTreeMap::new());
    for (method, parts) in METHODS {
        let mut hash = Xxh3::new();
        hash.update(profile.as_bytes());
        for file in files(root, parts)? {
            if !texts.contains_key(&file) {
                texts.insert(file.clone(), significant_text(&file)?);
            }
            hash.update(texts[&file].as_bytes());
        }
        let lines = Vec::from_iter(lock.lines());
        for prefix in parts.iter().flat_map(|part| part.crates) {
            let names_it = |pair: &&[&str]| pair[0].starts_with(&format!("name = \"{prefix}"));
            hash.update(
                lines
                    .windows(2)
                    .filter(names_it)
                    .flatten()
                    .copied()
                    .collect::<String>()
                    .as_bytes(),
            );
        }
        fingerprints.insert(method, format!("{:016x}", hash.digest()));
    }
    Ok(fingerprints)
}

/// The source files of `parts`, without those of tests.
pub fn files(root: &Path, parts: &[Part]) -> io::Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for entry in parts
        .iter()
        .flat_map(|part| part.paths)
        .flat_map(|path| WalkDir::new(root.join(path)))
    {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy();
        let is_source = [".rs", ".ttl", ".rq"]
            .iter()
            .any(|ending| name.ends_with(ending));
        if is_source && !name.starts_with('.') && !name.ends_with("tests.rs") {
            files.insert(entry.into_path());
        }
    }
    Ok(files)
}

/// The tokens of a Rust file, or the lines of an ontology or a query, that can change a result.
pub fn significant_text(file: &Path) -> io::Result<String> {
    let text = fs::read_to_string(file)?;
    if file.extension().is_some_and(|extension| extension == "rs") {
        // The compiler reports a syntax error better than this script could.
        return Ok(text.parse().map_or(text, significant_tokens));
    }
    let lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    Ok(lines.flat_map(|line| [line, "\n"]).collect())
}

fn significant_tokens(tokens: TokenStream) -> String {
    let tokens = Vec::from_iter(tokens);
    let word = |index: usize| match tokens.get(index) {
        Some(TokenTree::Group(_)) | None => String::new(),
        Some(token) => token.to_string(),
    };
    let is_block = |index: usize| matches!(&tokens[index], TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
    let end_of_item =
        |start| (start..tokens.len()).find(|&index| word(index) == ";" || is_block(index));
    let (mut text, mut index) = (String::new(), 0);
    while index < tokens.len() {
        let brackets = index + 1 + usize::from(word(index + 1) == "!");
        let attribute = tokens
            .get(brackets)
            .filter(|_| word(index) == "#")
            .map(TokenTree::to_string)
            .unwrap_or_default()
            .replace(' ', "");
        let starts_test_module = attribute == "[cfg(test)]" && word(brackets + 1) == "mod";
        if attribute.starts_with("[doc=") || attribute.starts_with("[error(") {
            index = brackets;
        } else if starts_test_module || (word(index) == "const" && word(index + 1) == "SUMMARY") {
            index = end_of_item(index).unwrap_or(tokens.len());
        } else if let TokenTree::Group(group) = &tokens[index] {
            text += &format!(
                "{:?}({}) ",
                group.delimiter(),
                significant_tokens(group.stream())
            );
        } else if word(index) != "," || index + 1 < tokens.len() {
            // A trailing comma is formatting.
            text += &(word(index) + " ");
        }
        index += 1;
    }
    text
}
