//! Seeded damage, for fuzzing.

use pointbench::internals::support::random::Generator;
use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use serde_json::{Value, json};

/// How often each sample is mutated. `POINTBENCH_FUZZ_ROUNDS` makes it longer.
pub fn rounds() -> u64 {
    std::env::var("POINTBENCH_FUZZ_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap())
}

/// `original` with one to three changes.
pub fn mutated(original: &[u8], random: &mut Generator) -> Vec<u8> {
    let mut bytes = original.to_vec();
    (0..random.random_range(1..4)).for_each(|_| mutate(&mut bytes, random));
    bytes
}

fn mutate(file: &mut Vec<u8>, random: &mut Generator) {
    // Half of the changes go to the header.
    let end = if random.random() {
        file.len().min(600)
    } else {
        file.len()
    };
    let at = random.random_range(0..end);
    let run = at..file.len().min(at + (1 << random.random_range(0..4)));
    match random.random_range(0..8) {
        0 => file[run].fill(0),
        1 => file[run].fill(0xff),
        2 => file[run].fill(b'9'),
        3 => drop(file.drain(run)),
        4 => file.insert(at, b" \n\"-,9"[random.random_range(0..6)]),
        5 => file[at] = random.random(),
        _ => file[at] ^= 1 << random.random_range(0..8),
    }
}

/// Makes one number, text or list in `value` extreme, and leaves it valid JSON of the same types.
pub fn mutate_json(value: &mut Value, random: &mut Generator) {
    match value {
        Value::Object(fields) => {
            if let Some(field) = fields.values_mut().choose(random) {
                mutate_json(field, random);
            }
        }
        Value::Array(items) if items.is_empty() => items.push(json!(0)),
        Value::Array(items) => {
            let at = random.random_range(0..items.len());
            match random.random_range(0..8) {
                0 => items.clear(),
                1 => items.push(items[at].clone()),
                2 => drop(items.remove(at)),
                _ => mutate_json(&mut items[at], random),
            }
        }
        Value::String(text) => {
            let texts = [
                "",
                "0",
                "-1",
                "1e30",
                "nan",
                "4294967295",
                "a\n\"b,",
                "#",
                "\0",
            ];
            *text = texts.choose(random).unwrap().to_string();
        }
        _ => {
            let numbers = json!([0, 1, -1, 254, 1e-38, 1e9, -3e38, 3e38, 1e300, u32::MAX]);
            *value = numbers.as_array().unwrap().choose(random).unwrap().clone();
        }
    }
}
