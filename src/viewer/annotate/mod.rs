//! `annotate`: the page edits a file of clicks, and the scan is labelled again after each edit.
//!
//! Edits are made on the threads of their requests, so they are saved at once whatever the method is doing. The method
//! runs on the calling thread, always on the latest clicks.

mod editor;
mod lasso;
mod session;
mod state;

use std::path::PathBuf;
use std::sync::mpsc;

use serde_json::json;

use self::session::Session;
use super::server::serve;
use super::{Listener, ViewerError};
use crate::labelling::{Request, Target};
use crate::support::files::file_name;

/// Serves the page for the cloud and the clicks of `request` until the process ends. The user can save the `outputs`.
pub fn annotate(
    request: Request,
    outputs: &[PathBuf],
    listener: Listener,
) -> Result<(), ViewerError> {
    let targets = Target::check_all(outputs.iter().map(PathBuf::as_path), &request)?;
    let overview = json!({
        "mode": "annotate",
        "title": file_name(request.cloud()),
        "clicks": request.clicks.first().map(|path| file_name(path)),
    });
    // The page shows the progress.
    request.context.progress().hide();
    let (sender, jobs) = mpsc::channel();
    let load = || Session::open(&request, targets, sender);
    serve(listener, overview, load, |session| {
        session.work(&request, &jobs)
    })
}
