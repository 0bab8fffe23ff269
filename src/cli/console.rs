//! Standard output and standard error.

use std::io::{self, ErrorKind, Write};

use super::error::CliError;

/// Prints results. A reader that has had enough, such as `head`, is no reason to stop.
pub(super) fn print(text: &str) -> Result<(), CliError> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(CliError::Output(error)),
        _ => Ok(()),
    }
}

/// Prints a line of progress or an error. If that fails there is nowhere left to say so.
pub(super) fn tell(line: &str) {
    writeln!(io::stderr(), "{line}").ok();
}
