//! The HTML page: one file that holds the whole report, and needs no script and no network.

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexSet;
use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::document::Document;
use super::figure::Figure;
use super::paired::{Difference, baselines};
use super::summary::{Block, Row, Summary};
use super::table::TEXT_COLUMNS;
use super::text::key_values;
use crate::experiment::store::Measurement;

const DIFFERENCES: &str = "The mean F of the row less that of the column, over the seeds that both finished, with its \
    95% confidence interval by Student's t. Bold: the interval leaves out 0. It covers the choice of draws on this \
    scene, not other scenes, and is not corrected for the number of comparisons. In a long table, rows are compared \
    only with the best.";
const CONFUSIONS: &str =
    "Per cent of each true class (row) that was given each class (column), over all draws.";
const PROVENANCE: &str =
    "Every resolved value, and what else a stored run must match to be reused.";

/// `opening` is the summary of several scenes. `notices` say which renders are missing. The line breaks keep the diffs of committed pages small.
pub(super) fn render(
    summary: &Summary,
    opening: Option<&Document>,
    document: &Document,
    figures: &[Figure],
    notices: &[String],
) -> String {
    let per_scene = |intro: &str, part: fn(&Block) -> Option<Markup>| {
        let headed = |block: &Block| Some(html! { h3 { (block.heading()) } "\n" (part(block)?) });
        let parts = summary.blocks.iter().filter_map(headed).collect_vec();
        html! { @if !parts.is_empty() { p { (intro) } "\n" @for part in parts { (part) } } }
    };
    let is_opening =
        |figure: &&Figure| opening.is_some_and(|opening| opening.title == figure.heading);
    let (first, figures): (Vec<_>, Vec<_>) = figures.iter().partition(is_opening);
    let first = html! { div.figures { @for figure in first { (embed(figure)) } } };
    let mut sections = Vec::from_iter(
        opening.map(|opening| (&opening.title[..], html! { (tables(opening)) (first) })),
    );
    sections.push(("Tables", tables(document)));
    let kinds = figures.chunk_by(|one, other| one.heading == other.heading);
    sections.extend(kinds.map(|kind| {
        (
            &kind[0].heading[..],
            html! { div.figures { @for figure in kind { (embed(figure)) } } },
        )
    }));
    sections.extend([
        (
            "Renders",
            html! { @for text in notices { p { (text) } "\n" } },
        ),
        ("Paired differences", per_scene(DIFFERENCES, differences)),
        ("Confusion matrices", per_scene(CONFUSIONS, confusions)),
        ("What was run", per_scene(PROVENANCE, provenance)),
    ]);
    sections.retain(|(_, content)| !content.0.is_empty());

    let page = html! {
        (DOCTYPE) "\n"
        html lang="en" { "\n"
            head { "\n"
                meta charset="utf-8"; "\n"
                meta name="viewport" content="width=device-width, initial-scale=1"; "\n"
                link rel="icon" href="data:,"; "\n"
                title { (document.title) } "\n"
                style { "\n" (PreEscaped(include_str!("page.css"))) } "\n"
            } "\n"
            body { "\n"
                h1 { (document.title) } "\n"
                nav { "\n"
                    @for (number, (heading, _)) in sections.iter().enumerate() {
                        a href={ "#part" (number) } { (heading) } "\n"
                    }
                } "\n"
                @for (number, (heading, content)) in sections.iter().enumerate() {
                    section { h2 id={ "part" (number) } { (heading) } "\n" (content) } "\n"
                }
            } "\n"
        } "\n"
    };
    // HTML does not allow control characters, which a user's names may have.
    page.0.replace(|c: char| c.is_control() && c != '\n', " ")
}

fn tables(document: &Document) -> Markup {
    html! {
        @for one in &document.tables {
            h3 { (one.caption) } "\n"
            (table(&one.header, TEXT_COLUMNS, one.rows.iter().map(|row| cells(row, TEXT_COLUMNS))))
        }
        ul { "\n" @for note in &document.notes { li { (note) } "\n" } } "\n"
    }
}

