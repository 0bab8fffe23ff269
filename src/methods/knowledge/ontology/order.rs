//! The topological sort of rules and of algorithms.

use oxigraph::model::NamedNode;
use petgraph::algo::tarjan_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::methods::knowledge::terms::name;
use crate::support::collections::sorted_unique;

/// Puts each item after those that it `depends_on`, and otherwise keeps their order. The error lists a cycle.
pub fn topological_sort<T: Clone>(
    items: &[T],
    depends_on: impl Fn(&T, &T) -> bool,
    node: impl Fn(&T) -> &NamedNode,
) -> Result<Vec<T>, String> {
    let mut graph = DiGraph::new();
    let indices: Vec<_> = items.iter().map(|item| graph.add_node(item)).collect();
    for &later in &indices {
        for &earlier in &indices {
            if depends_on(graph[later], graph[earlier]) {
                graph.add_edge(later, earlier, ());
            }
        }
    }
    let single = |component: Vec<NodeIndex>| match component[..] {
        [index] if !graph.contains_edge(index, index) => Ok(graph[index].clone()),
        _ => {
            let quoted = |index| format!("`{}`", name(node(graph[index])));
            Err(sorted_unique(component.into_iter().map(quoted)).join(", "))
        }
    };
    tarjan_scc(&graph).into_iter().map(single).collect()
}
