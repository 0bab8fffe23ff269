//! The data's roughness, density, curvature and noise from above, as in the paper's Figures 5 and 6.

use crate::cloud::Point;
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
/// Few enough for a palette.
const STEPS: f32 = 24.0;
/// The scale spans the pixels between these quantiles.
const SPAN: [f32; 2] = [0.02, 0.98];

/// A PNG for each of [`DATA_MAPS`], and `maps.csv` with the ends of their scales.
pub fn draw(points: &[Point], found: &Segmentation) -> Result<Vec<Artifact>, png::EncodingError> {
    let (width, highest) = highest_in_pixels(points);
    let (mut files, mut ends) = (Vec::new(), "map,blue,red\n".to_owned());
    for (map, name) in DATA_MAPS.into_iter().enumerate() {
        let values: Vec<_> = highest
            .iter()
            .map(|point| point.map(|point| found.characteristics(point)[map]))
            .collect();
        let mut sorted: Vec<_> = values.iter().flatten().copied().collect();
        sorted.sort_by(f32::total_cmp);
        let [low, high] = SPAN.map(|share| {
            sorted
                .get((share * sorted.len() as f32) as usize)
                .copied()
                .unwrap_or_default()
        });
        let shade = |value: f32| colour((value - low) / (high - low).max(f32::MIN_POSITIVE));
        let pixels: Vec<_> = values
            .iter()
            .flat_map(|value| value.map_or([u8::MAX; 3], shade))
            .collect();
        files.push((
            format!("{name}.png"),
            crate::formats::png::encode(&pixels, width)?,
        ));
        ends += &format!("{name},{low:.4},{high:.4}\n");
    }
    files.push(("maps.csv".to_owned(), ends.into_bytes()));
    Ok(files)
}

/// The width of the picture, and the highest point in each pixel, row by row from the north.
fn highest_in_pixels(points: &[Point]) -> (u32, Vec<Option<usize>>) {
    let [(west, east), (south, north)] = [0, 1].map(|axis| {
        let values = points.iter().map(|point| point[axis]);
        values
            .clone()
            .reduce(f32::min)
            .zip(values.reduce(f32::max))
            .unwrap_or_default()
    });
    let pixel = ((east - west).max(north - south) / LONGER_SIDE).max(f32::MIN_POSITIVE);
    let place = |x: f32, y: f32| [x - west, north - y].map(|offset| (offset / pixel) as usize);
    let [width, height] = place(east, south).map(|last| last + 1);
    let mut highest = vec![None; width * height];
    for (index, &[x, y, z]) in points.iter().enumerate() {
        let [column, row] = place(x, y);
        let shown = &mut highest[row * width + column];
        if shown.is_none_or(|other: usize| points[other][2] < z) {
            *shown = Some(index);
        }
    }
    (width as u32, highest)
}

fn colour(share: f32) -> [u8; 3] {
    let along = (share.clamp(0.0, 1.0) * STEPS).round() / STEPS * (SCALE.len() - 1) as f32;
    let stop = (along as usize).min(SCALE.len() - 2);
    let (from, to) = (SCALE[stop], SCALE[stop + 1]);
    std::array::from_fn(|channel| {
        (from[channel] + (along - stop as f32) * (to[channel] - from[channel])) as u8
    })
}
