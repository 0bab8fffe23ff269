//! Curves over the rounds of a run: Figures 4 and 5 of Yao et al. (2020).

use super::axis::Axis;
use super::panel::{MEAN_F, Panel, Series, Style};
use crate::experiment::store::{Measurement, RoundScores};
use crate::report::summary::{Block, Row, Spread};

/// Draws end their rounds at different shares, so they are compared at this many even steps.
const STEPS: u32 = 200;

/// A draw's mean F at a share of the block's scene labelled, both in per cent.
type Metric = fn(&Block, &Measurement, f64) -> Option<f64>;

/// Figure 4: the F of the labels accepted so far.
pub(super) fn accepted(block: &Block) -> Option<Panel> {
    let rows = block.scored().filter(|row| row.has_rounds());
    let curves = rows.map(|row| curve(block, row, accepted_f, 100.0));
    let x_label = "Share of the scene labelled (%)";
    panel(block, "F of the accepted labels", x_label, curves.collect())
}

/// Figure 5: the F of a run that labels all the rest once it is past a share.
pub(super) fn cutoff(block: &Block, traced: &[String]) -> Option<Panel> {
    let rows = block.scored().filter(|row| row.is_traced(traced));
    let curve = |row: &Row| {
        // A run tells nothing about cut-offs beyond its own.
        let own = row.run().key.params.get("cutoff");
        let own = own.and_then(|cutoff| cutoff.parse().ok()).unwrap_or(1.0);
        curve(block, row, f_if_stopped, 100.0 * own)
    };
    let x_label = "Share of the scene past which all the rest is labelled (%)";
    let curves = rows.map(curve).collect();
    panel(block, "F against the cut-off", x_label, curves)
}

fn panel(block: &Block, title: &str, x_label: &str, mut series: Vec<Series>) -> Option<Panel> {
    series.retain(|series| !series.points.is_empty());
    if series.is_empty() {
        return None;
    }
    let without_rounds = block.scored().filter(|row| !row.has_rounds());
    series.extend(without_rounds.map(Series::level));
    Some(Panel {
        title: format!("{title} on {}", block.heading()),
        x: Axis::per_cent(x_label),
        y_label: MEAN_F,
        y_range: None,
        series,
    })
}

/// It has a point only where every draw has one, so that it is always a mean of the same draws.
fn curve(block: &Block, row: &Row, metric: Metric, last_share: f64) -> Series {
    let share_of = |round: &RoundScores| block.share(round);
    let at = |share| {
        let values = row.finished().map(|draw| metric(block, draw, share));
        let values: Option<Vec<_>> = values.collect();
        Some((share, Spread::of(&values?)?))
    };
    let shares = (0..=STEPS).map(|step| last_share * f64::from(step) / f64::from(STEPS));
    let points: Vec<_> = shares.filter_map(at).collect();
    // A flagged round is marked at the share that the round before reached.
    let drops = row.finished().flat_map(|draw| {
        let starts = [0.0].into_iter().chain(draw.rounds.iter().map(share_of));
        starts
            .zip(&draw.rounds)
            .filter(|(_, round)| round.flags.values().any(|&is_set| is_set))
    });
    let cross = |(share, _): (f64, _)| {
        let (share, f) = at(share).or(points.first().copied())?;
        Some((share, f.mean))
    };
    Series {
        crosses: drops.filter_map(cross).collect(),
        ..Series::new(row.legend(), Style::Curve, points.clone())
    }
}

/// Interpolates between rounds, and from the last round to the final labels.
fn accepted_f(block: &Block, draw: &Measurement, share: f64) -> Option<f64> {
    let rounds = draw
        .rounds
        .iter()
        .map(|round| (block.share(round), round.accepted.mean_f()));
    let known: Vec<_> = rounds.chain([(100.0, draw.confusion.mean_f())]).collect();
    let next = known.partition_point(|&(known, _)| known < share);
    let (end, end_f) = *known.get(next)?;
    if end == share {
        return Some(end_f);
    }
    let (start, start_f) = known[next.checked_sub(1)?];
    Some(start_f + (end_f - start_f) * (share - start) / (end - start))
}

/// Exactly what a run with this cut-off scores: it stops after the first round past it, or else ends by itself.
fn f_if_stopped(block: &Block, draw: &Measurement, share: f64) -> Option<f64> {
    match draw.rounds.iter().find(|round| block.share(round) > share) {
        Some(round) => Some(round.if_stopped.as_ref()?.mean_f()),
        None => Some(draw.confusion.mean_f()),
    }
}
