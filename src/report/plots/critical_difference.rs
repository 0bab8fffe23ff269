//! The critical-difference diagram: methods by mean rank, with a bar across those that do not differ (Demšar 2006).

use super::look::Look;
use super::panel::Plot;
use crate::report::across::Across;
use crate::report::drawing::font::{self, LINE};
use crate::report::drawing::{Anchor, BLACK, Drawing, Pen};
use crate::report::figure::COLUMN;
use crate::report::text::or_empty;

/// More would make it too tall for a page.
const MAX_METHODS: usize = 40;
const MARGIN: f64 = 4.0;
/// The most of the width that names take.
const MAX_NAME_SHARE: f64 = 0.45;
const BAR_SPACING: f64 = 5.0;
const MIN_TICK_SPACING: f64 = 14.0;
const THIN: Pen = Pen::solid(BLACK, 0.5);
const BAR: Pen = Pen::solid(BLACK, 2.2);

/// Names are all on the left, best first, since a column has no room for settings on both sides.
pub(super) fn plot(across: &Across) -> Option<Plot> {
    let ranking = across.ranking.as_ref()?;
    let (order, names) = (ranking.order(), across.short_names());
    if order.len() > MAX_METHODS {
        return None;
    }
    let wrap = |name: &String| font::wrap(name, MAX_NAME_SHARE * COLUMN);
    let names = Vec::from_iter(names.iter().map(wrap));
    let names_end = MARGIN + font::max_width(names.iter().flatten());
    let ranks_end = names_end + MARGIN + font::width(&format!("({}.00)", order.len()));
    let (left, right) = (ranks_end + 3.0 * MARGIN, COLUMN - 2.0 * MARGIN);
    let x = |rank: f64| left + (right - left) * (rank - 1.0) / (order.len() - 1) as f64;
    let x_of = |place: usize| x(ranking.mean_ranks[order[place]]);

    let mut drawing = Drawing::new(COLUMN);
    drawing.paragraph(&across.mark());
    // With too few scenes a bar would join all methods, however far apart they are.
    let (groups, bars) = if ranking.can_differ() {
        (
            ranking.groups(),
            " A thick bar joins rows of which no two differ significantly.",
        )
    } else {
        drawing.paragraph("Too few scenes to test which pairs differ");
        (Vec::new(), "")
    };
    let axis = drawing.height + 2.0 * LINE + 6.0;
    drawing.text(
        "Mean rank",
        [left.midpoint(right), axis - 1.5 * LINE - 4.0],
        Anchor::Middle,
    );
    drawing.line([[left, axis], [right, axis]], THIN);
    let step = (MIN_TICK_SPACING / (x(2.0) - x(1.0))).ceil();
    for rank in (1..=order.len()).step_by(step as usize) {
        let at = x(rank as f64);
        drawing.line([[at, axis], [at, axis - 2.5]], THIN);
        drawing.text(
            &rank.to_string(),
            [at, axis - 0.5 * LINE - 3.0],
            Anchor::Middle,
        );
    }

    drawing.height = axis + BAR_SPACING * (groups.len() + 1) as f64;
    let lines = Vec::from_iter(across.complete());
    for (place, &method) in order.iter().enumerate() {
        let height = LINE * names[method].len() as f64 + 2.0;
        let (y, look) = (
            drawing.height + height / 2.0,
            Look::of(&lines[method].rows[0].run().key.method),
        );
        let pen = Pen {
            width: 0.7,
            ..look.pen
        };
        drawing.line(
            [
                [x_of(place), axis],
                [x_of(place), y],
                [ranks_end + MARGIN, y],
            ],
            pen,
        );
        look.mark(&mut drawing, [x_of(place), y]);
        drawing.lines(&names[method], [names_end, y], Anchor::End);
        drawing.text(
            &format!("({:.2})", ranking.mean_ranks[method]),
            [ranks_end, y],
            Anchor::End,
        );
        drawing.height += height;
    }
    for (group, level) in groups.into_iter().zip(1..) {
        let y = axis + BAR_SPACING * f64::from(level);
        drawing.line(
            [[x_of(group.start) - 2.0, y], [x_of(group.end - 1) + 2.0, y]],
            BAR,
        );
    }
    drawing.height += MARGIN;
    Some(Plot {
        caption: format!(
            "Mean rank over {} scenes.{bars} {}",
            across.scenes.len(),
            or_empty(across.tests())
        ),
        parts: vec![drawing],
    })
}
