//! Curves over the rounds of a run: Figures 4 and 5 of Yao et al. (2020).

use super::{Axis, MEAN_F, Panel, Series, Shape};
use crate::experiment::store::{Measurement, RoundScores};
use crate::report::summary::{Block, Row, Spread};

/// Draws end their rounds at different shares, so they are compared at this many even steps.
const STEPS: u32 = 200;

/// A draw's mean F at a share of the scene labelled, both in per cent. The last argument is a round's share.
type Reading = fn(&Measurement, f64, &dyn Fn(&RoundScores) -> f64) -> Option<f64>;

/// Figure 4: the F of the labels accepted so far.
pub(super) fn accepted(block: &Block) -> Option<Panel> {
    let rows = block.scored().filter(|row| row.has_rounds());
    panel(
        block,
        "F of the accepted labels",
        "Share of the scene labelled (%)",
        rows.map(|row| curve(block, row, accepted_f, 100.0))
            .collect(),
    )
}

/// Figure 5: the F of a run that labels all the rest once it is past a share.
pub(super) fn cutoff(block: &Block, traced: &[String]) -> Option<Panel> {
    let rows = block.scored().filter(|row| row.is_traced(traced));
    let curve = |row: &Row| {
        // A run tells nothing about cut-offs beyond its own.
        let own = row
            .run()
            .key
            .params
            .get("cutoff")
            .and_then(|cutoff| cutoff.parse().ok());
        curve(block, row, f_if_stopped, 100.0 * own.unwrap_or(1.0))
    };
    panel(
        block,
        "F against the cut-off",
        "Share of the scene past which all the rest is labelled (%)",
        rows.map(curve).collect(),
    )
}

fn panel(block: &Block, title: &str, x_label: &str, mut series: Vec<Series>) -> Option<Panel> {
    series.retain(|series| !series.points.is_empty());
    if series.is_empty() {
        return None;
    }
    series.extend(
        block
            .scored()
            .filter(|row| !row.has_rounds())
            .map(Series::level),
    );
    Some(Panel {
        title: format!("{title} on {}", block.heading()),
        x: Axis::per_cent(x_label),
        y_label: MEAN_F,
        y_range: None,
        series,
    })
}

/// It has a point only where every draw has one, so that it is always a mean of the same draws.
fn curve(block: &Block, row: &Row, read: Reading, last_share: f64) -> Series {
    let share_of = |round: &RoundScores| block.share(round);
    let at = |share| {
        let values: Option<Vec<_>> = row
            .finished()
            .map(|draw| read(draw, share, &share_of))
            .collect();
        Some((share, Spread::of(&values?)?))
    };
    let shares = (0..=STEPS).map(|step| last_share * f64::from(step) / f64::from(STEPS));
    let points: Vec<_> = shares.filter_map(at).collect();
    // k_dist is dropped at the share that the round before reached.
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
        ..Series::new(row.legend(), Shape::Curve, points.clone())
    }
}

/// Interpolates between rounds, and from the last round to the final labels.
fn accepted_f(
    draw: &Measurement,
    share: f64,
    share_of: &dyn Fn(&RoundScores) -> f64,
) -> Option<f64> {
    let rounds = draw
        .rounds
        .iter()
        .map(|round| (share_of(round), round.accepted.mean_f()));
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
fn f_if_stopped(
    draw: &Measurement,
    share: f64,
    share_of: &dyn Fn(&RoundScores) -> f64,
) -> Option<f64> {
    match draw.rounds.iter().find(|round| share_of(round) > share) {
        Some(round) => Some(round.if_stopped.as_ref()?.mean_f()),
        None => Some(draw.confusion.mean_f()),
    }
}
