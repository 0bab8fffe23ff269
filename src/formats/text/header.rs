//! The separator and the names of the columns, from a header or else from the first rows.

use std::borrow::Cow;

use super::fields::{is_numeric, number, split};
use crate::formats::columns::{has_axes, looks_like_colour, split_unit};
use crate::formats::error::{Cause, Result, ensure, invalid};
use crate::formats::reader::{FORMATS, Purpose};
use crate::formats::rows;

/// The space comes last, as the others may have spaces around them.
const SEPARATORS: [char; 5] = [';', '|', '\t', ',', ' '];
/// How many lines are searched for a header. Without one, the columns are inferred from them.
const HEAD_LINES: usize = 1000;

const NUMBERED: &str = "each point has a number of its own and no class; name the points after their classes, and export the list as `label name, x, y, z`";

pub(super) struct Header {
    /// 0 if the file has none.
    pub line: usize,
    /// How many lines come before the rows: titles, the header and its row of units.
    pub skipped: usize,
    pub separator: char,
    /// In lower case.
    pub names: Vec<String>,
    /// Whether a line with the point count precedes the points, as in PTS.
    pub is_counted: bool,
    /// Whether the file has columns whose meaning is not known.
    pub has_unnamed: bool,
}

impl Header {
    pub fn find(head: &str, purpose: Purpose) -> Result<Self> {
        let lines = head.lines().flat_map(|line| line.split('\r'));
        let lines = lines.map(|line| line.trim_start_matches('\u{feff}'));
        let lines: Vec<_> = lines.take(HEAD_LINES).collect();
        let named = Self::named(&lines);
        let skipped = named
            .as_ref()
            .map_or_else(|| titles(&lines), |header| header.skipped);
        let mut rows = lines[skipped..].to_vec();
        rows.retain(|line| rows::holds_record(line.as_bytes()));
        let is_counted = rows.first().is_some_and(|row| count(row).is_some());
        rows.retain(|row| count(row).is_none());
        let is_binary = |c: char| c.is_ascii_control() && !c.is_ascii_whitespace() && c != '\x1a';
        match named {
            Some(header) => Ok(Self {
                is_counted,
                ..header
            }),
            None if lines.iter().any(|line| line.contains(is_binary)) => Err(invalid(format!(
                "its format is unknown; the known formats are {FORMATS}; if it is text, save it as UTF-8"
            ))),
            None => Ok(Self {
                skipped,
                ..Self::inferred(&rows, is_counted, purpose)?
            }),
        }
    }

    /// Titles may come first. CloudCompare starts the header with `//`, and NumPy with `#`.
    fn named(lines: &[&str]) -> Option<Self> {
        let mut candidates = lines.iter().zip(1..).flat_map(|(text, line)| {
            let text = text.trim_start_matches(['/', '#', ' ']).to_lowercase();
            SEPARATORS.map(|separator| Self {
                line,
                skipped: line,
                separator,
                names: names(&text, separator),
                is_counted: false,
                has_unnamed: false,
            })
        });
        let mut header = candidates.find(|header| has_axes(&header.names))?;
        while header.names.pop_if(|name| name.is_empty()).is_some() {}
        if let Some(below) = lines.get(header.line) {
            header.take_units(below);
        }
        Some(header)
    }

    /// Moves the units into the names, if `row` has no number, and a unit for each axis or only dashes.
    fn take_units(&mut self, row: &str) {
        let fields =
            split(row, self.separator).map(|field| field.trim_matches(['(', ')', '[', ']']));
        let fields = Vec::from_iter(fields);
        let with_unit = |(name, unit): (&String, &&str)| {
            let named = format!("{name} ({})", unit.to_lowercase());
            Some(named).filter(|named| !split_unit(named).1.is_empty())
        };
        let named = Vec::from_iter(self.names.iter().zip(&fields).map(with_unit));
        let has_units = has_axes(&Vec::from_iter(named.iter().flatten().cloned()))
            && !has_number(row, self.separator);
        if has_units || fields.iter().all(|&field| field == "-") {
            for (name, named) in self.names.iter_mut().zip(named) {
                named.into_iter().for_each(|named| *name = named);
            }
            self.skipped += 1;
        }
    }

