//! NumPy's `.npy`: a structured array with named fields, or a matrix with one row per point.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::binary::{Scalar, read_at, unsigned};
use super::columns::looks_like_colour;
use super::error::{Result, ensure, invalid};
use super::reader::{Input, checked_count};
use super::rows::excerpt;
use super::table::{Encoding, Table};

const MAX_COLUMNS: u64 = 64;
/// How many points decide what the columns of a matrix are.
const SAMPLE_POINTS: usize = 1000;
/// A column with more distinct values in the sample is not taken for labels.
const MAX_SAMPLE_LABELS: usize = 50;

const TO_JSON: [(&str, &str); 7] = [
    (" ", ""),
    ("(", "["),
    (")", "]"),
    (",]", "]"),
    (",}", "}"),
    ("True", "true"),
    ("False", "false"),
];

#[derive(Deserialize)]
pub(super) struct Header {
    pub descr: DataType,
    pub fortran_order: bool,
    pub shape: Vec<u64>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum DataType {
    /// Such as `<f4`.
    Plain(String),
    /// The name and the type of each field.
    Structured(Vec<(String, String)>),
}

pub(super) fn open(input: &Input) -> Result<Table> {
    let cause = "its header is damaged, or its fields are not plain numbers";
    let (header, offset) = read_header(input.head).ok_or_else(|| invalid(cause))?;
    match &header.descr {
        DataType::Plain(kind) => open_matrix(input, &header, kind, offset),
        DataType::Structured(fields) => {
            let types: Vec<_> = fields
                .iter()
                .map(|field| scalar(&field.1))
                .collect::<Result<_>>()?;
            let is_big_endian = types.iter().any(|kind| kind.1);
            let agrees = |kind: &(Scalar, bool)| kind.0.size() == 1 || kind.1 == is_big_endian;
            ensure(types.iter().all(agrees), "its fields differ in byte order")?;
            let fields = fields
                .iter()
                .zip(types)
                .map(|(field, kind)| (field.0.clone(), kind.0));
            let encoding = Encoding::Rows { is_big_endian };
            Table::new(
                input,
                fields.collect(),
                encoding,
                (offset, product(&header.shape)),
                None,
            )
        }
    }
}

fn open_matrix(input: &Input, header: &Header, kind: &str, offset: u64) -> Result<Table> {
    let (shape, is_fortran) = (&header.shape[..], header.fortran_order);
    let (scalar, is_big_endian) = scalar(kind)?;
    let (count, width, is_by_column) = match *shape {
        [count, width @ 3..=MAX_COLUMNS] => (count, width, is_fortran),
        [width @ 3..=MAX_COLUMNS, count] => (count, width, !is_fortran),
        [rows, columns, width @ 3..=MAX_COLUMNS] if !is_fortran => {
            (product(&[rows, columns]), width, false)
        }
        _ => {
            let cause = format!(
                "its shape is {shape:?}, and a cloud needs one row per point, of 3 to {MAX_COLUMNS} columns"
            );
            return Err(invalid(cause));
        }
    };
    let (width, size) = (width as usize, scalar.size());
    let points = checked_count(count, (input.length - offset) / (width * size) as u64)?;
    let column = |index: usize| {
        let (first, step) = if is_by_column {
            (index * points, 1)
        } else {
            (index, width)
        };
        let values = (points.min(SAMPLE_POINTS) * step).saturating_sub(step - 1);
        let bytes = read_at(input.path, offset + (first * size) as u64, values * size)?;
        Ok(Vec::from_iter(
            bytes
                .chunks(step * size)
                .map(|bytes| scalar.read(bytes, is_big_endian)),
        ))
    };
    let sample: Vec<_> = (3..width).map(column).collect::<Result<_>>()?;
    let mut names = Vec::from_iter(infer_names(&sample).split(' ').map(str::to_owned));
    names.extend((names.len()..width).map(|column| format!("column{}", column + 1)));
    let remark = format!(
        "its columns have no names, and are read as `{}`; save a structured array to name them",
        names.join(",")
    );
    let encoding = if is_by_column {
        Encoding::Columns { is_big_endian }
    } else {
        Encoding::Rows { is_big_endian }
    };
    let fields = names.into_iter().map(|name| (name, scalar)).collect();
    let mut table = Table::new(input, fields, encoding, (offset, count), None)?;
    table.remark = (width > 3).then_some(remark);
    Ok(table)
}

fn product(sizes: &[u64]) -> u64 {
    sizes.iter().copied().fold(1, u64::saturating_mul)
}

/// The header, and the offset of the data. The header is a Python literal that differs from JSON only in punctuation.
pub(super) fn read_header(head: &[u8]) -> Option<(Header, u64)> {
    let (start, length) = match head.get(..12)?[6] {
        1 => (10, unsigned::<2>(head, 8)),
        _ => (12, unsigned::<4>(head, 8)),
    };
    let literal = String::from_utf8_lossy(head.get(start..start + length as usize)?);
    // Every other piece is a quoted string.
    let pieces = literal
        .split('\'')
        .enumerate()
        .map(|(index, piece)| match index % 2 {
            0 => TO_JSON
                .iter()
                .fold(piece.to_owned(), |text, (old, new)| text.replace(old, new)),
            _ => piece.to_owned(),
        });
    let header = serde_json::from_str(&Vec::from_iter(pieces).join("\"")).ok()?;
    Some((header, start as u64 + length))
}

/// The type, and whether it is big-endian.
pub(super) fn scalar(name: &str) -> Result<(Scalar, bool)> {
    let scalar = match *name.as_bytes() {
        [_, b'i', size @ (b'1' | b'2' | b'4' | b'8')] => Scalar::Signed((size - b'0').into()),
        [_, b'u' | b'b', size @ (b'1' | b'2' | b'4' | b'8')] => {
            Scalar::Unsigned((size - b'0').into())
        }
        [_, b'f', size @ (b'4' | b'8')] => Scalar::Float((size - b'0').into()),
        _ => {
            let name = excerpt(name);
            return Err(invalid(format!(
                "it has values of type `{name}`; save integers, float32 or float64"
            )));
        }
    };
    Ok((scalar, name.starts_with('>')))
}

/// The names of the leading columns, from a sample of each column after z. What may be labels is never an input.
fn infer_names(extra: &[Vec<f64>]) -> &'static str {
    let is_colour = |red: usize| {
        let point = |row: usize| [0, 1, 2].map(|channel| extra[red + channel][row]);
        looks_like_colour(&Vec::from_iter((0..extra[red].len()).map(point)))
    };
    let is_label = |column: usize| {
        let values = extra[column].iter().filter(|value| !value.is_nan());
        let distinct = BTreeSet::from_iter(values.clone().map(|value| value.to_bits()));
        distinct.len() <= MAX_SAMPLE_LABELS && values.clone().all(|value| value.fract() == 0.0)
    };
    match extra.len() {
        1 if is_label(0) => "x y z label",
        1 => "x y z intensity",
        2 if is_label(1) && !is_label(0) => "x y z intensity label",
        3 | 6 if is_colour(0) => "x y z r g b",
        4 if is_colour(0) && is_label(3) => "x y z r g b label",
        4 if is_colour(1) && !is_colour(0) => "x y z intensity r g b",
        4 if is_colour(0) && !is_colour(1) => "x y z r g b",
        _ => "x y z",
    }
}
