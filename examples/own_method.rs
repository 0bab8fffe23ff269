//! `pointbench` with one more method: `cargo run --release --example own_method -- run --method nearest`

use pointbench::{Context, KdTree, Method, MethodError, Output, Registry, Setup, Task};

pointbench::config! {
    struct Nearest {
        /// How far a label is carried, in metres
        reach: f64 = 100.0, range(0.0..=1e6);
    }
}

impl Method for Nearest {
    const NAME: &str = "nearest";
    const SUMMARY: &str = "Gives each point the class of the nearest labelled one";
    type Config = Self;

    fn prepare(config: &mut Self, _: &mut Setup) -> Result<Self, MethodError> {
        Ok(config.clone())
    }

    fn run(&self, task: &Task, _: &Context) -> Result<Output, MethodError> {
        let (points, given) = (&task.cloud.points, task.labelled);
        let tree = KdTree::new(&Vec::from_iter(given.iter().map(|one| points[one.index])))?;
        let class = |&point| Some(given[tree.nearest_within(point, self.reach as f32)?].class);
        Ok(points.iter().map(class).collect())
    }
}

fn main() -> std::process::ExitCode {
    pointbench::cli::main(Registry::built_in().with::<Nearest>())
}
