//! Classes and their colours.

/// An index into the class names of a scene.
pub type Class = u8;

/// The store keeps a label in a byte, and needs one value for a point without a class.
pub const MAX_CLASSES: usize = Class::MAX as usize;

/// The colour of a class in every picture: bright on a dark ground, and not red, white or grey.
pub fn class_colour(class: Class) -> [u8; 3] {
    const COLOURS: [u32; 14] = [
        0x4cbb55, 0xffe119, 0xf040e0, 0xb8956a, 0x4c8df0, 0xf58231, 0x46f0f0, 0x9a5cf0, 0xc4f05c,
        0xfab0c8, 0x10908c, 0xc8c0ff, 0x8c5020, 0x7c8410,
    ];
    let [_, colour @ ..] = COLOURS[usize::from(class) % COLOURS.len()].to_be_bytes();
    colour
}
