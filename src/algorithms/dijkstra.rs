//! Shortest paths from many sources (Dijkstra, 1959).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Lowers each of the `distances` to the minimum, over all `sources`, of the source's own distance plus the length of
/// the path from it. `arcs` gives a node's neighbours with the lengths to them, and `reached` is told of each node that
/// gets a shorter path, and of its predecessor on that path.
pub(super) fn dijkstra<Arcs: Iterator<Item = (usize, f32)>>(
    distances: &mut [f32],
    sources: impl IntoIterator<Item = (usize, f32)>,
    arcs: impl Fn(usize) -> Arcs,
    mut reached: impl FnMut(usize, usize),
) {
    // Integers that sort as the floats do, negative ones included.
    let key = |distance: f32| {
        let bits = distance.to_bits() as i32;
        bits ^ ((bits >> 31) & i32::MAX)
    };
    let mut queue = BinaryHeap::new();
    for (source, distance) in sources {
        distances[source] = distance;
        queue.push(Reverse((key(distance), source)));
    }
    while let Some(Reverse((queued, node))) = queue.pop() {
        let distance = distances[node];
        for (other, length) in arcs(node).filter(|_| queued == key(distance)) {
            if distance + length < distances[other] {
                distances[other] = distance + length;
                reached(other, node);
                queue.push(Reverse((key(distances[other]), other)));
            }
        }
    }
}
