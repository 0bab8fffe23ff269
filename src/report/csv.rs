//! The CSV files. An empty cell is a value that does not exist.

use indexmap::IndexSet;
use itertools::{Itertools, chain};

use super::across::{Across, Line};
use super::paired::{Difference, baselines};
use super::summary::{Attempt, Row, Spread, Summary};
use super::text::{key_values, one_line, or_empty};
use crate::experiment::store::{Measurement, Run};
use crate::metrics::Confusion;
use crate::support::collections::sorted_unique;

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
        let concurrent_runs = or_empty(result.as_ref().ok().map(|draw| draw.concurrent_runs));
        let results = chain!([status], scores, [concurrent_runs]);
        chain!(run_cells(run), results, origin_cells(run)).collect()
    };
    let header = format!(
        "{RUN_COLUMNS},status,mean_f,overall_accuracy,mean_iou,seconds,unclassified,mean_f_in_view,concurrent_runs,{ORIGIN_COLUMNS}"
    );
    write(header.split(','), summary.attempts().map(row))
}

/// A row for each class of each finished run.
pub(super) fn class_scores(summary: &Summary) -> String {
    let finished = summary.rows().flat_map(Row::finished_runs);
    let rows = finished.flat_map(|(run, draw)| {
        run.scene
            .classes
            .iter()
            .enumerate()
            .filter(|(class, _)| draw.confusion.support(*class) > 0)
            .map(|(class, name)| {
                let scores = draw.confusion.class(class);
                let scores = [scores.precision, scores.recall, scores.f, scores.iou];
                let scores = scores.map(|score| number(Some(score)));
                chain!(run_cells(run), [text(name)], scores, origin_cells(run)).collect()
            })
    });
    let header = format!("{RUN_COLUMNS},class,precision,recall,f,iou,{ORIGIN_COLUMNS}");
    write(header.split(','), rows)
}

/// A row for each method and its settings, over the draws.
pub(super) fn table(summary: &Summary) -> String {
    let blocks = summary.blocks.iter();
    let classes: IndexSet<_> = blocks.flat_map(|block| &block.scene.classes).collect();
    let row = |row: &Row| {
        let run = row.run();
        let problems = row.problems().iter().join("; ");
        let status = if problems.is_empty() { "ok" } else { &problems };
        let settings = key_values(&run.shown);
        let mut cells = Vec::from([&run.scene.name, &run.key.method, &settings, status].map(text));
        cells.push(row.finished().count().to_string());
        cells.extend(spread(row.mean_f()));
        let paper_mean_f = row.published().map(|published| published.figures.mean_f);
        cells.extend([paper_mean_f, row.difference()].map(number));
        cells.extend(spread(row.spread(|draw| draw.confusion.overall_accuracy())));
        cells.extend(spread(row.spread(|draw| draw.confusion.mean_iou())));
        cells.extend(spread(row.mean_f_in_view()));
        cells.extend(spread(row.spread(|draw| draw.seconds)));
        cells.push(or_empty(row.max_concurrent_runs()));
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
    let class_columns = |class| [text(&format!("f_{class}")), text(&format!("f_{class}_sd"))];
    let header = header.split(',').map(String::from);
    let header = header.chain(classes.iter().flat_map(class_columns));
    write(header, summary.rows().map(row))
}

/// A row for each pair of rows that is compared.
pub(super) fn differences(summary: &Summary) -> String {
    let mut rows = Vec::new();
    for block in &summary.blocks {
        for baseline in baselines(block) {
            rows.extend(block.scored().filter_map(|row| {
                let difference = Difference::between(row, baseline)?;
                let names =
                    [block.heading(), row.label(), baseline.label()].map(|name| text(&name));
                let [low, high] = [0, 1].map(|end| difference.interval.map(|ends| ends[end]));
                let figures = [Some(difference.mean), low, high].map(number);
                Some(chain!(names, [difference.draws.to_string()], figures).collect())
            }));
        }
    }
    let header = "scene,row,less,draws,mean_f_difference,low_95,high_95";
    write(header.split(','), rows)
}

/// A row for each round of each traced run, if there is any.
pub(super) fn rounds(summary: &Summary) -> Option<String> {
    let all_rounds = summary
        .rows()
        .flat_map(Row::finished)
        .flat_map(|draw| &draw.rounds);
    let flags = sorted_unique(all_rounds.flat_map(|round| round.flags.keys()));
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
                let state = chain(
                    [count.to_string()],
                    flags.iter().map(|&flag| or_empty(round.flags.get(flag))),
                );
                let figures = figures.map(number);
                chain!(run_cells(run), state, figures, origin_cells(run)).collect()
            }));
        }
    }
    let columns = [RUN_COLUMNS, "round"]
        .into_iter()
        .flat_map(|names| names.split(','));
    let scores = ["share_labelled", "accepted_mean_f", "mean_f_if_stopped"];
    let header = chain!(
        columns,
        flags.iter().map(|flag| flag.as_str()),
        scores,
        ORIGIN_COLUMNS.split(',')
    );
    (!rows.is_empty()).then(|| write(header, rows))
}

