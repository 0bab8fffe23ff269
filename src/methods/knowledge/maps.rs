//! The data's roughness, density, curvature and noise from above, as in the paper's Figures 5 and 6.

use glam::{Vec2, Vec3};

use crate::algorithms::raster::DepthBuffer;
use crate::cloud::{Point, pixels_of};

use crate::engine::Artifact;
use crate::methods::knowledge::{DATA_MAPS, Segmentation};

/// The pixels along the longer side of the scene.
const LONGER_SIDE: f32 = 1000.0;
/// From low to high: blue, green, yellow, red.
const SCALE: [[f32; 3]; 4] = [
    [40.0, 70.0, 200.0],
    [40.0, 180.0, 110.0],
    [245.0, 210.0, 50.0],
    [210.0, 30.0, 30.0],
];
const WHITE: [u8; 3] = [u8::MAX; 3];
/// Few enough for a palette.
const STEPS: f32 = 24.0;
/// The scale spans the pixels between these quantiles.
const SPAN: [f32; 2] = [0.02, 0.98];

/// A PNG for each of [`DATA_MAPS`], and `maps.csv` with the ends of their scales.
pub fn draw(points: &[Point], found: &Segmentation) -> Result<Vec<Artifact>, png::EncodingError> {
    let (width, highest) = highest_in_pixels(points);
    let (mut files, mut ends) = (Vec::new(), "map,blue,red\n".to_owned());
    for (map, name) in DATA_MAPS.into_iter().enumerate() {
        let value_of = |point| found.characteristics(point)[map];
        let values: Vec<_> = highest.iter().map(|point| point.map(value_of)).collect();
        let mut sorted: Vec<_> = values.iter().flatten().copied().collect();
        sorted.sort_by(f32::total_cmp);
        let quantile = |share: f32| sorted.get((share * sorted.len() as f32) as usize).copied();
        let [low, high] = SPAN.map(|share| quantile(share).unwrap_or_default());
        let shade = |value: f32| colour((value - low) / (high - low).max(f32::MIN_POSITIVE));
        let pixels = values.iter().flat_map(|value| value.map_or(WHITE, shade));
        let png = crate::formats::png::encode(&Vec::from_iter(pixels), width)?;
        files.push((format!("{name}.png"), png));
        ends += &format!("{name},{low:.4},{high:.4}\n");
    }
    files.push(("maps.csv".to_owned(), ends.into_bytes()));
    Ok(files)
}

/// The width of the picture, and the highest point in each pixel, row by row from the north.
fn highest_in_pixels(points: &[Point]) -> (u32, Vec<Option<usize>>) {
    let plan = points.iter().map(|&[x, y, _]| Vec2::new(x, -y));
    let north_west = plan.clone().reduce(Vec2::min).unwrap_or_default();
    let south_east = plan.clone().reduce(Vec2::max).unwrap_or_default();
    let side = ((south_east - north_west).max_element() / LONGER_SIDE).max(f32::MIN_POSITIVE);
    let pixel_of = |point: Vec2| ((point - north_west) / side).to_array().map(|x| x as usize);
    let size = pixel_of(south_east).map(|last| last + 1);
    let mut buffer = DepthBuffer::empty(size);
    for (index, pixel) in plan.map(pixel_of).enumerate() {
        buffer.draw(pixel.map(|x| x..x + 1), -points[index][2], index);
    }
    let highest = pixels_of(size).map(|pixel| buffer.shown(pixel));
    (size[0] as u32, highest.collect())
}

fn colour(share: f32) -> [u8; 3] {
    let along = (share.clamp(0.0, 1.0) * STEPS).round() / STEPS * (SCALE.len() - 1) as f32;
    let stop = (along as usize).min(SCALE.len() - 2);
    let (from, to) = (Vec3::from(SCALE[stop]), Vec3::from(SCALE[stop + 1]));
    let mixed = from + (along - stop as f32) * (to - from);
    mixed.to_array().map(|channel| channel as u8)
}
