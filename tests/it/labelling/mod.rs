//! `label`, `suggest` and `score` on users' own files.

mod clicks;
mod commands;
mod damage;
mod damaged_models;
mod e57_files;
mod formats;
mod kills;
mod las_files;
mod models;
mod samples;
mod scoring;
mod surveys;
mod town;
mod units;

use std::fs;

use pointbench::internals::labelling::{Counts, Destinations, MAX_POINTS, Request, label};
use pointbench::{Context, Resources};

use crate::support::{Workspace, method, nearest};

/// A folder with `cloud.csv`, `truth.csv` and `clicks.csv`.
fn workspace() -> Workspace {
    let workspace = Workspace::new("");
    workspace.write("cloud.csv", &samples::csv(false));
    workspace.write("truth.csv", &samples::csv(true));
    workspace.write("clicks.csv", &samples::clicks("ground", "building"));
    workspace
}

/// Gives each point the class of the nearest click, through the library.
fn try_label(workspace: &Workspace, [cloud, clicks, out]: [&str; 3]) -> Result<Counts, String> {
    let request = Request {
        clouds: &[workspace.path(cloud)],
        model: None,
        preserve: &[],
        max_points: MAX_POINTS,
        clicks: &[workspace.path(clicks)],
        label_field: None,
        axes: Default::default(),
        cameras: None,
        method: &method("nearest", nearest),
        settings: &[],
        context: &Context::new(0),
        resources: &Resources::default(),
    };
    let destinations = Destinations {
        cloud: &workspace.path(out),
        preview: None,
        keep: None,
        shard: None,
    };
    label(request, destinations).map_err(|error| error.to_string())
}

fn text(workspace: &Workspace, name: &str) -> String {
    fs::read_to_string(workspace.path(name)).unwrap()
}

/// One column of a CSV file.
fn column(workspace: &Workspace, name: &str, column: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_path(workspace.path(name)).unwrap();
    let place = reader
        .headers()
        .unwrap()
        .iter()
        .position(|name| name == column)
        .unwrap();
    reader
        .records()
        .map(|row| row.unwrap()[place].to_owned())
        .collect()
}

/// The one line of a command that must fail.
#[track_caller]
fn error(workspace: &Workspace, arguments: &str) -> String {
    let exit = workspace.command(arguments);
    let error = String::from_utf8(exit.stderr).unwrap();
    assert_eq!(
        (exit.status.code(), error.lines().count()),
        (Some(1), 1),
        "{arguments}: {error}"
    );
    error
}
