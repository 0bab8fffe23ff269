//! LAS and LAZ, versions 1.0 to 1.5. COPC is LAZ with an index, which is not needed to read the whole file.
//!
//! Headers and records are kept as bytes, so that unknown fields are written back exactly.

mod chunks;
mod conversion;
mod decoded;
mod extra_bytes;
mod fields;
mod header;
pub(super) mod read;
mod vlr;
pub(super) mod write;
