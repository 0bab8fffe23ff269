//! Adds the confidence to the extra bytes of each record.

use super::fields::{self, put, text};
use super::header::Header;
use super::vlr::{self, Vlr};

type Descriptor = [u8; 192];

const TYPE: usize = 2;
const OPTIONS: usize = 3;
const NAME: std::ops::Range<usize> = 4..36;
const DESCRIPTION: usize = 160;

const UNDOCUMENTED: u8 = 0;
const FLOAT: u8 = 9;
/// Distinguishes our own field, which is reused, from another program's of the same name, which is kept.
const OURS: &str = "pointbench: confidence, 0 to 1";
/// Readers mistake longer runs of undocumented bytes for the flags of a scale and an offset.
const MAX_UNDOCUMENTED_BYTES: usize = 7;

/// Describes the confidence in `header`, and gives its offset in a record. None if there are too many fields.
pub(super) fn add_confidence(header: &mut Header) -> Option<usize> {
    let (mut descriptors, mut end) = (Vec::new(), header.format().length());
    let payloads = header.payloads(vlr::EXTRA_BYTES);
    for descriptor in payloads.flat_map(|bytes| bytes.as_chunks().0) {
        let Some(size) = size(descriptor).filter(|size| end + size <= header.record_length())
        else {
            break;
        };
        if descriptor[TYPE] == FLOAT && text(&descriptor[DESCRIPTION..]) == OURS.as_bytes() {
            return Some(end);
        }
        descriptors.push(*descriptor);
        end += size;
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
