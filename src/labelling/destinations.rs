//! Where `label` writes.

use std::path::Path;

use super::{LabelError, Request};
use crate::cloud::Class;
use crate::engine::Task;
use crate::experiment::Shard;
use crate::report::{Preview, ReportError};
use crate::support::files::{check_output, file_name};

/// Where [`label`](super::label) writes.
#[derive(Debug, Clone, Copy)]
pub struct Destinations<'a> {
    /// The labelled cloud, whose extension gives the format, or a folder of them.
    pub cloud: &'a Path,
    /// A PNG of the classes and the confidences.
    pub preview: Option<&'a Path>,
    /// A folder for the method's artifacts.
    pub keep: Option<&'a Path>,
    /// The part of a folder's files to write.
    pub shard: Option<Shard>,
}

impl<'a> Destinations<'a> {
    /// Checks that the `files` and the preview can be written, and replace no input.
    pub(super) fn check(&self, request: &Request, files: &[&Path]) -> Result<(), LabelError> {
        let mut others = request.inputs();
        for path in files.iter().copied().chain(self.preview) {
            check_output(path, &others)?;
            others.push(path);
        }
        Ok(())
    }

    /// The path and the bytes of the preview, if one is wanted.
    pub(super) fn draw(
        &self,
        request: &Request,
        task: Task,
        labels: &[Option<Class>],
        confidences: &[f32],
    ) -> Option<(&'a Path, Result<Vec<u8>, ReportError>)> {
        let name = file_name(request.cloud());
        let more = match request.clouds.len() {
            1 => String::new(),
            count => format!(" and {} more", count - 1),
        };
        let preview = Preview {
            title: format!("{name}{more}, labelled by {}", request.method.name),
            task,
            labels,
            confidences,
        };
        self.preview.map(|path| (path, preview.draw()))
    }
}
