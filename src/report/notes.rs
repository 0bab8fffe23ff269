//! The notes under the tables, in every format.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use itertools::Itertools;

use super::legend::{grouped, short_names};
use super::summary::{Block, Row};
use crate::experiment::store::{Manifest, Run};
use crate::experiment::{LABELS, Preset};
use crate::metrics::Undefined;

/// How much a table shows, and so which notes it needs. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Detail {
    /// One score for each row and scene.
    Scenes,
    /// The scores of each class.
    Classes,
    /// Times as well.
    Times,
}

pub(super) fn undefined(row: &Row, class: usize) -> BTreeSet<Undefined> {
    row.finished()
        .filter(|_| row.has_class(class))
        .filter_map(|draw| draw.confusion.class(class).undefined)
        .collect()
}

/// A mark as in Yao's Tables 3 and 4, and what it means.
pub(super) fn footnote(why: Undefined) -> (&'static str, &'static str) {
    match why {
        Undefined::NoneCorrect => ("*1", "no point of the class was predicted correctly"),
        Undefined::NonePredicted => ("*2", "the class was not predicted at all"),
    }
}

/// The notes of tables that show `blocks`.
pub(super) fn notes(manifest: &Manifest, blocks: &[&Block], detail: Detail) -> Vec<String> {
    let rows = || blocks.iter().flat_map(|block| &block.rows);
    let mut notes = IndexSet::from(["Scores are in per cent, as mean ± standard deviation over the draws. The drawn points are not scored.".to_owned()]);
    notes.extend(manifest.preset.map(|preset| match preset {
Preset::Quick => "Preset: quick. The defaults suit a laptop, and for the networks they are not the papers' settings.".to_owned(),
Preset::Paper => "Preset: paper. Each method has its paper's settings, except where the experiment or --set gave others.".to_owned(),
}));
    let defaults = rows()
        .map(Row::run)
        .filter(|run| !run.shown.contains_key(LABELS));
    for (labels, runs) in grouped(defaults, |run| &run.key.params[LABELS]) {
        let place = |run: &Run| match run.scene.split {
            Some(_) => "the training scenes".to_owned(),
            None => run.scene.name.clone(),
        };
        let scenes = grouped(runs, place).keys().join(", ");
        notes.insert(format!(
            "Settings not shown are at their defaults, which include {labels} labels per class on {scenes}."
        ));
    }
    if detail >= Detail::Classes && rows().any(|row| row.mean_f_in_view().is_some()) {
        notes.insert("F in view is the mean F over the points that fall inside some photograph, hidden or not.".to_owned());
    }
    if rows().any(|row| row.run().labels.is_some()) {
        notes.extend(match detail {
            Detail::Times => vec!["Labels is the number of labelled points. A share is of the raw points that have a class.".to_owned()],
            _ => rows().filter_map(|row| {
                let (run, count) = (row.run(), row.run().labels?);
                Some(format!("On {}, labels={} is {count} labelled points.", run.scene.name, run.value(LABELS)?))
            }).collect(),
        });
    }
    if detail == Detail::Times {
        if rows()
            .flat_map(Row::finished)
            .any(|draw| draw.fit_seconds.is_some())
        {
            notes.insert("With training scenes, a run is fitting one model and applying it to every test scene.".to_owned());
        }
        notes.insert("Seconds are the mean for one run, with the whole cost of any work that it shared with others.".to_owned());
        for draw in rows().flat_map(Row::finished) {
            notes.insert(format!(
                "Times on {}: threads={}. scores.csv has the build of each run.",
                draw.device_name, draw.threads
            ));
        }
    }
    for row in rows() {
        if row
            .finished_runs()
            .any(|(run, _)| manifest.is_from_another_build(run))
        {
            notes.insert(format!("{} on {}: some runs were made by other code than the latest command's. Its builds: {}.", row.label(), row.run().scene.name, row.builds()));
        }
    }
    for block in blocks {
        let (scene, name) = (&block.scene, &block.scene.name);
        let stand_in = scene.stand_in.as_ref();
        notes.extend(stand_in.map(|note| format!("{name} is a stand-in: {note}.")));
        notes.extend(
            scene
                .is_tuning
                .then(|| format!("Defaults were chosen on {name}."))
                .filter(|_| detail >= Detail::Classes),
        );
        notes.extend(scene.split.as_ref().map(|split| {
            format!("{name}: labels are drawn on {}, and the scores are from one confusion matrix over all raw points of the test scenes.", split.train.join(", "))
        }));
        notes.extend(scene.note.as_ref().map(|note| format!("{name}: {note}.")));
        match &scene.missing {
            Some(reason) => notes.extend([format!("Not run: {reason}")]),
            None if detail == Detail::Scenes => {}
            None => notes.extend(row_notes(block, detail)),
        }
        notes.extend(block.rows.iter().filter_map(|row| {
            let note = row
                .published()
                .filter(|_| detail >= Detail::Classes)?
                .figures
                .note
                .as_ref()?;
            Some(format!("{} on {name}: in the paper, {note}.", row.label()))
        }));
        let credit = scene.credit.as_ref();
        notes.extend(credit.map(|credit| format!("Data of {name}: {credit}.")));
    }
    let papers = rows()
        .filter_map(Row::published)
        .filter(|_| detail >= Detail::Classes);
    notes.extend(papers.map(|paper| format!("Paper: {}.", paper.table.source)));
    notes.into_iter().collect()
}

