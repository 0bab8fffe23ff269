//! The six classes of Ponciano et al. 2021.

pub(super) const CLASSES: [&str; 6] = ["car", "bush", "tree", "ground", "streetlight", "building"];

/// In the order of [`CLASSES`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Car,
    Bush,
    Tree,
    Ground,
    Streetlight,
    Building,
}
