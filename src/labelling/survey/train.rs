//! Learns a model from clicks, or from the classes that the clouds have.

use std::path::{Path, PathBuf};

use super::cutter::{Cut, Survey};
use super::layout::{Layout, Limits};
use super::learning::{DEFAULT_MARGIN, Learner, Search, distinct};
use super::tile::{Reading, Tile};
use super::{inputs, scans};
use crate::cloud::Class;
use crate::engine::{LabelledPoint, Model};
use crate::formats::{Code, FormatError, Label, OutputFormat, PointFile, Purpose, asprs};
use crate::labelling::clicks::Click;
use crate::labelling::error::check_class_count;
use crate::labelling::request::check_model_output;
use crate::labelling::{ClassCount, LabelError, Request, codes};
use crate::support::files::folder_of;

/// If more of a file's points have class 0 or 1, nobody has looked at them.
const MAX_UNCLASSIFIED_SHARE: f64 = 0.9;
/// In the old point formats, the class of whatever lies where flight strips overlap.
const OVERLAP: u32 = 12;

/// Fits a model to the clouds of `request`, and writes it to `output`. Returns its classes, with their labelled points.
pub fn train(request: Request, output: &Path) -> Result<Vec<ClassCount>, LabelError> {
    check_method(&request)?;
    let paths = inputs::list(&request)?;
    let mut inputs = request.inputs();
    inputs.extend(paths.iter().map(PathBuf::as_path));
    check_model_output(output, &inputs)?;
    let purpose = match request.clicks {
        [] => Purpose::Labels(request.label_field),
        _ => Purpose::Points,
    };
    let files: Vec<_> =
        (paths.iter().map(|path| PointFile::open(path, purpose))).collect::<Result<_, _>>()?;
    if request.clicks.is_empty() {
        PointFile::check_label_field(&Vec::from_iter(&files), request.label_field)?;
    }
    let clicks = request.read_clicks(&files[0])?;
    if clicks.list.is_empty() && !request.clicks.is_empty() {
        return Err(LabelError::NoClicks(request.method.name.clone()));
    }
    // Cutting a survey into a grid can leave tiles without a point.
    let has_points = files.iter().any(|file| file.max_points() > 0);
    let files = files
        .into_iter()
        .filter(|file| file.max_points() > 0 || !has_points);
    let paths = Vec::from_iter(files.map(|file| file.path().to_owned()));

    let scratch = folder_of(output);
    let reading = Reading {
        request: &request,
        purpose,
        scratch,
        state: None,
    };
    let tiles: Vec<_> = reading
        .all(&paths, 0)
        .into_iter()
        .collect::<Result<_, _>>()?;
    let (survey, layout) = &cut(&request, tiles, scratch, &clicks.list);
    let (mut model, classes, sizes, clicked) = if clicks.list.is_empty() {
        let (model, classes, sizes) = from_classification(&request, survey, layout)?;
        (model, classes, sizes, Vec::new())
    } else {
        let search = Search::new(survey, layout, &clicks);
        let learner = Learner {
            request: &request,
            survey,
            layout,
            pieces: &search.pieces(),
        };
        let (model, hits) = learner.fit_clicks(&search, false)?;
        let clicked = Vec::from_iter(hits.iter().map(|hit| clicks.list[hit.click].class));
        let mut sizes = vec![0; clicks.classes.len()];
        clicked.iter().for_each(|&class| sizes[class] += 1);
        (model, clicks.classes, sizes, clicked)
    };
    model.codes = codes::for_model(&classes, output)?;
    model.write(output)?;
    Ok(ClassCount::all(
        &classes,
        &model.codes,
        clicked.into_iter(),
        &sizes,
    ))
}

/// The model that [`train`] makes from the classes of `files`, which the paths of `request` only name.
pub fn train_in_memory(request: Request, files: Vec<PointFile>) -> Result<Model, LabelError> {
    check_method(&request)?;
    let tiles: Vec<_> = files
        .into_iter()
        .map(|file| Tile::read(file, &request))
        .collect::<Result<_, _>>()?;
    let scratch = std::env::temp_dir();
    let (survey, layout) = &cut(&request, tiles, &scratch, &[]);
    let (mut model, classes, _) = from_classification(&request, survey, layout)?;
    model.codes = codes::for_model(&classes, request.cloud())?;
    Ok(model)
}

