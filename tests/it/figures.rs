//! Sweeps, curves over rounds, renders and the page.

use std::fs;

use pointbench::{Context, MethodEntry, MethodError, Output, Radius, Registry, Round, Task};

use crate::support::{
    SCAN, Workspace, assert_contains, method, nearest, scan, setting, small_methods,
};

/// Accepts the ground, and then the roof without k_dist. Stopping early calls all the rest ground.
fn in_two_rounds(task: &Task, context: &Context) -> Result<Output, MethodError> {
    let mut accepted = vec![None; task.cloud.points.len()];
    task.labelled
        .iter()
        .for_each(|given| accepted[given.index] = Some(given.class));
    let heights = || task.cloud.points.iter().map(|point| point[2]);
    let lowest = heights().fold(f32::INFINITY, f32::min);
    for class in [0, 1] {
        for (label, height) in accepted.iter_mut().zip(heights()) {
            if u8::from(height > lowest) == class {
                *label = Some(class);
            }
        }
        context.report(Round {
            accepted: &accepted,
            flags: &[("dropped_k_dist", class == 1)],
            if_stopped: &|| Ok(accepted.iter().map(|label| label.unwrap_or(0)).collect()),
        })?;
    }
    Ok(accepted.into_iter().collect())
}

fn gradual() -> Registry {
    small_methods().with_entry(method("gradual", in_two_rounds))
}

fn has(workspace: &Workspace, file: &str) -> bool {
    workspace.path("results/trial").join(file).exists()
}

#[test]
fn each_swept_key_gets_a_plot_until_it_is_no_longer_swept() {
    let workspace = Workspace::new(
        "datasets = ['yard']\nseeds = 2\n[set]\nlabels = [5, 15]\n[method.first]\nradius = [0.5, 2]",
    );
    workspace.write("results/trial/mine.png", "");
    workspace.run(small_methods());
    assert_contains(
        &workspace.output("sweep-labels.svg"),
        &[
            ">nearest<",
            ">first radius=0.5<",
            ">first radius=2<",
            "Labelled points per class",
        ],
    );
    assert_contains(
        &workspace.output("sweep-radius.svg"),
        &[">first labels=15<", "Neighbourhood radius (m)"],
    );

    workspace
        .try_run(small_methods(), &setting("labels", "5"))
        .unwrap();
    let files = ["sweep-labels.pdf", "sweep-radius.pdf", "mine.png"];
    assert_eq!(files.map(|file| has(&workspace, file)), [false, true, true]);
}

#[test]
fn plots_are_one_column_wide_with_no_title_and_a_method_keeps_its_colour() {
    let workspace = Workspace::new("datasets = ['yard']\nseeds = 2\n[names]\nnearest = 'Ours'");
    let colour_of_last_series = || {
        let svg = workspace.output("class-f.svg");
        svg.rsplit_once("fill=").unwrap().1[..9].to_owned()
    };
    workspace.run(small_methods());
    let svg = workspace.output("class-f.svg");
    assert_contains(
        &svg,
        &[
            "width=\"237.6pt\"",
            "font-size=\"7.5\"",
            ">Ours<",
            "F-score (%)",
        ],
    );
    assert!(svg.matches("font-size").count() == 1 && !svg.contains("yard"));
    let pdf = fs::read(workspace.path("results/trial/class-f.pdf")).unwrap();
    let pdf = String::from_utf8_lossy(&pdf);
    assert_contains(
        &pdf,
        &["%PDF-", "/MediaBox [0 0 237.6 ", "/FontFile2", "/F 7.5 Tf"],
    );
    assert!(!pdf.contains("/Image"));
    assert_contains(&workspace.output("table.md"), &["| Ours (nearest) |"]);
    assert_contains(&workspace.output("table.tex"), &["\nOurs & "]);

    let beside_another = colour_of_last_series();
    workspace.write("trial.toml", "datasets = ['yard']\nmethods = ['first']");
    workspace.run(small_methods());
    assert_eq!(colour_of_last_series(), beside_another);
    assert!(!has(&workspace, "time-f.pdf"));
}

#[test]
fn no_row_is_dropped_and_two_choices_get_no_plot() {
    let steps = Vec::from_iter(1..=25);
    let workspace = Workspace::new(&format!(
        "datasets = ['yard']\nmethods = ['first']\nseeds = 1\nrenders = false\n\
         [set]\nlabels = [2, 3]\nsteps = {steps:?}"
    ));
    workspace.run(small_methods());
    let parts = |names: &[&str]| {
        String::from_iter(
            names
                .iter()
                .map(|name| workspace.output(&format!("{name}.svg"))),
        )
    };
    let lines = parts(&["sweep-labels", "sweep-labels-part-2", "sweep-labels-part-3"]);
    let cells = parts(&["class-f", "class-f-part-2"]);
    for step in steps {
        assert_contains(&lines, &[&format!(">steps={step}<")]);
        assert_contains(&cells, &[&format!(">labels=3 steps={step}<")]);
    }

    let trial = "datasets = ['street']\nmethods = ['forest']\nseeds = 1\nrenders = false\n\
                 [set]\nscene_points = 2000\nlabels = 2\ncolour = ['on', 'off']";
    workspace.write("trial.toml", trial);
    assert_eq!(workspace.run(Registry::built_in()).finished, 2);
    assert!(!has(&workspace, "sweep-colour.pdf") && !has(&workspace, "class-f-part-2.pdf"));
}