fn row_notes(block: &Block, detail: Detail) -> Vec<String> {
    let rows = block.rows.iter().collect_vec();
    let note =
        |subject: &str, remark: &str| format!("{subject}: {}.", remark.trim_end_matches('.'));
    let mut notes = rows
        .iter()
        .flat_map(|row| footnotes(block, row))
        .collect_vec();
    let remarks = rows
        .iter()
        .enumerate()
        .flat_map(|(index, row)| {
            remarks(row, detail)
                .into_iter()
                .map(move |remark| (index, remark))
        })
        .collect_vec();
    let names = short_names(&rows, "");
    // A compact table has one scene.
    let place = (detail == Detail::Times).then(|| format!(" on {}", block.scene.name));
    for (remark, peers) in grouped(&remarks, |(_, remark)| remark) {
        let subject = peers.iter().map(|(index, _)| &names[*index]).join(", ");
        notes.push(note(
            &(subject + place.as_deref().unwrap_or_default()),
            remark,
        ));
    }
    notes
}

fn footnotes(block: &Block, row: &Row) -> Vec<String> {
    let reasons = (0..block.scene.classes.len()).flat_map(|class| undefined(row, class));
    let printed = |class: &String| row.published()?.f(class);
    let printed = block.scene.classes.iter().filter_map(printed).join("");
    let in_print = [Undefined::NoneCorrect, Undefined::NonePredicted]
        .into_iter()
        .filter(|&why| printed.contains(footnote(why).0));
    reasons
        .chain(in_print)
        .map(footnote)
        .map(|(mark, meaning)| {
            format!("{mark} In some draw {meaning}, so its F is undefined and counts 0.")
        })
        .collect()
}

fn remarks(row: &Row, detail: Detail) -> Vec<String> {
    let mut remarks = Vec::from_iter(row.problems().into_iter().map(String::from));
    remarks.extend(row.run().caveat.clone());
    let unclassified = row.spread(|draw| draw.confusion.unclassified());
    if let Some(share) = unclassified
        .map(|share| share.mean)
        .filter(|&share| share > 0.0)
    {
        let share = match share {
            ..0.01 => "under 0.01".to_owned(),
            share => format!("{share:.2}"),
        };
        remarks.push(format!(
            "{share}% of the points got no class, and count as misses"
        ));
    }
    if let Some(runs @ 2..) = row
        .max_concurrent_runs()
        .filter(|_| detail == Detail::Times)
    {
        remarks.push(format!(
            "timed with up to {runs} runs going at once, so a run alone may be faster"
        ));
    }
    remarks
}
