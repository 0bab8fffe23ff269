//! The numbers that stand for classes in LAS and PLY.
//!
//! A name's code follows from the name alone, so that it is the same whatever else was clicked. Only when two classes
//! claim one code does either give way.

use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use super::LabelError;
use crate::engine::Model;
use crate::formats::{Code, Label, OutputFormat, PointFile, asprs};

/// LAS leaves the codes from here on to its users.
const FIRST_USER_CODE: u32 = 64;
/// The old point formats have no such codes, so there the reserved ones are taken, from the top.
const RESERVED_CODES: u32 = 13;
const LAST_OLD_CODE: u32 = 31;
/// A name that is not listed has one of as many codes from here on, by its hash.
const FIRST_HASHED_CODE: u32 = 128;

/// These have the user codes, in order. Each row has the reserved codes once. Append only: files depend on the order.
#[rustfmt::skip]
const COMMON_NAMES: [&str; 39] = [
    "car", "pole", "fence", "sign", "person", "streetlight", "sidewalk", "curb", "vehicle", "truck", "bicycle", "wall", "trunk",
    "ceiling", "floor", "beam", "column", "window", "door", "table", "chair", "sofa", "bookcase", "board", "stairs", "clutter",
    "traffic light", "traffic sign", "bench", "pedestrian", "hedge", "bus", "motorcycle", "parking", "hardscape", "furniture", "pipe", "cable", "rock",
];

/// The code of each of `classes` when `source` is written to `output` in `format`. CSV needs none.
pub(super) fn for_output(
    classes: &[Label],
    format: OutputFormat,
    source: &PointFile,
    output: &Path,
) -> Result<Vec<u32>, LabelError> {
    for_tile(classes, format.max_code(source), u32::MAX, output)
}

/// The same for an `output` whose codes end at `largest`, among others whose codes all reach `shared`.
pub(super) fn for_tile(
    classes: &[Label],
    largest: Option<u32>,
    shared: u32,
    output: &Path,
) -> Result<Vec<u32>, LabelError> {
    let Some(largest) = largest else {
        return Ok(Vec::new());
    };
    assign(classes, largest, shared.min(largest)).map_err(|class| LabelError::Code {
        file: output.to_owned(),
        class: class.name.to_string(),
        largest,
    })
}

/// The codes that a model of these `classes` keeps.
pub(super) fn for_model(classes: &[Label], output: &Path) -> Result<Vec<u32>, LabelError> {
    for_tile(classes, Some(i32::MAX as u32), u32::MAX, output)
}

/// The classes of `model`. Even a number is a name here, so that it gets another code where its own does not fit.
pub(super) fn of_model(model: &Model) -> Vec<Label> {
    let label = |(class, name): (usize, &String)| Label {
        name: Code::Word(name.clone()),
        number: model.codes.get(class).copied().or(name.parse().ok()),
    };
    model.classes.iter().enumerate().map(label).collect()
}

/// A line for each class that has not got its usual code, where codes end at `largest`.
pub(super) fn moves(classes: &[Label], codes: &[u32], largest: u32) -> Vec<String> {
    let line = |(label, &code): (&Label, &u32)| {
        let own = || spare_codes(&label.name, largest).1.next();
        let usual = asprs::code_of(label).map(|(code, _)| code).or_else(own)?;
        let reason = if usual > largest {
            format!("the codes of an old point format end at {largest}")
        } else {
            format!(
                "`{}` has that",
                classes[codes.iter().position(|&other| other == usual)?].name
            )
        };
        (code != usual).then(|| {
            format!(
                "`{}` has code {code} in place of {usual}, as {reason}",
                label.name
            )
        })
    };
    let named =
        (classes.iter().zip(codes)).filter(|(label, _)| matches!(label.name, Code::Word(_)));
    named.filter_map(line).collect()
}

/// The rank of a name among those that want a code, and the codes up to `largest` that it tries in turn.
fn spare_codes(name: &Code, largest: u32) -> (usize, impl Iterator<Item = u32>) {
    let name = name.to_string().replace(['_', '-'], " ");
    let listed = COMMON_NAMES.iter().position(|other| *other == name);
    let hashed =
        FIRST_HASHED_CODE + (xxh3_64(name.as_bytes()) % u64::from(FIRST_HASHED_CODE)) as u32;
    let own = listed.map_or(hashed, |place| FIRST_USER_CODE + place as u32);
    let user = [own]
        .into_iter()
        .chain((hashed..256).chain(FIRST_USER_CODE..hashed));
    let reserved = (0..RESERVED_CODES)
        .map(move |step| LAST_OLD_CODE - (own - FIRST_USER_CODE + step) % RESERVED_CODES);
    let codes = user
        .chain(256..=largest)
        .chain(reserved)
        .chain(LAST_OLD_CODE + 1..FIRST_USER_CODE);
    (
        listed.unwrap_or(usize::MAX - 1),
        codes.filter(move |&code| code <= largest),
    )
}

