//! Hashes the program's source, so that the store never reuses a run of other code.

use std::{env, fs, io, path::Path};

use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

fn main() -> io::Result<()> {
    let mut hash = Xxh3::new();
    for root in ["src", "ontologies", "Cargo.toml", "Cargo.lock"] {
        if !Path::new(root).exists() {
            continue;
        }
        println!("cargo::rerun-if-changed={root}");
        for entry in WalkDir::new(root).sort_by_file_name() {
            let entry = entry?;
            // Editors and file managers leave hidden files, which are not source.
            if entry.file_type().is_file() && !entry.file_name().to_string_lossy().starts_with('.')
            {
                hash.update(entry.path().as_os_str().as_encoded_bytes());
                hash.update(&fs::read(entry.path())?);
            }
        }
    }
    // Times from an unoptimised build must not stand in for those of a release build.
    hash.update(env::var("PROFILE").unwrap_or_default().as_bytes());
    println!(
        "cargo::rustc-env=POINTBENCH_SOURCE_HASH={:016x}",
        hash.digest()
    );
    Ok(())
}
