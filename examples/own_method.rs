//! The whole `pointbench` program, with one more method. This puts `nearest` into a table beside `forest`:
//!
//!     cargo run --release --example own_method -- run --method nearest --method forest

use std::process::ExitCode;

use pointbench::algorithms::geometry::KdTree;
use pointbench::cloud::Point;
use pointbench::methods::{
    Context, Method, MethodError, Output, Parameter, Params, Registry, Task,
};

const REACH: Parameter = Parameter::number(
    "reach",
    100.0,
    0.0..=1e6,
    "How far a label is carried, in metres",
);

struct Nearest;

impl Method for Nearest {
    fn name(&self) -> &'static str {
        "nearest"
    }

    fn summary(&self) -> &'static str {
        "Gives each point the class of the nearest labelled one"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![REACH]
    }

    fn run(&self, task: &Task, params: &Params, _: &Context) -> Result<Output, MethodError> {
        let (points, reach) = (&task.cloud.points, params.number(REACH)? as f32);
        let labelled = task.labelled.iter().map(|label| points[label.index]);
        let tree = KdTree::new(&Vec::from_iter(labelled))?;
        let class = |&point: &Point| {
            let nearest = tree.closest(point, reach * reach)?;
            Some(task.labelled[tree.order()[nearest.rank as usize] as usize].class)
        };
        Ok(points.iter().map(class).collect())
    }
}

fn main() -> ExitCode {
    pointbench::cli::main(Registry::built_in().with(Nearest))
}