/// A row for each method and its settings, over the scenes.
pub(super) fn across(across: &Across) -> String {
    let row = |line: &Line| {
        let names = [&line.title, &line.settings, &line.device].map(|name| text(name));
        let scores = chain!(
            spread(line.mean_f),
            spread(line.pooled_iou),
            [number(line.mean_rank)]
        );
        chain!(
            names,
            [line.rows.len().to_string()],
            scores,
            [text(&across.mark())]
        )
        .collect()
    };
    let header = "method,settings,device,scenes,mean_f,mean_f_sd,pooled_mean_iou,pooled_mean_iou_sd,mean_rank,note";
    write(header.split(','), across.lines.iter().map(row))
}

/// A row for each pair of ranked rows, if there is any.
pub(super) fn rank_tests(across: &Across) -> Option<String> {
    let (ranking, names) = (across.ranking.as_ref()?, across.short_names());
    let rows = ranking.pairs.iter().map(|pair| {
        let p_values = [ranking.friedman, pair.p, pair.adjusted].map(|p| format!("{p:.4e}"));
        chain!(
            pair.methods.map(|method| text(&names[method])),
            p_values,
            [ranking.differs(pair).to_string()]
        )
        .collect()
    });
    Some(write(
        "row,other,friedman_p,wilcoxon_p,holm_p,differs".split(','),
        rows,
    ))
}

fn run_cells(run: &Run) -> [String; 4] {
    [
        text(&run.scene.name),
        text(&run.key.method),
        key_values(&run.key.params),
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
    or_empty(value.map(|value| format!("{value:.4}")))
}

fn spread(spread: Option<Spread>) -> [String; 2] {
    let deviation = spread.and_then(|spread| spread.deviation);
    [spread.map(|spread| spread.mean), deviation].map(number)
}

fn write(
    header: impl IntoIterator<Item = impl Into<String>>,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in chain([header.into_iter().map_into().collect()], rows) {
        writer
            .write_record(row)
            .expect("every row is as long as the header");
    }
    String::from_utf8_lossy(&writer.into_inner().expect("writing to memory cannot fail"))
        .into_owned()
}

/// A row for each pair of a true class and a label that some scored point of a finished run has.
pub(super) fn confusion(summary: &Summary) -> String {
    let mut rows = Vec::new();
    for (run, draw) in summary.rows().flat_map(Row::finished_runs) {
        let names = Vec::from_iter(run.scene.classes.iter().map(|name| text(name)));
        for (class, truth) in names.iter().enumerate() {
            let counts = draw.confusion.row(class).iter().enumerate();
            rows.extend(
                counts
                    .filter(|&(_, &count)| count > 0)
                    .map(|(label, count)| {
                        let cells = [truth.clone(), or_empty(names.get(label)), count.to_string()];
                        chain!(run_cells(run), cells, origin_cells(run)).collect()
                    }),
            );
        }
    }
    let header = format!("{RUN_COLUMNS},truth,label,points,{ORIGIN_COLUMNS}");
    write(header.split(','), rows)
}
