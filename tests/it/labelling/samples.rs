//! One small georeferenced cloud in every format. Other crates write the LAS and the E57.

use std::io::Cursor;

use e57::{E57Writer, Quaternion, Record, RecordValue, Transform, Translation};
use las::point::{Classification, Format};

pub const POINTS: usize = 120;
const CORNER: [f64; 3] = [500_000.0, 5_400_000.0, 100.0];
/// The points before this one are ground, and the rest are a roof far above it.
const FIRST_ON_ROOF: usize = 80;

pub fn position(point: usize) -> [f64; 3] {
    let height = if point < FIRST_ON_ROOF { 0.0 } else { 30.0 };
    let [x, y, z] = CORNER;
    [
        x + (point % 10) as f64 + 0.25,
        y + (point / 10) as f64 + 0.5,
        z + height,
    ]
}

pub fn colour(point: usize) -> [u8; 3] {
    [point as u8, 255 - point as u8, 7]
}

pub fn class(point: usize) -> &'static str {
    if point < FIRST_ON_ROOF {
        "ground"
    } else {
        "building"
    }
}

/// Two clicks, each a little off its point.
pub fn clicks(ground: &str, roof: &str) -> String {
    let row = |point, label| {
        let [x, y, z] = position(point);
        format!("{},{y},{z},{label}\n", x + 0.125)
    };
    format!("x,y,z,label\n{}{}", row(35, ground), row(105, roof))
}

fn lines(line: impl Fn(usize, [f64; 3], [u8; 3]) -> String) -> String {
    (0..POINTS)
        .map(|point| line(point, position(point), colour(point)) + "\n")
        .collect()
}

pub fn csv(is_labelled: bool) -> String {
    let ending = |label| {
        if is_labelled {
            format!(",{label}")
        } else {
            String::new()
        }
    };
    let rows = lines(|point, [x, y, z], [r, g, b]| {
        format!("{x},{y},{z},{r},{g},{b}{}", ending(class(point)))
    });
    format!("x,y,z,r,g,b{}\n{rows}", ending("label"))
}

pub fn pts() -> String {
    format!(
        "{POINTS}\n{}",
        lines(|_, [x, y, z], [r, g, b]| format!("{x} {y} {z} -900 {r} {g} {b}"))
    )
}

/// With a face before the vertices and an edge after them.
pub fn ply(encoding: &str) -> Vec<u8> {
    let header = format!(
        "ply\r\nformat {encoding} 1.0\nelement face 1\nproperty list uchar uchar corners\nelement vertex {POINTS}\n\
         property double x\nproperty double y\nproperty double z\nproperty uchar red\nproperty uchar green\n\
         property uchar blue\nproperty char label\nelement edge 1\nproperty uchar end\nend_header\n"
    );
    if encoding == "ascii" {
        let rows = lines(|_, [x, y, z], [r, g, b]| format!("{x} {y} {z} {r} {g} {b} 2"));
        return format!("{header}3 0 1 2\n{rows}5\n").into_bytes();
    }
    let bytes = if encoding == "binary_big_endian" {
        f64::to_be_bytes
    } else {
        f64::to_le_bytes
    };
    let row = |point| {
        [
            position(point).map(bytes).as_flattened(),
            &colour(point),
            &[2],
        ]
        .concat()
    };
    let rows = Vec::from_iter((0..POINTS).flat_map(row));
    [header.as_bytes(), &[3, 0, 1, 2], &rows, &[5]].concat()
}

/// The points that are `invalid` are NaN.
pub fn pcd(encoding: &str, invalid: &[usize]) -> Vec<u8> {
    let header = format!(
        "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z pair rgb\nSIZE 8 8 8 1 4\nTYPE F F F U F\nCOUNT 1 1 1 2 1\n\
         WIDTH 10\nHEIGHT 12\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {POINTS}\nDATA {encoding}\n"
    );
    let place = |point| {
        if invalid.contains(&point) {
            [f64::NAN; 3]
        } else {
            position(point)
        }
    };
    let packed = |[r, g, b]: [u8; 3]| u32::from_be_bytes([0, r, g, b]);
    let cell = |point, field: usize| match field {
        0..3 => place(point)[field].to_le_bytes().to_vec(),
        3 => vec![1, 2],
        _ => packed(colour(point)).to_le_bytes().to_vec(),
    };
    let body = match encoding {
        "ascii" => lines(|point, _, colour| {
            let [x, y, z] = place(point);
            // PCL has written both.
            match packed(colour) {
                bits if point % 2 == 0 => format!("{x} {y} {z} 1 2 {bits}"),
                bits => format!("{x} {y} {z} 1 2 {:e}", f32::from_bits(bits)),
            }
        })
        .into_bytes(),
        "binary" => (0..5 * POINTS)
            .flat_map(|at| cell(at / 5, at % 5))
            .collect(),
        _ => lzf(&Vec::from_iter(
            (0..5 * POINTS).flat_map(|at| cell(at % POINTS, at / POINTS)),
        )),
    };
    [header.into_bytes(), body].concat()
}

