//! The elements of a PLY file, and their properties.

use std::fmt;

use serde_ply::{ElementDef, PlyProperty, PropertyType, ScalarType};

use crate::formats::binary::Scalar;

/// Starts the comment in which our output declares the metres per unit of x, y and z.
pub(super) const UNITS_COMMENT: &str = "comment metres_per_unit";

#[derive(Clone)]
pub(super) struct Element {
    pub name: String,
    pub count: usize,
    pub properties: Vec<Property>,
}

#[derive(Clone)]
pub(super) struct Property {
    pub name: String,
    pub scalar: Scalar,
    /// If it is a list, the type of its length.
    pub length: Option<Scalar>,
    /// False if the output replaces it.
    pub is_kept: bool,
}

impl From<&ElementDef> for Element {
    fn from(element: &ElementDef) -> Self {
        Self {
            name: element.name.clone(),
            count: element.count,
            properties: element.properties.iter().map(Property::from).collect(),
        }
    }
}

impl Property {
    pub fn new(name: &str, scalar: Scalar) -> Self {
        Self {
            name: name.to_owned(),
            scalar,
            length: None,
            is_kept: true,
        }
    }
}

impl From<&PlyProperty> for Property {
    fn from(property: &PlyProperty) -> Self {
        let (length, kind) = match property.property_type {
            PropertyType::Scalar(kind) => (None, kind),
            PropertyType::List {
                count_type,
                data_type,
            } => (Some(scalar(count_type)), data_type),
        };
        let (name, scalar) = match property.name.split_once(':') {
            Some(("int64", name)) => (name, Scalar::Signed(8)),
            Some(("uint64", name)) => (name, Scalar::Unsigned(8)),
            _ => (property.name.as_str(), scalar(kind)),
        };
        Self {
            length,
            ..Self::new(name, scalar)
        }
    }
}

/// Its line in a header.
impl fmt::Display for Property {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = self
            .length
            .map(|length| format!("list {} ", type_name(length)));
        let (list, kind) = (list.unwrap_or_default(), type_name(self.scalar));
        write!(formatter, "property {list}{kind} {}", self.name)
    }
}

fn scalar(kind: ScalarType) -> Scalar {
    match kind {
        ScalarType::I8 => Scalar::Signed(1),
        ScalarType::I16 => Scalar::Signed(2),
        ScalarType::I32 => Scalar::Signed(4),
        ScalarType::U8 => Scalar::Unsigned(1),
        ScalarType::U16 => Scalar::Unsigned(2),
        ScalarType::U32 => Scalar::Unsigned(4),
        ScalarType::F32 => Scalar::Float(4),
        ScalarType::F64 => Scalar::Float(8),
    }
}

/// The original names, which more readers know than those like `uint8`.
fn type_name(scalar: Scalar) -> &'static str {
    let by_size = scalar.size().ilog2() as usize;
    match scalar {
        Scalar::Signed(_) => ["char", "short", "int", "int64"][by_size],
        Scalar::Unsigned(_) => ["uchar", "ushort", "uint", "uint64"][by_size],
        Scalar::Float(4) => "float",
        Scalar::Float(_) => "double",
    }
}
