//! Shortest paths from many sources (Dijkstra, 1959).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;

use crate::support::collections::sort_key;

/// Lowers each of the `distances` to the minimum, over all `sources`, of the source's own distance plus the length of
/// the path from it. `arcs` gives a node's neighbours with the lengths to them, and `reached` is told of each node that
/// gets a shorter path, and of its predecessor on that path.
pub(super) fn dijkstra<Arcs: Iterator<Item = (usize, f32)>>(
    distances: &mut [f32],
    sources: impl IntoIterator<Item = (usize, f32)>,
    arcs: impl Fn(usize) -> Arcs + Sync,
    mut reached: impl FnMut(usize, usize),
) {
    let entry =
        |distance: f32, node: usize| Reverse(i64::from(sort_key(distance)) << 32 | node as i64);
    let sources = Vec::from_iter(sources);
    for &(source, distance) in &sources {
        distances[source] = distance;
    }
    // Where most nodes are sources, few have a neighbour to improve, and the others need not queue.
    let improves = |&(source, distance): &(usize, f32)| {
        arcs(source).any(|(other, length)| distance + length < distances[other])
    };
    let useful = sources.into_par_iter().with_min_len(1024).filter(improves);
    let entries: Vec<_> = useful
        .map(|(source, distance)| entry(distance, source))
        .collect();
    let mut queue = BinaryHeap::from(entries);
    while let Some(queued) = queue.pop() {
        let node = queued.0 as u32 as usize;
        let distance = distances[node];
        if queued != entry(distance, node) {
            continue;
        }
        for (other, length) in arcs(node) {
            if distance + length < distances[other] {
                distances[other] = distance + length;
                reached(other, node);
                queue.push(entry(distances[other], other));
            }
        }
    }
}
