//! The units of a coordinate reference system (CRS), from well-known text, GeoTIFF keys or an EPSG code.

mod epsg;
pub(super) mod geotiff;
#[cfg(test)]
mod tests;
pub(super) mod wkt;