/// A distinct code for each of `classes`, or else the class that has none. A name gets one up to `shared`, and a number
/// stays itself up to `largest`.
fn assign(classes: &[Label], largest: u32, shared: u32) -> Result<Vec<u32>, &Label> {
    let is_number = |label: &Label| matches!(Code::parse(&label.name.to_string()), Code::Number(_));
    // Of two classes that claim a code, the one with the lower rank gets it.
    let (mut claims, mut others) = (Vec::new(), Vec::new());
    for (class, label) in classes.iter().enumerate() {
        match label.name {
            Code::Number(code) if code > largest => return Err(label),
            Code::Number(code) => claims.push((0, class, code)),
            Code::Word(_) => {
                let limit = if is_number(label) { largest } else { shared };
                claims.extend(
                    label
                        .number
                        .filter(|&code| code <= limit)
                        .map(|code| (1, class, code)),
                );
                claims.extend(
                    asprs::standard(&label.name).map(|(code, rank)| (2 + rank, class, code)),
                );
                // A name that lost its standard code, or a number that does not fit, must not move any other.
                let is_last = is_number(label) || asprs::standard(&label.name).is_some();
                others.push((is_last, spare_codes(&label.name, shared).0, class));
            }
        }
    }
    claims.sort_unstable();
    others.sort_unstable();
    let mut codes = vec![None; classes.len()];
    for (_, class, code) in claims {
        if !codes.contains(&Some(code)) {
            codes[class].get_or_insert(code);
        }
    }
    // Each gets its own code if that is free, before any takes a further one.
    for is_last in [false, true] {
        for tries in [1, usize::MAX] {
            for &(_, _, class) in others.iter().filter(|other| other.0 == is_last) {
                let mut spare = spare_codes(&classes[class].name, shared).1.take(tries);
                codes[class] =
                    codes[class].or_else(|| spare.find(|&code| !codes.contains(&Some(code))));
            }
        }
    }
    codes
        .iter()
        .zip(classes)
        .map(|(code, label)| code.ok_or(label))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(names: &str) -> Vec<Label> {
        let label = |name| Label {
            name: Code::parse(name),
            number: None,
        };
        names.split(',').map(label).collect()
    }

    fn codes(names: &str, largest: u32) -> Result<Vec<u32>, String> {
        assign(&labels(names), largest, largest).map_err(|label| label.name.to_string())
    }

    #[test]
    fn given_codes_come_first_and_then_the_standard_names() {
        let names = "64,2,Ground,roof,building,low_vegetation,car,pole";
        let found = codes(names, 255).unwrap();
        assert_eq!([0, 1, 4, 5, 7].map(|class| found[class]), [64, 2, 6, 3, 65]);
        let moves = moves(&labels(names), &found, 255);
        assert_eq!(moves.len(), 3);
        assert!(
            moves[2].ends_with("in place of 64, as `64` has that"),
            "{moves:?}"
        );
        assert_eq!(codes("car,31,tree", 31).unwrap(), [30, 31, 5]);
    }

    #[test]
    fn a_code_does_not_depend_on_the_other_classes() {
        let names = [
            "car",
            "ground",
            "lamp post",
            "pole",
            "traffic_light",
            "wall",
        ];
        let together = codes(&names.join(","), 255).unwrap();
        assert_eq!(together, names.map(|name| codes(name, 255).unwrap()[0]));
        // Stored files have these.
        assert_eq!(together, [64, 2, 145, 65, 90, 75]);
        assert_eq!(codes("pole", 31).unwrap(), [30]);
        assert_eq!(codes("car,pole", 31).unwrap(), [31, 30]);
    }

    #[test]
    fn a_code_is_never_cut_down() {
        assert_eq!(codes("2,40", 31).unwrap_err(), "40");
        assert!(codes("a,b,c,d,e,f,g,h,i,j,k,l,m", 31).is_ok());
        assert!(codes("a,b,c,d,e,f,g,h,i,j,k,l,m,n", 31).is_err());
        let many = Vec::from_iter((0..200).map(|class| format!("c{class}"))).join(",");
        let mut found = codes(&many, 255).unwrap();
        found.sort_unstable();
        found.dedup();
        assert_eq!(found.len(), 200);
    }
}
