//! Which algorithms run, and in which order: both are answers to SPARQL queries.

use std::collections::{BTreeMap, BTreeSet};

use oxigraph::model::{NamedNode, Term};
use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;

use super::algorithms::{IMPLEMENTATIONS, Implementation};
use super::settings::{self, Formula, Step, Variables};
use crate::methods::knowledge::ontology::{at_most_one, is_deprecated, lineage};
use crate::methods::knowledge::terms::{kb, name, number, text};
use crate::methods::knowledge::{Graph, KnowledgeError};
use crate::support::names::UnknownName;

const ALGORITHMS: &str = include_str!("../../../../ontologies/queries/algorithms.rq");
const ORDER: &str = include_str!("../../../../ontologies/queries/order.rq");
const BOUNDS: &str = include_str!("../../../../ontologies/queries/bounds.rq");
const MAX_ALGORITHMS: usize = 100;
const MAX_ROUNDS: f64 = 10.0;

/// An individual of `kb:Algorithm`.
pub struct Algorithm {
    pub node: NamedNode,
    pub implementation: &'static Implementation,
    /// The classes of all its segments, which include the geometries that it suits and their superclasses.
    pub types: Vec<NamedNode>,
    /// The class whose members get distances, if it has a `spacingRange`.
    pub spaced: NamedNode,
    pub formulas: BTreeMap<&'static str, Formula>,
}

/// The chosen algorithms, in order.
pub struct Plan<'a> {
    pub graph: &'a Graph,
    algorithms: Vec<Algorithm>,
    bounds: BTreeMap<NamedNode, Variables>,
}

/// Refuses an algorithm that could not run, whether or not a scene will call for it.
pub fn check_algorithms(graph: &Graph) -> Result<(), KnowledgeError> {
    ordered_algorithms(graph).map(drop)
}

impl<'a> Plan<'a> {
    /// The plan for the classes that `graph` says the data is searched for.
    pub fn new(graph: &'a Graph) -> Result<Self, KnowledgeError> {
        let chosen = graph.select(ALGORITHMS)?;
        let mut algorithms = ordered_algorithms(graph)?;
        algorithms.retain(|algorithm| {
            chosen
                .iter()
                .any(|row| row["algorithm"] == algorithm.node.clone().into())
        });
        let mut bounds = BTreeMap::<_, Variables>::new();
        for row in graph.select(BOUNDS)? {
            let Term::NamedNode(algorithm) = row["algorithm"].clone() else {
                continue;
            };
            let property = text(&row["property"]);
            for end in ["least", "most"] {
                let variable = format!("{end}{}", property.trim_start_matches("has"));
                let bound = row.get(end).and_then(number).map(|bound| (variable, bound));
                bounds.entry(algorithm.clone()).or_default().extend(bound);
            }
        }
        Ok(Self {
            graph,
            algorithms,
            bounds,
        })
    }

    /// The algorithms that make segments.
    pub fn segmenters(&self) -> impl Iterator<Item = &Algorithm> {
        self.algorithms
            .iter()
            .filter(|algorithm| algorithm.implementation.split.is_some())
    }

    /// The run of the algorithm with this `implementation`, of which there may be one.
    pub fn single(&self, implementation: &str) -> Result<Option<Step<'_>>, KnowledgeError> {
        let mut found = self
            .algorithms
            .iter()
            .filter(|algorithm| algorithm.implementation.name == implementation);
        let first = found.next();
        if let Some((first, second)) = first.zip(found.next()) {
            let problem = format!(
                "`{}` is `{implementation}` too; switch one off with owl:deprecated",
                name(&first.node)
            );
            return Err(blame(self.graph, &second.node, problem));
        }
        first.map(|algorithm| self.step(algorithm, 1)).transpose()
    }

    /// Works out the settings of `algorithm` in this `round`, and records them in the graph.
    pub fn step<'b>(
        &self,
        algorithm: &'b Algorithm,
        round: usize,
    ) -> Result<Step<'b>, KnowledgeError> {
        let bounds = self
            .bounds
            .get(&algorithm.node)
            .cloned()
            .unwrap_or_default();
        Step::new(self.graph, algorithm, round, bounds)
    }

    /// The most rounds that the ontology allows.
    pub fn rounds(&self) -> Result<usize, KnowledgeError> {
        Ok(settings::of_scene(self.graph, "rounds", 1.0..=MAX_ROUNDS, 1.0)? as usize)
    }
}

pub fn blame(
    graph: &Graph,
    algorithm: &NamedNode,
    problem: impl std::fmt::Display,
) -> KnowledgeError {
    KnowledgeError::invalid(
        &graph.origin,
        format!("algorithm `{}`: {problem}", name(algorithm)),
    )
}

