//! The CSV files. An empty cell is a figure that does not exist.

use indexmap::IndexSet;

use super::paired::{Difference, rivals};
use super::summary::{Attempt, Row, Spread, Summary};
use super::{one_line, spell};
use crate::experiment::store::{Measurement, Run};
use crate::metrics::Confusion;

const RUN_COLUMNS: &str = "dataset,method,params,seed";
const ORIGIN_COLUMNS: &str = "device,simulated,stand_in,build";

/// A row for each run.
pub(super) fn scores(summary: &Summary) -> String {
    let row = |Attempt { run, result }: &Attempt| {
        let status = text(result.as_ref().err().map_or("ok", String::as_str));
        let score = |of: fn(&Measurement) -> f64| number(result.as_ref().ok().map(of));
        let scores = [
            score(|draw| draw.confusion.mean_f()),
            score(|draw| draw.confusion.overall_accuracy()),
            score(|draw| draw.confusion.mean_iou()),
            score(|draw| draw.seconds),
            score(|draw| draw.confusion.unclassified()),
            number(result.as_ref().ok().and_then(Measurement::mean_f_in_view)),
        ];
        let concurrent_runs = result
            .as_ref()
            .map(|draw| draw.concurrent_runs.to_string())
            .unwrap_or_default();
        [
            &run_cells(run)[..],
            &[status],
            &scores,
            &[concurrent_runs],
            &origin_cells(run),
        ]
        .concat()
    };
    let header = format!(
        "{RUN_COLUMNS},status,mean_f,overall_accuracy,mean_iou,seconds,unclassified,mean_f_in_view,concurrent_runs,{ORIGIN_COLUMNS}"
    );
    sheet(
        header.split(',').map(String::from).collect(),
        summary.attempts().map(row),
    )
}

/// A row for each class of each finished run.
pub(super) fn class_scores(summary: &Summary) -> String {
    let finished = summary
        .attempts()
        .filter_map(|Attempt { run, result }| Some((run, result.as_ref().ok()?)));
    let rows = finished.flat_map(|(run, draw)| {
        run.scene.classes.iter().enumerate().map(|(class, name)| {
            let scores = draw.confusion.class(class);
            let scores = [scores.precision, scores.recall, scores.f, scores.iou]
                .map(Some)
                .map(number);
            [
                &run_cells(run)[..],
                &[text(name)],
                &scores,
                &origin_cells(run),
            ]
            .concat()
        })
    });
    let header = format!("{RUN_COLUMNS},class,precision,recall,f,iou,{ORIGIN_COLUMNS}");
    sheet(header.split(',').map(String::from).collect(), rows)
}

/// A row for each method and its settings, over the draws.
pub(super) fn table(summary: &Summary) -> String {
    let classes: IndexSet<_> = summary
        .blocks
        .iter()
        .flat_map(|block| &block.scene.classes)
        .collect();
    let row = |row: &Row| {
        let run = row.run();
        let problems = Vec::from_iter(row.problems()).join("; ");
        let status = if problems.is_empty() { "ok" } else { &problems };
        let mut cells = [&run.scene.name, &run.key.method, &spell(&run.shown), status]
            .map(text)
            .to_vec();
        cells.push(row.finished().count().to_string());
        cells.extend(spread(row.mean_f()));
        cells.extend(
            [
                row.published().map(|published| published.figures.mean_f),
                row.difference(),
            ]
            .map(number),
        );
        cells.extend(spread(row.spread(|draw| draw.confusion.overall_accuracy())));
        cells.extend(spread(row.spread(|draw| draw.confusion.mean_iou())));
        cells.extend(spread(row.mean_f_in_view()));
        cells.extend(spread(row.spread(|draw| draw.seconds)));
        cells.push(
            row.finished()
                .map(|draw| draw.concurrent_runs)
                .max()
                .map(|runs| runs.to_string())
                .unwrap_or_default(),
        );
        let [device, simulated, stand_in, _] = origin_cells(run);
        cells.extend([device, simulated, stand_in, row.builds()]);
        for &name in &classes {
            let class = run.scene.classes.iter().position(|class| class == name);
            cells.extend(spread(class.and_then(|class| row.class_f(class))));
        }
        cells
    };
    let header = format!(
        "dataset,method,settings,status,draws,mean_f,mean_f_sd,paper_mean_f,difference,overall_accuracy,\
         overall_accuracy_sd,mean_iou,mean_iou_sd,mean_f_in_view,mean_f_in_view_sd,seconds,seconds_sd,concurrent_runs,{ORIGIN_COLUMNS}"
    );
    let of_classes = classes
        .iter()
        .flat_map(|class| [format!("f_{class}"), format!("f_{class}_sd")]);
    let header = header
        .split(',')
        .map(String::from)
        .chain(of_classes.map(|column| text(&column)));
    sheet(header.collect(), summary.rows().map(row))
}

