//! The plots. Each is described as series on axes, with a panel for each scene, and `draw` renders them all.

mod axis;
mod draw;
mod panel;
mod rounds;
mod scores;
mod sweeps;

use self::draw::Panels;
use self::panel::Panel;
use super::error::ReportError;
use super::figure::Figure;
use super::summary::{Block, Summary};

/// The names of the plots' files. A sweep's is followed by its key.
const SWEEP: &str = "sweep-";
const ACCEPTED: &str = "accepted-f";
const CUTOFF: &str = "cutoff-f";
const CLASSES: &str = "class-f";
const TIME: &str = "time-f";

/// Whether some plot has this name.
pub(super) fn is_name(name: &str) -> bool {
    name.starts_with(SWEEP) || [ACCEPTED, CUTOFF, CLASSES, TIME].contains(&name)
}

/// Every plot that has something to show.
pub(super) fn all(summary: &Summary) -> Result<Vec<Figure>, ReportError> {
    let mut figures = Vec::new();
    let mut add = |name: &str, heading: &str, panels: Vec<Panel>| -> Result<(), ReportError> {
        if !panels.is_empty() {
            figures.push(Figure::plot(name, heading, &Panels(panels))?);
        }
        Ok(())
    };
    for key in sweeps::keys(summary) {
        // A library user's method may have any text as a key.
        let name = SWEEP.to_owned() + &key.replace(|letter: char| !letter.is_alphanumeric(), "_");
        let heading = format!("Mean F against {key}");
        add(&name, &heading, sweeps::panels(summary, key))?;
    }
    let per_scene =
        |panel: &dyn Fn(&Block) -> Option<Panel>| summary.blocks.iter().filter_map(panel).collect();
    let accepted = per_scene(&rounds::accepted);
    add(ACCEPTED, "F of the accepted labels", accepted)?;
    let cutoff = per_scene(&|block| rounds::cutoff(block, &summary.manifest.traced));
    add(CUTOFF, "F against the cut-off", cutoff)?;
    add(CLASSES, "F of each class", per_scene(&scores::by_class))?;
    add(TIME, "F against time", per_scene(&scores::against_time))?;
    Ok(figures)
}
