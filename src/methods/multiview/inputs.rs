//! All that a run reads from outside its scene, checked before any training.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use super::settings::{Network, Settings};
use crate::cloud::Class;
use crate::methods::{Annotated, HubModel, MethodError, Supplies};
use crate::nn::fcn::EncoderKind;
use crate::support::files::FileError;

const VGG16: HubModel = HubModel {
    name: "timm/vgg16.tv_in1k",
    sha256: "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    xxh3: 0x02f0a64f0161a9b6c572ac9a28c6ec79,
};
const RESNET18: HubModel = HubModel {
    name: "timm/resnet18.a1_in1k",
    sha256: "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    xxh3: 0xc88f7db97616cc1657366aba3bc62f0d,
};

pub struct Inputs {
    /// None for the encoder that needs none.
    pub weights: Option<PathBuf>,
    pub images: Vec<Annotated>,
    /// Of the content of both.
    pub hash: String,
}

impl Inputs {
    pub fn gather(
        settings: &Settings,
        classes: &[String],
        supplies: &dyn Supplies,
    ) -> Result<Self, MethodError> {
        let mut images = Vec::new();
        if let Some(sets) = settings.training.sets {
            for set in sets.split('+') {
                images.extend(supplies.annotated_images(set, classes, settings.training.images)?);
            }
            let is_shown = |class: Class| {
                images
                    .iter()
                    .any(|one| one.mask.pixels.contains(&Some(class)))
            };
            if let Some((name, _)) = classes.iter().zip(0..).find(|&(_, class)| !is_shown(class)) {
                return Err(MethodError::Unsuitable(format!(
                    "no training image of `{sets}` shows the class `{name}`: give others, or --set supervision=labels"
                )));
            }
        }
        let mut hash = Xxh3::new();
        let weights = weights(settings.network, supplies, &mut hash)?;
        for Annotated { image, mask } in &images {
            hash.update(bytemuck::cast_slice(&image.size));
            hash.update(image.pixels.as_flattened());
            hash.update(&mask.map(|class| class.unwrap_or(Class::MAX)).pixels);
        }
        Ok(Self {
            weights,
            images,
            hash: format!("{:032x}", hash.digest128()),
        })
    }
}

/// The file of the encoder's weights, which also goes into the fresh `hash`.
fn weights(
    network: Network,
    supplies: &dyn Supplies,
    hash: &mut Xxh3,
) -> Result<Option<PathBuf>, MethodError> {
    let model = match network.encoder {
        EncoderKind::Vgg16 => VGG16,
        EncoderKind::Resnet18 => RESNET18,
        EncoderKind::Small => return Ok(None),
    };
    let path = match network.weights.map(Path::new) {
        None => supplies.pretrained(&model)?,
        Some(folder) if folder.is_dir() => folder.join("model.safetensors"),
        Some(file) => file.to_owned(),
    };
    hash_file(&path, hash)
        .map_err(FileError::reading(&path))
        .map_err(MethodError::failed)?;
    if network.weights.is_none() && hash.digest128() != model.xxh3 {
        return Err(MethodError::failed(format!(
            "{} is damaged: delete it, and it will be downloaded again",
            path.display()
        )));
    }
    Ok(Some(path))
}

fn hash_file(path: &Path, hash: &mut Xxh3) -> io::Result<()> {
    let (mut file, mut buffer) = (File::open(path)?, vec![0; 1 << 18]);
    while let count @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..count]);
    }
    Ok(())
}