    fn inferred(rows: &[&str], is_counted: bool, purpose: Purpose) -> Result<Self> {
        let first = rows.first().unwrap_or(&"");
        let separator = separator_of(first).ok_or_else(|| {
            let first = rows::excerpt(first);
            invalid(format!("there is no header that names the columns `x`, `y` and `z`, and the first row, `{first}`, is not a point; if its format is another, the known ones are {FORMATS}"))
        })?;
        let fields = |row| split(row, separator).map(|field| number(field, separator));
        let mut table: Vec<Vec<_>> = rows.iter().map(|row| fields(row).collect()).collect();
        while table[0].pop_if(|field| field.is_empty()).is_some() {}
        let width = table[0].len();
        let column = |at: usize| table.iter().filter_map(move |row| Some(&**row.get(at)?));

        let is_number = |field: &str| field.parse().is_ok_and(f64::is_finite);
        let is_decimal = |field: &str| is_number(field) && field.parse::<i64>().is_err();
        let has_decimals = |at: usize| column(at).any(is_decimal);
        let has_words = |at: usize| column(at).all(|field| !is_number(field));
        let is_integer = |at: usize| column(at).all(|field| rows::integer(field).is_some());
        let is_colour = |red: usize| {
            let value = |field: &Cow<str>| field.parse().unwrap_or(f64::NAN);
            let colours = table
                .iter()
                .filter_map(|row| Some(row.get(red..)?.first_chunk()?.each_ref().map(value)));
            looks_like_colour(&Vec::from_iter(colours))
        };
        let starts_with_label =
            width > 3 && (has_words(0) || (!has_decimals(0) && (1..4).all(has_decimals)));

        let known = match (purpose, width) {
            (Purpose::Labels(_), 4) if starts_with_label => {
                ensure(!are_numbered(column(0)), NUMBERED)?;
                "label x y z"
            }
            (Purpose::Labels(_), 4) if has_words(3) || (has_decimals(0) && is_integer(3)) => {
                "x y z label"
            }
            (Purpose::Labels(_), _) => return Err(ambiguous("x,y,z,label")),
            _ if starts_with_label => return Err(ambiguous("id,x,y,z")),
            (_, 4) if is_counted => "x y z intensity",
            (_, 7) if is_colour(4) && (is_counted || !is_colour(3)) => "x y z intensity r g b",
            (_, 6 | 9) if is_colour(3) => "x y z r g b",
            _ => "x y z",
        };
        let mut names: Vec<_> = known.split(' ').map(str::to_owned).collect();
        let has_unnamed = names.len() < width;
        names.extend((names.len()..width).map(|column| format!("column{}", column + 1)));
        Ok(Self {
            line: 0,
            skipped: 0,
            separator,
            names,
            is_counted,
            has_unnamed,
        })
    }
}

/// The separator of `row`, if it is a point.
fn separator_of(row: &str) -> Option<char> {
    SEPARATORS.into_iter().find(|&separator| {
        let fields: Vec<_> = split(row, separator).take(4).collect();
        fields
            .windows(3)
            .any(|three| three.iter().all(|field| is_numeric(field, separator)))
    })
}

fn has_number(row: &str, separator: char) -> bool {
    split(row, separator).any(|field| is_numeric(field, separator))
}

/// How many of the `lines` of a file without a header are titles. These have no number, and too few fields to be a
/// header with unknown names, whose axes may be in any order.
fn titles(lines: &[&str]) -> usize {
    let first = lines
        .iter()
        .enumerate()
        .find_map(|(index, line)| Some((index, separator_of(line)?)));
    first.map_or(0, |(index, separator)| {
        let is_title = |line: &&&str| {
            let fields = split(line, separator).filter(|field| !field.is_empty());
            !rows::holds_record(line.as_bytes())
                || (fields.count() < 3 && !has_number(line, separator))
        };
        lines[..index].iter().take_while(is_title).count()
    })
}

/// The names in a header line. A unit in brackets belongs to the name before it, even if spaces separate the names.
fn names(line: &str, separator: char) -> Vec<String> {
    let mut names = Vec::<String>::new();
    for field in split(line, separator) {
        match names.last_mut() {
            Some(name) if separator == ' ' && field.starts_with(['(', '[']) => {
                *name += &format!(" {field}")
            }
            _ => names.push(field.to_owned()),
        }
    }
    names
}

fn ambiguous(example: &str) -> Cause {
    invalid(format!(
        "there is no header, and the columns cannot be told apart; add a first line such as `{example}`"
    ))
}

/// The number of points that `row` declares, if it is a number alone.
pub(super) fn count(row: &str) -> Option<u64> {
    row.trim().parse().ok()
}

/// CloudCompare's other picking lists start with an index, and its default names are like `Point #3`.
fn are_numbered<'a>(labels: impl Iterator<Item = &'a str>) -> bool {
    let labels: Vec<_> = labels.collect();
    let is_own_index = |(row, label): (usize, &&str)| {
        label.parse::<u64>().is_ok() && !labels[..row].contains(label)
    };
    labels.iter().any(|label| label.starts_with("Point #"))
        || labels.iter().enumerate().all(is_own_index)
}
