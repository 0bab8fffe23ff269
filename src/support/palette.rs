//! The colour of each class in every picture. It depends on the class's name, so it is the same in every scene.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Red, green and blue.
pub type Colour = [u8; 3];

/// Natural colours, with the names that get each. Thin objects get strong ones, so that they show.
const NATURAL: [(u32, &[&str]); 27] = [
    (0xb0906a, &["ground", "floor", "terrain", "soil"]),
    (0x8a8f98, &["road", "street", "asphalt", "man made terrain"]),
    (0xc9bfae, &["sidewalk", "pavement"]),
    (0xb5c95a, &["natural terrain", "grass", "low vegetation"]),
    (
        0x3f9b45,
        &["vegetation", "foliage", "tree", "high vegetation"],
    ),
    (0x94d86c, &["bush", "shrub", "hedge", "medium vegetation"]),
    (0x6e4420, &["trunk", "stem"]),
    (0xd9714e, &["building", "facade", "house"]),
    (0x9c3428, &["roof"]),
    (0xe6cf9c, &["wall"]),
    (0x2f6fdc, &["car", "vehicle"]),
    (0x4fb4e0, &["water"]),
    (0xc020c8, &["pole", "streetlight", "lamp", "post"]),
    (0x1830a0, &["wire", "cable", "power line"]),
    (0x20b0a8, &["hardscape", "fence"]),
    (0xf5c518, &["sign", "person", "pedestrian"]),
    (
        0x9a8cc8,
        &["other", "unclassified", "clutter", "artefact", "artifact"],
    ),
    (0xbfe0d0, &["ceiling"]),
    (0xf4bc20, &["beam"]),
    (0xe88fb4, &["column", "pillar"]),
    (0x80ccf4, &["window"]),
    (0x7a4420, &["door"]),
    (0xe87c1c, &["table", "desk"]),
    (0xc42c40, &["chair"]),
    (0x3858b8, &["sofa", "couch"]),
    (0x9aa832, &["bookcase", "shelf"]),
    (0x1c7a5c, &["board"]),
];
/// For other names.
const SPARE: [u32; 12] = [
    0xe6194b, 0x4363d8, 0xf58231, 0x911eb4, 0x22c4dc, 0xf032e6, 0xa8d020, 0xf49ac0, 0x008080,
    0xe8c800, 0x800000, 0x000090,
];
/// How far in RGB a colour must be from those that a scene already has.
const MIN_DISTANCE: u32 = 40;
const MAX_ATTEMPTS: u64 = 100;

/// The colour that is written as `0xRRGGBB`.
pub const fn rgb(hex: u32) -> Colour {
    let [_, red, green, blue] = hex.to_be_bytes();
    [red, green, blue]
}

/// A colour for each of a scene's classes. A name gets another than its own only if the scene already has one like it.
pub fn class_colours(names: &[String]) -> Vec<Colour> {
    let mut order = Vec::from_iter(0..names.len());
    order.sort_by_cached_key(|&class| {
        (
            natural(&names[class]).map_or(usize::MAX, |(words, _)| words),
            &names[class],
        )
    });
    let (mut colours, mut taken) = (vec![Colour::default(); names.len()], Vec::new());
    for class in order {
        let name = &names[class];
        let hash = |seed| xxh3_64_with_seed(name.as_bytes(), seed);
        let own = natural(name).map(|(_, colour)| colour);
        let spare = SPARE
            .iter()
            .cycle()
            .skip((hash(0) % SPARE.len() as u64) as usize);
        let spare = spare.take(SPARE.len()).map(|&hex| rgb(hex));
        let any = |seed| rgb(hash(seed) as u32).map(|channel| 32 + channel / 4 * 3);
        let is_free = |colour: &Colour| taken.iter().all(|&other| are_distinct(*colour, other));
        let mut others = spare.chain((1..MAX_ATTEMPTS).map(any));
        let own = own.filter(|colour| !taken.contains(colour));
        colours[class] = own.or_else(|| others.find(is_free)).unwrap_or(any(0));
        taken.push(colours[class]);
    }
    colours
}

/// The natural colour of `name` or of its last words, and how many words were skipped.
fn natural(name: &str) -> Option<(usize, Colour)> {
    let name = name.to_lowercase().replace('ç', "c");
    let words = Vec::from_iter(name.split([' ', '-', '_']));
    (0..words.len()).find_map(|skipped| {
        let name = words[skipped..].join(" ");
        let is_named = |known: &&str| {
            name.strip_prefix(known)
                .is_some_and(|rest| ["", "s", "es"].contains(&rest))
        };
        let (hex, _) = NATURAL
            .iter()
            .find(|(_, names)| names.iter().any(is_named))?;
        Some((skipped, rgb(*hex)))
    })
}

fn are_distinct(one: Colour, other: Colour) -> bool {
    let squares = one
        .iter()
        .zip(other)
        .map(|(a, b)| u32::from(a.abs_diff(b)).pow(2));
    squares.sum::<u32>() >= MIN_DISTANCE.pow(2)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn of(names: &str) -> Vec<Colour> {
        class_colours(&Vec::from_iter(names.split(',').map(String::from)))
    }

    #[test]
    fn a_name_has_its_colour_in_any_scene_and_order() {
        let (street, other) = (
            of("car,ground,foliage,gnome"),
            of("gnome,Vegetation,parked_cars,ground"),
        );
        assert_eq!(street, [other[2], other[3], other[1], other[0]]);
        let [red, green, blue] = street[2];
        assert!(green > red && green > blue);
    }

    #[test]
    fn the_classes_of_a_scene_can_be_told_apart() {
        let room =
            "ceiling,floor,wall,beam,column,window,door,table,chair,sofa,bookcase,board,clutter";
        let unknown = (0..30).join(",");
        for names in [room, "tree,vegetation,foliage,ground,floor", &unknown] {
            let mut pairs = of(names).into_iter().tuple_combinations();
            assert!(
                pairs.all(|(one, other)| are_distinct(one, other)),
                "{names}"
            );
        }
    }
}
