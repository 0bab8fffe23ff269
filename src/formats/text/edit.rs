//! Changes some rows of a list of clicks, and keeps every other byte: columns, separators, comments and line endings.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use super::fields::split_raw;
use super::{Counts, FIXED_RADIUS, Reader};
use crate::formats::csv::guarded;
use crate::formats::error::{Result, ensure};
use crate::formats::rows::RowError;
use crate::formats::{Code, FormatError, Purpose, rows};

const BOM: &str = "\u{feff}";

/// What to do to a text file of labelled points. Lines count from 1.
#[derive(Debug, Default)]
pub struct Changes {
    /// The lines to delete.
    pub removed: BTreeSet<usize>,
    /// The lines that get `label`.
    pub relabelled: BTreeSet<usize>,
    /// The position and the `fixed_radius` of each new row, which gets `label`.
    pub added: Vec<([f64; 3], Option<f64>)>,
    /// Whether an empty line comes before the new rows.
    pub is_set_apart: bool,
    /// The name of a class.
    pub label: String,
}

impl Changes {
    /// The `content` of the file at `path` with these changes. `field` names its column of labels.
    pub fn apply(
        &self,
        content: &[u8],
        path: &Path,
        field: Option<&str>,
    ) -> Result<Vec<u8>, FormatError> {
        self.try_apply(content, field)
            .map_err(|cause| cause.in_file(path))
    }

    fn try_apply(&self, content: &[u8], field: Option<&str>) -> Result<Vec<u8>> {
        let (text, reader) = open(content, field)?;
        let (header, lines) = (&reader.header, lines(&text));
        ensure(
            !header.is_counted,
            "it starts with a count of its points; delete that line",
        )?;
        let (separator, width) = (header.separator, header.names.len());
        let ending = lines
            .first()
            .map(|line| line.1)
            .filter(|ending| !ending.is_empty());
        let ending = ending.unwrap_or(b"\n");
        let radius_column = header.names.iter().position(|name| name == FIXED_RADIUS);
        let widens = radius_column.is_none() && self.added.iter().any(|row| row.1.is_some());
        let blank = if separator == ' ' { "nan" } else { "" };
        let label = quoted(&self.label, separator);
        let join = |fields: &[&[u8]]| fields.join(&(separator as u8));

        // A byte-order mark tells a spreadsheet the encoding.
        let mut out = Vec::from(if text.len() != content.len() && !is_blank(content) {
            BOM
        } else {
            ""
        });

        let above = if header.line == 0 {
            header.skipped.min(lines.len())
        } else {
            0
        };
        for (line, ending) in &lines[..above] {
            out.extend([*line, *ending].concat());
        }
        if header.line == 0 {
            // What is inferred about the columns could change with the rows.
            let names = header
                .names
                .iter()
                .map(String::as_str)
                .chain(widens.then_some(FIXED_RADIUS));
            out.extend(join(&Vec::from_iter(names.map(str::as_bytes))));
            out.extend(ending);
        }
        let mut has_decimal_comma = false;
        for (&(line, own_ending), number) in lines
            .iter()
            .zip(1..)
            .skip(above)
            .filter(|(_, number)| !self.removed.contains(number))
        {
            let is_changed = widens || self.relabelled.contains(&number);
            let is_header = number == header.line;
            let is_wanted = is_changed || (separator != ',' && !has_decimal_comma);
            if is_wanted && (is_header || reader.is_point(line, number)) {
                let mut fields = fields(line, separator);
                let has_comma = |&column: &usize| !is_header && fields[column].contains(&b',');
                has_decimal_comma |= reader.columns.position.iter().any(has_comma);
                if let Some(column) = reader
                    .columns
                    .label
                    .filter(|_| self.relabelled.contains(&number))
                {
                    fields[column] = label.as_bytes();
                }
                if widens {
                    while fields.len() > width && fields.pop_if(|field| is_blank(field)).is_some() {
                    }
                    fields.push(if is_header { FIXED_RADIUS } else { blank }.as_bytes());
                }
                out.extend(if is_changed {
                    join(&fields)
                } else {
                    line.to_vec()
                });
            } else {
                out.extend(line);
            }
            out.extend(if own_ending.is_empty() {
                ending
            } else {
                own_ending
            });
        }

        if self.is_set_apart {
            out.extend(ending);
        }
        let decimal = |value: f64| {
            value
                .to_string()
                .replace('.', if has_decimal_comma { "," } else { "." })
        };
        for (position, radius) in &self.added {
            let mut cells = vec![blank.to_owned(); width + usize::from(widens)];
            for (column, value) in reader.columns.position.into_iter().zip(position) {
                cells[column] = decimal(*value);
            }
            reader
                .columns
                .label
                .inspect(|&column| cells[column].clone_from(&label));
            radius.inspect(|&radius| cells[radius_column.unwrap_or(width)] = decimal(radius));
            out.extend(join(&Vec::from_iter(cells.iter().map(String::as_bytes))));
            out.extend(ending);
        }
        Ok(out)
    }
}

