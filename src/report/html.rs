//! The page: one file that holds the whole report, and needs no script and no network.

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexSet;

use super::document::{Document, TEXT_COLUMNS};
use super::figure::Figure;
use super::paired::{Difference, rivals};
use super::summary::{Block, Row, Summary};
use super::{one_line, spell};
use crate::experiment::store::Measurement;

/// `missed` are sentences about the renders that are lacking.
pub(super) fn render(
    summary: &Summary,
    document: &Document,
    figures: &[Figure],
    missed: &[String],
) -> String {
    let by_block = |intro: &str, part: fn(&Block) -> Option<String>| {
        let headed = |block| {
            Some(format!(
                "<h3>{}</h3>\n{}",
                escape(&Block::heading(block)),
                part(block)?
            ))
        };
        let parts: String = summary.blocks.iter().filter_map(headed).collect();
        if parts.is_empty() {
            parts
        } else {
            format!("<p>{intro}</p>\n{parts}")
        }
    };
    let mut sections = vec![("Tables", tables(document))];
    sections.extend(
        figures
            .iter()
            .map(|figure| (figure.heading.as_str(), embed(figure))),
    );
    sections.extend([
        ("Renders", missed.iter().map(|sentence| format!("<p>{}</p>\n", escape(sentence))).collect()),
        ("Paired differences", by_block(
            "The mean F of the row less that of the column, over the seeds that both finished, with its 95% confidence \
             interval by Student's t. Bold: the interval leaves out 0. It covers the choice of draws on this scene, not \
             other scenes, and is not corrected for the number of comparisons. In a long table, rows are compared only with \
             the best.",
            differences,
        )),
        ("Confusion matrices", by_block(
            "Per cent of each true class (row) that was given each class (column), over all draws.",
            confusions,
        )),
        ("What was run", by_block("Every resolved value, and what else a stored run must match to be reused.", provenance)),
    ]);
    sections.retain(|(_, content)| !content.is_empty());

    let (mut links, mut body) = (String::new(), String::new());
    for (number, (heading, content)) in sections.iter().enumerate() {
        let heading = escape(heading);
        links += &format!("<a href=\"#part{number}\">{heading}</a>\n");
        body += &format!("<h2 id=\"part{number}\">{heading}</h2>\n{content}");
    }
    let (title, style) = (escape(&document.title), include_str!("page.css"));
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<link rel=\"icon\" href=\"data:,\">\n\
         <title>{title}</title>\n<style>\n{style}</style>\n</head>\n<body>\n<h1>{title}</h1>\n<nav>\n{links}</nav>\n{body}</body>\n</html>\n"
    )
}

fn tables(document: &Document) -> String {
    let mut html = String::new();
    for one in &document.tables {
        let rows = one.rows.iter().map(|row| cells("td", row, TEXT_COLUMNS));
        html += &format!("<h3>{}</h3>\n", escape(&one.caption));
        html += &table(&one.header, TEXT_COLUMNS, rows);
    }
    let notes: String = document
        .notes
        .iter()
        .map(|note| format!("<li>{}</li>\n", escape(note)))
        .collect();
    format!("{html}<ul>\n{notes}</ul>\n")
}

fn embed(figure: &Figure) -> String {
    figure.svg.clone().unwrap_or_else(|| {
        let (heading, png) = (escape(&figure.heading), BASE64_STANDARD.encode(&figure.png));
        format!("<img alt=\"{heading}\" src=\"data:image/png;base64,{png}\">\n")
    })
}