/// The body of a compressed PCD file. A run that repeats the one before is a match.
pub fn lzf(plain: &[u8]) -> Vec<u8> {
    let (mut packed, mut last) = (Vec::new(), &[][..]);
    for run in plain.chunks(32) {
        if std::mem::replace(&mut last, run) == run {
            packed.extend([7 << 5, 32 - 9, 32 - 1]);
        } else {
            packed.push(run.len() as u8 - 1);
            packed.extend(run);
        }
    }
    let sizes = [packed.len(), plain.len()].map(|size| (size as u32).to_le_bytes());
    [sizes.as_flattened(), &packed].concat()
}

/// Two scans, of which the second is rotated by 180°.
pub fn e57(invalid: &[usize]) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut writer = E57Writer::new(&mut file, "file").unwrap();
    for (points, w) in [(0..50, 1.0), (50..POINTS, 0.0)] {
        let prototype = vec![
            Record::CARTESIAN_X_F32,
            Record::CARTESIAN_Y_F32,
            Record::CARTESIAN_Z_F32,
            Record::CARTESIAN_INVALID_STATE,
            Record::COLOR_RED_U8,
            Record::COLOR_GREEN_U8,
            Record::COLOR_BLUE_U8,
        ];
        let mut scan = writer.add_pointcloud("scan", prototype).unwrap();
        let [x, y, z] = CORNER;
        scan.set_transform(Some(Transform {
            rotation: Quaternion {
                w,
                x: 0.0,
                y: 0.0,
                z: 1.0 - w,
            },
            translation: Translation { x, y, z },
        }));
        for point in points {
            let sign = [2.0 * w - 1.0, 2.0 * w - 1.0, 1.0];
            let local =
                (0..3).map(|axis| (sign[axis] * (position(point)[axis] - CORNER[axis])) as f32);
            let state = if invalid.contains(&point) { 2 } else { 0 };
            let numbers = [state].into_iter().chain(colour(point).map(i64::from));
            let values = local
                .map(RecordValue::Single)
                .chain(numbers.map(RecordValue::Integer));
            scan.add_point(values.collect()).unwrap();
        }
        scan.finalize().unwrap();
    }
    writer.finalize().unwrap();
    drop(writer);
    file.into_inner()
}

/// Two scans, of which the second is rotated by 90°. The points that are `invalid` are missing returns.
pub fn ptx(invalid: &[usize]) -> String {
    let [x0, y0, z0] = CORNER;
    let scan = |points: std::ops::Range<usize>, [cos, sin]: [f64; 2]| {
        let axes = |end| format!("{cos} {sin} 0{end}\n{} {cos} 0{end}\n0 0 1{end}\n", -sin);
        let (columns, origin) = (points.len() / 10, format!("{x0} {y0} {z0}"));
        let row = |point| {
            let ([x, y, z], [r, g, b]) = (position(point), colour(point));
            let (x, y, z) = (x - x0, y - y0, z - z0);
            if invalid.contains(&point) {
                return "0 0 0 0.5\n".to_owned();
            }
            format!(
                "{} {} {z} 0.5 {r} {g} {b}\n",
                cos * x + sin * y,
                cos * y - sin * x
            )
        };
        let rows = String::from_iter(points.map(row));
        format!(
            "{columns}\n10\n{origin}\n{}{}{origin} 1\n{rows}",
            axes(""),
            axes(" 0")
        )
    };
    scan(0..50, [1.0, 0.0]) + &scan(50..POINTS, [0.0, 1.0])
}

/// An NPY file with this header and data.
pub fn npy(
    descr: &str,
    is_fortran: bool,
    shape: &str,
    data: impl IntoIterator<Item = u8>,
) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}  \n");
    let length = (header.len() as u16).to_le_bytes();
    [
        b"\x93NUMPY\x01\x00",
        &length[..],
        header.as_bytes(),
        &Vec::from_iter(data),
    ]
    .concat()
}

/// Rows of `x y z r g b`, stored by row or by column.
fn npy_matrix(is_fortran: bool) -> Vec<u8> {
    let value = |at: usize| {
        let (point, column) = if is_fortran {
            (at % POINTS, at / POINTS)
        } else {
            (at / 6, at % 6)
        };
        [position(point), colour(point).map(f64::from)].as_flattened()[column]
    };
    let data = (0..6 * POINTS).map(value).flat_map(f64::to_le_bytes);
    npy("'<f8'", is_fortran, "(120, 6)", data)
}

fn npy_structured() -> Vec<u8> {
    let descr = "[('X', '>f8'), ('Y', '>f8'), ('Z', '>f8'), ('Red', '|u1'), ('Green', '|u1'), ('Blue', '|u1')]";
    let row = |point| {
        [
            position(point).map(f64::to_be_bytes).as_flattened(),
            &colour(point),
        ]
        .concat()
    };
    npy(descr, false, "(120,)", (0..POINTS).flat_map(row))
}

