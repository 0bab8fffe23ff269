//! PLY, in text or in binary of either byte order.

pub(super) mod read;
pub(super) mod write;
