//! The ASPRS class codes of LAS, and the rule by which a code and its name are one class.

use std::collections::{BTreeMap, HashMap};

use super::label::{Code, Label};

/// Low and high noise.
pub(super) const NOISE_CODES: [u8; 2] = [7, 18];

/// The standard classes of LAS 1.4. The first name is the standard's, or near it.
const CLASSES: [(u32, &[&str]); 16] = [
    (1, &["unclassified", "other"]),
    (2, &["ground", "terrain"]),
    (3, &["low vegetation", "grass"]),
    (4, &["medium vegetation", "bush", "shrub"]),
    (
        5,
        &["high vegetation", "vegetation", "tree", "trees", "foliage"],
    ),
    (6, &["building", "buildings", "roof", "facade"]),
    (7, &["low point", "noise", "low noise"]),
    (9, &["water"]),
    (10, &["rail"]),
    (11, &["road surface", "road"]),
    (13, &["wire guard"]),
    (14, &["wire conductor", "wire", "power line"]),
    (15, &["transmission tower", "pylon"]),
    (16, &["wire structure connector", "insulator"]),
    (17, &["bridge deck", "bridge"]),
    (18, &["high noise"]),
];

/// The ASPRS code of a name, and the name's rank among those of that code.
pub fn standard(name: &Code) -> Option<(u32, usize)> {
    let name = name.to_string().replace(['_', '-'], " ");
    (CLASSES.iter())
        .find_map(|(code, names)| Some((*code, names.iter().position(|other| *other == name)?)))
}

/// The names of an ASPRS `code`, the standard's first.
pub fn names(code: u32) -> &'static [&'static str] {
    let class = CLASSES.iter().find(|class| class.0 == code);
    class.map_or(&[], |class| class.1)
}

/// The code that `label` stands for, and its rank among labels with that code: a stored code comes first.
pub fn code_of(label: &Label) -> Option<(u32, usize)> {
    let standard = || standard(&label.name).map(|(code, rank)| (code, rank + 1));
    label.number.map(|code| (code, 0)).or_else(standard)
}

/// The distinct classes of `labels` in sorted order, and the index there of each label.
///
/// A bare code joins the name that stands for it. Of several such names, it joins the one that ranks first.
pub fn merge(labels: &[Label]) -> (Vec<Label>, Vec<usize>) {
    let mut owners = HashMap::new();
    for label in labels
        .iter()
        .filter(|label| matches!(label.name, Code::Word(_)))
    {
        if let Some((code, rank)) = code_of(label) {
            let owner = owners.entry(code).or_insert((rank, &label.name));
            *owner = (rank, &label.name).min(*owner);
        }
    }
    let names = Vec::from_iter(labels.iter().map(|label| match &label.name {
        Code::Number(code) => owners.get(code).map_or(&label.name, |owner| owner.1),
        name => name,
    }));
    let mut numbers = BTreeMap::new();
    for (&name, label) in names.iter().zip(labels) {
        let known = numbers.entry(name.clone()).or_insert(label.number);
        *known = known.or(label.number);
    }
    let classes = Vec::from_iter(
        numbers
            .into_iter()
            .map(|(name, number)| Label { name, number }),
    );
    let index = |name: &Code| classes.partition_point(|class| class.name < *name);
    let indices = names.into_iter().map(index).collect();
    (classes, indices)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::label::Legend;

    #[test]
    fn a_code_joins_its_best_name() {
        let legend = Legend([(64, "car".to_owned())].into());
        let mut labels = Vec::from_iter(
            ["2", "terrain", "Ground", "5", "tree", "9", "64"]
                .map(|name| Legend::default().label(Code::parse(name))),
        );
        labels.push(legend.label(Code::Number(64)));
        let (classes, indices) = merge(&labels);
        let names = Vec::from_iter(indices.iter().map(|&index| classes[index].name.to_string()));
        assert_eq!(names.join(" "), "ground terrain ground tree tree 9 car car");
        let numbers = Vec::from_iter(classes.iter().map(|class| class.number));
        assert_eq!(numbers, [Some(9), Some(64), Some(2), None, Some(5)]);
    }
}
