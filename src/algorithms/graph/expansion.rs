//! Alpha-expansion (Boykov, Veksler and Zabih, 2001) for the Potts model.

use ndarray::ArrayView2;

use super::max_flow::{Flow, MinCut, resolution};
use super::{Graph, GraphError};
use crate::cloud::Class;

/// The energy Σ cost(node, its class) + strength × Σ weight(edges whose ends differ in class).
#[derive(Debug, Clone, Copy)]
pub struct Potts<'a> {
    graph: &'a Graph,
    costs: ArrayView2<'a, f32>,
    strength: f64,
}

impl<'a> Potts<'a> {
    /// `costs` has a row for each node and a column for each class.
    pub fn new(
        graph: &'a Graph,
        costs: ArrayView2<'a, f32>,
        strength: f64,
    ) -> Result<Self, GraphError> {
        graph.check_problem(costs.nrows(), costs.iter(), strength)?;
        if !(1..=usize::from(Class::MAX) + 1).contains(&costs.ncols()) {
            return Err(GraphError::Classes(costs.ncols()));
        }
        Ok(Self {
            graph,
            costs,
            strength,
        })
    }

    /// The energy of `labels`, which holds a class for each node.
    #[cfg(test)]
    pub fn energy(&self, labels: &[Class]) -> f64 {
        let costs = (0..labels.len()).map(|node| self.cost(node, labels[node]));
        costs.sum::<f64>() + self.strength * self.graph.cut_weight(labels)
    }

    /// Starts from each node's cheapest class and expands every class in turn, for up to `cycles` rounds or until
    /// no expansion lowers the energy.
    pub fn alpha_expansion(&self, cycles: usize) -> Vec<Class> {
        let classes = self.costs.ncols();
        let nodes = 0..self.graph.node_count();
        let mut labels: Vec<Class> = nodes.map(|node| self.cheapest(node)).collect();
        let max_cost = self.costs.fold(0.0, |max, cost| cost.abs().max(max));
        let scale = resolution(self.strength * self.graph.max_weight(), max_cost.into());

        let mut cut = MinCut::new(self.graph);
        // A class meets much the same problem in each cycle, so it keeps its flow.
        let mut flows: Vec<Flow> = (0..classes).map(|_| Flow::zero(self.graph)).collect();
        let mut settled = 0;
        for alpha in (0..cycles).flat_map(|_| 0..classes) {
            if settled == classes {
                break;
            }
            let before = labels.clone();
            let describe = |node, capacities: &mut [i32]| {
                self.describe_move(&before, alpha as Class, scale, node, capacities)
            };
            let sides = cut.solve(&mut flows[alpha], describe);
            for (label, switches) in labels.iter_mut().zip(sides) {
                *label = if switches { alpha as Class } else { *label };
            }
            settled = if labels == before { settled + 1 } else { 1 };
        }
        labels
    }

    /// The cut problem at `node`, where the source's side switches to `alpha`. Its supply is what it saves by that.
    #[inline]
    fn describe_move(
        &self,
        labels: &[Class],
        alpha: Class,
        scale: f64,
        node: usize,
        capacities: &mut [i32],
    ) -> i64 {
        let own = labels[node];
        if own == alpha {
            capacities.fill(0);
            return 0;
        }
        let cost = |class| (self.cost(node, class) * scale) as i64;
        let mut saving = cost(own) - cost(alpha);
        let half_unit = 0.5 * self.strength * scale;
        for (capacity, (other, weight)) in capacities.iter_mut().zip(self.graph.neighbours(node)) {
            // An edge between two other classes is paid unless both ends switch. That equals a saving of half for
            // each end that switches, and a cost of half if only one does.
            let half = (f64::from(weight) * half_unit) as i32;
            let halves = 1 + i32::from(labels[other] == own) - i32::from(labels[other] == alpha);
            *capacity = halves * half;
            saving += i64::from((2 - halves) * half);
        }
        saving
    }

    fn cheapest(&self, node: usize) -> Class {
        let classes = (0..self.costs.ncols()).map(|class| class as Class);
        classes
            .min_by(|&a, &b| self.cost(node, a).total_cmp(&self.cost(node, b)))
            .unwrap_or_default()
    }

    #[inline]
    fn cost(&self, node: usize, class: Class) -> f64 {
        self.costs[[node, class.into()]].into()
    }
}