/// Whether some row of `content`, which is that of the file at `path`, may have a label. It must be text.
pub fn has_labels(content: &[u8], path: &Path, field: Option<&str>) -> Result<bool, FormatError> {
    let (text, reader) = open(content, field).map_err(|cause| cause.in_file(path))?;
    let is_unlabelled = |line| matches!(reader.label_in(line), Ok(None));
    let mut rows = lines(&text).into_iter().zip(1..);
    Ok(rows.any(|((line, _), number)| reader.is_row(line, number) && !is_unlabelled(line)))
}

/// The class that a file of clicks would be read to have for `name`, if any.
pub fn class_named(name: &str) -> Option<Code> {
    let reader = Reader::open("x,y,z,label", Purpose::Labels(None)).ok()?;
    let row = format!("0,0,0,{}", quoted(name.trim(), ','));
    reader.label_in(row.as_bytes()).ok()?
}

/// `content` without a byte-order mark and not in UTF-16, and its columns. If it is empty it gets a header.
fn open(content: &[u8], field: Option<&str>) -> Result<(Vec<u8>, Reader)> {
    let mut text = Vec::new();
    rows::decoded(content).read_to_end(&mut text)?;
    if is_blank(&text) {
        text = format!("x,y,z,{}\n", quoted(field.unwrap_or("label"), ',')).into();
    }
    let reader = Reader::open(&String::from_utf8_lossy(&text), Purpose::Labels(field))?;
    Ok((text, reader))
}

impl Reader {
    fn is_point(&self, line: &[u8], number: usize) -> bool {
        let parse = || {
            self.line(
                &String::from_utf8_lossy(line),
                &mut Counts::default(),
                |_| Ok(()),
            )
        };
        self.is_row(line, number) && parse() == Ok(Some(()))
    }

    /// The label of `line`, if it is a point and has one.
    fn label_in(&self, line: &[u8]) -> Result<Option<Code>, RowError> {
        let parse = |fields: &[&str]| Ok(self.labelled(fields)?.1);
        Ok(self
            .line(
                &String::from_utf8_lossy(line),
                &mut Counts::default(),
                parse,
            )?
            .flatten())
    }
}

fn is_blank(bytes: &[u8]) -> bool {
    bytes.trim_ascii().is_empty()
}

/// Each line with its ending, as the reader counts them.
fn lines(mut text: &[u8]) -> Vec<(&[u8], &[u8])> {
    let mut lines = Vec::new();
    while !text.is_empty() {
        let (line, rest) = text.split_at(memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len()));
        let ending;
        (ending, text) = rest.split_at(if rest.starts_with(b"\r\n") {
            2
        } else {
            rest.len().min(1)
        });
        lines.push((line, ending));
    }
    lines
}

