//! Chooses the reader for a file, or names its format if there is none.

use std::path::Path;

use super::error::{Result, invalid};
use super::reader::{FORMATS, Input, PointReader};
use super::{e57, las, npy, pcd, ply, ptx, text, velodyne};

/// The first bytes of formats that cannot be read.
const SIGNATURES: [(&[u8], &str); 14] = [
    (b"\x1f\x8b", "a gzip archive"),
    (b"PK\x03\x04", "a zip archive, such as .npz or .xlsx"),
    (b"7z\xbc\xaf", "a 7z archive"),
    (b"\xd0\xcf\x11\xe0", "an Office document"),
    (b"CCB2", "CloudCompare's BIN"),
    (b"\x89HDF", "HDF5"),
    (b"PAR1", "Parquet"),
    (b"glTF", "glTF"),
    (b"DRACO", "Draco"),
    (b"#ROSBAG", "a ROS bag"),
    (b"# vtk DataFile", "VTK"),
    (b"%PDF", "PDF"),
    (b"\x89PNG", "a PNG image"),
    (b"\xff\xd8\xff", "a JPEG image"),
];
/// The extensions of others, some of which are text that could be mistaken for rows of points.
const EXTENSIONS: &str = "obj off stl fbx dae dxf gltf json geojson xml kml html vtp vtu wrl rcp rcs fls zfs ptg rdbx rxp pcap tif tiff splat spz";

/// The extensions that mark a file in a folder as a cloud.
pub(crate) const CLOUD_EXTENSIONS: [&str; 11] = [
    "las", "laz", "ply", "pcd", "e57", "ptx", "npy", "bin", "xyz", "pts", "asc",
];

pub(super) fn open(input: &Input) -> Result<Box<dyn PointReader>> {
    let (head, extension) = (input.head, extension(input.path));
    let first_line = head.split(|&byte| byte == b'\n').next().unwrap_or(head);
    let unreadable = |format: &str| {
        Err(invalid(format!(
            "its format is {format}, which cannot be read; the known formats are {FORMATS}"
        )))
    };
    if let Some((_, format)) = SIGNATURES
        .iter()
        .find(|(start, _)| head.starts_with(start))
        // A KITTI scan may start with any two or three bytes.
        .filter(|(start, _)| start.len() > 3 || !["bin", "label"].contains(&extension.as_str()))
    {
        return unreadable(format);
    }
    Ok(match extension.as_str() {
        _ if head.is_empty() => return Err(invalid("the file is empty")),
        _ if head.starts_with(b"LASF") => Box::new(las::read::Reader::open(input)?),
        _ if ply::read::is_magic(first_line) => Box::new(ply::read::Reader::open(input)?),
        _ if head.starts_with(b"ASTM-E57") => Box::new(e57::Reader::open(input)?),
        _ if head.starts_with(b"\x93NUMPY") => Box::new(npy::open(input)?),
        name if name == "pcd" || head.starts_with(b"# .PCD") => Box::new(pcd::open(input)?),
        name @ ("bin" | "label") => Box::new(velodyne::Reader::open(input, name == "label")?),
        name @ ("las" | "laz" | "ply" | "e57" | "npy") => {
            let format = name.to_uppercase();
            return Err(invalid(format!("it does not start as {format} files do")));
        }
        name if EXTENSIONS.split(' ').any(|other| other == name) => {
            return unreadable(&name.to_uppercase());
        }
        name => {
            let text = input.text()?;
            if name == "ptx" || ptx::is_ptx(&text) {
                Box::new(ptx::Reader::open(input)?)
            } else {
                Box::new(text::Reader::open(&text, input.purpose)?)
            }
        }
    })
}

/// In lower case.
pub(crate) fn extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}
