//! A cloud in an oblique orthographic view. Which point each pixel shows is found once, for any number of colourings.

use super::style::WIDTHS;
use crate::algorithms::raster::DepthBuffer;
use crate::cloud::{Point, pixels_of};

/// Sizes are in pixels.
const MAX_HEIGHT: f32 = 480.0;
const BORDER: f32 = 12.0;
const MAX_DOT_SIZE: usize = 6;
/// The side of the cells in which the area that the cloud covers is counted.
const CELL: usize = 8;

/// Of the camera above the horizon, in radians.
const ELEVATION: f32 = 0.85;
/// A scene as wide as long is rotated by this angle, so that two of its sides show.
const AZIMUTH: f32 = 0.5;
/// The share of the points at each edge that may fall outside, so that a few outliers do not shrink the rest.
const OUTLIERS: f32 = 0.001;
/// A scene that is this many times as wide as it is high gets the whole width of the figure.
const ELONGATED: f32 = 2.5;
/// An empty strip between two parts of a scene is narrowed to this share of the scene's width.
const MAX_GAP: f32 = 0.02;
/// The brightness of a pixel with 0, 1, 2, and more neighbours well in front of it. Few levels keep the file small.
const LIGHT: [f32; 4] = [1.0, 0.8, 0.62, 0.45];

pub(super) struct View {
    pub width: usize,
    pub height: usize,
    /// Whether parts of the scene were moved closer together.
    pub has_closed_gaps: bool,
    /// Row by row: the nearest point, and how brightly it is lit.
    pub pixels: Vec<Option<(usize, f32)>>,
    /// For each point: its column, its row and its depth, in pixels.
    projected: Vec<[f32; 3]>,
}

impl View {
    /// Frames all of `points`, of which there is at least one, and draws those that are `shown`.
    pub fn new(points: &[Point], shown: impl Fn(usize) -> bool) -> Self {
        let mut projected = project(points);
        let has_closed_gaps = close_gaps(&mut projected);
        let (width, height) = frame(&mut projected);
        let mut view = Self {
            width,
            has_closed_gaps,
            height,
            pixels: Vec::new(),
            projected,
        };
        let visible: Vec<_> = (0..points.len())
            .filter(|&point| shown(point))
            .filter_map(|point| Some((point, view.pixel_of(point)?)))
            .collect();
        let dot = view.dot_size(&visible);

        let mut buffer = DepthBuffer::empty([width, height]);
        for &(point, (column, row)) in &visible {
            let square = [column..column + dot, row..row + dot];
            buffer.draw(square, view.projected[point][2], point);
        }
        // Eye-dome lighting: a pixel darkens where its neighbours stand out in front of it.
        let depths = Vec::from_iter(pixels_of([width, height]).map(|pixel| buffer.depth(pixel)));
        let lit = |(index, pixel): (usize, _)| {
            let point = buffer.shown(pixel)?;
            let around = [dot, dot * width].map(|step| [index.wrapping_sub(step), index + step]);
            let others = around.into_iter().flatten().filter_map(|i| depths.get(i));
            let in_front = others.filter(|&other| depths[index] - other > 4.0 * dot as f32);
            Some((point, LIGHT[in_front.count().min(LIGHT.len() - 1)]))
        };
        view.pixels = pixels_of([width, height]).enumerate().map(lit).collect();
        view
    }

    /// The column and the row of `point`, if it is within the frame.
    pub fn pixel_of(&self, point: usize) -> Option<(usize, usize)> {
        let [column, row, _] = self.projected[point];
        let is_inside =
            (0.0..self.width as f32).contains(&column) && (0.0..self.height as f32).contains(&row);
        is_inside.then_some((column as usize, row as usize))
    }

    /// Large enough for surfaces to close.
    fn dot_size(&self, visible: &[(usize, (usize, usize))]) -> usize {
        let mut is_covered = vec![false; self.width * self.height];
        for (_, (column, row)) in visible {
            is_covered[row / CELL * self.width + column / CELL] = true;
        }
        let area = is_covered.iter().filter(|&&is_covered| is_covered).count() * CELL * CELL;
        let spacing = (area as f32 / visible.len().max(1) as f32).sqrt();
        ((2.2 * spacing).round() as usize).clamp(1, MAX_DOT_SIZE)
    }
}

