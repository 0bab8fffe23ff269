//! Pictures in memory.

use super::Class;

/// A column and a row, from the top left.
pub type Pixel = [usize; 2];

/// A grid of values, which are red, green and blue unless it is a mask.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Image<Value = [u8; 3]> {
    /// Its width and height.
    pub size: [usize; 2],
    /// Row by row.
    pub pixels: Vec<Value>,
}

/// A training image.
#[derive(Debug, Clone)]
pub struct LabelledImage {
    /// The picture.
    pub image: Image,
    /// The class of each pixel that has one, in an image of the same size.
    pub mask: Image<Option<Class>>,
}

impl<Value: Copy> Image<Value> {
    /// An image that has `value` everywhere.
    pub fn filled(size: [usize; 2], value: Value) -> Self {
        Self {
            size,
            pixels: vec![value; size[0] * size[1]],
        }
    }

    /// An image with the `value` of each pixel.
    pub fn from_fn(size: [usize; 2], value: impl FnMut(Pixel) -> Value) -> Self {
        Self {
            size,
            pixels: pixels_of(size).map(value).collect(),
        }
    }

    /// The same picture with each value converted.
    pub fn map<Other>(&self, convert: impl FnMut(Value) -> Other) -> Image<Other> {
        Image {
            size: self.size,
            pixels: self.pixels.iter().copied().map(convert).collect(),
        }
    }
}

impl Image {
    /// Downsamples by averaging blocks of `factor` × `factor` pixels. Those at the right and the bottom may be partial.
    pub fn shrunk(self, factor: usize) -> Self {
        if factor == 1 {
            return self;
        }
        let mean = |corner: Pixel| {
            let first = corner.map(|at| at * factor);
            let sides = [0, 1].map(|axis| factor.min(self.size[axis] - first[axis]));
            let square = pixels_of(sides).map(|[x, y]| self[[first[0] + x, first[1] + y]]);
            let sum = |channel: usize| square.clone().map(move |rgb| usize::from(rgb[channel]));
            [0, 1, 2].map(|channel| (sum(channel).sum::<usize>() / (sides[0] * sides[1])) as u8)
        };
        Self::from_fn(self.size.map(|side| side.div_ceil(factor)), mean)
    }
}

impl<Value> std::ops::Index<Pixel> for Image<Value> {
    type Output = Value;

    fn index(&self, [column, row]: Pixel) -> &Value {
        &self.pixels[row * self.size[0] + column]
    }
}

impl<Value> std::ops::IndexMut<Pixel> for Image<Value> {
    fn index_mut(&mut self, [column, row]: Pixel) -> &mut Value {
        &mut self.pixels[row * self.size[0] + column]
    }
}

/// Every pixel of an image of this size, row by row.
pub fn pixels_of([width, height]: [usize; 2]) -> impl Iterator<Item = Pixel> + Clone {
    (0..height).flat_map(move |row| (0..width).map(move |column| [column, row]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinking_averages_whole_and_partial_blocks() {
        let image = Image::from_fn([3, 2], |[x, y]| [(10 * x + 100 * y) as u8; 3]);
        assert_eq!(image.shrunk(2).pixels, [[55; 3], [70; 3]]);
    }
}
