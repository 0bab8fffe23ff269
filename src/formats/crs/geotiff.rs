//! A CRS as GeoTIFF keys, which LAS used before version 1.4.

use super::epsg::{Crs, lengths, linear_unit, vertical_unit};
use crate::formats::binary::unsigned;
use crate::formats::units::Units;

const MODEL_TYPE: u32 = 1024;
const GEODETIC_CRS: u32 = 2048;
const PROJECTED_CRS: u32 = 3072;
const LINEAR_UNITS: u32 = 3076;
const LINEAR_UNIT_SIZE: u32 = 3077;
const VERTICAL_CRS: u32 = 4096;
const VERTICAL_UNITS: u32 = 4099;

const PROJECTED: u32 = 1;
const GEOGRAPHIC: u32 = 2;
const GEOCENTRIC: u32 = 3;
const USER_DEFINED: u32 = 32767;
/// The tag that holds the values that are doubles.
const DOUBLES: u32 = 34736;

/// Reads a key `directory`, and the `doubles` that it refers to.
pub(in crate::formats) fn parse(directory: &[u8], doubles: &[u8]) -> Crs {
    // An entry is a key, the tag that holds its value (0 for the entry itself), a count, and the value or its index.
    let find = |key: u32, tag: u32| {
        let mut entries = directory.chunks_exact(8).skip(1);
        entries.find_map(|entry| {
            let word = |at| unsigned::<2>(entry, at) as u32;
            ([word(0), word(2)] == [key, tag]).then(|| word(6))
        })
    };
    let code = |key| find(key, 0).filter(|code| (1..USER_DEFINED).contains(code));
    let size = find(LINEAR_UNIT_SIZE, DOUBLES)
        .and_then(|index| doubles.as_chunks().0.get(index as usize))
        .map(|&bytes| f64::from_le_bytes(bytes));
    let unknown = |code| Units::Unknown(format!("its unit, EPSG:{code}, is not known"));

    let by_model = match code(MODEL_TYPE) {
        Some(GEOGRAPHIC) => Units::Degrees,
        Some(GEOCENTRIC) => Units::Geocentric,
        _ => match (code(LINEAR_UNITS), size) {
            (Some(unit), _) => linear_unit(unit).map_or_else(|| unknown(unit), lengths),
            (None, size) => size.map_or(Units::Undeclared, lengths),
        },
    };
    let explicit = Crs {
        horizontal: by_model,
        vertical: (code(VERTICAL_UNITS).and_then(linear_unit))
            .or_else(|| vertical_unit(code(VERTICAL_CRS)?)),
    };
    // In a projected CRS, the geodetic one is only the base.
    let geodetic = code(GEODETIC_CRS).filter(|_| code(MODEL_TYPE) != Some(PROJECTED));
    let by_code = code(PROJECTED_CRS).or(geodetic).map(Crs::from_code);
    explicit.or(by_code.unwrap_or_default())
}
