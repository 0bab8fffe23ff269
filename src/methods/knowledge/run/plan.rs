//! Which algorithms run, and with which settings. SPARQL queries decide both.

use std::collections::{BTreeMap, HashMap};

use oxigraph::model::{Literal, NamedNode, Term, Triple};

use crate::methods::knowledge::error::Result;
use crate::methods::knowledge::graph::Graph;
use crate::methods::knowledge::ontology::{Algorithm, Implementation, Variables, algorithm_error};
use crate::methods::knowledge::terms::{double, iri, kb, name, number, text};

const ALGORITHMS: &str = include_str!("../../../../ontologies/queries/algorithms.rq");
const BOUNDS: &str = include_str!("../../../../ontologies/queries/bounds.rq");
/// The medians on `kb:data` that a formula may use.
const STATISTICS: [&str; 6] = [
    "roughness",
    "density",
    "curvature",
    "noise",
    "spacing",
    "groundNoise",
];

/// The values of an algorithm's settings in one run. Those that its implementation requires are always present.
pub type Settings = BTreeMap<&'static str, f32>;

/// The selected algorithms, in order.
pub struct Plan<'a> {
    pub graph: &'a Graph,
    algorithms: Vec<&'a Algorithm>,
    /// Per algorithm, the variables such as `?leastHeight` and `?mostWidth`.
    bounds: HashMap<Term, Variables>,
}

impl<'a> Plan<'a> {
    /// Selects those of `all` that are needed for the classes that `graph` says the data is searched for.
    pub fn new(graph: &'a Graph, all: &'a [Algorithm]) -> Result<Self> {
        let rows = graph.select(ALGORITHMS)?;
        let is_selected = |node: &NamedNode| rows.iter().any(|row| row[0].as_ref() == node.into());
        let mut bounds = HashMap::<_, Variables>::new();
        for row in graph.select(BOUNDS)? {
            let variables = bounds.entry(row["algorithm"].clone()).or_default();
            for end in ["least", "most"] {
                let variable = end.to_owned() + text(&row["property"]).trim_start_matches("has");
                variables.extend(row.get(end).and_then(number).map(|bound| (variable, bound)));
            }
        }
        Ok(Self {
            graph,
            algorithms: all.iter().filter(|one| is_selected(&one.node)).collect(),
            bounds,
        })
    }

    /// The algorithms that make segments.
    pub fn segmenters(&self) -> impl Iterator<Item = &'a Algorithm> {
        let algorithms = self.algorithms.iter().copied();
        algorithms.filter(|algorithm| algorithm.implementation.is_segmenter())
    }

    /// The settings of the algorithm with this `implementation`, of which there may be at most one.
    pub fn single(&self, implementation: Implementation) -> Result<Option<Settings>> {
        let mut found = self.algorithms.clone();
        found.retain(|algorithm| algorithm.implementation == implementation);
        match found[..] {
            [] => Ok(None),
            [algorithm] => self.settings(algorithm, 1).map(Some),
            [first, second, ..] => {
                let (first, kind) = (name(&first.node), implementation.name());
                let problem =
                    format!("`{first}` is `{kind}` too; switch one off with owl:deprecated");
                Err(algorithm_error(self.graph, &second.node, problem))
            }
        }
    }

    /// Like [`Self::single`], for an algorithm that every run needs.
    pub fn required(&self, implementation: Implementation) -> Result<Settings> {
        self.single(implementation)?.ok_or_else(|| {
            self.graph.invalid(format!(
                "no wanted object calls for an algorithm that needs `{}`, or there is none",
                implementation.name()
            ))
        })
    }

    /// Evaluates the settings of `algorithm` in this `round`, and records them in the graph.
    pub fn settings(&self, algorithm: &Algorithm, round: usize) -> Result<Settings> {
        let (graph, node) = (self.graph, &algorithm.node);
        let bounds = self.bounds.get(&node.clone().into());
        let mut variables = bounds.cloned().unwrap_or_default();
        variables.insert("round".to_owned(), round as f64);
        for name in STATISTICS {
            let median = graph.objects(&kb("data"), &kb(name)).first().map(number);
            variables.extend(median.flatten().map(|median| (name.to_owned(), median)));
        }
        let run = iri(node.as_str(), format!("-round{round}"));
        let about = |property, value: Term| Triple::new(run.clone(), kb(property), value);
        let mut record = vec![
            about("isRunOf", node.clone().into()),
            about("round", Literal::from(round as u64).into()),
        ];
        let mut settings = Settings::new();
        for (&setting, formula) in &algorithm.formulas {
            let value = formula
                .evaluate(setting, graph, &variables)
                .map_err(|problem| {
                    algorithm_error(graph, node, format!("`{setting}` {problem}"))
                })?;
            settings.insert(setting, value as f32);
            record.push(about(setting, double(value)));
        }
        graph.add(record)?;
        Ok(settings)
    }
}
