//! Computes the fingerprint of each method's code, so that the store reuses a run until that code changes.

mod fingerprint;

use std::path::Path;
use std::{env, io};

fn main() -> io::Result<()> {
    for root in ["src", "ontologies", "Cargo.lock"] {
        if Path::new(root).exists() {
            println!("cargo::rerun-if-changed={root}");
        }
    }
    // Times from an unoptimised build must not stand in for those of a release build.
    let profile = env::var("PROFILE").unwrap_or_default();
    let fingerprints = fingerprint::of_methods(Path::new("."), &profile)?;
    let pairs = fingerprints
        .iter()
        .map(|(method, hash)| format!("{method}={hash} "));
    println!(
        "cargo::rustc-env=POINTBENCH_FINGERPRINTS={}",
        String::from_iter(pairs)
    );
    Ok(())
}
