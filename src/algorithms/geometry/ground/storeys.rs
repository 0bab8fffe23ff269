//! The floors of a building's upper storeys.

use super::columns::{Columns, Terrain};
use super::filter::slope_filter;
use crate::algorithms::geometry::GeometryError;
use crate::cloud::Point;

/// The smallest upper floor, in square metres of free floor.
const MIN_FLOOR_AREA: f32 = 3.0;

/// Changes `heights` above the lowest floor into heights above each point's own floor.
///
/// An upper floor is a level surface at least `headroom` above the floor below, with that much empty space
/// between it and a ceiling. Only points that `is_level` can be part of either.
pub fn measure_from_own_storey(
    heights: &mut [f32],
    points: &[Point],
    is_level: impl Fn(u32) -> bool,
    terrain: Terrain,
    headroom: f32,
) -> Result<(), GeometryError> {
    let columns = Columns::new(points, terrain.side)?;
    let above_lowest = heights.to_vec();
    let height = |point: u32| above_lowest[point as usize];
    // The height and the column of each level point that has free headroom under a level ceiling.
    let mut votes = Vec::new();
    for column in 0..columns.count() {
        let mut members = columns.cells.members(column).to_vec();
        members.sort_by(|&a, &b| height(a).total_cmp(&height(b)));
        for pair in members.windows(2) {
            let (floor, ceiling) = (height(pair[0]), height(pair[1]));
            if floor >= headroom && ceiling - floor >= headroom && pair.iter().all(|&p| is_level(p))
            {
                votes.push((floor, column));
            }
        }
    }
    votes.sort_by(|a, b| a.0.total_cmp(&b.0));

    let min_votes = (MIN_FLOOR_AREA / terrain.side.powi(2)) as usize;
    let thickness = 2.0 * terrain.step;
    loop {
        // The layer of votes that starts at each vote.
        let layers = (0..votes.len()).map(|first| {
            &votes[first..votes.partition_point(|vote| vote.0 <= votes[first].0 + thickness)]
        });
        let mut layers = layers.filter(|layer| layer.len() > min_votes).peekable();
        let Some(lowest) = layers.peek().map(|layer| layer[0].0) else {
            return Ok(());
        };
        // Where furniture hides the floor, the ceiling under it and the tables on it get votes too, but fewer.
        let rivals = layers.take_while(|layer| layer[0].0 < lowest + headroom / 2.0);
        let floor = rivals.max_by_key(|layer| layer.len()).unwrap_or_default();
        let level = floor[floor.len() / 2].0;
        let (distances, _) = columns.propagate(floor.iter().map(|vote| (vote.1, 0.0)), 1.0);
        let is_over_floor = |column: usize| distances[column] <= headroom;

        let storey = (0..points.len()).filter(|&point| {
            above_lowest[point] >= level - terrain.step
                && is_over_floor(columns.cells.cell_of(point))
        });
        let (storey, positions): (Vec<_>, Vec<_>) =
            storey.map(|point| (point, points[point])).unzip();
        let own = slope_filter(
            &positions,
            |index| is_level(storey[index as usize] as u32),
            terrain,
        )?;
        for (&point, height) in storey.iter().zip(own) {
            heights[point] = height;
        }
        votes.retain(|&(floor, column)| floor >= level + headroom || !is_over_floor(column));
    }
}
