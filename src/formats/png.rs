//! Writes figures as PNG.

use std::cmp::Reverse;
use std::collections::HashMap;

const PALETTE_SIZE: usize = 256;

/// A PNG of RGB `pixels`. A palette of the commonest colours changes only the edges of text, and halves the file.
pub fn encode(pixels: &[u8], width: u32) -> Result<Vec<u8>, png::EncodingError> {
    let pixels = pixels.as_chunks::<3>().0;
    let runs = || pixels.chunk_by(|left, right| left == right);
    let mut counts = HashMap::new();
    runs().for_each(|run| *counts.entry(run[0]).or_insert(0) += run.len());
    let mut colours: Vec<_> = counts.keys().copied().collect();
    colours.sort_by_key(|colour| (Reverse(counts[colour]), *colour));
    let palette = &colours[..colours.len().min(PALETTE_SIZE)];
    let nearest = |colour: &[u8; 3]| {
        let distance = |entry: &usize| -> u32 {
            let pairs = palette[*entry].iter().zip(colour);
            pairs.map(|(a, b)| u32::from(a.abs_diff(*b)).pow(2)).sum()
        };
        let entry = (0..palette.len()).min_by_key(distance);
        (*colour, entry.unwrap_or(0) as u8)
    };
    let entries: HashMap<_, _> = colours.iter().map(nearest).collect();
    let indices: Vec<_> = runs()
        .flat_map(|run| std::iter::repeat_n(entries[&run[0]], run.len()))
        .collect();

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, pixels.len() as u32 / width);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette.as_flattened());
    encoder.set_compression(png::Compression::High);
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&indices)?;
    writer.finish()?;
    Ok(file)
}
