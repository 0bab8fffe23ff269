//! The horizontal units of a LAS file's coordinate reference system.

use super::header::Header;
use super::vlr;
use crate::formats::Units;
use crate::formats::binary::unsigned;

/// GeoTIFF's keys, and their values.
const MODEL_TYPE: u64 = 1024;
const GEOGRAPHIC: u64 = 2;
const LINEAR_UNITS: u64 = 3076;
const FEET: [u64; 2] = [9002, 9003];

pub(super) fn of(header: &Header) -> Units {
    let from_wkt = header.payloads(vlr::WKT).find_map(from_wkt);
    let from_keys = || header.payloads(vlr::GEO_KEYS).find_map(from_keys);
    from_wkt.or_else(from_keys).unwrap_or_default()
}

/// A projected system contains the geographic system that it is based on.
fn from_wkt(wkt: &[u8]) -> Option<Units> {
    let wkt = String::from_utf8_lossy(wkt).to_uppercase();
    let horizontal = wkt.split("VERT").next()?;
    let has = |words: &[&str]| words.iter().any(|word| horizontal.contains(word));
    match (has(&["PROJCS", "PROJCRS"]), has(&["GEOGCS", "GEOGCRS"])) {
        (true, _) if has(&["FOOT"]) => Some(Units::Feet),
        (true, _) => Some(Units::Metres),
        (false, true) => Some(Units::Degrees),
        (false, false) => None,
    }
}

fn from_keys(directory: &[u8]) -> Option<Units> {
    directory.chunks_exact(8).skip(1).find_map(|key| {
        match (unsigned::<2>(key, 0), unsigned::<2>(key, 6)) {
            (MODEL_TYPE, GEOGRAPHIC) => Some(Units::Degrees),
            (LINEAR_UNITS, unit) if FEET.contains(&unit) => Some(Units::Feet),
            _ => None,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_those_of_the_horizontal_system() {
        let base = r#"GEOGCS["NAD83",UNIT["degree",0.017]]"#;
        let height = r#"VERT_CS["NAVD88",UNIT["US survey foot",0.3048]]"#;
        for (wkt, units) in [
            (format!(r#"COMPD_CS["",{base},{height}]"#), Units::Degrees),
            (
                format!(r#"COMPD_CS["",PROJCS["",{base},UNIT["metre",1]],{height}]"#),
                Units::Metres,
            ),
            (
                format!(r#"PROJCS["",{base},UNIT["foot",0.3048]]"#),
                Units::Feet,
            ),
        ] {
            assert_eq!(from_wkt(wkt.as_bytes()), Some(units));
        }
        let keys = [1_u16, 1, 0, 1, 1024, 0, 1, 2].map(u16::to_le_bytes);
        assert_eq!(from_keys(keys.as_flattened()), Some(Units::Degrees));
    }
}