/// A KITTI scan, which has no colour, and its labels.
pub fn kitti() -> [Vec<u8>; 2] {
    let row = |point| {
        let [x, y, z] = position(point);
        [x as f32, y as f32, z as f32, point as f32 / 200.0].map(f32::to_le_bytes)
    };
    let label = |point| (7_u32 << 16 | if point < FIRST_ON_ROOF { 40 } else { 50 }).to_le_bytes();
    [
        (0..POINTS).flat_map(row).flatten().collect(),
        (0..POINTS).flat_map(label).collect(),
    ]
}

/// As Excel saves "Unicode text".
pub fn utf16(text: &str) -> Vec<u8> {
    let text = format!("\u{feff}{}", text.replace(',', "\t").replace('\n', "\r\n"));
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// LAS 1.5 adds 18 bytes for GPS times to the header of 1.4. The `las` crate keeps them as padding.
pub fn las_1_5() -> Vec<u8> {
    let mut builder = las_header(4, 7, false);
    builder.padding = (1..=18).collect();
    let mut file = las(builder, |_| 1);
    file[25] = 5;
    file
}

pub fn vlr(user_id: &str, record_id: u16, data: &[u8]) -> las::Vlr {
    las::Vlr {
        user_id: user_id.to_owned(),
        record_id,
        description: String::new(),
        data: data.to_vec(),
    }
}

/// With three extra bytes per point, and records of its own.
pub fn las_header(minor_version: u8, format: u8, is_compressed: bool) -> las::Builder {
    let mut builder = las::Builder::from((1, minor_version));
    builder.point_format = Format {
        extra_bytes: 3,
        is_compressed,
        ..Format::new(format).unwrap()
    };
    let [x, y, z] = CORNER.map(|offset| las::Transform {
        scale: 0.01,
        offset,
    });
    builder.transforms = las::Vector { x, y, z };
    builder.vlrs.push(vlr("surveyor", 7, b"kept"));
    if minor_version == 4 {
        builder.evlrs.push(vlr("surveyor", 8, b"kept too"));
    }
    builder
}

/// Every attribute that the format has varies from point to point.
pub fn las(builder: las::Builder, class: impl Fn(usize) -> u8) -> Vec<u8> {
    las_with_withheld(builder, class, |_| false)
}

pub fn las_with_withheld(
    builder: las::Builder,
    class: impl Fn(usize) -> u8,
    is_withheld: impl Fn(usize) -> bool,
) -> Vec<u8> {
    let format = builder.point_format;
    let mut writer =
        las::Writer::new(Cursor::new(Vec::new()), builder.into_header().unwrap()).unwrap();
    for point in 0..POINTS {
        let ([x, y, z], [red, green, blue]) = (
            position(point),
            colour(point).map(|part| u16::from(part) << 8),
        );
        let record = las::Point {
            x,
            y,
            z,
            intensity: 3 * point as u16,
            return_number: 1 + point as u8 % 2,
            number_of_returns: 2,
            classification: Classification::new(class(point)).unwrap(),
            is_synthetic: point % 2 == 0,
            is_key_point: point % 3 == 0,
            is_withheld: is_withheld(point),
            user_data: point as u8,
            gps_time: format.has_gps_time.then_some(point as f64 / 7.0),
            color: format.has_color.then_some(las::Color { red, green, blue }),
            nir: format.has_nir.then_some(point as u16),
            waveform: format.has_waveform.then(Default::default),
            extra_bytes: vec![point as u8; format.extra_bytes.into()],
            ..las::Point::default()
        };
        writer.write_point(record).unwrap();
    }
    writer.into_inner().unwrap().into_inner()
}

/// The cloud with its colour, under a name for each format and encoding.
pub fn all() -> Vec<(&'static str, Vec<u8>)> {
    vec![
        ("text.csv", csv(false).into_bytes()),
        ("text.pts", pts().into_bytes()),
        ("text.ply", ply("ascii")),
        ("little.ply", ply("binary_little_endian")),
        ("big.ply", ply("binary_big_endian")),
        ("text.pcd", pcd("ascii", &[])),
        ("binary.pcd", pcd("binary", &[])),
        ("packed.pcd", pcd("binary_compressed", &[])),
        ("scans.e57", e57(&[])),
        ("scans.ptx", ptx(&[]).into_bytes()),
        ("rows.npy", npy_matrix(false)),
        ("columns.npy", npy_matrix(true)),
        ("fields.npy", npy_structured()),
        ("newest.las", las_1_5()),
        ("old.las", las(las_header(2, 3, false), |_| 1)),
        ("old.laz", las(las_header(2, 3, true), |_| 1)),
        ("new.las", las(las_header(4, 7, false), |_| 1)),
        ("new.laz", las(las_header(4, 8, true), |_| 1)),
    ]
}
