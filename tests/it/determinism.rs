//! One seed gives the same labels with any number of threads, from every registered method.

use pointbench::Registry;

use crate::support::{Workspace, method, nearest};

#[test]
fn one_and_two_threads_give_the_same_labels() {
    let registry = || Registry::built_in().with_entry(method("nearest", nearest));
    let trial = "datasets = ['street']\nseeds = 1\n[set]\nscene_points = 4000\nlabels = 5\nepoch = 256\nfallback = 100\nimages = 8\ndecoder_updates = 50";

    let [one, two] = [1, 2].map(|threads| {
        let workspace = Workspace::new(trial);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        assert_eq!(
            pool.install(|| workspace.run(registry())).failed,
            0,
            "{}",
            workspace.output("table.md")
        );
        let store = workspace.store();
        let runs = store.manifest("trial").unwrap().runs;
        Vec::from_iter(
            runs.into_iter()
                .map(|run| (store.run(&run.key).unwrap().unwrap().1.labels, run.key)),
        )
    });
    assert_eq!(one.len(), registry().iter().count());
    for (one, two) in one.iter().zip(&two) {
        assert!(
            one == two,
            "`{}` depends on the number of threads",
            one.1.method
        );
    }
}