/// A row for each pair of rows that is compared.
pub(super) fn differences(summary: &Summary) -> String {
    let mut rows = Vec::new();
    for block in &summary.blocks {
        for rival in rivals(block) {
            rows.extend(block.scored().filter_map(|row| {
                let Difference {
                    draws,
                    mean,
                    interval,
                } = Difference::between(row, rival)?;
                let names = [block.heading(), row.label(), rival.label()].map(|name| text(&name));
                let figures = [
                    Some(mean),
                    interval.map(|ends| ends[0]),
                    interval.map(|ends| ends[1]),
                ];
                Some([&names[..], &[draws.to_string()], &figures.map(number)].concat())
            }));
        }
    }
    let header = "scene,row,less,draws,mean_f_difference,low_95,high_95";
    sheet(
        header.split(',').map(String::from).collect(),
        rows.into_iter(),
    )
}

/// A row for each round of each traced run, if there is any.
pub(super) fn rounds(summary: &Summary) -> Option<String> {
    let mut rows = Vec::new();
    for block in &summary.blocks {
        let traced = block
            .scored()
            .filter(|row| row.is_traced(&summary.manifest.traced));
        for (run, draw) in traced.flat_map(Row::finished_runs) {
            rows.extend(draw.rounds.iter().zip(1_usize..).map(|(round, count)| {
                let figures = [
                    Some(block.share(round)),
                    Some(round.accepted.mean_f()),
                    round.if_stopped.as_ref().map(Confusion::mean_f),
                ];
                let state = [count.to_string(), round.flags["dropped_k_dist"].to_string()];
                [
                    &run_cells(run)[..],
                    &state,
                    &figures.map(number),
                    &origin_cells(run),
                ]
                .concat()
            }));
        }
    }
    let header = format!(
        "{RUN_COLUMNS},round,dropped_k_dist,share_labelled,accepted_mean_f,mean_f_if_stopped,{ORIGIN_COLUMNS}"
    );
    (!rows.is_empty()).then(|| {
        sheet(
            header.split(',').map(String::from).collect(),
            rows.into_iter(),
        )
    })
}

fn run_cells(run: &Run) -> [String; 4] {
    [
        text(&run.scene.name),
        text(&run.key.method),
        spell(&run.key.params),
        run.key.seed.to_string(),
    ]
}

fn origin_cells(run: &Run) -> [String; 4] {
    [
        run.key.device.clone(),
        run.scene.is_simulated.to_string(),
        text(run.scene.stand_in.as_deref().unwrap_or_default()),
        run.key.build.clone(),
    ]
}

fn text(text: &str) -> String {
    crate::formats::csv::guarded(&one_line(text))
}

fn number(value: Option<f64>) -> String {
    value.map(|value| format!("{value:.4}")).unwrap_or_default()
}

fn spread(spread: Option<Spread>) -> [String; 2] {
    [
        spread.map(|spread| spread.mean),
        spread.and_then(|spread| spread.deviation),
    ]
    .map(number)
}

fn sheet(header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in [header].into_iter().chain(rows) {
        writer
            .write_record(row)
            .expect("every row is as long as the header");
    }
    String::from_utf8_lossy(&writer.into_inner().expect("writing to memory cannot fail"))
        .into_owned()
}