/// Coordinates (right, down, depth) for a camera that has the scene's long side across its view.
fn project(points: &[Point]) -> Vec<[f32; 3]> {
    let mean = |of: &dyn Fn(f64, f64) -> f64| {
        let values = points.iter().map(|&[x, y, _]| of(x.into(), y.into()));
        values.sum::<f64>() / points.len() as f64
    };
    let (middle_x, middle_y) = (mean(&|x, _| x), mean(&|_, y| y));
    let xx = mean(&|x, _| (x - middle_x).powi(2));
    let yy = mean(&|_, y| (y - middle_y).powi(2));
    let xy = mean(&|x, y| (x - middle_x) * (y - middle_y));
    let long_side = (2.0 * xy).atan2(xx - yy) / 2.0;
    let elongation = (2.0 * xy).hypot(xx - yy) / (xx + yy).max(f64::MIN_POSITIVE);

    let (sin, cos) = (long_side as f32 + AZIMUTH * (1.0 - elongation as f32)).sin_cos();
    let (sin_elevation, cos_elevation) = ELEVATION.sin_cos();
    let to_view = |&[x, y, z]: &Point| {
        let away = y * cos - x * sin;
        let (right, up) = (x * cos + y * sin, away * sin_elevation + z * cos_elevation);
        [right, -up, away * cos_elevation - z * sin_elevation]
    };
    points.iter().map(to_view).collect()
}

/// Narrows the empty vertical strips of the picture, and tells whether there were any.
fn close_gaps(projected: &mut [[f32; 3]]) -> bool {
    let mut columns: Vec<_> = projected.iter().map(|point| point[0]).collect();
    columns.sort_unstable_by(f32::total_cmp);
    let (_, width) = extent(projected, 0);
    let excess = |pair: &[f32]| (pair[1], pair[1] - pair[0] - MAX_GAP * width);
    let is_wide = |&(_, excess): &(f32, f32)| excess > MAX_GAP * width;
    let gaps: Vec<_> = columns.windows(2).map(excess).filter(is_wide).collect();
    for [column, ..] in projected {
        let before = gaps.iter().filter(|(end, _)| end <= column);
        *column -= before.map(|(_, excess)| excess).sum::<f32>();
    }
    !gaps.is_empty()
}

/// The middle and the length of `projected` along `axis`, without the outliers.
fn extent(projected: &[[f32; 3]], axis: usize) -> (f32, f32) {
    let mut values: Vec<_> = projected.iter().map(|point| point[axis]).collect();
    let outliers = (OUTLIERS * values.len() as f32) as usize;
    let [low, high] = [outliers, values.len() - 1 - outliers]
        .map(|rank| *values.select_nth_unstable_by(rank, f32::total_cmp).1);
    (low.midpoint(high), (high - low).max(f32::EPSILON))
}

/// Scales `projected` to pixels, and gives the width and the height that they need.
fn frame(projected: &mut [[f32; 3]]) -> (usize, usize) {
    let [(middle_column, across), (middle_row, down)] = [0, 1].map(|axis| extent(projected, axis));
    let width = WIDTHS[usize::from(across > ELONGATED * down)] as f32;
    let scale = ((width - 2.0 * BORDER) / across).min((MAX_HEIGHT - 2.0 * BORDER) / down);
    let height = (scale * down + 2.0 * BORDER).round();
    for [column, row, depth] in projected {
        *column = (*column - middle_column) * scale + width / 2.0;
        *row = (*row - middle_row) * scale + height / 2.0;
        *depth *= scale;
    }
    (width as usize, height as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_roof_hides_the_floor_unless_it_is_left_out() {
        let plane = |z| pixels_of([100; 2]).map(move |[x, y]| [x as f32, y as f32, z]);
        let points: Vec<_> = plane(0.0).chain(plane(3.0)).collect();
        let is_floor = |point| point < 10_000;
        let in_middle = |view: View| view.pixels[view.height / 2 * view.width + view.width / 2];
        let whole = View::new(&points, |_| true);
        assert!(!is_floor(in_middle(whole).unwrap().0));
        assert!(is_floor(in_middle(View::new(&points, is_floor)).unwrap().0));
    }

    #[test]
    fn only_wide_gaps_are_closed() {
        let mut projected = [0.0, 1.0, 3.0, 99.0, 100.0].map(|column| [column, 0.0, 0.0]);
        assert!(close_gaps(&mut projected));
        assert_eq!(projected.map(|point| point[0]), [0.0, 1.0, 3.0, 5.0, 6.0]);
    }

    #[test]
    fn points_in_one_place_are_drawn() {
        let view = View::new(&[[5.0; 3]; 2], |_| true);
        assert!(view.pixels.iter().any(Option::is_some));
    }
}
