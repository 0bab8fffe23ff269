//! Photographs as PNG or JPEG, and masks as PNG.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use png::{BitDepth, ColorType, Transformations};
use xxhash_rust::xxh3::xxh3_128;
use zune_jpeg::JpegDecoder;

use super::FormatError;
use crate::cloud::{Image, Photo, PhotoSource};
use crate::support::files::FileError;

const MAX_PIXELS: usize = 1 << 27;
const JPEG_START: [u8; 2] = [0xff, 0xd8];

/// The file at `path` as a photo, with its width and height. Only its header is decoded.
pub fn open(path: &Path) -> Result<(Photo, [usize; 2]), FormatError> {
    let bytes = fs::read(path).map_err(FileError::reading(path))?;
    let photo = Photo {
        hash: xxh3_128(&bytes),
        source: PhotoSource::File(path.to_owned()),
    };
    Ok((photo, size(&bytes).map_err(unreadable(path))?))
}

/// Decodes the pixels of `photo`.
pub fn decode(photo: &Photo) -> Result<Image, FormatError> {
    let path = match &photo.source {
        PhotoSource::Drawn(draw) => return Ok(draw()),
        PhotoSource::File(path) => path,
    };
    let bytes = fs::read(path).map_err(FileError::reading(path))?;
    if xxh3_128(&bytes) != photo.hash {
        return Err(FormatError::content(path, "it changed during the run"));
    }
    let size = size(&bytes).map_err(unreadable(path))?;
    let samples = if bytes.starts_with(&JPEG_START) {
        let mut decoder = JpegDecoder::new(Cursor::new(&bytes));
        // Otherwise a file that is cut off would end in grey.
        decoder.set_options(decoder.options().set_strict_mode(true));
        decoder.decode().map_err(unreadable(path))?
    } else {
        let eight_bits = Transformations::normalize_to_color8();
        png_samples(&bytes, eight_bits).map_err(unreadable(path))?.1
    };
    let colour = |pixel: &[u8]| match *pixel {
        [red, green, blue, ..] => [red, green, blue],
        _ => [pixel[0]; 3],
    };
    let channels = (samples.len() / (size[0] * size[1])).max(1);
    let pixels = samples.chunks_exact(channels).map(colour).collect();
    Ok(Image { size, pixels })
}

/// Reads a PNG whose grey levels or palette indices are class codes.
pub fn read_mask(path: &Path) -> Result<Image<u8>, FormatError> {
    let bytes = fs::read(path).map_err(FileError::reading(path))?;
    let size = size(&bytes).map_err(unreadable(path))?;
    match png_samples(&bytes, Transformations::IDENTITY).map_err(unreadable(path))? {
        ((ColorType::Grayscale | ColorType::Indexed, BitDepth::Eight), pixels) => {
            Ok(Image { size, pixels })
        }
        _ => Err(FormatError::content(
            path,
            "a mask must be a PNG of 8-bit grey levels or palette indices",
        )),
    }
}

/// A PNG in full colour.
pub fn encode(image: &Image) -> Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, image.size[0] as u32, image.size[1] as u32);
    encoder.set_color(ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(image.pixels.as_flattened())?;
    writer.finish()?;
    Ok(file)
}

fn size(bytes: &[u8]) -> Result<[usize; 2], Box<dyn std::error::Error>> {
    let [width, height] = if bytes.starts_with(&JPEG_START) {
        let mut decoder = JpegDecoder::new(Cursor::new(bytes));
        decoder.decode_headers()?;
        decoder.dimensions().unwrap_or_default().into()
    } else {
        let mut decoder = png::Decoder::new(Cursor::new(bytes));
        let header = decoder.read_header_info()?;
        [header.width as usize, header.height as usize]
    };
    if !(1..=MAX_PIXELS).contains(&width.saturating_mul(height)) {
        let cause = format!("it has {width} × {height} pixels, and the limit is {MAX_PIXELS}");
        return Err(cause.into());
    }
    Ok([width, height])
}

fn png_samples(
    bytes: &[u8],
    transformations: Transformations,
) -> Result<((ColorType, BitDepth), Vec<u8>), png::DecodingError> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(transformations);
    let mut reader = decoder.read_info()?;
    let length = reader.output_buffer_size();
    let mut samples = vec![0; length.ok_or(png::DecodingError::LimitsExceeded)?];
    reader.next_frame(&mut samples)?;
    Ok((reader.output_color_type(), samples))
}

fn unreadable<Cause: ToString>(path: &Path) -> impl FnOnce(Cause) -> FormatError {
    move |cause| {
        let cause = cause.to_string();
        let cause = format!("not a PNG or JPEG image that can be read: {}", cause.trim());
        FormatError::content(path, cause)
    }
}
