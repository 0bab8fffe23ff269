//! The plots. Each is described as series on axes or as a heat map, for one scene, and drawn at the width of a column.

mod axis;
mod critical_difference;
mod draw;
mod heat_map;
mod look;
mod panel;
mod rounds;
mod scores;
mod sweeps;

pub(super) use self::heat_map::HeatMap;
use self::panel::Plot;
pub(super) use self::panel::{MEAN_F, draws};
use super::across::{self, Across};
use super::error::ReportError;
use super::figure::{Figure, Names, file_name, is_of_kind};
use super::summary::{Block, Summary};

/// The names of the plots' files. A sweep's is followed by its key.
const SWEEP: &str = "sweep-";
const ACCEPTED: &str = "accepted-f";
const CUTOFF: &str = "cutoff-f";
const CLASSES: &str = "class-f";
const TIME: &str = "time-f";
const RANKS: &str = "critical-difference";

/// Whether some plot has this name.
pub(super) fn is_name(name: &str) -> bool {
    name.starts_with(SWEEP)
        || [ACCEPTED, CUTOFF, CLASSES, TIME, RANKS]
            .iter()
            .any(|kind| is_of_kind(name, kind))
}

/// Every plot that has something to show.
pub(super) fn all(summary: &Summary, across: Option<&Across>) -> Result<Vec<Figure>, ReportError> {
    let (mut figures, mut names) = (Vec::new(), Names::default());
    let mut add = |kind: &str, heading: &str, scene: Option<String>, plot: Plot| {
        for drawing in &plot.parts {
            let name = names.next(kind, scene.as_deref());
            figures.push(Figure::plot(name, heading, &plot.caption, drawing)?);
        }
        Ok::<_, ReportError>(())
    };
    if let Some(plot) = across.and_then(critical_difference::plot) {
        add(RANKS, across::HEADING, None, plot)?;
    }
    for key in sweeps::keys(summary) {
        // A library user's method may have any text as a key.
        let (kind, heading) = (
            SWEEP.to_owned() + &file_name(key),
            format!("Mean F against {key}"),
        );
        if let Some(plot) = across.and_then(|across| sweeps::over_scenes(across, key)) {
            add(&kind, &heading, None, plot)?;
        }
        for (block, plot) in sweeps::plots(summary, key) {
            add(&kind, &heading, summary.distinction(block, key), plot)?;
        }
    }
    let mut per_scene = |kind, heading, plot: &dyn Fn(&Block) -> Option<Plot>| {
        let mut plots = summary
            .blocks
            .iter()
            .filter_map(|block| Some((block, plot(block)?)));
        plots.try_for_each(|(block, plot)| add(kind, heading, summary.distinction(block, ""), plot))
    };
    per_scene(ACCEPTED, "F of the accepted labels", &rounds::accepted)?;
    per_scene(CUTOFF, "F against the cut-off", &|block| {
        rounds::cutoff(block, &summary.manifest.traced)
    })?;
    per_scene(CLASSES, "F of each class", &scores::by_class)?;
    per_scene(TIME, "F against time", &scores::against_time)?;
    Ok(figures)
}
