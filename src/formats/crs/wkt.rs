//! A CRS as well-known text (WKT): versions 1 and 2, and Esri's dialect.

use super::epsg::{Crs, lengths, vertical_unit};
use crate::formats::units::{Units, metres_per};

const MAX_DEPTH: usize = 32;
/// Nodes that only group others.
const WRAPPERS: &str = "COMPD_CS COMPOUNDCRS BOUNDCRS SOURCECRS COORDINATEMETADATA AXIS";
const PLANAR: &str = "PROJCS PROJCRS PROJECTEDCRS DERIVEDPROJCRS LOCAL_CS ENGCRS ENGINEERINGCRS";
const VERTICAL: &str = "VERT_CS VERTCS VERTCRS VERTICALCRS";

/// A keyword, and those of its arguments that are not nodes.
struct Node {
    keyword: String,
    arguments: Vec<String>,
}

/// Reads the units from `text`, which may also be just `EPSG:26918` or `EPSG:26918+6360`.
pub(in crate::formats) fn parse(text: &str) -> Crs {
    let text = text.trim_matches(['\0', ' ', '\n', '\r']).to_uppercase();
    let (mut crs, mut by_code, mut axes) = (Crs::default(), Crs::default(), Vec::new());
    if let Some(codes) = text.strip_prefix("EPSG:") {
        let mut codes = codes.split('+').map_while(|code| code.parse().ok());
        by_code = codes.next().map(Crs::from_code).unwrap_or_default();
        crs.vertical = codes.next().and_then(vertical_unit);
    }
    for_each_node(&text, |ancestors, node| {
        let is = |keywords: &str, keyword: &str| keywords.split(' ').any(|other| other == keyword);
        let path = ancestors.iter().map(|ancestor| ancestor.keyword.as_str());
        let path = Vec::from_iter(path.filter(|keyword| !is(WRAPPERS, keyword)));
        let argument = |index: usize| node.arguments.get(index).map_or("", String::as_str);
        // Some writers name a foot and give it the length 1.
        let metres = || match argument(1).parse() {
            Ok(1.0) | Err(_) => metres_per(argument(0)).unwrap_or(1.0),
            Ok(metres) => metres,
        };
        let code = argument(1).parse().ok().filter(|_| argument(0) == "EPSG");
        match (&path[..], node.keyword.as_str()) {
            (["TARGETCRS", ..], _) => (),
            ([], "GEOGCS" | "GEOGCRS" | "GEOGRAPHICCRS") => crs.horizontal = Units::Degrees,
            ([], "GEOCCS") => crs.horizontal = Units::Geocentric,
            (["GEODCRS" | "GEODETICCRS"], "CS") => {
                crs.horizontal = match argument(0) {
                    "CARTESIAN" => Units::Geocentric,
                    _ => Units::Degrees,
                }
            }
            ([parent], "UNIT" | "LENGTHUNIT") if is(PLANAR, parent) => axes.push(metres()),
            ([.., parent], "UNIT" | "LENGTHUNIT") if is(VERTICAL, parent) => {
                crs.vertical = Some(metres());
            }
            ([parent], "AUTHORITY" | "ID") if is(PLANAR, parent) => {
                by_code = code.map(Crs::from_code).unwrap_or_default();
            }
            ([.., parent], "AUTHORITY" | "ID") if is(VERTICAL, parent) => {
                crs.vertical = crs.vertical.or(code.and_then(vertical_unit));
            }
            _ => (),
        }
    });
    if let Some(&metres) = axes.first() {
        crs.horizontal = lengths(metres);
        crs.vertical = crs.vertical.or(axes.get(2).copied());
    }
    crs.or(by_code)
}

/// A local CRS with these metres per unit of x, y and z.
pub(in crate::formats) fn local([horizontal, _, vertical]: [f64; 3]) -> String {
    let unit = |metres| format!(r#"UNIT["unit",{metres}]"#);
    let (horizontal, vertical) = (unit(horizontal), unit(vertical));
    let plane = format!(r#"LOCAL_CS["local",LOCAL_DATUM["local",32767],{horizontal}]"#);
    if horizontal == vertical {
        return plane;
    }
    format!(r#"COMPD_CS["local",{plane},VERT_CS["local",VERT_DATUM["local",2005],{vertical}]]"#)
}

/// Calls `visit` with the ancestors of each node and the node, innermost nodes first.
fn for_each_node(text: &str, mut visit: impl FnMut(&[Node], &Node)) {
    let (mut open, mut word, mut is_quoted) = (Vec::<Node>::new(), String::new(), false);
    for character in text.chars() {
        match character {
            '"' => is_quoted = !is_quoted,
            '[' | '(' if !is_quoted && open.len() == MAX_DEPTH => return,
            '[' | '(' if !is_quoted => open.push(Node {
                keyword: std::mem::take(&mut word).trim().to_owned(),
                arguments: Vec::new(),
            }),
            ',' | ']' | ')' if !is_quoted => {
                let argument = std::mem::take(&mut word).trim().to_owned();
                if let Some(node) = open.last_mut() {
                    node.arguments.push(argument);
                }
                if let Some(node) = open.pop_if(|_| character != ',') {
                    visit(&open, &node);
                }
            }
            _ => word.push(character),
        }
    }
}
