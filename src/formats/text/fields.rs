//! Splits a line into fields.

use std::borrow::Cow;

/// `field` as Rust parses numbers. With any other separator, a comma is the decimal mark. In some languages
/// spreadsheets write a true minus sign, and a no-break space between thousands.
pub(super) fn number(field: &str, separator: char) -> Cow<'_, str> {
    let has_decimal_comma = separator != ',' && field.contains(',');
    if field.is_ascii() && !has_decimal_comma {
        return field.into();
    }
    let plain = field.chars().filter_map(|character| match character {
        ',' if has_decimal_comma => Some('.'),
        '\u{2212}' => Some('-'),
        '\u{a0}' | '\u{202f}' => None,
        other => Some(other),
    });
    plain.collect()
}

pub(super) fn is_numeric(field: &str, separator: char) -> bool {
    number(field, separator).parse::<f64>().is_ok()
}

/// The fields of one line as they are written. Consecutive spaces are one separator.
pub(super) fn split_raw(line: &str, separator: char) -> impl Iterator<Item = &str> {
    // Every separator is ASCII, and bytes are much faster to search than characters.
    let separators = [separator, if separator == ' ' { '\t' } else { separator }]
        .map(|character| character as u8);
    let mut rest = Some(line);
    let next_field = move || {
        let (text, mut is_quoted) = (rest?, false);
        let end = text.bytes().position(|byte| {
            is_quoted ^= byte == b'"';
            !is_quoted && (byte == separators[0] || byte == separators[1])
        });
        rest = end.map(|end| &text[end + 1..]);
        Some(&text[..end.unwrap_or(text.len())])
    };
    std::iter::from_fn(next_field).filter(move |field| separator != ' ' || !field.is_empty())
}

/// The same without the quotes and whitespace around them.
pub(super) fn split(line: &str, separator: char) -> impl Iterator<Item = &str> {
    split_raw(line, separator).map(|field| {
        let is_bare = |end: Option<&u8>| end.is_some_and(|&byte| byte > b'"' && byte.is_ascii());
        if is_bare(field.as_bytes().first()) && is_bare(field.as_bytes().last()) {
            return field;
        }
        let field = field.trim();
        let inner = field
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'));
        inner.map_or(field, str::trim)
    })
}
