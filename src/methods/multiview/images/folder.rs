//! A folder of images and masks, laid out as SegNet's copy of CamVid.

use std::path::{Path, PathBuf};

use super::set::{Codes, ImageSet, files_in, read_evenly};
use crate::cloud::LabelledImage;
use crate::formats::{FormatError, image, toml};

/// Up to `max` of `train/NAME.jpg` or `.png`, with their masks `trainannot/NAME.png`. The codes are those of the
/// folder's `classes.toml`, or else those of `camvid`.
pub fn read(
    folder: &Path,
    camvid: &ImageSet,
    classes: &[String],
    max: usize,
) -> Result<Vec<LabelledImage>, FormatError> {
    let by_code = match folder.join("classes.toml") {
        file if file.exists() => toml::read::<Codes>(&file)?.among(classes),
        _ => camvid.classes.among(classes),
    };
    let class_of: [_; 256] = std::array::from_fn(|code| by_code.get(&(code as u32)).copied());

    let images = files_in(&folder.join("train"), &["jpg", "jpeg", "png"])?;
    if images.is_empty() {
        return Err(FormatError::content(
            &folder.join("train"),
            "it has no PNG or JPEG image",
        ));
    }
    let annotate = |file: &PathBuf| {
        let name = Path::new(file.file_name().unwrap_or_default()).with_extension("png");
        let mask_file = folder.join("trainannot").join(name);
        let (image, mask) = (
            image::decode(&image::open(file)?.0)?,
            image::read_mask(&mask_file)?,
        );
        if mask.size != image.size {
            let [[width, height], [wanted_width, wanted_height]] = [mask.size, image.size];
            let cause = format!(
                "the mask has {width} × {height} pixels, but {} has {wanted_width} × {wanted_height}",
                file.display()
            );
            return Err(FormatError::content(&mask_file, cause));
        }
        Ok(LabelledImage {
            image,
            mask: mask.map(|code| class_of[usize::from(code)]),
        })
    };
    read_evenly(&images, max, annotate)
}
