//! The encoder's features of a scene's views, kept for all seeds as far as memory allows.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::views::Views;
use crate::cloud::Image;
use crate::engine::MethodError;
use crate::nn::fcn::{Extractor, Features, KeptFeatures};
use crate::support::progress::Progress;

/// Views are encoded together until they have this many pixels, so that small ones keep all threads busy.
const PIXELS_TOGETHER: usize = 600_000;
/// The features of further views are computed again each time.
const MAX_BYTES: usize = 2 << 30;

pub type SharedExtractor = Arc<dyn Extractor>;

pub struct Encoded {
    /// None once all views are kept.
    extractor: Option<SharedExtractor>,
    /// The features of the first views.
    kept: Vec<KeptFeatures>,
}

impl Encoded {
    /// Encodes the views that fit into memory.
    pub fn new(
        extractor: SharedExtractor,
        views: &Views,
        progress: &Progress,
    ) -> Result<Self, MethodError> {
        progress.start("encoding the views", views.count());
        let (mut encoded, mut bytes) = (Self::lazy(extractor), 0);
        for group in groups(views) {
            if bytes > MAX_BYTES {
                return Ok(encoded);
            }
            let features = encoded.features(views, group)?;
            let features: Vec<_> = features.par_iter().map(KeptFeatures::new).collect();
            bytes += features.iter().map(KeptFeatures::bytes).sum::<usize>();
            progress.advance(features.len());
            encoded.kept.extend(features);
        }
        encoded.extractor = None;
        Ok(encoded)
    }

    /// Keeps nothing.
    pub fn lazy(extractor: SharedExtractor) -> Self {
        Self {
            extractor: Some(extractor),
            kept: Vec::new(),
        }
    }

    /// Calls `work` with each view and its features, in parallel, and `then` with the results, in order.
    pub fn for_each<T: Send>(
        &self,
        views: &Views,
        work: impl Fn(usize, &Features) -> T + Sync,
        mut then: impl FnMut(T),
    ) -> Result<(), MethodError> {
        for group in groups(views) {
            let features = self.features(views, group.clone())?;
            let pairs = group.into_par_iter().zip(&features[..]);
            let results: Vec<_> = pairs.map(|(view, features)| work(view, features)).collect();
            results.into_iter().for_each(&mut then);
        }
        Ok(())
    }

    /// The features of a `group` of views.
    pub fn features(
        &self,
        views: &Views,
        group: Range<usize>,
    ) -> Result<Vec<Features>, MethodError> {
        match &self.extractor {
            Some(extractor) if group.end > self.kept.len() => {
                let images = group.into_par_iter().map(|view| views.images(view));
                features_of(&**extractor, images.collect::<Result<_, _>>()?)
            }
            _ => Ok(self.kept[group]
                .par_iter()
                .map(KeptFeatures::expanded)
                .collect()),
        }
    }
}

/// The features of views that all have the same number of images.
pub fn features_of(
    extractor: &dyn Extractor,
    views: Vec<Vec<Image>>,
) -> Result<Vec<Features>, MethodError> {
    let counts: Vec<_> = views.iter().map(Vec::len).collect();
    let images: Vec<_> = views.into_iter().flatten().collect();
    let mut features = extractor.features(&images)?.into_iter();
    let of_view = |count| features.by_ref().take(count).flatten().collect();
    Ok(counts.into_iter().map(of_view).collect())
}

/// Divides images of these `sizes` into groups that are encoded together.
pub fn groups_of(
    sizes: impl ExactSizeIterator<Item = [usize; 2]>,
) -> impl Iterator<Item = Range<usize>> {
    let count = sizes.len();
    let largest = sizes
        .map(|[width, height]| width * height)
        .max()
        .unwrap_or(1);
    let together = PIXELS_TOGETHER.div_ceil(largest);
    (0..count)
        .step_by(together)
        .map(move |first| first..count.min(first + together))
}

fn groups(views: &Views) -> impl Iterator<Item = Range<usize>> {
    groups_of((0..views.count()).map(|view| views.viewpoint(view).size))
}
