//! The algorithms that an ontology declares: validation, and their order, which a SPARQL query gives.

use std::collections::{BTreeMap, HashSet};

use oxigraph::model::{NamedNode, Term};

use super::order::topological_sort;
use super::rules::ancestors;
use super::settings::{FILTERS, Formula, read_formulas};
use crate::methods::knowledge::error::{KnowledgeError, Result};
use crate::methods::knowledge::graph::Graph;
use crate::methods::knowledge::terms::{kb, name, text};
use crate::support::names::UnknownName;

const ORDER: &str = include_str!("../../../../ontologies/queries/order.rq");
const MAX_ALGORITHMS: usize = 100;

/// The routines that `kb:implementation` can name.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Implementation {
    VoxelGrid,
    Normals,
    Ground,
    AerialGround,
    NearestObject,
    Planes,
    NormalRegions,
    ColourRegions,
    Supervoxels,
    Lines,
    Clusters,
    Cylinders,
}

use Implementation::*;

/// Each implementation's name and required settings, in the order of the enum.
const IMPLEMENTATIONS: [(Implementation, &str, &[&str]); 12] = [
    (VoxelGrid, "voxel-grid", &["side"]),
    (Normals, "normals", &["neighbours"]),
    (Ground, "ground", &["side", "slope", "step", "angle"]),
    (AerialGround, "aerial-ground", &["side", "slope", "step"]),
    (NearestObject, "nearest-object", &["gap"]),
    (
        Planes,
        "planes",
        &["gap", "angle", "tolerance", "fewestVoxels"],
    ),
    (NormalRegions, "normal-regions", &["gap", "angle"]),
    (ColourRegions, "colour-regions", &["gap", "contrast"]),
    (Supervoxels, "supervoxels", &["gap", "angle", "side"]),
    (Lines, "lines", &["gap", "angle"]),
    (Clusters, "clusters", &["gap"]),
    (Cylinders, "cylinders", &["slice", "width", "gap"]),
];

impl Implementation {
    pub fn name(self) -> &'static str {
        IMPLEMENTATIONS[self as usize].1
    }

    /// Whether it makes segments. The others run once, before or after all of those.
    pub fn is_segmenter(self) -> bool {
        !matches!(
            self,
            VoxelGrid | Normals | Ground | AerialGround | NearestObject
        )
    }

    fn optional_settings(self) -> Vec<&'static str> {
        match self {
            Ground => vec!["headroom"],
            VoxelGrid | Normals | AerialGround | NearestObject => Vec::new(),
            _ => [
                FILTERS.as_flattened(),
                &["fewestVoxels", "spacingRange", "margin", "rise"],
            ]
            .concat(),
        }
    }
}

/// An individual of `kb:Algorithm`.
#[derive(Clone)]
pub struct Algorithm {
    pub node: NamedNode,
    pub implementation: Implementation,
    /// The classes of all its segments, which include the geometries that it suits and their superclasses.
    pub types: Vec<NamedNode>,
    /// The class whose members get distances, if it has a `spacingRange`.
    pub spaced: NamedNode,
    /// The class under whose members its voxels must lie.
    pub under: Option<NamedNode>,
    pub formulas: BTreeMap<&'static str, Formula>,
}

/// All algorithms, in topological order. An invalid one is an error even if no scene would select it.
pub fn read_algorithms(graph: &Graph) -> Result<Vec<Algorithm>> {
    let nodes = graph.instances(&kb("Algorithm"));
    if nodes.len() > MAX_ALGORITHMS {
        let problem = format!("an ontology may have at most {MAX_ALGORITHMS} algorithms");
        return Err(graph.invalid(problem));
    }
    let read = |node| {
        read_algorithm(graph, &nodes, node).map_err(|problem| algorithm_error(graph, node, problem))
    };
    let algorithms = nodes.iter().map(read).collect::<Result<Vec<_>>>()?;
    let rows = graph.select(ORDER)?;
    let pairs = rows.iter().map(|row| [&row["later"], &row["earlier"]]);
    let pairs: HashSet<_> = pairs.map(|pair| pair.map(Term::as_ref)).collect();
    let follows = |later: &Algorithm, earlier: &Algorithm| {
        pairs.contains(&[(&later.node).into(), (&earlier.node).into()])
    };
    topological_sort(&algorithms, follows, |algorithm| &algorithm.node)
        .map_err(|cycle| graph.invalid(format!("the algorithms {cycle} form a cycle")))
}

pub fn algorithm_error(graph: &Graph, algorithm: &NamedNode, problem: String) -> KnowledgeError {
    graph.invalid(format!("algorithm `{}`: {problem}", name(algorithm)))
}

fn read_algorithm(graph: &Graph, all: &[NamedNode], node: &NamedNode) -> Result<Algorithm, String> {
    let given = graph.value(node, "implementation")?;
    let given = text(&given.ok_or("it has no kb:implementation")?);
    let Some(&(implementation, _, required)) = IMPLEMENTATIONS.iter().find(|row| row.1 == given)
    else {
        let names = IMPLEMENTATIONS.map(|row| row.1);
        return Err(UnknownName::new("implementation", &given, names).to_string());
    };
    check_dependencies(graph, all, node)?;
    let mut types = vec![kb("Segment"), kb("Object")];
    let geometries = graph.objects(node, &kb("suits"));
    for geometry in geometries.into_iter().flat_map(NamedNode::try_from) {
        types.extend(ancestors(graph, &geometry)?);
    }
    let spaced = graph.value(node, "spaces")?.map(NamedNode::try_from);
    let under = graph.value(node, "under")?.map(NamedNode::try_from);
    let optional = implementation.optional_settings();
    let formulas = read_formulas(graph, node, &given, required, &optional)?;
    if ["margin", "rise"].map(|setting| formulas.contains_key(setting)) != [under.is_some(); 2] {
        return Err("kb:under, kb:margin and kb:rise go together".to_owned());
    }
    Ok(Algorithm {
        node: node.clone(),
        implementation,
        types,
        spaced: spaced.and_then(Result::ok).unwrap_or(kb("Segment")),
        under: under.and_then(Result::ok),
        formulas,
    })
}

fn check_dependencies(graph: &Graph, all: &[NamedNode], node: &NamedNode) -> Result<(), String> {
    for earlier in graph.objects(node, &kb("follows")) {
        if !matches!(&earlier, Term::NamedNode(earlier) if all.contains(earlier)) {
            let earlier = text(&earlier);
            return Err(format!(
                "`{earlier}` is not an algorithm, so nothing can follow it"
            ));
        }
    }
    let enabled = all.iter().filter(|other| !graph.is_deprecated(other));
    let yielded = enabled.flat_map(|other| graph.objects(other, &kb("yields")));
    let available: Vec<_> = yielded.chain([kb("PointCloud").into()]).collect();
    for need in graph.objects(node, &kb("needs")) {
        if !available.contains(&need) && !graph.is_deprecated(node) {
            let need = text(&need);
            return Err(format!("it needs `{need}`, which no algorithm yields"));
        }
    }
    Ok(())
}
