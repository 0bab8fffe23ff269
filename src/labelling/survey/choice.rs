//! Lets a method that needs no clicks choose a key, such as its ontology, for a whole survey.

use super::cutter::{Cutter, Survey};
use super::layout::{Layout, Limits};
use super::learning::DEFAULT_MARGIN;
use crate::engine::{Context, Prepared};
use crate::formats::FormatError;
use crate::labelling::error::LabelError;
use crate::labelling::request::Request;

/// Every shard must choose alike, and none should read all of thousands of sweeps for it.
const MAX_SCANS: usize = 8;

/// The keys with the one that `method` chooses from the typical pieces of some scans, if it chooses any.
pub(super) fn settings(
    request: &Request,
    survey: &Survey,
    method: &Prepared,
) -> Result<Option<Vec<(String, String)>>, LabelError> {
    if request.method.needs_labels || !request.clicks.is_empty() {
        return Ok(None);
    }
    let Survey { tiles, groups, .. } = survey;
    let layout = &Layout::new(tiles, groups, Limits::of(request, DEFAULT_MARGIN));
    let asked = (0..groups.len()).step_by(groups.len().div_ceil(MAX_SCANS));
    let pieces = Vec::from_iter(asked.map(|group| layout.typical(group)));
    let mut cutter = Cutter::new(survey, layout, &pieces, false)?;
    let (mut choices, mut refusal) = (Vec::new(), None);
    for (step, &piece) in pieces.iter().enumerate() {
        let context = &Context {
            on_note: if choices.is_empty() {
                request.context.on_note
            } else {
                &|_| ()
            },
            ..Context::new(request.context.seed())
        };
        let file = tiles[layout.pieces[piece].owners[0]].file.path();
        match (Request {
            context,
            ..*request
        })
        .settings_for(method, &cutter.load(step)?.cloud)
        {
            Ok(choice) => choices.push((file, choice)),
            Err(error) => refusal = refusal.or(Some(error)),
        }
    }
    let Some((file, choice)) = choices.pop() else {
        return refusal.map_or(Ok(None), Err);
    };
    if let Some((other, _)) = choices.iter().find(|(_, other)| *other != choice) {
        let cause = format!(
            "it is another kind of scan than {}; label each kind by itself",
            other.display()
        );
        return Err(FormatError::content(file, cause).into());
    }
    Ok(choice)
}