fn embed(figure: &Figure) -> Markup {
    html! {
        figure.plot[figure.vector.is_some()] { "\n"
            @if let Some((svg, _)) = &figure.vector {
                (PreEscaped(svg))
            } @else {
                img alt=(figure.heading)
                    src={ "data:image/png;base64," (BASE64_STANDARD.encode(&figure.png)) }; "\n"
            }
            figcaption {
                (figure.caption) " "
                code { (figure.name) @if figure.vector.is_some() { ".pdf" } @else { ".png" } }
            }
        } "\n"
    }
}

fn differences(block: &Block) -> Option<Markup> {
    block.scored().nth(1)?;
    let baselines = baselines(block);
    let number = |row: &Row| {
        let earlier = block
            .scored()
            .take_while(|other| !std::ptr::eq(*other, row));
        format!("({})", 1 + earlier.count())
    };
    let cell = |difference: Difference| {
        let mean = format!("{:+.1}", difference.mean);
        let interval = difference
            .interval
            .map(|[low, high]| format!("{low:+.1} to {high:+.1}"));
        html! {
            @if difference.is_significant() { b { (mean) } } @else { span { (mean) } }
            br; small { (interval.as_deref().unwrap_or("one draw")) }
        }
    };
    let line = |row: &Row| {
        html! {
            td.text { (number(row)) " " (row.label()) }
            @for baseline in &baselines {
                td { (Difference::between(row, baseline).map(cell).unwrap_or_default()) }
            }
        }
    };
    let mut header = vec![String::new()];
    header.extend(baselines.iter().copied().map(number));
    Some(table(&header, 1, block.scored().map(line)))
}

fn confusions(block: &Block) -> Option<Markup> {
    block.scored().next()?;
    let classes = &block.scene.classes;
    let header = [&[String::new()], &classes[..], &["no label".to_owned()]].concat();
    let line = |row: &Row, class: usize| {
        let count = |predicted: usize| -> u64 {
            row.finished()
                .map(|draw| draw.confusion.row(class)[predicted])
                .sum()
        };
        let total = (0..=classes.len()).map(count).sum::<u64>().max(1) as f64;
        html! {
            th.text { (classes[class]) }
            @for share in (0..=classes.len()).map(|predicted| count(predicted) as f64 / total) {
                @let shade = format!("background:#44aa99{:02x}", (255.0 * share) as u8);
                @if share == 0.0 { td {} } @else { td style=(shade) { (format!("{:.1}", 100.0 * share)) } }
            }
        }
    };
    Some(html! {
        @for (index, row) in block.scored().enumerate() {
            details open[index == 0] {
                summary { (row.label()) " (" (row.run().key.device) ", " (row.finished().count()) " of " (row.draws.len()) " draws)" } "\n"
                (table(&header, 1, (0..classes.len()).map(|class| line(row, class))))
            } "\n"
        }
    })
}

fn provenance(block: &Block) -> Option<Markup> {
    let header = [
        "Method",
        "Parameters",
        "Seeds",
        "Device",
        "Threads",
        "Version",
        "Build",
    ];
    let line = |row: &Row| {
        let distinct = |of: fn(&Measurement) -> String| {
            let values: IndexSet<_> = row.finished().map(of).collect();
            values.iter().join(", ")
        };
        let texts = [
            row.title(),
            key_values(&row.run().key.params),
            row.finished_runs().map(|(run, _)| run.key.seed).join(", "),
            distinct(|draw| draw.device_name.clone()),
            distinct(|draw| draw.threads.to_string()),
            distinct(|draw| draw.version.clone()),
            row.builds(),
        ];
        cells(&texts, header.len())
    };
    Some(html! {
        p { "Hash of the data: " code { (block.scored().next()?.run().key.scene) } } "\n"
        (table(&header, header.len(), block.scored().map(line)))
    })
}

/// `rows` are the cells of each row. The first `text_columns` are left-aligned.
fn table(
    header: &[impl AsRef<str>],
    text_columns: usize,
    rows: impl Iterator<Item = Markup>,
) -> Markup {
    html! {
        div.wide { table { "\n"
            thead { tr {
                @for (column, name) in header.iter().enumerate() {
                    th class=[(column < text_columns).then_some("text")] { (name.as_ref()) }
                }
            } } "\n"
            @for cells in rows { tr { (cells) } "\n" }
        } } "\n"
    }
}

fn cells(texts: &[String], text_columns: usize) -> Markup {
    html! {
        @for (column, text) in texts.iter().enumerate() {
            td class=[(column < text_columns).then_some("text")] { (text) }
        }
    }
}
