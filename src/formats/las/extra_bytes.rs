//! The extra bytes of each record: finding a field in them, and adding the confidence.

use super::fields::{self, put, text};
use super::header::Header;
use super::vlr::{self, Vlr};
use crate::formats::binary::Scalar;

type Descriptor = [u8; 192];

const TYPE: usize = 2;
const OPTIONS: usize = 3;
const NAME: std::ops::Range<usize> = 4..36;
const DESCRIPTION: usize = 160;

const UNDOCUMENTED: u8 = 0;
const FLOAT: u8 = 9;
/// The options that give a field a scale or an offset.
const SCALED: u8 = 0b11000;
/// Distinguishes our own field, which is reused, from another program's of the same name, which is kept.
const OURS: &str = "pointbench: confidence, 0 to 1";
/// Readers mistake longer runs of undocumented bytes for the flags of a scale and an offset.
const MAX_UNDOCUMENTED_BYTES: usize = 7;

/// The type and the offset in a record of the field with this `name`, if it is one unscaled number.
pub(super) fn find(header: &Header, name: &str) -> Option<(Scalar, usize)> {
    let (descriptor, offset) = described(header)
        .find(|(descriptor, _)| text(&descriptor[NAME]).eq_ignore_ascii_case(name.as_bytes()))?;
    let scalar = match descriptor[TYPE] {
        1 | 3 | 5 | 7 => Scalar::Unsigned,
        2 | 4 | 6 | 8 => Scalar::Signed,
        9 | 10 => Scalar::Float,
        _ => return None,
    };
    (descriptor[OPTIONS] & SCALED == 0).then_some((scalar(size(descriptor)?), offset))
}

/// The descriptors of the fields that fit into a record, each with the field's offset.
fn described(header: &Header) -> impl Iterator<Item = (&Descriptor, usize)> {
    let payloads = header.payloads(vlr::EXTRA_BYTES);
    let descriptors = payloads.flat_map(|bytes| bytes.as_chunks().0);
    descriptors.scan(header.format().length(), |end, descriptor| {
        let offset = *end;
        *end += size(descriptor)?;
        (*end <= header.record_length()).then_some((descriptor, offset))
    })
}

/// Describes the confidence in `header`, and gives its offset in a record. None if there are too many fields.
pub(super) fn add_confidence(header: &mut Header) -> Option<usize> {
    let (mut descriptors, mut end) = (Vec::new(), header.format().length());
    for (descriptor, offset) in described(header) {
        if descriptor[TYPE] == FLOAT && text(&descriptor[DESCRIPTION..]) == OURS.as_bytes() {
            return Some(offset);
        }
        descriptors.push(*descriptor);
        end = offset + size(descriptor)?;
    }
    // A field's offset follows from those before it, so all of them must be described.
    while end < header.record_length() {
        let size = MAX_UNDOCUMENTED_BYTES.min(header.record_length() - end);
        let name = format!("bytes_at_{end}");
        descriptors.push(describe(UNDOCUMENTED, size as u8, &name, ""));
        end += size;
    }
    let is_taken =
        (descriptors.iter()).any(|other| text(&other[NAME]).eq_ignore_ascii_case(b"confidence"));
    let prefix = if is_taken { "pointbench_" } else { "" };
    descriptors.push(describe(FLOAT, 0, &format!("{prefix}confidence"), OURS));

    let record = Vlr::new(vlr::EXTRA_BYTES, "Extra bytes", descriptors.concat())?;
    let is_old = |other: &Vlr| other.is(vlr::EXTRA_BYTES);
    let index = (header.vlrs.iter().position(is_old)).unwrap_or(header.vlrs.len());
    header.vlrs.retain(|other| !is_old(other));
    header.evlrs.retain(|other| !is_old(other));
    header.vlrs.insert(index, record);
    header.set(fields::RECORD_LENGTH, (end + size_of::<f32>()) as u64);
    Some(end)
}

/// Types 11 to 30 are pairs and triples of the first ten.
fn size(descriptor: &Descriptor) -> Option<usize> {
    match usize::from(descriptor[TYPE]) {
        0 => Some(descriptor[OPTIONS].into()),
        kind @ ..=30 => Some([1, 1, 2, 2, 4, 4, 8, 8, 4, 8][(kind - 1) % 10] * kind.div_ceil(10)),
        _ => None,
    }
}

fn describe(kind: u8, options: u8, name: &str, description: &str) -> Descriptor {
    let mut descriptor = [0; 192];
    (descriptor[TYPE], descriptor[OPTIONS]) = (kind, options);
    put(&mut descriptor, NAME.start, name.as_bytes());
    put(&mut descriptor, DESCRIPTION, description.as_bytes());
    descriptor
}
