//! Point clouds, and the classes of their points.

/// A position in metres from the origin of its cloud, with z up.
pub type Point = [f32; 3];

/// An index into the class names of a scene.
pub type Class = u8;

/// Points with their optional attributes. It holds no labels, so a method cannot read the truth from it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cloud {
    /// What to add to a point to get the coordinates that its file had.
    pub origin: [f64; 3],
    /// Finite positions, in the order of the input.
    pub points: Vec<Point>,
    /// Red, green and blue for each point, where the scan has colour.
    pub colours: Option<Vec<[u8; 3]>>,
}
