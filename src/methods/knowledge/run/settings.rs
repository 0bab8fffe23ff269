//! The settings of an algorithm: numbers, or SPARQL expressions over the data and the objects' descriptions.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use oxigraph::model::{Literal, NamedNode, Term, Triple};

use super::DATA_MAPS;
use super::algorithms::{FILTERS, Implementation};
use super::plan::{Algorithm, blame};
use crate::methods::knowledge::graph::{parse_query, with_users_query};
use crate::methods::knowledge::ontology::at_most_one;
use crate::methods::knowledge::terms::{double, kb, number, text};
use crate::methods::knowledge::{Graph, KnowledgeError};

/// Every setting but the filters, with its valid values.
const RANGES: [(&str, RangeInclusive<f64>); 12] = [
    ("side", LENGTH),
    ("gap", LENGTH),
    ("step", LENGTH),
    ("slice", LENGTH),
    ("width", LENGTH),
    ("tolerance", LENGTH),
    ("spacingRange", LENGTH),
    ("slope", 0.0..=10.0),
    ("angle", 0.0..=90.0),
    ("contrast", 0.0..=442.0),
    ("neighbours", 3.0..=200.0),
    ("fewestVoxels", 1.0..=1e6),
];
pub const LENGTH: RangeInclusive<f64> = 0.001..=1000.0;

/// The values of a formula's variables, by name.
pub type Variables = BTreeMap<String, f64>;

pub enum Formula {
    Number(f64),
    Sparql(String),
}

/// One run of an algorithm.
pub struct Step<'a> {
    pub algorithm: &'a Algorithm,
    settings: BTreeMap<&'static str, f32>,
}

impl<'a> Step<'a> {
    pub fn new(
        graph: &Graph,
        algorithm: &'a Algorithm,
        round: usize,
        mut variables: Variables,
    ) -> Result<Self, KnowledgeError> {
        variables.insert("round".to_owned(), round as f64);
        for measured in DATA_MAPS.into_iter().chain(["spacing"]) {
            let values = graph.objects(&kb("data").into(), &kb(measured));
            variables.extend(
                values
                    .first()
                    .and_then(number)
                    .map(|value| (measured.to_owned(), value)),
            );
        }
        let run = NamedNode::new_unchecked(format!("{}-round{round}", algorithm.node.as_str()));
        let about = |property, value: Term| Triple::new(run.clone(), kb(property), value);
        let mut record = vec![
            about("isRunOf", algorithm.node.clone().into()),
            about("round", Literal::from(round as u64).into()),
        ];
        let mut settings = BTreeMap::new();
        for (&setting, formula) in &algorithm.formulas {
            let value = formula
                .evaluate(graph, &variables)
                .and_then(|value| check_range(setting, value));
            let value = value.map_err(|problem| {
                blame(graph, &algorithm.node, format!("`{setting}` {problem}"))
            })?;
            settings.insert(setting, value as f32);
            record.push(about(setting, double(value)));
        }
        graph.add(record)?;
        Ok(Self {
            algorithm,
            settings,
        })
    }

    /// A setting that the implementation requires.
    pub fn value(&self, setting: &str) -> f32 {
        self.settings[setting]
    }

    pub fn optional(&self, setting: &str) -> Option<f32> {
        self.settings.get(setting).copied()
    }
}

impl Formula {
    fn query(expression: &str, variables: &Variables) -> String {
        let is_used = |name: &&String| {
            name.chars().all(|letter| letter.is_ascii_alphanumeric()) && expression.contains(*name)
        };
        let used = variables.keys().filter(is_used);
        let bindings: String = used
            .map(|name| format!("BIND({:e} AS ?{name}) ", variables[name]))
            .collect();
        format!("SELECT ?result {{ {bindings}BIND({expression}\nAS ?result) }}")
    }

    fn evaluate(&self, graph: &Graph, variables: &Variables) -> Result<f64, String> {
        let expression = match self {
            Self::Number(value) => return Ok(*value),
            Self::Sparql(expression) => expression,
        };
        let rows = with_users_query(expression, || {
            graph.select(&Self::query(expression, variables))
        });
        let rows = rows.map_err(|cause| cause.to_string())?;
        rows.first()
            .and_then(|row| number(row.get("result")?))
            .ok_or_else(|| {
                let names = Vec::from_iter(variables.keys().map(String::as_str)).join(", ?");
                format!("gives no number from `{expression}`; it may use ?{names}")
            })
    }
}

/// The settings that `subject` has, if they are those that its `implementation` takes.
pub fn read_formulas(
    graph: &Graph,
    subject: &Term,
    implementation: &Implementation,
) -> Result<BTreeMap<&'static str, Formula>, String> {
    let filters = || FILTERS.iter().flat_map(|filter| filter.0);
    let mut formulas = BTreeMap::new();
    for setting in RANGES.iter().map(|range| range.0).chain(filters()) {
        let is_required = implementation.settings.contains(&setting);
        let is_optional = implementation.split.is_some()
            && filters()
                .chain(["fewestVoxels", "spacingRange"])
                .any(|other| other == setting);
        let formula = match at_most_one(graph, subject, setting)? {
            None if is_required => {
                return Err(format!("`{}` needs kb:{setting}", implementation.name));
            }
            None => continue,
            Some(_) if !is_required && !is_optional => {
                return Err(format!(
                    "`{}` does not take kb:{setting}",
                    implementation.name
                ));
            }
            Some(value) => {
                read_formula(setting, &value).map_err(|problem| format!("`{setting}` {problem}"))?
            }
        };
        formulas.insert(setting, formula);
    }
    Ok(formulas)
}

/// A number that the ontology states about `kb:scene`.
pub fn of_scene(
    graph: &Graph,
    setting: &str,
    range: RangeInclusive<f64>,
    default: f64,
) -> Result<f64, KnowledgeError> {
    let read = || match at_most_one(graph, &kb("scene").into(), setting)? {
        Some(value) => within(&range, number(&value).unwrap_or(f64::NAN)),
        None => Ok(default),
    };
    read().map_err(|problem| {
        KnowledgeError::invalid(
            &graph.origin,
            format!("kb:{setting} of kb:scene: {problem}"),
        )
    })
}

fn read_formula(setting: &str, value: &Term) -> Result<Formula, String> {
    if let Some(value) = number(value) {
        return check_range(setting, value).map(Formula::Number);
    }
    let expression = text(value);
    with_users_query(&expression, || {
        parse_query(&Formula::query(&expression, &Variables::new())).map(drop)
    })
    .map_err(|cause| format!("is neither a number nor an expression: {cause}"))?;
    Ok(Formula::Sparql(expression))
}

fn check_range(setting: &str, value: f64) -> Result<f64, String> {
    let range = RANGES.iter().find(|range| range.0 == setting);
    range.map_or(Ok(value), |(_, range)| within(range, value))
}

fn within(range: &RangeInclusive<f64>, value: f64) -> Result<f64, String> {
    let problem = || {
        format!(
            "must be from {} to {}, not {value}",
            range.start(),
            range.end()
        )
    };
    range.contains(&value).then_some(value).ok_or_else(problem)
}