fn differences(block: &Block) -> Option<String> {
    let rivals = rivals(block);
    let number = |row: &Row| {
        format!(
            "({})",
            1 + block
                .scored()
                .take_while(|other| !std::ptr::eq(*other, row))
                .count()
        )
    };
    let cell = |difference: Difference| {
        let tag = if difference.is_clear() { "b" } else { "span" };
        let interval = difference
            .interval
            .map_or("one draw".to_owned(), |[low, high]| {
                format!("{low:+.1} to {high:+.1}")
            });
        format!(
            "<{tag}>{:+.1}</{tag}><br><small>{interval}</small>",
            difference.mean
        )
    };
    let line = |row| {
        let against = |rival: &&Row| {
            format!(
                "<td>{}</td>",
                Difference::between(row, rival)
                    .map(cell)
                    .unwrap_or_default()
            )
        };
        cells("td", &[format!("{} {}", number(row), row.label())], 1)
            + &rivals.iter().map(against).collect::<String>()
    };
    let header: Vec<_> = [String::new()]
        .into_iter()
        .chain(rivals.iter().map(|rival| number(rival)))
        .collect();
    block
        .scored()
        .nth(1)
        .map(|_| table(&header, 1, block.scored().map(line)))
}

fn confusions(block: &Block) -> Option<String> {
    let classes = &block.scene.classes;
    let header = [&[String::new()], &classes[..], &["no label".to_owned()]].concat();
    let matrix = |(place, row): (usize, &Row)| {
        let line = |(class, name): (usize, &String)| {
            let count = |given: usize| {
                row.finished()
                    .map(|draw| draw.confusion.row(class)[given])
                    .sum::<u64>()
            };
            let counts: Vec<_> = (0..=classes.len()).map(count).collect();
            let total = counts.iter().sum::<u64>().max(1) as f64;
            let shaded = counts.iter().map(|&count| match count as f64 / total {
                0.0 => "<td></td>".to_owned(),
                share => format!(
                    "<td style=\"background:#44aa99{:02x}\">{:.1}</td>",
                    (255.0 * share) as u8,
                    100.0 * share
                ),
            });
            cells("th", std::slice::from_ref(name), 1) + &shaded.collect::<String>()
        };
        format!(
            "<details{}><summary>{}</summary>\n{}</details>\n",
            if place == 0 { " open" } else { "" },
            escape(&row.legend()),
            table(&header, 1, classes.iter().enumerate().map(line))
        )
    };
    block
        .scored()
        .next()
        .map(|_| block.scored().enumerate().map(matrix).collect())
}

fn provenance(block: &Block) -> Option<String> {
    let header = [
        "Method",
        "Parameters",
        "Seeds",
        "Device",
        "Threads",
        "Version",
        "Build",
    ]
    .map(String::from);
    let line = |row: &Row| {
        let distinct = |of: fn(&Measurement) -> String| {
            Vec::from_iter(row.finished().map(of).collect::<IndexSet<_>>()).join(", ")
        };
        let seeds: Vec<_> = row
            .finished_runs()
            .map(|(run, _)| run.key.seed.to_string())
            .collect();
        let texts = [
            row.run().key.method.clone(),
            spell(&row.run().key.params),
            seeds.join(", "),
            distinct(|draw| draw.device_name.clone()),
            distinct(|draw| draw.threads.to_string()),
            distinct(|draw| draw.version.clone()),
            row.builds(),
        ];
        cells("td", &texts, header.len())
    };
    let hash = escape(&block.scored().next()?.run().key.scene);
    Some(format!(
        "<p>Hash of the data: <code>{hash}</code></p>\n{}",
        table(&header, header.len(), block.scored().map(line))
    ))
}

/// `rows` are the cells of each, as HTML. The first `text_columns` are set left.
fn table(header: &[String], text_columns: usize, rows: impl Iterator<Item = String>) -> String {
    let rows: String = rows.map(|cells| format!("<tr>{cells}</tr>\n")).collect();
    let header = cells("th", header, text_columns);
    format!("<div class=\"wide\"><table>\n<thead><tr>{header}</tr></thead>\n{rows}</table></div>\n")
}

fn cells(tag: &str, texts: &[String], text_columns: usize) -> String {
    let cell = |(column, text): (usize, &String)| {
        let class = if column < text_columns {
            " class=\"text\""
        } else {
            ""
        };
        format!("<{tag}{class}>{}</{tag}>", escape(text))
    };
    texts.iter().enumerate().map(cell).collect()
}

fn escape(text: &str) -> String {
    one_line(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
