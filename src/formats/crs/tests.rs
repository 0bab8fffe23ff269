use super::{geotiff, wkt};
use crate::formats::units::{FOOT, US_FOOT, Units};

fn lengths(horizontal: f64, vertical: f64) -> Units {
    Units::Lengths([horizontal, horizontal, vertical])
}

#[test]
fn wkt_gives_the_units_of_the_axes_and_no_others() {
    let base = r#"GEOGCS["NAD83",UNIT["degree",0.017]]"#;
    let height = r#"VERT_CS["NAVD88 (ft)",UNIT["foot",0.3048]]"#;
    let metric = format!(r#"PROJCS["Foot [VERT] Hills",{base},UNIT["metre",1]]"#);
    let axis = r#"AXIS["(E)",east,LENGTHUNIT["foot",0.3048]]"#;
    let conversion = r#"CONVERSION["",PARAMETER["False easting",5,LENGTHUNIT["metre",1]]]"#;
    let version_2 = format!(r#"PROJCRS["",{conversion},CS[Cartesian,2],{axis},{axis}]"#);
    for (text, units) in [
        (format!(r#"COMPD_CS["",{base},{height}]"#), Units::Degrees),
        (metric.clone(), lengths(1.0, 1.0)),
        (
            format!(r#"COMPD_CS["",{metric},{height}]"#),
            lengths(1.0, FOOT),
        ),
        (
            format!(r#"{metric},VERTCS["",UNIT["Foot_US",1.0]]"#),
            lengths(1.0, US_FOOT),
        ),
        (version_2.clone(), lengths(FOOT, FOOT)),
        (
            format!("BOUNDCRS[SOURCECRS[{version_2}],TARGETCRS[{base}]]"),
            lengths(FOOT, FOOT),
        ),
        (
            r#"PROJCS["",AUTHORITY["EPSG","2263"]]"#.into(),
            lengths(US_FOOT, US_FOOT),
        ),
        ("EPSG:26918+6360\0".into(), lengths(1.0, US_FOOT)),
        (wkt::local([0.001; 3]), lengths(0.001, 0.001)),
        (wkt::local([FOOT, FOOT, 1.0]), lengths(FOOT, 1.0)),
        (r#"GEOCCS["",UNIT["metre",1]]"#.into(), Units::Geocentric),
        (r#"GEODCRS["",CS[Cartesian,3]]"#.into(), Units::Geocentric),
        (r#"GEODCRS["",CS[ellipsoidal,2]]"#.into(), Units::Degrees),
        ("[".repeat(60_000), Units::Undeclared),
    ] {
        assert_eq!(wkt::parse(&text).units(), units, "{text}");
    }
}

#[test]
fn geotiff_keys_give_units_by_name_or_by_the_code_of_the_crs() {
    let unknown = Units::Unknown("the units of its CRS, EPSG:30000, are not known".to_owned());
    for (keys, units) in [
        (&[(1024, 1), (3072, 2263)][..], lengths(US_FOOT, US_FOOT)),
        (&[(3072, 2222), (4096, 5703)], lengths(FOOT, 1.0)),
        (&[(3072, 2222), (4096, 5103)], lengths(FOOT, FOOT)),
        (&[(3072, 26918), (3076, 9002)], lengths(FOOT, FOOT)),
        (&[(3072, 26918), (4096, 6360)], lengths(1.0, US_FOOT)),
        (
            &[(3072, 26918), (4096, 5703), (4099, 9002)],
            lengths(1.0, FOOT),
        ),
        (&[(1024, 1), (2048, 4269), (3072, 32767)], Units::Undeclared),
        (&[(1024, 2)], Units::Degrees),
        (&[(2048, 4326)], Units::Degrees),
        (&[(2048, 4978)], Units::Geocentric),
        (&[(3072, 30000)], unknown),
    ] {
        let entries = keys.iter().flat_map(|&(key, value)| [key, 0, 1, value]);
        let words = [1, 1, 0, keys.len() as u16].into_iter().chain(entries);
        let directory = Vec::from_iter(words.flat_map(u16::to_le_bytes));
        assert_eq!(geotiff::parse(&directory, &[]).units(), units, "{keys:?}");
    }
}
