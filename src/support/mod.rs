//! Small utilities that every layer may use.

pub mod checksum;
pub mod collections;
pub mod download;
pub mod files;
pub mod names;
pub mod palette;
pub mod panics;
pub mod progress;
pub mod random;
pub mod simd;
pub mod union_find;
