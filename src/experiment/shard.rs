//! Splitting the runs of one command among several processes.

use std::ops::Range;
use std::str::FromStr;

/// One of N parts of the work, written `I/N`. As `N/N` is `0/N`, parts can be counted from 0 or from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

/// The text is not `I/N`.
#[derive(Debug, thiserror::Error)]
#[error("expected I/N, such as 2/4, with N at least 1 and I at most N")]
pub struct InvalidShard;

impl FromStr for Shard {
    type Err = InvalidShard;

    fn from_str(text: &str) -> Result<Self, InvalidShard> {
        let (index, count) = text.split_once('/').ok_or(InvalidShard)?;
        match (index.parse::<usize>(), count.parse()) {
            (Ok(index), Ok(count @ 1..)) if index <= count => Ok(Self {
                index: index % count,
                count,
            }),
            _ => Err(InvalidShard),
        }
    }
}

impl Shard {
    /// Its part of so many `items`, when they are cut into runs of equal length.
    pub(crate) fn part(self, items: usize) -> Range<usize> {
        let place = self.index.checked_sub(1).unwrap_or(self.count - 1);
        let start =
            |place: usize| (items as u128 * place as u128).div_ceil(self.count as u128) as usize;
        start(place)..start(place + 1)
    }

    /// Whether this shard does the run that has this `place`, from 0, among the distinct runs of a command.
    pub(super) fn does(self, place: usize) -> bool {
        (place + 1) % self.count == self.index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_count_from_zero_or_from_one() {
        assert_eq!("0/3".parse::<Shard>().unwrap(), "3/3".parse().unwrap());
        for text in ["", "1", "0/0", "4/3", "-1/3", "1/2/3"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
