//! PLY, in text or in binary of either byte order.

mod copy;
mod element;
mod header;
pub(super) mod read;
pub(super) mod write;
