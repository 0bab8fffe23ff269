//! The PCD files of the Point Cloud Library (PCL): text, binary or compressed.

use std::collections::HashMap;

use super::binary::{Scalar, read_at, unsigned};
use super::error::{Result, ensure, invalid};
use super::reader::Input;
use super::table::{Encoding, Table};

/// The maximum number of values per point. PCL's longest descriptors have about 2,000.
const MAX_VALUES: usize = 10_000;

/// The words after each keyword. Keywords are in upper case, and words in lower case.
struct Header(HashMap<String, Vec<String>>);

pub(super) fn open(input: &Input) -> Result<Table> {
    let (lines, mut offset) = (input.header_lines(|line| entry(line).0 == "DATA"))
        .ok_or_else(|| invalid("it has no PCD header that ends with `DATA`"))?;
    let header = Header(lines.iter().map(|line| entry(line)).collect());

    let (mut fields, mut field_sizes) = (Vec::new(), Vec::new());
    for (index, name) in header.0.get("FIELDS").into_iter().flatten().enumerate() {
        let (scalar, count) = (header.scalar(index)?, header.number_or_one("COUNT", index)?);
        let cause = format_args!("a point has more than the limit of {MAX_VALUES} values");
        ensure(count <= MAX_VALUES - fields.len(), cause)?;
        fields.extend(vec![(name.clone(), scalar); count]);
        field_sizes.push(count * scalar.size());
    }
    let count = if header.0.contains_key("POINTS") {
        header.number("POINTS", 0)?
    } else {
        (header.number("WIDTH", 0)?).saturating_mul(header.number_or_one("HEIGHT", 0)?)
    };
    let encoding = match header.word("DATA", 0)? {
        "ascii" => Encoding::Text {
            header_lines: lines.len(),
            skipped: 0,
        },
        "binary" => Encoding::Rows {
            is_big_endian: false,
        },
        "binary_compressed" => {
            // The data starts with its compressed and uncompressed sizes.
            let cut_off = "it ends within its compressed points; is it cut off?";
            let sizes = read_at(input.path, offset, 8).map_err(|_| invalid(cut_off))?;
            offset += 8;
            ensure(offset + unsigned::<4>(&sizes, 0) <= input.length, cut_off)?;
            Encoding::Compressed {
                compressed_bytes: unsigned::<4>(&sizes, 0) as usize,
                bytes: unsigned::<4>(&sizes, 4),
                field_sizes,
            }
        }
        _ => {
            let cause = "its `DATA` is not `ascii`, `binary` or `binary_compressed`";
            return Err(invalid(cause));
        }
    };
    Table::new(input, fields, encoding, (offset, count as u64), None)
}

fn entry(line: &str) -> (String, Vec<String>) {
    let mut words = line.split_ascii_whitespace();
    let key = words.next().unwrap_or_default().to_uppercase();
    (key, words.map(str::to_lowercase).collect())
}

impl Header {
    fn word(&self, key: &str, index: usize) -> Result<&str> {
        let word = self.0.get(key).and_then(|words| words.get(index));
        (word.map(String::as_str))
            .ok_or_else(|| invalid(format!("the header's `{key}` is missing or too short")))
    }

    fn number(&self, key: &str, index: usize) -> Result<usize> {
        let number = self.word(key, index)?.parse();
        number.map_err(|_| invalid(format!("the header's `{key}` is not a whole number")))
    }

    /// For a keyword that old files lack.
    fn number_or_one(&self, key: &str, index: usize) -> Result<usize> {
        self.0.get(key).map_or(Ok(1), |_| self.number(key, index))
    }

    fn scalar(&self, index: usize) -> Result<Scalar> {
        let field = index + 1;
        match (self.word("TYPE", index)?, self.number("SIZE", index)?) {
            ("i", size @ (1 | 2 | 4 | 8)) => Ok(Scalar::Signed(size)),
            ("u", size @ (1 | 2 | 4 | 8)) => Ok(Scalar::Unsigned(size)),
            ("f", size @ (4 | 8)) => Ok(Scalar::Float(size)),
            _ => Err(invalid(format!(
                "field {field} has an unknown `TYPE` or `SIZE`"
            ))),
        }
    }
}
