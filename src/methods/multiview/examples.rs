//! What the network learns from: pixels of annotated images, or the scene's few labelled points in its own views.

use std::collections::HashMap;

use rand::Rng;
use rand::seq::IndexedRandom;

use super::views::{Views, downscale_factor};
use crate::cloud::{Class, Image, LabelledImage, Pixel, pixels_of};
use crate::engine::LabelledPoint;
use crate::nn::fcn::TrainingView;
use crate::support::random::Generator;

/// The maximum factor by which the brightness, and then each colour channel, is scaled up or down.
const BRIGHTNESS: f32 = 1.5;
const COLOUR: f32 = 1.12;
/// An image gives one example per this many pixels, within these bounds.
const PIXELS_PER_EXAMPLE: usize = 300;
const EXAMPLES: [usize; 2] = [500, 2000];

/// A sample of the pixels of `labelled`. An augmented one also has other colours, and is mirrored.
pub fn of_image(
    labelled: &LabelledImage,
    is_augmented: bool,
    random: &mut Generator,
) -> TrainingView {
    let LabelledImage { image, mask } = labelled;
    let factor = downscale_factor(image.size);
    let mut image = image.clone().shrunk(factor);
    let last = image.size[0] - 1;
    let place = |[column, row]: Pixel| [if is_augmented { last - column } else { column }, row];
    if is_augmented {
        image = recoloured(
            &Image::from_fn(image.size, |pixel| image[place(pixel)]),
            random,
        );
    }
    let mut pixels = sample(mask, random);
    for (pixel, _) in &mut pixels {
        *pixel = place(pixel.map(|at| at / factor));
    }
    TrainingView {
        images: vec![image],
        pixels,
    }
}

fn sample(mask: &Image<Option<Class>>, random: &mut Generator) -> Vec<(Pixel, Class)> {
    let mut members = vec![Vec::new(); usize::from(Class::MAX) + 1];
    for (pixel, class) in pixels_of(mask.size).zip(&mask.pixels) {
        if let Some(class) = *class {
            members[usize::from(class)].push((pixel, class));
        }
    }
    // Sampling by the square root of the area includes enough of the thin classes, without making them seem common.
    let share = |members: &Vec<_>| (members.len() as f32).sqrt();
    let total: f32 = members.iter().map(share).sum();
    let wanted = (mask.pixels.len() / PIXELS_PER_EXAMPLE).clamp(EXAMPLES[0], EXAMPLES[1]) as f32;
    let mut pixels = Vec::new();
    for members in members.iter().filter(|members| !members.is_empty()) {
        let count = (wanted * share(members) / total).ceil() as usize;
        pixels.extend(members.choose_multiple(random, count).copied());
    }
    pixels
}

/// The paper's augmentation: a shift of brightness and of colour.
pub fn recoloured(image: &Image, random: &mut Generator) -> Image {
    let mut gain = |max: f32| max.powf(random.random_range(-1.0..1.0));
    let brightness = gain(BRIGHTNESS);
    let gains = [(); 3].map(|()| brightness * gain(COLOUR));
    image.map(|colour| [0, 1, 2].map(|part| (gains[part] * f32::from(colour[part])) as u8))
}

/// The scene's labelled points, by their targets.
pub struct Clicks(HashMap<u32, Vec<Class>>);

impl Clicks {
    pub fn new(labelled: &[LabelledPoint], views: &Views) -> Self {
        let mut classes: HashMap<_, Vec<_>> = HashMap::new();
        for point in labelled {
            let target = views.target_of(point.index) as u32;
            classes.entry(target).or_default().push(point.class);
        }
        Self(classes)
    }

    /// Where `view` shows them.
    pub fn pixels(&self, views: &Views, view: usize) -> Vec<(Pixel, Class)> {
        let mut pixels = Vec::new();
        for hit in views.project(view).iter() {
            let classes = self.0.get(&hit.point).into_iter().flatten();
            pixels.extend(classes.map(|&class| (hit.pixel, class)));
        }
        pixels
    }
}
