//! An even sample of the labelled pieces, for the preview.

use super::cutter::Cut;
use crate::cloud::{Class, Cloud};
use crate::engine::{LabelledPoint, Task};
use crate::labelling::labeller::{Known, Labels};
use crate::labelling::{Destinations, LabelError, Request};
use crate::support::files::write_atomically;

const POINTS: usize = 2_000_000;

#[derive(Default)]
pub(super) struct Sample {
    stride: usize,
    positions: Vec<[f64; 3]>,
    classes: Vec<Option<Class>>,
    confidences: Vec<f32>,
    clicked: Vec<LabelledPoint>,
}

impl Sample {
    /// For a survey of so many `points`.
    pub fn new(points: usize) -> Self {
        Self {
            stride: points.div_ceil(POINTS).max(1),
            ..Self::default()
        }
    }

    pub fn add(&mut self, cut: &Cut, known: &Known, labels: &Labels) {
        let own = cut
            .sources()
            .flat_map(|(_, rows)| rows)
            .filter(|row| row.is_own);
        let sampled = own
            .step_by(self.stride)
            .map(|row| (row.point as usize, None));
        let clicked = known
            .clicked
            .iter()
            .map(|click| (click.point.index, Some(click.point.class)));
        for (point, click) in sampled.chain(clicked) {
            let index = self.positions.len();
            self.clicked
                .extend(click.map(|class| LabelledPoint { index, class }));
            let (origin, offset) = (cut.cloud.origin, cut.cloud.points[point]);
            (self.positions).push([0, 1, 2].map(|axis| origin[axis] + f64::from(offset[axis])));
            self.classes.push(labels.classes[point]);
            self.confidences.push(labels.confidences[point]);
        }
    }

    pub fn write(
        &self,
        request: &Request,
        destinations: &Destinations,
        names: &[String],
    ) -> Result<(), LabelError> {
        if self.positions.is_empty() {
            request
                .context
                .note("there is no preview, as nothing was left to label");
            return Ok(());
        }
        let task = Task {
            cloud: &Cloud::centred(&self.positions),
            classes: names,
            labelled: &self.clicked,
            suggested: 0,
        };
        if let Some((path, png)) =
            destinations.draw(request, task, &self.classes, &self.confidences)
        {
            write_atomically(path, &png?)?;
        }
        Ok(())
    }
}