#[test]
fn rounds_are_scored_and_only_tracing_pays_for_the_cutoff() {
    let trial = "datasets = ['yard']\nseeds = 2";
    let workspace = Workspace::new(trial);
    let files = || {
        ["accepted-f.png", "cutoff-f.png", "stages.png", "rounds.csv"]
            .map(|file| has(&workspace, file))
    };
    workspace.run(gradual());
    assert_eq!(files(), [true, false, false, false]);
    assert_contains(&workspace.output("accepted-f.svg"), &["dropped_k_dist"]);

    workspace.write("trial.toml", &format!("{trial}\ntrace = ['gradual']"));
    let tally = workspace.run(gradual());
    assert_eq!((tally.finished, tally.reused, files()), (2, 4, [true; 4]));
    let first_draw = |column| workspace.column("rounds.csv", column)[..2].to_vec();
    // After the first round 5 points of roof are left. As ground they cost F 90/95 and 0.
    assert_eq!(first_draw("share_labelled"), ["93.7500", "100.0000"]);
    assert_eq!(first_draw("accepted_mean_f"), ["100.0000"; 2]);
    assert_eq!(first_draw("mean_f_if_stopped"), ["47.3684", "100.0000"]);
    assert_eq!(first_draw("dropped_k_dist"), ["false", "true"]);

    workspace.write("trial.toml", trial);
    assert_eq!(workspace.run(gradual()).reused, 6);
}

#[test]
fn a_shared_run_is_done_once_and_tracing_tells_what_a_cutoff_would_score() {
    let trial = "datasets = ['street']\nmethods = ['pseudo-dist']\nseeds = 1\nrenders = false\n\
                 [set]\nscene_points = 4000\nlabels = 2\nepoch = 64\nfallback = 50\nthreshold = 0.6\ncutoff = 0.5";
    let workspace = Workspace::new(&format!("trace = ['pseudo-dist']\n{trial}"));
    workspace.write("plain.toml", trial);
    let exit = workspace.command("run plain.toml trial.toml --device cpu");
    assert_contains(
        &String::from_utf8(exit.stderr).unwrap(),
        &["plain: 1 runs done", "trial: 0 runs done, 1 reused"],
    );
    let if_stopped = workspace.column("rounds.csv", "mean_f_if_stopped");
    assert!(if_stopped.len() > 1);

    // Runs that nothing traces must agree, at the end and after the first round.
    let untraced = Workspace::new(&trial.replace("cutoff = 0.5", "cutoff = [0, 0.5]"));
    untraced.stdout("run trial.toml --device cpu");
    let traced = [
        if_stopped[0].clone(),
        workspace.column("scores.csv", "mean_f").remove(0),
    ];
    assert_eq!(untraced.column("scores.csv", "mean_f"), traced);
}

#[test]
fn the_page_holds_everything_and_refers_to_nothing() {
    let workspace = Workspace::new("datasets = ['yard']\nseeds = 3");
    workspace.run(small_methods());
    let page = workspace.output("index.html");
    assert_contains(
        &page,
        &[
            "47.4 ± 0.0",
            "src=\"data:image/png;base64,",
            "<figcaption>Mean F against time on yard",
            "<b>+52.6</b><br><small>+52.6 to +52.6",
            "Confusion matrices",
            "flavour=plain labels=15 radius=0.5 steps=1",
            env!("CARGO_PKG_VERSION"),
        ],
    );
    assert_eq!(
        page.matches("src=").count(),
        page.matches("src=\"data:").count()
    );
    assert!(!page.contains("<script") && !page.contains(workspace.path("").to_str().unwrap()));
    assert_eq!(
        workspace.column("differences.csv", "mean_f_difference"),
        ["-52.6316", "52.6316"]
    );
}

#[test]
fn renders_say_when_their_scene_is_gone_or_changed() {
    let workspace = Workspace::new("datasets = ['yard']\nseeds = 1");
    workspace.run(small_methods());
    let report = |data_dir: &str| {
        let exit = workspace.command(&format!(
            "report results --catalogue catalogue.toml --data-dir {data_dir}"
        ));
        assert!(exit.status.success());
        String::from_utf8(exit.stderr).unwrap()
    };
    assert!(!report("data").contains("warning"));

    workspace.write("nowhere/other", "");
    assert_contains(
        &report("nowhere"),
        &["warning: cannot draw yard", "nowhere"],
    );
    let page = workspace.output("index.html");
    assert_contains(
        &page,
        &["could not be loaded", "an earlier report of the same runs"],
    );
    assert!(has(&workspace, "labels.png") && !page.contains("nowhere"));

    fs::remove_dir_all(workspace.path("results/trial")).unwrap();
    workspace.write(SCAN, &scan().replacen("0.5 0 0", "0.6 0 0", 1));
    assert_contains(&report("data"), &["have changed since"]);
    assert!(!has(&workspace, "labels.png"));
}

#[test]
fn a_method_that_needs_colour_is_not_applicable_without_it() {
    let colourful = MethodEntry::new("colourful", |_: &mut Radius, setup| {
        setup.require_colour();
        Ok(nearest)
    });
    let workspace = Workspace::new("datasets = ['yard']\nseeds = 1");
    let tally = workspace.run(small_methods().with_entry(colourful));
    assert_eq!((tally.finished, tally.failed), (2, 0));
    assert_eq!(
        workspace.column("scores.csv", "status")[2],
        "not applicable: the scene has no colour"
    );
    assert_contains(
        &workspace.output("table.md"),
        &["| 0 of 1 | not applicable |"],
    );
}
