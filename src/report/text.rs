//! Text formatting that all outputs share.

use itertools::Itertools;

/// Formats `settings` as `key=value key=value`.
pub fn key_values<'a>(settings: impl IntoIterator<Item = (&'a String, &'a String)>) -> String {
    let pair = |(key, value)| format!("{key}={value}");
    settings.into_iter().map(pair).join(" ")
}

/// Replaces line breaks and other control characters, which would break a table's row or a terminal.
pub(super) fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// `value` as text, or an empty cell.
pub(super) fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
