//! Classes.

/// An index into the class names of a scene.
pub type Class = u8;

/// The store keeps a label in a byte, and needs one value for a point without a class.
pub const MAX_CLASSES: usize = Class::MAX as usize;
