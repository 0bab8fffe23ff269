//! Model files that are damaged, also with a checksum that matches the damage.

use std::fs;

use pointbench::internals::labelling::{Destinations, MAX_POINTS, ModelFile, Request, label};
use pointbench::internals::support::checksum::Envelope;
use pointbench::internals::support::random::generator;
use pointbench::{Context, Registry, Resources};
use serde_json::{Value, json};

use super::workspace;
use crate::mutations::{mutate_json, mutated, rounds};
use crate::support::{Workspace, assert_contains};

const ENVELOPE: Envelope = Envelope {
    kind: "pointbench-model",
    format: 1,
};

/// The JSON and the arrays of a stored model.
fn parts(method: &str) -> (Value, Vec<u8>) {
    let file = fs::read(format!("tests/data/model-format-1/{method}.model")).unwrap();
    let mut parts = file.splitn(3, |&byte| byte == b'\n').skip(1);
    let header = serde_json::from_slice(parts.next().unwrap()).unwrap();
    (header, parts.next().unwrap().to_vec())
}

fn joined(header: &Value, arrays: &[u8]) -> Vec<u8> {
    [format!("{header}\n").as_bytes(), arrays].concat()
}

/// Labels the workspace's cloud with the model that is in `file`.
fn apply(workspace: &Workspace, method: &str, file: &[u8]) -> Result<(), String> {
    workspace.write("my.model", file);
    let model = ModelFile::read(&workspace.path("my.model")).map_err(|error| error.to_string())?;
    let registry = Registry::built_in();
    let request = Request {
        clouds: &[workspace.path("cloud.csv")],
        model: Some(&model),
        preserve: &[],
        max_points: MAX_POINTS,
        clicks: &[],
        label_field: None,
        axes: Default::default(),
        cameras: None,
        method: registry.get(method).unwrap(),
        settings: &[],
        context: &Context::new(0),
        resources: &Resources::default(),
    };
    let destinations = Destinations {
        cloud: &workspace.path("out.ply"),
        preview: None,
        keep: None,
        shard: None,
    };
    let labelled = label(request, destinations);
    labelled.map(drop).map_err(|error| error.to_string())
}

#[test]
fn a_mutated_model_is_refused_by_name_or_gives_labels() {
    let workspace = workspace();
    for method in ["forest", "pointnet", "multiscale"] {
        let (header, arrays) = parts(method);
        let (content, mut applied) = (joined(&header, &arrays), 0);
        let sealed = ENVELOPE.seal(&content);
        for round in 0..rounds() {
            let random = &mut generator(0, method, round);
            let file = match round % 4 {
                0 => mutated(&sealed, random),
                1 => ENVELOPE.seal(&mutated(&content, random)),
                2 => ENVELOPE.seal(&joined(&header, &mutated(&arrays, random))),
                _ => {
                    let mut header = header.clone();
                    mutate_json(&mut header, random);
                    ENVELOPE.seal(&joined(&header, &arrays))
                }
            };
            match apply(&workspace, method, &file) {
                Ok(()) => {
                    assert!(round % 4 > 0 || file == sealed, "{method}, round {round}");
                    applied += 1;
                }
                Err(error) => assert!(
                    error.contains("my.model") && !error.contains("panicked"),
                    "{method}, round {round}: {error}"
                ),
            }
        }
        assert!(applied > 0, "{method}");
    }
}

#[test]
fn a_model_that_makes_no_sense_or_is_too_large_is_refused() {
    let (workspace, (header, mut arrays)) = (workspace(), parts("pointnet"));
    let refusal = |header: &Value, arrays: &[u8]| {
        let file = ENVELOPE.seal(&joined(header, arrays));
        apply(&workspace, "pointnet", &file).unwrap_err()
    };
    for (name, cause) in [
        (header["classes"][1].clone(), "have the same name"),
        (json!("x".repeat(1 << 20)), "limit of 1 MiB"),
    ] {
        let mut header = header.clone();
        header["classes"][0] = name;
        assert_contains(&refusal(&header, &arrays), &["my.model", cause]);
    }
    *arrays.last_chunk_mut().unwrap() = f32::NAN.to_le_bytes();
    assert_contains(
        &refusal(&header, &arrays),
        &["my.model", "no valid `network`"],
    );

    // The file is sparse.
    let path = workspace.path("my.model");
    let file = fs::File::options().write(true).open(&path).unwrap();
    file.set_len(5 << 30).unwrap();
    let error = ModelFile::read(&path).err().unwrap();
    assert_contains(&error.to_string(), &["my.model", "limit of 4 GiB"]);
}