/// The fields of a `line` as they are written, in whatever encoding.
fn fields(line: &[u8], separator: char) -> Vec<&[u8]> {
    let ascii = String::from_iter(
        line.iter()
            .map(|&byte| if byte.is_ascii() { byte.into() } else { '?' }),
    );
    let start = |field: &str| field.as_ptr().addr() - ascii.as_ptr().addr();
    split_raw(&ascii, separator)
        .map(|field| &line[start(field)..][..field.len()])
        .collect()
}

fn quoted(name: &str, separator: char) -> String {
    let name = guarded(name);
    if name.contains([separator, '"']) || name.starts_with('#') {
        format!("\"{}\"", name.replace('"', "\"\""))
    } else {
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Deletes one line, relabels another, and adds a row.
    fn edited(content: &[u8], [removed, relabelled]: [usize; 2], radius: Option<f64>) -> Vec<u8> {
        let changes = Changes {
            removed: [removed].into(),
            relabelled: [relabelled].into(),
            added: vec![([7.5, 8.0, 9.0], radius)],
            is_set_apart: false,
            label: "low wall".to_owned(),
        };
        changes.apply(content, Path::new("clicks"), None).unwrap()
    }

    #[test]
    fn all_that_is_not_edited_is_kept() {
        let before = b"Site 4\r\nNote;X;Y;Z;Class;\r\n# caf\xe9\r\n\"a;b\";1,5;2;3;car;\r\ngone;1;1;1;car\r\ncaf\xe9; 4;5;6;\"pole\"";
        let after = b"Site 4\r\nNote;X;Y;Z;Class;\r\n# caf\xe9\r\n\"a;b\";1,5;2;3;car;\r\ncaf\xe9; 4;5;6;low wall\r\n;7,5;8;9;low wall\r\n";
        assert_eq!(edited(before, [5, 6], None), after);
        let wider = b"Site 4\r\nNote;X;Y;Z;Class;fixed_radius\r\n# caf\xe9\r\n\"a;b\";1,5;2;3;car;\r\ncaf\xe9; 4;5;6;low wall;\r\n;7,5;8;9;low wall;0,25\r\n";
        assert_eq!(edited(before, [5, 6], Some(0.25)), wider);
    }

    #[test]
    fn a_file_without_a_header_gets_one() {
        assert_eq!(
            edited(b"", [0, 0], None),
            b"x,y,z,label\n7.5,8,9,low wall\n"
        );
        assert_eq!(
            edited(b"Site\ncar,1.5,2,3\n", [0, 2], None),
            b"Site\nlabel,x,y,z\nlow wall,1.5,2,3\nlow wall,7.5,8,9\n"
        );
        let after = "label x y z fixed_radius\ncar 1.5 2 3 nan\n\"low wall\" 7.5 8 9 2\n";
        assert_eq!(
            edited(b"car 1.5 2 3\n", [0, 0], Some(2.0)),
            after.as_bytes()
        );
    }

    #[test]
    fn utf_16_becomes_utf_8_with_its_mark() {
        let units = "\u{feff}x\ty\tz\tlabel\n1\t2\t3\tété\n".encode_utf16();
        let after = "\u{feff}x\ty\tz\tlabel\n1\t2\t3\tété\n7.5\t8\t9\tlow wall\n";
        assert_eq!(
            edited(
                &Vec::from_iter(units.flat_map(u16::to_le_bytes)),
                [0, 0],
                None
            ),
            after.as_bytes()
        );
    }

    #[test]
    fn a_name_must_survive_the_file() {
        for name in ["=1+1", "a,\"b\"", "#top", "<b>", "straße"] {
            assert_eq!(class_named(name), Some(Code::Word(name.to_owned())));
        }
        for name in ["", "nan", "1.5", "a\nb", "#N/A"] {
            assert_eq!(class_named(name), None, "{name}");
        }
    }
}
