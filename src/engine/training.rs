//! The clouds from which a method learns a model.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use super::cache::Cache;
use super::context::Context;
use super::density::density;
use super::error::MethodError;
use super::shuffle::Shuffled;
use super::task::{LabelledPoint, Task};
use crate::cloud::Cloud;

/// Receives one cloud with its labelled points.
pub type Visitor<'a> = &'a mut dyn FnMut(&Task) -> Result<(), MethodError>;

/// Clouds with labelled points, which need not fit in memory together.
///
/// All have the same class names. A task may lack some classes, and may have every point labelled.
pub trait TrainingSet {
    /// How many clouds there are.
    fn len(&self) -> usize;

    /// Whether there are none.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Loads the cloud with this `index`, and shows it to `visit`. A cloud may be asked for more than once.
    fn visit(&self, index: usize, visit: Visitor) -> Result<(), MethodError>;
}

impl<'a, Tasks: AsRef<[Task<'a>]> + ?Sized> TrainingSet for Tasks {
    fn len(&self) -> usize {
        self.as_ref().len()
    }

    fn visit(&self, index: usize, visit: Visitor) -> Result<(), MethodError> {
        visit(&self.as_ref()[index])
    }
}

/// A [`TrainingSet`] as [`Method::fit`](crate::Method::fit) sees it: each cloud is checked and shuffled.
pub struct Training<'a> {
    /// The name of each class.
    pub classes: &'a [String],
    pub(super) clouds: &'a dyn TrainingSet,
    pub(super) check: &'a dyn Fn(&Cloud) -> Result<(), MethodError>,
    pub(super) context: &'a Context<'a>,
    /// Of each cloud that has been visited.
    pub(super) densities: RefCell<BTreeMap<usize, Option<f32>>>,
    /// A single cloud is loaded only once.
    pub(super) only: OnceCell<Loaded>,
}

/// A shuffled cloud, its labelled points, and how many of them were suggested.
type Loaded = (Cloud, Vec<LabelledPoint>, usize);

impl Training<'_> {
    /// How many clouds there are. There is at least one.
    pub fn count(&self) -> usize {
        self.clouds.len()
    }

    /// Shows `visit` the cloud with this `index`, unless it has no labelled point. Its context has caches of its own.
    pub fn visit(
        &self,
        index: usize,
        mut visit: impl FnMut(&Task, &Context) -> Result<(), MethodError>,
    ) -> Result<(), MethodError> {
        let mut show = |(cloud, labelled, suggested): &Loaded| {
            let task = Task {
                cloud,
                classes: self.classes,
                labelled,
                suggested: *suggested,
            };
            visit(&task, &self.fresh_context())
        };
        if let Some(loaded) = self.only.get() {
            return show(loaded);
        }
        self.clouds.visit(index, &mut |task| {
            if task.labelled.is_empty() {
                return Ok(());
            }
            (self.check)(task.cloud)?;
            let mut densities = self.densities.borrow_mut();
            densities
                .entry(index)
                .or_insert_with(|| density(&task.cloud.points));
            drop(densities);
            let shuffled = Shuffled::new(task.cloud);
            let mut labelled = shuffled.labelled(task.labelled);
            // The order of the labels must say nothing either.
            labelled.sort_unstable_by_key(|point| point.index);

            let loaded = (shuffled.cloud, labelled, task.suggested);
            match self.count() {
                1 => show(self.only.get_or_init(|| loaded)),
                _ => show(&loaded),
            }
        })
    }

    /// A context with empty caches, for one cloud.
    pub fn fresh_context(&self) -> Context<'_> {
        Context {
            scene_cache: Cache::default(),
            draw_cache: Cache::default(),
            on_round: &|_| Ok(()),
            on_note: &|_| (),
            closed_classes: Vec::new(),
            ..self.context.clone()
        }
    }

    /// The error for when no cloud had a labelled point.
    pub fn nothing_labelled() -> MethodError {
        MethodError::failed("there is no labelled point to learn from")
    }

    /// Visits each cloud in turn.
    pub fn for_each(
        &self,
        mut visit: impl FnMut(&Task, &Context) -> Result<(), MethodError>,
    ) -> Result<(), MethodError> {
        (0..self.count()).try_for_each(|index| self.visit(index, &mut visit))
    }

    /// The lowest and the highest density among the clouds visited so far, in points per square metre of surface.
    pub fn density_range(&self) -> Option<[f32; 2]> {
        let densities = self.densities.borrow();
        let ranges = densities.values().flatten().map(|&density| [density; 2]);
        ranges.reduce(|[low, high], [density, _]| [low.min(density), high.max(density)])
    }
}