/// Puts each item after those that it `depends_on`, and otherwise keeps their order. The error names a cycle.
pub fn in_dependency_order<T>(
    items: Vec<T>,
    depends_on: impl Fn(&T, &T) -> bool,
    node: impl Fn(&T) -> &NamedNode,
) -> Result<Vec<T>, String> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = items.iter().map(|_| graph.add_node(())).collect();
    for (later, &from) in items.iter().zip(&nodes) {
        for (_, &to) in items
            .iter()
            .zip(&nodes)
            .filter(|(earlier, _)| depends_on(later, earlier))
        {
            graph.add_edge(from, to, ());
        }
    }
    let groups = tarjan_scc(&graph);
    if let Some(cycle) = groups
        .iter()
        .find(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]))
    {
        let names = cycle
            .iter()
            .map(|member| format!("`{}`", name(node(&items[member.index()]))));
        return Err(Vec::from_iter(BTreeSet::from_iter(names)).join(", "));
    }
    let mut items: Vec<_> = items.into_iter().map(Some).collect();
    Ok(groups
        .iter()
        .filter_map(|group| items[group[0].index()].take())
        .collect())
}

fn ordered_algorithms(graph: &Graph) -> Result<Vec<Algorithm>, KnowledgeError> {
    let nodes = graph.members(&kb("Algorithm"));
    if nodes.len() > MAX_ALGORITHMS {
        let problem = format!("an ontology may have at most {MAX_ALGORITHMS} algorithms");
        return Err(KnowledgeError::invalid(&graph.origin, problem));
    }
    let read = |node: &NamedNode| {
        read_algorithm(graph, node).map_err(|problem| blame(graph, node, problem))
    };
    let algorithms = nodes.iter().map(read).collect::<Result<_, _>>()?;
    let rows = graph.select(ORDER)?;
    let pairs: BTreeSet<_> = rows
        .iter()
        .map(|row| [&row["later"], &row["earlier"]].map(Term::to_string))
        .collect();
    let follows = |later: &Algorithm, earlier: &Algorithm| {
        pairs.contains(&[later, earlier].map(|end| end.node.to_string()))
    };
    in_dependency_order(algorithms, follows, |algorithm| &algorithm.node).map_err(|cycle| {
        KnowledgeError::invalid(
            &graph.origin,
            format!("the algorithms {cycle} form a cycle"),
        )
    })
}

fn check_dependencies(graph: &Graph, subject: &Term) -> Result<(), String> {
    let algorithms: Vec<_> = graph
        .members(&kb("Algorithm"))
        .into_iter()
        .map(Term::from)
        .collect();
    if let Some(stranger) = graph
        .objects(subject, &kb("follows"))
        .iter()
        .find(|earlier| !algorithms.contains(earlier))
    {
        return Err(format!(
            "`{}` is not an algorithm, so nothing can follow it",
            text(stranger)
        ));
    }
    let running = algorithms
        .iter()
        .filter(|algorithm| !is_deprecated(graph, algorithm));
    let mut yielded: Vec<_> = running
        .flat_map(|algorithm| graph.objects(algorithm, &kb("yields")))
        .collect();
    yielded.push(kb("PointCloud").into());
    match graph
        .objects(subject, &kb("needs"))
        .iter()
        .find(|need| !yielded.contains(need))
    {
        Some(need) if !is_deprecated(graph, subject) => Err(format!(
            "it needs `{}`, which no algorithm yields",
            text(need)
        )),
        _ => Ok(()),
    }
}

fn read_algorithm(graph: &Graph, node: &NamedNode) -> Result<Algorithm, String> {
    let subject = Term::from(node.clone());
    let given = text(
        &at_most_one(graph, &subject, "implementation")?.ok_or("it has no kb:implementation")?,
    );
    let names = IMPLEMENTATIONS
        .iter()
        .map(|implementation| implementation.name);
    let implementation = IMPLEMENTATIONS
        .iter()
        .find(|implementation| implementation.name == given)
        .ok_or_else(|| UnknownName::new("implementation", &given, names).to_string())?;
    check_dependencies(graph, &subject)?;
    let mut types = vec![kb("Segment"), kb("Object")];
    for geometry in graph
        .objects(&subject, &kb("suits"))
        .into_iter()
        .flat_map(NamedNode::try_from)
    {
        types.extend(lineage(graph, &geometry)?);
    }
    Ok(Algorithm {
        node: node.clone(),
        implementation,
        types,
        spaced: at_most_one(graph, &subject, "spaces")?
            .and_then(|class| class.try_into().ok())
            .unwrap_or(kb("Segment")),
        formulas: settings::read_formulas(graph, &subject, implementation)?,
    })
}
