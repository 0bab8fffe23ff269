//! `label` on a survey, from the user's arguments to the last output.

use std::path::PathBuf;

use super::cutter::Survey;
use super::footprint::{Place, Rectangle};
use super::job::Job;
use super::pieces::{Outcome, Work};
use super::preview::Sample;
use super::results::OnWritten;
use super::state::State;
use super::tile::{Reading, Tile};
use super::{choice, inputs, outputs, scans};
use crate::formats::{OutputFormat, PointFile};
use crate::labelling::clicks::Clicks;
use crate::labelling::labeller::Labeller;
use crate::labelling::{Counts, Destinations, LabelError, Request, codes};
use crate::support::files::folder_of;

/// In micrometres: a click may be this far outside the tile that it is on.
const CLICK_TOLERANCE: i64 = 10_000;

/// Labels a folder, several files, or one that may be too large for memory.
pub fn label(
    request: Request,
    destinations: Destinations,
    on_written: OnWritten,
) -> Result<Counts, LabelError> {
    request.check_clicks()?;
    let paths = inputs::list(&request)?;
    let (output, shard) = (destinations.cloud, destinations.shard);
    let own = shard.map_or(0..paths.len(), |shard| shard.part(paths.len()));
    let is_folder = outputs::is_folder_output(&request, output);
    let mut outcome = Outcome::new(request, is_folder, own.len());

    let open = |path: &PathBuf| PointFile::open(path, request.purpose());
    let first = paths
        .iter()
        .map(open)
        .find(Result::is_ok)
        .unwrap_or_else(|| open(&paths[0]))?;
    let (mut clicks, cameras) = (request.read_clicks(&first)?, request.read_cameras(&first)?);
    let method = request.prepare(&mut clicks)?;
    let (outputs, state, scratch) = if is_folder {
        (
            outputs::in_folder(&paths, output, &request)?,
            State::in_folder(output),
            output,
        )
    } else {
        codes::for_output(
            &clicks.all_classes(),
            OutputFormat::of(output)?,
            &first,
            output,
        )?;
        (
            vec![output.to_owned()],
            State::beside(output),
            folder_of(output),
        )
    };
    destinations.check(&request, &[])?;

    let reading = Reading {
        request: &request,
        purpose: request.purpose(),
        scratch,
        state: Some(&state),
    };
    let (mut tiles, mut written_to, mut unread) = (Vec::new(), Vec::new(), Vec::new());
    let read = reading.all(&paths, own.start);
    for ((tile, path), output) in read.into_iter().zip(&paths).zip(&outputs) {
        match tile {
            Ok(tile) => {
                tiles.push(tile);
                written_to.push(&**output);
            }
            Err(error) => unread.push((path, error)),
        }
    }
    // The files that cannot be read come last among those that shards share out.
    let has_gaps = !unread.is_empty();
    for ((path, error), _) in unread
        .into_iter()
        .zip(tiles.len()..)
        .filter(|(_, place)| own.contains(place))
    {
        outcome.fail(&[path], error.into())?;
    }
    if tiles.is_empty() {
        return outcome.finish();
    }
    if has_gaps {
        drop_clicks_in_gaps(&request, &tiles, &mut clicks)?;
    }

    let groups = scans::group(&tiles, request.context.on_note);
    let survey = Survey {
        tiles,
        groups,
        axes: request.axes,
        scratch,
    };
    let chosen = choice::settings(&request, &survey, &method)?;
    let request = Request {
        settings: chosen.as_deref().unwrap_or(request.settings),
        ..request
    };
    let method = request.prepare(&mut clicks)?;
    let labels = survey.tiles.iter().map(|tile| &tile.summary.labels[..]);
    request.check_preserved(&Vec::from_iter(labels), &clicks.classes)?;
    let mut job = Job {
        request,
        survey,
        outputs: written_to,
        clicks,
        state: &state,
        has_gaps,
    };

    let plan = job.plan(&method)?;
    let waiting = job.waiting(&plan, &own, &mut outcome)?;
    let points = waiting
        .keys()
        .map(|&tile| job.survey.tiles[tile].summary.valid)
        .sum();
    let mut preview = destinations.preview.map(|_| Sample::new(points));
    if !waiting.is_empty() {
        let mut prepare = || match &plan.model {
            Some(model) => (request
                .method
                .prepare_model(model.clone(), request.resources))
            .map_err(|error| request.failed(error)),
            None => request.prepare(&mut job.clicks),
        };
        let (method, checker) = (&prepare()?.for_pieces(), &prepare()?);
        let work = Work {
            survey: &job.survey,
            layout: &plan.layout,
            labeller: Labeller {
                request,
                method,
                clicks: &job.clicks,
                has_model: plan.model.is_some(),
            },
            checker,
            hits: &plan
                .hits
                .clone()
                .map_or_else(|| job.find_clicks(&plan.layout), Ok)?,
            cameras: &cameras,
            waiting,
            preview: preview.as_mut(),
            on_written,
        };
        work.run(&mut outcome)?;
    }
    if let Some(sample) = preview {
        let names = job
            .clicks
            .all_classes()
            .into_iter()
            .map(|class| class.name.to_string());
        sample.write(&request, &destinations, &Vec::from_iter(names))?;
    }
    outcome.finish()
}

/// Such a click would miss, or label the wrong point at the edge of the next tile.
fn drop_clicks_in_gaps(
    request: &Request,
    tiles: &[Tile],
    clicks: &mut Clicks,
) -> Result<(), LabelError> {
    let dropped = clicks.retain(|click| {
        let place = Rectangle::at(Place::of(click.position).plan);
        (tiles.iter()).any(|tile| tile.footprint.gap(&place) <= CLICK_TOLERANCE)
    });
    if dropped > 0 {
        request.context.note(&format!(
            "{dropped} clicks are not used, as they lie outside the files that could be read"
        ));
        if clicks.list.is_empty() {
            return Err(LabelError::NoClicks(request.method.name.clone()));
        }
    }
    Ok(())
}
