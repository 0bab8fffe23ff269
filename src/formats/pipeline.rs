//! Reads, decodes and consumes the parts of a file at the same time.

use std::mem::take;

use itertools::Itertools;
use rayon::prelude::*;

use super::error::Result;

/// Enough to even out their times, and few enough to stay in the cache.
const PARTS_PER_THREAD: usize = 4;
/// The most parts of a batch beyond one for each thread. It bounds the memory on many cores.
const MAX_SPARE_PARTS: usize = 32;

/// Decodes the `parts` on all cores, and passes the results to `sink` in order, up to the first error. While one batch
/// of parts is decoded, the next is fetched and the last is consumed.
pub(super) fn for_each<Part: Send, Decoded: Send>(
    parts: impl Iterator<Item = Result<Part>> + Send,
    decode: impl Fn(Part) -> Result<Decoded> + Sync,
    mut sink: impl FnMut(Decoded) -> Result<()>,
) -> Result<()> {
    let threads = rayon::current_num_threads();
    let size = (PARTS_PER_THREAD * threads).min(threads + MAX_SPARE_PARTS);
    let mut parts = parts.take_while_inclusive(Result::is_ok).fuse();
    let mut fetch = || Vec::from_iter(parts.by_ref().take(size));
    let (mut fetched, mut decoded) = (fetch(), Vec::new());
    let mut consume = |batch: Vec<Result<Decoded>>| batch.into_iter().try_for_each(|it| sink(it?));
    // Waking the other threads would take longer than a small file does.
    if fetched.len() == 1 {
        return fetched
            .into_iter()
            .try_for_each(|part| consume(vec![decode(part?)]));
    }
    while !fetched.is_empty() {
        let (batch, ready) = (take(&mut fetched).into_par_iter(), take(&mut decoded));
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| fetched = fetch());
            scope.spawn(|_| decoded = batch.map(|part| decode(part?)).collect());
            consume(ready)
        })?;
    }
    consume(decoded)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::error::Cause;

    #[test]
    fn results_come_in_order_up_to_the_first_error_with_any_number_of_threads() {
        let unless = |bad, part| {
            if part == bad {
                Err(Cause::Line(part, String::new()))
            } else {
                Ok(part)
            }
        };
        for threads in [1, 3] {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            for (unread, undecoded) in [(0, 5), (50, 51), (51, 50), (99, 20)] {
                let mut seen = Vec::new();
                let result = pool.install(|| {
                    let parts = (0..).map(|part| unless(unread, part));
                    for_each(
                        parts,
                        |part| unless(undecoded, part),
                        |part| {
                            seen.push(part);
                            Ok(())
                        },
                    )
                });
                let first = unread.min(undecoded);
                assert!(matches!(result, Err(Cause::Line(line, _)) if line == first));
                assert_eq!(seen, Vec::from_iter(0..first));
            }
        }
    }
}
