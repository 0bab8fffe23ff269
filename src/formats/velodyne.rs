//! One scan of KITTI as a cloud: a `.bin` file of `x y z intensity` as `f32`, and perhaps a `.label` file.

use std::path::{Path, PathBuf};

use super::binary::{self, read_at};
use super::block::Block;
use super::error::{Result, ensure, invalid};
use super::label::Code;
use super::reader::{Input, Metadata, PointReader, Purpose, Sink, checked_count};
use super::units::Units;

/// The format has no header, so other data is recognised by values that no scan has.
const MAX_VALUE: f32 = 1e7;
const CHECKED_POINTS: usize = 10_000;

pub(super) struct Reader {
    scan: PathBuf,
    /// None unless labels are wanted.
    labels: Option<PathBuf>,
    count: usize,
    stride: usize,
}

impl Reader {
    pub fn sources(&self) -> Vec<&Path> {
        [&*self.scan]
            .into_iter()
            .chain(self.labels.as_deref())
            .collect()
    }

    /// Opens either of the two files, and finds the other if it is needed.
    pub fn open(input: &Input, is_label_file: bool) -> Result<Self> {
        let own = input.path.to_owned();
        let (scan, labels) = match (is_label_file, input.purpose) {
            (true, purpose) => (
                partner(&own, "velodyne", "bin")?,
                (purpose != Purpose::Points).then_some(own),
            ),
            (false, Purpose::Points) => (own, None),
            (false, Purpose::Labels(_)) => (own, Some(partner(input.path, "labels", "label")?)),
            (false, Purpose::AnyLabels(_)) => {
                let has_length = |labels: &PathBuf| {
                    labels
                        .metadata()
                        .is_ok_and(|found| 4 * found.len() == input.length)
                };
                (
                    own,
                    partner(input.path, "labels", "label")
                        .ok()
                        .filter(has_length),
                )
            }
        };
        // nuScenes adds the index of the ring.
        let stride = if scan.to_string_lossy().ends_with(".pcd.bin") {
            20
        } else {
            16
        };
        let length = scan.metadata()?.len();
        let count = checked_count(length / stride as u64, u64::MAX)?;
        let head = read_at(&scan, 0, count.min(CHECKED_POINTS) * stride)?;
        let is_scan = length % stride as u64 == 0 && head.chunks(stride).all(is_plausible);
        let cause = "it is not a KITTI scan, which has `x y z intensity` as four 32-bit floats per point; is it cut off, or in another format?";
        ensure(is_scan, cause)?;
        if let Some(labels) = &labels {
            let (found, scan, path) = (labels.metadata()?.len(), scan.display(), labels.display());
            let cause = format!(
                "{scan} has {count} points, but {path} has {found} bytes, and a label takes 4"
            );
            ensure(found == 4 * count as u64, cause)?;
        }
        Ok(Self {
            scan,
            labels,
            count,
            stride,
        })
    }
}

impl PointReader for Reader {
    fn metadata(&self) -> Metadata {
        Metadata {
            has_intensity: true,
            count: Some(self.count),
            units: Units::Lengths([1.0; 3]),
            has_z_up: true,
            ..Metadata::default()
        }
    }

    fn for_each_block(&self, _: &Path, sink: Sink) -> Result<()> {
        let decode = |records: Vec<u8>, first: usize| {
            let mut block = Block::default();
            (block.positions, block.intensities) = (records.chunks(self.stride).map(values))
                .map(|[x, y, z, intensity]| ([x, y, z].map(f64::from), intensity))
                .unzip();
            if let Some(path) = &self.labels {
                // The high half numbers the object, and class 0 is "unlabelled".
                let code = |&[low, high, ..]: &[u8; 4]| {
                    let class = u16::from_le_bytes([low, high]);
                    (class > 0).then_some(Code::Number(class.into()))
                };
                let labels = read_at(path, 4 * first as u64, 4 * block.len())?;
                block.labels = labels.as_chunks().0.iter().map(code).collect();
            }
            Ok(block)
        };
        binary::for_each_block(&self.scan, 0, (self.count, self.stride), decode, sink)
    }
}

fn values(record: &[u8]) -> [f32; 4] {
    std::array::from_fn(|index| f32::from_le_bytes(record.as_chunks().0[index]))
}

fn is_plausible(record: &[u8]) -> bool {
    let values @ [.., intensity] = values(record);
    let is_sane =
        |value: &f32| value.is_nan() || (value.abs() <= MAX_VALUE && !value.is_subnormal());
    values.iter().all(is_sane) && (intensity >= 0.0 || intensity.is_nan())
}

/// The file with the same stem and this `extension`: beside `path`, or in the neighbouring `folder`.
fn partner(path: &Path, folder: &str, extension: &str) -> Result<PathBuf> {
    let beside = path.with_extension(extension);
    let name = beside.file_name().unwrap_or_default();
    let in_folder = path.with_file_name("..").join(folder).join(name);
    let found = [&beside, &in_folder]
        .into_iter()
        .find(|path| path.is_file());
    found.cloned().ok_or_else(|| {
        let (beside, in_folder) = (beside.display(), in_folder.display());
        invalid(format!(
            "it needs its .{extension} file, and there is neither {beside} nor {in_folder}"
        ))
    })
}
