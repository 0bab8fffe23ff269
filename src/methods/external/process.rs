//! Runs an outside method's process.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{self, Path};
use std::process::{ChildStderr, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::support::progress::Progress;

const POLL: Duration = Duration::from_millis(5);
/// How long to wait for the last output. A process that the method started may keep the pipe open.
const LAST_OUTPUT: Duration = Duration::from_millis(500);
/// The bytes of standard error that are kept to explain a failure.
const MAX_TAIL: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum ProcessError {
    #[error("its `run` is empty")]
    Empty,
    #[error("cannot start `{0}`: {1}; for a Python file, POINTBENCH_PYTHON names the interpreter")]
    Start(String, io::Error),
    #[error("it was stopped after its timeout of {0:?}")]
    Timeout(Duration),
    #[error("it was cancelled")]
    Cancelled,
    #[error("it ended with {0}{1}")]
    Exit(ExitStatus, String),
    #[error(transparent)]
    Wait(#[from] io::Error),
}

/// Runs the program and arguments in `words` in `working_folder`, with `task_folder` as a last argument and no shell.
///
/// Its output goes to standard error, because standard output is for the tables. Its standard input stays open and
/// empty, so that it can tell when this process has gone.
pub fn run(
    words: &[OsString],
    working_folder: &Path,
    task_folder: &Path,
    timeout: Option<Duration>,
    progress: &Progress,
) -> Result<(), ProcessError> {
    let (program, arguments) = words.split_first().ok_or(ProcessError::Empty)?;
    let working_folder = path::absolute(working_folder.join("."))?;
    // Platforms disagree on which folder a program's relative path starts from.
    let is_path = Path::new(program).components().count() > 1;
    let mut child = Command::new(if is_path {
        working_folder.join(program)
    } else {
        program.into()
    })
    .args(arguments)
    .arg(path::absolute(task_folder)?)
    .current_dir(working_folder)
    .stdin(Stdio::piped())
    .stdout(io::stderr())
    .stderr(Stdio::piped())
    .spawn()
    .map_err(|cause| ProcessError::Start(program.display().to_string(), cause))?;
    let (errors, (sender, last_line)) = (child.stderr.take(), mpsc::channel());
    thread::spawn(move || errors.map(|errors| sender.send(relay(errors))));

    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if let Some(timeout) = timeout.filter(|&timeout| start.elapsed() > timeout) {
            child.kill().and_then(|()| child.wait())?;
            return Err(ProcessError::Timeout(timeout));
        }
        if progress.is_cancelled() {
            child.kill().and_then(|()| child.wait())?;
            return Err(ProcessError::Cancelled);
        }
        thread::sleep(POLL);
    };
    if status.success() {
        return Ok(());
    }
    let line = last_line.recv_timeout(LAST_OUTPUT).ok().flatten();
    Err(ProcessError::Exit(
        status,
        line.map_or(String::new(), |line| format!(": {line}")),
    ))
}

/// Copies `errors` to standard error, and returns their last line.
fn relay(mut errors: ChildStderr) -> Option<String> {
    let (mut buffer, mut tail) = ([0; 4096], Vec::new());
    while let Ok(count @ 1..) = errors.read(&mut buffer) {
        io::stderr().write_all(&buffer[..count]).ok();
        tail.extend(&buffer[..count]);
        tail.drain(..tail.len().saturating_sub(MAX_TAIL));
    }
    String::from_utf8_lossy(&tail)
        .trim_end()
        .lines()
        .last()
        .map(str::to_owned)
}
