//! Long work that its caller can abandon.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rayon::{ThreadBuilder, ThreadPoolBuilder};

use super::ArrayError;
use crate::support::panics;
use crate::support::progress::Progress;

const POLL: Duration = Duration::from_millis(20);
/// As much as a program's main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Does `work` on other threads, and calls `poll` meanwhile. A panic becomes an error.
///
/// An error from `poll` is returned at once, and the work stops when it next reports its progress.
pub fn interruptibly<T: Send + 'static, E: From<ArrayError>>(
    work: impl FnOnce(&Progress) -> Result<T, ArrayError> + Send + 'static,
    mut poll: impl FnMut() -> Result<(), E>,
) -> Result<T, E> {
    let failed = |cause: String| E::from(ArrayError::Failed(cause));
    // The global pool would not survive a fork, which Python's multiprocessing and PyTorch's data loaders do.
    let mut threads = Vec::new();
    let spawn = |worker: ThreadBuilder| {
        threads.push(
            thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn(|| worker.run())?,
        );
        Ok(())
    };
    let pool = ThreadPoolBuilder::new().spawn_handler(spawn).build();
    let pool = pool.map_err(|cause| failed(format!("cannot start the threads: {cause}")))?;
    let (progress, (sender, receiver)) = (Progress::default(), mpsc::channel());
    let reporter = progress.clone();
    pool.spawn(move || {
        sender
            .send(panic::catch_unwind(AssertUnwindSafe(|| work(&reporter))))
            .ok();
    });
    let result = loop {
        match receiver.recv_timeout(POLL) {
            Ok(result) => break result,
            Err(RecvTimeoutError::Timeout) => poll().inspect_err(|_| progress.cancel())?,
            Err(RecvTimeoutError::Disconnected) => unreachable!("the work always sends its result"),
        }
    };
    // A thread that is ending may hold a lock of the allocator, which a fork would copy.
    drop(pool);
    threads.into_iter().for_each(|thread| drop(thread.join()));
    Ok(result
        .map_err(|panic| failed(format!("pointbench panicked: {}", panics::message(&*panic))))??)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn abandoned_work_stops_and_a_panic_is_an_error() {
        let (sender, receiver) = mpsc::channel::<()>();
        let endless = move |progress: &Progress| -> Result<(), _> {
            let _alive = sender;
            loop {
                progress.advance(1);
            }
        };
        let stop = ArrayError::Invalid("stop".to_owned());
        assert_eq!(interruptibly(endless, || Err(stop.clone())), Err(stop));
        assert_eq!(
            receiver.recv_timeout(Duration::from_secs(60)),
            Err(RecvTimeoutError::Disconnected)
        );

        let result: Result<(), ArrayError> = interruptibly(|_| panic!("no luck"), || Ok(()));
        assert!(result.unwrap_err().to_string().contains("no luck"));
    }
}
