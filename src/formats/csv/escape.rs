//! Keeps text from being read as a separator or as a formula.

/// A spreadsheet evaluates a cell that starts with one of these, unless an apostrophe comes first.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

/// `text` in a form that a spreadsheet does not evaluate.
pub(crate) fn guarded(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(FORMULA_STARTS);
    format!("{}{text}", if is_formula { "'" } else { "" })
}

/// Undoes [`guarded`].
pub(in crate::formats) fn unguarded(cell: &str) -> &str {
    let rest = cell.strip_prefix('\'');
    rest.filter(|rest| rest.starts_with(FORMULA_STARTS))
        .unwrap_or(cell)
}

/// `fields` as one CSV record, without a line ending.
pub(in crate::formats) fn record(fields: impl IntoIterator<Item: AsRef<str>>) -> Vec<u8> {
    let mut builder = csv::WriterBuilder::new();
    let mut writer = builder.buffer_capacity(256).from_writer(Vec::new());
    for field in fields {
        (writer.write_field(field.as_ref())).expect("writing to memory succeeds");
    }
    let ending = writer.write_record(None::<&[u8]>).ok();
    let mut bytes = (ending.and(writer.into_inner().ok())).expect("writing to memory succeeds");
    bytes.pop();
    bytes
}
