//! A folder of images and masks, laid out as SegNet's copy of CamVid.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rayon::prelude::*;

use super::codes::{Names, classes_by_code};
use super::{files_in, spread};
use crate::formats::{FormatError, image, toml};
use crate::methods::Annotated;

/// The codes of a folder without a `classes.toml`.
const CAMVID: &Names = &[
    ("building", &[1]),
    ("pole", &[2]),
    ("streetlight", &[2]),
    ("ground", &[3, 4]),
    ("tree", &[5]),
    ("vegetation", &[5]),
    ("car", &[8]),
];

/// Up to `most` of `train/NAME.jpg` or `.png`, with their masks `trainannot/NAME.png`.
pub fn read(folder: &Path, classes: &[String], most: usize) -> Result<Vec<Annotated>, FormatError> {
    let own_names = folder.join("classes.toml");
    let by_code = if own_names.exists() {
        let names: IndexMap<String, Vec<u32>> = toml::read(&own_names)?;
        let names = names
            .iter()
            .map(|(name, codes)| (name.as_str(), &codes[..]));
        classes_by_code(&Vec::from_iter(names), classes)
    } else {
        classes_by_code(CAMVID, classes)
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
            image::develop(&image::open(file)?.0)?,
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
        Ok(Annotated {
            image,
            mask: mask.map(|code| class_of[usize::from(code)]),
        })
    };
    // Collected in order, so that the same fault is named each time.
    let found: Vec<_> = spread(&images, most).par_iter().map(annotate).collect();
    found.into_iter().collect()
}
