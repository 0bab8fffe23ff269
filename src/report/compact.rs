//! The LaTeX tables for a paper: methods by classes for each scene, and methods by scenes for a matrix.

use indexmap::IndexSet;
use itertools::{Itertools, chain};

use super::figure::applicable;
use super::latex::{Float, escape, line, with_fallbacks};
use super::legend::{shared_settings, short_names};
use super::matrix::{Matrix, TUNED, remark};
use super::notes::{Detail, footnote, notes, undefined};
use super::paired::Difference;
use super::plots::draws;
use super::summary::{Block, Row, Spread, Summary};
use super::text::or_empty;

const BOLD: &str = "Bold: the best in its column.";
const DAGGER: &str = "† Significantly below the best mean F (paired t-test over the draws, two-sided, 5% level, \
    not corrected for multiple comparisons).";
/// More classes have their names rotated, if the document has loaded graphicx.
const MAX_LEVEL_NAMES: usize = 7;

pub(super) fn render(summary: &Summary, matrix: Option<&Matrix>, experiment: &str) -> String {
    let matrix = matrix.filter(|matrix| !matrix.scored_columns().is_empty());
    let mut body = or_empty(matrix.map(|matrix| by_scene(summary, matrix, experiment).render()));
    let mut labels = IndexSet::new();
    for block in &summary.blocks {
        if block.scored().next().is_none() {
            body += &format!("% No scores on {}.\n\n", escape(&block.heading()));
            continue;
        }
        let scene = summary.distinction(block, "");
        let label = chain([experiment], scene.as_deref()).join(":");
        // Names that differ only in letters which a label cannot hold are told apart by a number.
        let label = match labels
            .insert(label.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-"))
        {
            true => label,
            false => format!("{label}-{}", body.matches("\\label").count()),
        };
        body += &by_class(summary, block, label).render();
    }
    with_fallbacks(&body)
}

/// As Tables 1 to 4 of Yao et al. (2020).
fn by_class(summary: &Summary, block: &Block, label: String) -> Float {
    let (classes, rows) = (&block.scene.classes, block.rows.iter().collect_vec());
    let has_paper = rows.iter().any(|row| row.published().is_some());
    let has_views = rows.iter().any(|row| row.mean_f_in_view().is_some());
    let means = [
        (true, "OA"),
        (true, "Mean F"),
        (has_paper, "Paper"),
        (has_views, "F in view"),
    ];
    let means = means
        .iter()
        .filter(|(is_shown, _)| *is_shown)
        .map(|(_, name)| name.to_string())
        .collect_vec();
    let (first, last) = (means.len() + 2, means.len() + classes.len() + 1);

    let accuracy = column(block, |row| {
        row.spread(|draw| draw.confusion.overall_accuracy())
    });
    let (mean_f, in_view) = (mean_f(block), column(block, Row::mean_f_in_view));
    let class_f = (0..classes.len())
        .map(|class| column(block, move |row| row.class_f(class)))
        .collect_vec();
    let cells = |(row, name): (&&Row, String)| {
        if row.mean_f().is_none() {
            return line([
                escape(&name),
                format!(
                    "\\multicolumn{{{}}}{{c}}{{{}}}",
                    last - 1,
                    escape(row.absence())
                ),
            ]);
        }
        let class_f = class_f.iter().enumerate().map(|(class, cell)| {
            let marks = undefined(row, class).into_iter().map(|why| footnote(why).0);
            cell(row) + &superscript(&marks.collect::<String>())
        });
        let paper = or_empty(
            row.published()
                .map(|paper| format!("{:.1}", paper.figures.mean_f)),
        );
        let means = [escape(&name), accuracy(row), mean_f(row, "")];
        line(chain!(
            means,
            has_paper.then_some(paper),
            has_views.then(|| in_view(row)),
            class_f
        ))
    };
    let name = |class: &String| match classes.len() > MAX_LEVEL_NAMES {
        true => format!(
            "\\csname\\ifdefined\\rotatebox rotatebox\\else @secondoftwo\\fi\\endcsname{{90}}{{{} }}",
            escape(class)
        ),
        false => escape(class),
    };
    let group = format!(
        "{}\\multicolumn{{{}}}{{c}}{{F of each class}} \\\\\n",
        "& ".repeat(first - 1),
        classes.len()
    );
    let names = line(chain!(
        ["Method".to_owned()],
        means,
        classes.iter().map(name)
    ));
    let lines = rows
        .iter()
        .zip(short_names(&rows, ""))
        .map(cells)
        .collect_vec();
    let mut all = vec![
        key(&lines, &block.scored().collect_vec()),
        "OA is the overall accuracy.".to_owned(),
        shared_settings(&rows),
    ];
    all.extend(notes(&summary.manifest, &[block], Detail::Classes));
    Float {
        caption: format!(
            "{}. Scores (%) on {}.",
            summary.manifest.title,
            block.heading()
        ),
        label,
        columns: format!("l{}", "c".repeat(last - 1)),
        header: format!("{group}\\cline{{{first}-{last}}}\n{names}"),
        rows: lines,
        notes: all,
    }
}

fn by_scene(summary: &Summary, matrix: &Matrix, experiment: &str) -> Float {
    let (columns, mut remarks) = (matrix.scored_columns(), IndexSet::new());
    let scores = matrix.blocks.iter().map(mean_f).collect_vec();
    let mut cell = |row: Option<&Row>, column: usize| {
        let Some(row) = row else {
            return "--".to_owned();
        };
        let mark = match remark(row) {
            remark if remark.is_empty() => remark,
            remark => format!("[{}]", remarks.insert_full(remark).0 + 1),
        };
        match row.mean_f() {
            Some(_) => scores[column](row, &mark),
            None => "--".to_owned() + &superscript(&mark),
        }
    };
    let mut lines = Vec::new();
    for (name, rows) in matrix.named_lines() {
        lines.push(line(chain(
            [escape(&name)],
            columns.iter().map(|&column| cell(rows[column], column)),
        )));
    }
    let headings = columns
        .iter()
        .map(|&column| matrix.column_heading(column))
        .collect_vec();
    let names = headings.iter().map(|[name, _]| escape(name));
    let kinds = headings.iter().map(|[_, kind]| {
        let lines = kind.split_inclusive(", ").map(escape).join("\\\\");
        format!("\\scriptsize\\begin{{tabular}}[t]{{@{{}}c@{{}}}}{lines}\\end{{tabular}}")
    });
    let mut header = line(chain(["Method".to_owned()], names));
    if headings.iter().any(|[_, kind]| !kind.is_empty()) {
        header += &line(chain([String::new()], kinds));
    }
    let scored = matrix.blocks.iter().flat_map(Block::scored).collect_vec();
    let shown = columns
        .iter()
        .map(|&column| &matrix.blocks[column])
        .collect_vec();
    let is_tuned = shown.iter().any(|block| block.scene.is_tuning);
    let remarks = remarks
        .iter()
        .zip(1..)
        .map(|(remark, number)| format!("[{number}] {}.", remark.trim_end_matches('.')));
    let own = chain!(
        [key(&lines, &scored), shared_settings(&scored)],
        is_tuned.then(|| TUNED.to_owned()),
        remarks
    );
    Float {
        caption: format!(
            "{}. Mean F (%) over the whole cloud.",
            summary.manifest.title
        ),
        label: format!("{experiment}:all-scenes"),
        columns: format!("l{}", "c".repeat(columns.len())),
        header,
        notes: own
            .chain(notes(&summary.manifest, &shown, Detail::Scenes))
            .collect(),
        rows: lines,
    }
}

/// Explains the marks that `lines` have.
fn key(lines: &[String], rows: &[&Row]) -> String {
    let has = |mark| lines.iter().any(|line| line.contains(mark));
    applicable([
        (true, &draws(rows)[..]),
        (has("\\textbf"), BOLD),
        (has("\\dagger"), DAGGER),
    ])
}

/// The cells of a column of means. All that print as the highest are bold, if there are rows to compare.
fn column(block: &Block, score: impl Fn(&Row) -> Option<Spread>) -> impl Fn(&Row) -> String {
    let means = block
        .rows
        .iter()
        .filter_map(&score)
        .map(|score| score.mean)
        .collect_vec();
    let best =
        (means.len() > 1).then(|| format!("{:.1}", means.iter().copied().fold(0.0, f64::max)));
    move |row| match or_empty(score(row).map(|score| format!("{:.1}", score.mean))) {
        text if Some(&text) == best.as_ref() => format!("\\textbf{{{text}}}"),
        text => text,
    }
}

/// The cells of mean F, with its deviation, the mark of significance and any further marks.
fn mean_f(block: &Block) -> impl Fn(&Row, &str) -> String {
    let (mean, best) = (column(block, Row::mean_f), block.best());
    move |row, marks| {
        let deviation = row.mean_f().and_then(|f| f.deviation);
        let difference = best.and_then(|best| Difference::between(row, best));
        let is_worse = difference
            .is_some_and(|difference| difference.is_significant() && difference.mean < 0.0);
        let deviation = or_empty(deviation.map(|deviation| format!("\\,$\\pm$\\,{deviation:.1}")));
        let marks = match (is_worse, marks) {
            // Alone it takes no room, so that the numbers stay aligned.
            (true, "") => "\\rlap{$^\\dagger$}".to_owned(),
            (true, _) => superscript(&format!("$\\dagger${marks}")),
            (false, _) => superscript(marks),
        };
        mean(row) + &deviation + &marks
    }
}

fn superscript(text: &str) -> String {
    match text {
        "" => String::new(),
        text => format!("\\textsuperscript{{\\,{text}}}"),
    }
}
