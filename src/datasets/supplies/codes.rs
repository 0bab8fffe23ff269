//! From the codes of a set of images to the classes of a scene, by name.

use std::collections::HashMap;

use crate::cloud::Class;

/// Names that scenes have for a class, each with its codes.
pub type Names<'a> = [(&'a str, &'a [u32])];

/// The class of each code that one of the `classes` has. Where two have a code, the first of the `names` wins.
pub fn classes_by_code(names: &Names, classes: &[String]) -> HashMap<u32, Class> {
    let mut by_code = HashMap::new();
    for &(name, codes) in names.iter().rev() {
        if let Some(class) = classes.iter().position(|class| class == name) {
            by_code.extend(codes.iter().map(|&code| (code, class as Class)));
        }
    }
    by_code
}
