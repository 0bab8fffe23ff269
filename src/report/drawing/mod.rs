//! Vector drawings in points (1/72 inch), and their SVG, PDF and PNG files.

pub(super) mod font;
pub(super) mod pdf;
pub(super) mod raster;
mod shapes;
pub(super) mod svg;

pub(super) use shapes::{Anchor, BLACK, Drawing, Pen, Position, WHITE, mix};
