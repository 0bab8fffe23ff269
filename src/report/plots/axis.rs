//! Horizontal axes.

use std::ops::Range;

/// The share of an axis that is left free beyond each of the outer values.
const PADDING: f64 = 0.05;
/// The labels of more values than this would run into each other.
const MAX_TICKS: usize = 16;
/// A scale is crowded if it puts two values this many times closer than an even spacing would.
const CROWDING: f64 = 4.0;

pub(super) struct Axis {
    pub label: String,
    pub range: Range<f64>,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// A slot of width 1 for each name.
    pub fn of_names(names: &[String]) -> Self {
        let middles = (0..).map(|slot| f64::from(slot) + 0.5);
        Self {
            label: String::new(),
            range: 0.0..names.len() as f64,
            ticks: middles.zip(names.iter().cloned()).collect(),
        }
    }

    /// From 0 to 100.
    pub fn per_cent(label: &str) -> Self {
        let tick = |tens: u8| (f64::from(10 * tens), (10 * tens).to_string());
        Self {
            label: label.to_owned(),
            range: 0.0..100.0,
            ticks: (0..=10).map(tick).collect(),
        }
    }

    /// Whole powers of ten around `logarithms`.
    pub fn decades(label: &str, logarithms: impl Iterator<Item = f64>) -> Self {
        let (low, high) = min_max(logarithms);
        let (low, high) = (low.floor() as i32, high.floor() as i32 + 1);
        let multiples: &[u8] = if high - low > 3 { &[1] } else { &[1, 2, 5] };
        let tick = |(power, multiple): (i32, &u8)| {
            let value = f64::from(*multiple) * 10_f64.powi(power);
            let decimals = (-power).max(0) as usize;
            (value.log10(), format!("{value:.decimals$}"))
        };
        let values =
            (low..high).flat_map(|power| multiples.iter().map(move |multiple| (power, multiple)));
        Self {
            label: format!("{label} (logarithmic)"),
            range: f64::from(low)..f64::from(high),
            ticks: values.chain([(high, &1)]).map(tick).collect(),
        }
    }

    /// An axis for two or more distinct `values` of `key`, and the position of each on it.
    ///
    /// The scale is linear if that keeps the numbers apart, or else logarithmic, or else by rank.
    pub fn of_values(key: &str, values: &[&str]) -> (Self, Vec<f64>) {
        let numbers: Option<Vec<f64>> = values.iter().map(|value| value.parse().ok()).collect();
        let (positions, scale) = match numbers {
            None => (
                (0..values.len()).map(|position| position as f64).collect(),
                "",
            ),
            Some(numbers) => {
                let logarithms: Vec<_> = numbers.iter().map(|number| number.ln()).collect();
                let rank = |number| numbers.iter().filter(|&other| other < number).count() as f64;
                if is_legible(&numbers) {
                    (numbers, "")
                } else if is_legible(&logarithms) {
                    (logarithms, " (logarithmic)")
                } else {
                    (numbers.iter().map(rank).collect(), " (not to scale)")
                }
            }
        };
        let (low, high) = min_max(positions.iter().copied());
        let padding = PADDING * (high - low);
        let mut ticks: Vec<_> = positions
            .iter()
            .zip(values)
            .map(|(&position, &value)| (position, value.to_owned()))
            .collect();
        ticks.sort_by(|one, other| one.0.total_cmp(&other.0));
        let axis = Self {
            label: format!("{key}{scale}"),
            range: low - padding..high + padding,
            ticks: ticks
                .into_iter()
                .step_by(values.len().div_ceil(MAX_TICKS))
                .collect(),
        };
        (axis, positions)
    }
}

/// The minimum and the maximum.
pub(super) fn min_max(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
        (low.min(value), high.max(value))
    })
}

fn is_legible(positions: &[f64]) -> bool {
    let mut sorted = positions.to_vec();
    sorted.sort_by(f64::total_cmp);
    let (low, high) = min_max(positions.iter().copied());
    let min_gap = (high - low) / (CROWDING * positions.len() as f64);
    positions.iter().all(|position| position.is_finite())
        && sorted.windows(2).all(|pair| pair[1] - pair[0] >= min_gap)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scale_keeps_the_values_apart_and_says_what_it_is() {
        let of = |values: &[&str]| {
            let (axis, positions) = Axis::of_values("k", values);
            (axis.label, positions)
        };
        assert_eq!(of(&["3", "0.5", "1"]), ("k".into(), vec![3.0, 0.5, 1.0]));
        assert_eq!(of(&["0.01", "0.03", "1"]).0, "k (logarithmic)");
        assert_eq!(
            of(&["30", "0", "0.3"]),
            ("k (not to scale)".into(), vec![2.0, 0.0, 1.0])
        );
        assert_eq!(of(&["on", "off"]), ("k".into(), vec![0.0, 1.0]));
    }
}
