//! The settings of an algorithm: numbers, or SPARQL expressions over the data and the class definitions.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use oxigraph::model::{NamedNode, Term};

use crate::methods::knowledge::error::Result;
use crate::methods::knowledge::graph::{Graph, parse_query, with_query_limits};
use crate::methods::knowledge::terms::{kb, number, text};

type Range = RangeInclusive<f64>;

/// Every setting but the filters, with its valid values.
const RANGES: [(&str, Range); 15] = [
    ("side", LENGTH),
    ("gap", LENGTH),
    ("step", LENGTH),
    ("slice", LENGTH),
    ("width", LENGTH),
    ("tolerance", LENGTH),
    ("spacingRange", LENGTH),
    ("headroom", LENGTH),
    ("margin", LENGTH),
    ("rise", -1000.0..=1000.0),
    ("slope", 0.0..=10.0),
    ("angle", 0.0..=90.0),
    ("contrast", 0.0..=442.0),
    ("neighbours", 3.0..=200.0),
    ("fewestVoxels", 1.0..=1e6),
];
pub const LENGTH: Range = 0.001..=1000.0;

/// The lower and upper bounds that select the voxels which a segmenter takes.
pub const FILTERS: [[&str; 2]; 8] = [
    ["minElevation", "maxElevation"],
    ["minNormalTilt", "maxNormalTilt"],
    ["minAxisTilt", "maxAxisTilt"],
    ["minCurvature", "maxCurvature"],
    ["minLinearity", "maxLinearity"],
    ["minSpacing", "maxSpacing"],
    ["minResidual", "maxResidual"],
    ["minPenetration", "maxPenetration"],
];

/// The values of a formula's variables, by name.
pub type Variables = BTreeMap<String, f64>;

#[derive(Clone)]
pub enum Formula {
    Number(f64),
    Sparql(String),
}

impl Formula {
    fn read(setting: &str, value: &Term) -> Result<Self, String> {
        if let Some(value) = number(value) {
            return check_setting(setting, value).map(Self::Number);
        }
        let expression = text(value);
        let query = to_query(&expression, &Variables::new());
        with_query_limits(&expression, || parse_query(&query).map(drop))
            .map_err(|cause| format!("is neither a number nor an expression: {cause}"))?;
        Ok(Self::Sparql(expression))
    }

    /// Its value, which must be valid for `setting`.
    pub fn evaluate(&self, setting: &str, graph: &Graph, with: &Variables) -> Result<f64, String> {
        let expression = match self {
            Self::Number(value) => return Ok(*value),
            Self::Sparql(expression) => expression,
        };
        let rows = with_query_limits(expression, || graph.select(&to_query(expression, with)))
            .map_err(|cause| cause.to_string())?;
        let Some(value) = rows.first().and_then(|row| number(row.get("result")?)) else {
            let names = Vec::from_iter(with.keys().cloned()).join(", ?");
            return Err(format!(
                "gives no number from `{expression}`; it may use ?{names}"
            ));
        };
        check_setting(setting, value)
    }
}

/// The settings of `algorithm`: all that its `implementation` requires, and any of the `optional` ones.
pub fn read_formulas(
    graph: &Graph,
    algorithm: &NamedNode,
    implementation: &str,
    required: &[&str],
    optional: &[&str],
) -> Result<BTreeMap<&'static str, Formula>, String> {
    let filters = FILTERS.as_flattened();
    let mut formulas = BTreeMap::new();
    for &setting in RANGES.map(|range| range.0).iter().chain(filters) {
        let is_required = required.contains(&setting);
        match graph.value(algorithm, setting)? {
            Some(value) if is_required || optional.contains(&setting) => {
                let formula = Formula::read(setting, &value)
                    .map_err(|problem| format!("`{setting}` {problem}"))?;
                formulas.insert(setting, formula);
            }
            Some(_) => return Err(format!("`{implementation}` does not take kb:{setting}")),
            None if is_required => return Err(format!("`{implementation}` needs kb:{setting}")),
            None => (),
        }
    }
    Ok(formulas)
}

/// A number that the ontology states about `kb:scene`.
pub fn scene_setting(graph: &Graph, setting: &str, range: Range, default: f64) -> Result<f64> {
    let read = || match graph.value(&kb("scene"), setting)? {
        Some(value) => check_range(&range, number(&value).unwrap_or(f64::NAN)),
        None => Ok(default),
    };
    read().map_err(|problem| graph.invalid(format!("kb:{setting} of kb:scene: {problem}")))
}

fn to_query(expression: &str, variables: &Variables) -> String {
    let is_used = |name: &&String| {
        name.chars().all(|letter| letter.is_ascii_alphanumeric()) && expression.contains(*name)
    };
    let bind = |name| format!("BIND({:e} AS ?{name}) ", variables[name]);
    let bindings: String = variables.keys().filter(is_used).map(bind).collect();
    format!("SELECT ?result {{ {bindings}BIND({expression}\nAS ?result) }}")
}

fn check_setting(setting: &str, value: f64) -> Result<f64, String> {
    let range = RANGES.iter().find(|range| range.0 == setting);
    range.map_or(Ok(value), |(_, range)| check_range(range, value))
}

fn check_range(range: &Range, value: f64) -> Result<f64, String> {
    let (min, max) = (range.start(), range.end());
    let problem = || format!("must be from {min} to {max}, not {value}");
    range.contains(&value).then_some(value).ok_or_else(problem)
}
