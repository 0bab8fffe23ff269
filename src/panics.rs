//! Reading what a caught panic said.

use std::any::Any;

/// The message of a panic with this `payload`.
pub fn message(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted
        .or(payload.downcast_ref::<&str>().copied())
        .unwrap_or("no message")
}
