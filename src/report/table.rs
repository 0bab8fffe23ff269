//! A table of plain text cells.

/// The first columns of every table say what was run, and are left-aligned. The rest are right-aligned numbers.
pub(super) const TEXT_COLUMNS: usize = 3;

pub(super) struct Table {
    pub caption: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}
