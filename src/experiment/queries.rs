//! Draws in which the method suggests points, and the ground truth answers.

use super::active_learning::suggest;
use super::draw::Draw;
use super::protocol::{Budget, DrawConfig, Strategy};
use crate::datasets::Scene;
use crate::engine::{Context, MethodError, Prepared, execute};

/// The random labels per class from which a suggested draw starts.
const INITIAL_LABELS: usize = 3;
/// A round adds at least this many labels per class.
const MIN_PER_CLASS: usize = 2;
/// Otherwise it adds one per this many labels so far, which keeps the rounds of a large draw few.
const LABELS_PER_QUERY: usize = 8;
/// A point without a true class has no answer, so a scene with such points is asked this many times as much.
const SPARE_QUERIES: usize = 3;

/// The draw of `config` with the points that `method` suggests.
///
/// With `draw=suggested` it starts from a few random labels, and ends with as many as a random draw has.
pub(super) fn with_suggestions<'a>(
    scene: &'a Scene,
    config: &DrawConfig,
    method: &Prepared,
    context: &Context,
) -> Result<Draw<'a>, MethodError> {
    let (classes, seed) = (scene.classes().len(), context.seed());
    let (labels, total) = match (config.strategy, config.labels) {
        (Strategy::Suggested, Budget::PerClass(labels)) => (
            Budget::PerClass(labels.min(INITIAL_LABELS)),
            labels * classes,
        ),
        (_, labels) => (labels, 0),
    };
    let mut draw = Draw::with(scene, &DrawConfig { labels, ..*config }, seed)?;
    let has_unlabelled = scene.truth().contains(&None);
    let ask = |draw: &mut Draw, count: usize| {
        let task = draw.task();
        let output = execute(method, &task, &context.for_draw(seed))?.output;
        let asked = count * if has_unlabelled { SPARE_QUERIES } else { 1 };
        let points = suggest(&task, &output, asked, seed)?;
        Ok::<_, MethodError>(draw.add_suggested(&points, count))
    };
    while let missing @ 1.. = total.saturating_sub(draw.task().labelled.len()) {
        let count = (MIN_PER_CLASS * classes).max(draw.task().labelled.len() / LABELS_PER_QUERY);
        if ask(&mut draw, count.min(missing))? == 0 {
            break;
        }
    }
    for _ in 0..config.suggest_rounds {
        ask(&mut draw, config.suggest_count)?;
    }
    Ok(draw)
}