fn check_method(request: &Request) -> Result<(), LabelError> {
    if !request.method.has_model {
        let remedy = "`pointbench label` runs it on each cloud";
        return Err(LabelError::NoModel(request.method.name.clone(), remedy));
    }
    request.params().map(drop)
}

fn cut<'a>(
    request: &Request,
    tiles: Vec<Tile>,
    scratch: &'a Path,
    clicks: &[Click],
) -> (Survey<'a>, Layout) {
    let groups = scans::group(&tiles, request.context.on_note);
    let limits = Limits::of(request, DEFAULT_MARGIN);
    let layout = Layout::for_training(&tiles, &groups, limits, clicks);
    (
        Survey {
            groups,
            tiles,
            axes: request.axes,
            scratch,
        },
        layout,
    )
}

/// The model, its classes, and the points of each.
fn from_classification(
    request: &Request,
    survey: &Survey,
    layout: &Layout,
) -> Result<(Model, Vec<Label>, Vec<usize>), LabelError> {
    let mut sources = Vec::new();
    for (index, tile) in survey.tiles.iter().enumerate() {
        let is_class = |&label: &usize| is_class(tile, label, request.context.on_note);
        sources.extend(
            (0..tile.summary.labels.len())
                .filter(is_class)
                .map(|label| (index, label)),
        );
    }
    let label = |&(tile, label): &(usize, usize)| survey.tiles[tile].summary.labels[label].clone();
    let (classes, merged) = asprs::merge(&Vec::from_iter(sources.iter().map(label)));
    check_class_count(request.cloud(), classes.len())?;
    if classes.len() < 2 {
        let found = classes
            .first()
            .map_or("none of its points has a class".to_owned(), |class| {
                format!("its only class is `{}`", class.name)
            });
        let cause = format!(
            "{found}; give clicks with --labels, or name the field of the classes with --label-field"
        );
        return Err(FormatError::content(request.cloud(), cause).into());
    }
    let mut class_of = Vec::from_iter(
        survey
            .tiles
            .iter()
            .map(|tile| vec![None; tile.summary.labels.len()]),
    );
    let mut sizes = vec![0; classes.len()];
    for ((tile, label), class) in sources.into_iter().zip(merged) {
        class_of[tile][label] = Some(class as Class);
        sizes[class] += survey.tiles[tile].summary.label_sizes[label];
    }

    let has_classes = |&tile: &usize| class_of[tile].iter().any(Option::is_some);
    let pieces = (0..layout.pieces.len())
        .filter(|&piece| layout.pieces[piece].owners.iter().any(has_classes));
    let learner = Learner {
        request,
        survey,
        layout,
        pieces: &Vec::from_iter(pieces),
    };
    let examples = |_, cut: &Cut| {
        let mut labelled = Vec::new();
        for (tile, rows) in cut.sources() {
            labelled.extend(rows.iter().filter(|row| row.is_own).filter_map(|row| {
                let class = class_of[tile][usize::from(row.label?)]?;
                Some(LabelledPoint {
                    index: row.point as usize,
                    class,
                })
            }));
        }
        distinct(labelled)
    };
    Ok((
        learner.fit(learner.cutter()?, &classes, &examples, &|_, _| ())?,
        classes,
        sizes,
    ))
}

/// Whether a `label` of `tile` says what its points are. A code that the file gives a name always does.
fn is_class(Tile { file, summary, .. }: &Tile, label: usize, note: &dyn Fn(&str)) -> bool {
    let (name, size) = (&summary.labels[label].name, summary.label_sizes[label]);
    let is_old_las = OutputFormat::Las.max_code(file) < Some(u8::MAX.into());
    let reason = match name {
        _ if file.is_in_memory() => return size > 0,
        Code::Number(0 | 1) if size as f64 > MAX_UNCLASSIFIED_SHARE * summary.valid as f64 => {
            "nearly all points have it"
        }
        Code::Number(OVERLAP) if is_old_las && !file.is_own_output() => "it marks overlap",
        _ => return size > 0,
    };
    note(&format!(
        "{}: class {name} is taken to mean no label, as {reason}",
        file.path().display()
    ));
    false
}
