//! The merge step: join adjacent segments for as long as that lowers the energy.

use petgraph::unionfind::UnionFind;

use super::moments::Moments;
use crate::graph::{Graph, Partition};

/// Groups the nodes of the `reduced` graph, whose values have the given `moments`.
pub(super) fn merge<const D: usize>(
    mut reduced: Graph,
    mut moments: Vec<Moments<D>>,
    strength: f64,
) -> Partition {
    let count = reduced.node_count();
    let mut merged = Partition {
        segment_of: (0..count as u32).collect(),
        count,
    };
    loop {
        let groups = sweep(&reduced, moments.clone(), strength);
        if groups.count == merged.count {
            return merged;
        }
        let mut joined = vec![Moments::EMPTY; groups.count];
        for (part, &group) in moments.iter().zip(&groups.segment_of) {
            joined[group as usize].absorb(part);
        }
        (reduced, moments) = (groups.segment_graph(&reduced), joined);
        merged = Partition {
            segment_of: merged.spread(&groups.segment_of),
            count: groups.count,
        };
    }
}

/// Tries each promising edge once, the greatest gain first.
///
/// A merge leaves the edges as they were, so a segment with many neighbours costs no more than any other. A boundary
/// can thus be longer than the one edge says, which only understates the gain, and the next sweep sees all of it.
fn sweep<const D: usize>(
    reduced: &Graph,
    mut moments: Vec<Moments<D>>,
    strength: f64,
) -> Partition {
    let gain = |a: &Moments<D>, b: &Moments<D>, weight: f32| {
        strength * f64::from(weight) - a.cost_of_joining(b)
    };
    let mut promising: Vec<_> = (reduced.edges())
        .map(|(a, b, weight)| {
            (
                gain(&moments[a], &moments[b], weight),
                a as u32,
                b as u32,
                weight,
            )
        })
        .filter(|edge| edge.0 > 0.0)
        .collect();
    promising.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut sets = UnionFind::new(moments.len());
    for (_, a, b, weight) in promising {
        let (a, b) = (sets.find_mut(a), sets.find_mut(b));
        let (mut joined, other) = (moments[a as usize], moments[b as usize]);
        if gain(&joined, &other, weight) > 0.0 && sets.union(a, b) {
            joined.absorb(&other);
            moments[sets.find_mut(a) as usize] = joined;
        }
    }
    Partition::of_sets(sets)
}
