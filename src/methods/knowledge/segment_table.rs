//! `segments.csv`: each point with its segment, so that a user can ask about a position.

use std::path::Path;

use glam::DVec3;

use super::error::{KnowledgeError, Result};
use super::run::Segmentation;
use crate::cloud::Cloud;

/// Its name, in the folder of the graph.
pub const NAME: &str = "segments.csv";
/// A position further than this many metres from every point is a mistake.
const MAX_DISTANCE: f64 = 2.0;

/// The table, in the order of the points.
pub fn write(cloud: &Cloud, found: &Segmentation) -> csv::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["x", "y", "z", "segment"])?;
    for (index, point) in cloud.points.iter().enumerate() {
        let coordinate =
            |axis: usize| format!("{:.3}", cloud.origin[axis] + f64::from(point[axis]));
        writer.serialize(([0, 1, 2].map(coordinate), found.segment(index)))?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}

/// The segment of the point nearest to `position`, by the table beside the file `graph`.
pub fn segment_at(graph: &Path, position: [f64; 3]) -> Result<u32> {
    let path = graph.with_file_name(NAME);
    let invalid = |problem: &dyn ToString| {
        KnowledgeError::invalid(&path.display().to_string(), problem.to_string())
    };
    let mut reader = csv::Reader::from_path(&path).map_err(|cause| invalid(&cause))?;
    let (mut distance, mut nearest) = (f64::INFINITY, None);
    for row in reader.deserialize() {
        let (point, segment): ([f64; 3], Option<u32>) = row.map_err(|cause| invalid(&cause))?;
        let own = DVec3::from(point).distance(position.into());
        if own < distance {
            (distance, nearest) = (own, segment);
        }
    }
    if distance > MAX_DISTANCE {
        return Err(invalid(&format!(
            "the nearest point is {distance:.1} m away. If the scan is not in metres with z up, give its --units and --up"
        )));
    }
    nearest.ok_or_else(|| invalid(&"the nearest point is in no segment, so it has no class"))
}
