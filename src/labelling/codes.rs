//! The numbers that stand for classes in LAS and PLY.

use std::path::Path;

use super::LabelError;
use crate::formats::{Code, Label, OutputFormat, PointFile, asprs};

/// LAS leaves the codes from here on to its users.
const FIRST_USER_CODE: u32 = 64;
/// The old point formats have no such codes, so there the reserved ones are taken, from the top.
const FIRST_RESERVED_CODE: u32 = 19;

/// The code of each of `classes` when `source` is written to `output` in `format`. CSV needs none.
pub(super) fn for_output(
    classes: &[Label],
    format: OutputFormat,
    source: &PointFile,
    output: &Path,
) -> Result<Vec<u32>, LabelError> {
    let Some(largest) = format.max_code(source) else {
        return Ok(Vec::new());
    };
    assign(classes, largest).map_err(|class| LabelError::Code {
        file: output.to_owned(),
        class: class.name.to_string(),
        largest,
    })
}

/// A distinct code up to `largest` for each of `classes`, or else the class that has none.
fn assign(classes: &[Label], largest: u32) -> Result<Vec<u32>, &Label> {
    // Of two classes that claim a code, the one with the lower rank gets it.
    let mut claims = Vec::new();
    for (class, label) in classes.iter().enumerate() {
        match label.name {
            Code::Number(code) if code > largest => return Err(label),
            Code::Number(code) => claims.push((0, class, code)),
            Code::Word(_) => {
                claims.extend(label.number.map(|code| (1, class, code)));
                claims.extend(
                    asprs::standard(&label.name).map(|(code, rank)| (2 + rank, class, code)),
                );
            }
        }
    }
    claims.sort_unstable();
    let mut codes = vec![None; classes.len()];
    for (_, class, code) in claims {
        if code <= largest && !codes.contains(&Some(code)) {
            codes[class].get_or_insert(code);
        }
    }
    let reserved = (FIRST_RESERVED_CODE..=largest.min(FIRST_USER_CODE - 1)).rev();
    let mut free = (FIRST_USER_CODE..=largest)
        .chain(reserved)
        .filter(|&code| !codes.contains(&Some(code)));
    let code = |(code, label): (&Option<u32>, _)| code.or_else(|| free.next()).ok_or(label);
    codes.iter().zip(classes).map(code).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codes(names: &str, largest: u32) -> Result<Vec<u32>, String> {
        let label = |name| Label {
            name: Code::parse(name),
            number: None,
        };
        let classes = Vec::from_iter(names.split(',').map(label));
        assign(&classes, largest).map_err(|label| label.name.to_string())
    }

    #[test]
    fn given_codes_come_first_and_then_the_standard_names() {
        let names = "64,2,Ground,roof,building,low_vegetation,car";
        assert_eq!(codes(names, 255).unwrap(), [64, 2, 65, 66, 6, 3, 67]);
        assert_eq!(codes("car,31,tree", 31).unwrap(), [30, 31, 5]);
    }

    #[test]
    fn a_code_is_never_cut_down() {
        assert_eq!(codes("2,40", 31).unwrap_err(), "40");
        assert_eq!(codes("a,b,c,d,e,f,g,h,i,j,k,l,m,n", 31).unwrap_err(), "n");
    }
}
