//! From the records of an E57 scan to points.

use e57::RecordName::{self, *};
use e57::{PointCloud, RecordDataType, RecordValue, Transform};
use glam::{DAffine3, DQuat, DVec3, DVec4};

use super::packets::Column;
use crate::formats::block::FilePoint;

/// Where the values of a point are in the records of one scan, and what they mean.
pub(super) struct Fields {
    cartesian: Option<Group<3>>,
    spherical: Option<Group<3>>,
    colour: Option<Group<3>>,
    intensity: Option<Group<1>>,
    pose: Option<DAffine3>,
    colour_limits: [Option<[f64; 2]>; 3],
    intensity_limits: [f64; 2],
}

/// The indices of some fields, and of the one that marks them as invalid.
type Group<const N: usize> = ([usize; N], Option<usize>);

impl Fields {
    pub fn of(scan: &PointCloud) -> Self {
        let (colour, intensity) = (scan.color_limits.as_ref(), scan.intensity_limits.as_ref());
        let pose = scan.transform.as_ref().map(
            |Transform {
                 rotation: q,
                 translation: t,
             }| {
                let rotation = DVec4::new(q.x, q.y, q.z, q.w).normalize_or(DVec4::W);
                DAffine3::from_rotation_translation(
                    DQuat::from_vec4(rotation),
                    DVec3::new(t.x, t.y, t.z),
                )
            },
        );
        Self {
            cartesian: group(
                scan,
                [CartesianX, CartesianY, CartesianZ],
                CartesianInvalidState,
            ),
            spherical: group(
                scan,
                [SphericalRange, SphericalAzimuth, SphericalElevation],
                SphericalInvalidState,
            ),
            colour: group(scan, [ColorRed, ColorGreen, ColorBlue], IsColorInvalid),
            intensity: group(scan, [Intensity], IsIntensityInvalid),
            pose,
            colour_limits: [
                limits(scan, ColorRed, colour.map(|it| [&it.red_min, &it.red_max])),
                limits(
                    scan,
                    ColorGreen,
                    colour.map(|it| [&it.green_min, &it.green_max]),
                ),
                limits(
                    scan,
                    ColorBlue,
                    colour.map(|it| [&it.blue_min, &it.blue_max]),
                ),
            ],
            intensity_limits: limits(
                scan,
                Intensity,
                intensity.map(|it| [&it.intensity_min, &it.intensity_max]),
            )
            .unwrap_or([0.0, 1.0]),
        }
    }

    /// That of one `record` in `columns`. Colour and intensity are scaled by their limits, as those of two scans may differ.
    #[inline]
    pub fn point(&self, columns: &[Column], record: usize) -> FilePoint {
        let mut point = FilePoint::INVALID;
        let fraction = |value: f64, [min, max]: [f64; 2]| (value - min) / (max - min);
        let from_angles = |[range, azimuth, elevation]: [f64; 3]| {
            let across = range * elevation.cos();
            [
                across * azimuth.cos(),
                across * azimuth.sin(),
                range * elevation.sin(),
            ]
        };
        let spherical = || values(columns, record, &self.spherical).map(from_angles);
        if let Some(local) = values(columns, record, &self.cartesian).or_else(spherical) {
            point.position = self
                .pose
                .map_or(local, |pose| pose.transform_point3(local.into()).into());
        }
        for ((channel, value), limits) in (point.colour.iter_mut())
            .zip(values(columns, record, &self.colour).into_iter().flatten())
            .zip(self.colour_limits)
        {
            *channel = limits.map_or(value, |limits| {
                fraction(value, limits) * f64::from(u16::MAX)
            }) as f32;
        }
        if let Some([intensity]) = values(columns, record, &self.intensity) {
            point.intensity = fraction(intensity, self.intensity_limits) as f32;
        }
        point
    }
}

/// None if the scan lacks the `group`, or the `record` marks it as invalid.
#[inline(always)]
fn values<const N: usize>(
    columns: &[Column],
    record: usize,
    group: &Option<Group<N>>,
) -> Option<[f64; N]> {
    let (fields, invalid) = group.as_ref()?;
    if invalid.is_some_and(|field| columns[field].value(record) != 0.0) {
        return None;
    }
    let mut values = [0.0; N];
    for (value, &field) in values.iter_mut().zip(fields) {
        *value = columns[field].value(record);
    }
    Some(values)
}

fn group<const N: usize>(
    scan: &PointCloud,
    names: [RecordName; N],
    invalid: RecordName,
) -> Option<Group<N>> {
    let find = |name| scan.prototype.iter().position(|field| field.name == name);
    let fields: Option<Vec<_>> = names.into_iter().map(find).collect();
    Some((fields?.try_into().ok()?, find(invalid)))
}

/// The limits that the scan has `stated` for the field of this `name`, or else those of its type. A float may have none.
fn limits(
    scan: &PointCloud,
    name: RecordName,
    stated: Option<[&Option<RecordValue>; 2]>,
) -> Option<[f64; 2]> {
    let kind = &scan
        .prototype
        .iter()
        .find(|field| field.name == name)?
        .data_type;
    let value = |limit: &Option<RecordValue>| limit.as_ref()?.to_f64(kind).ok();
    let stated = stated.and_then(|[min, max]| Some([value(min)?, value(max)?]));
    let of_field = || match *kind {
        RecordDataType::Single { min, max } => Some([min?, max?].map(f64::from)),
        RecordDataType::Double { min, max } => Some([min?, max?]),
        RecordDataType::Integer { min, max } => Some([min as f64, max as f64]),
        RecordDataType::ScaledInteger {
            min,
            max,
            scale,
            offset,
        } => Some([min, max].map(|limit| limit as f64 * scale + offset)),
    };
    let is_usable = |[min, max]: &[f64; 2]| min < max && max - min < f32::MAX.into();
    stated
        .filter(is_usable)
        .or_else(|| of_field().filter(is_usable))
}
