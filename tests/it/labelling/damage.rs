//! Files that are damaged, or that promise more than they hold.

use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use pointbench::internals::cloud::Image;
use pointbench::internals::formats::{
    Changes, Classified, Contents, FormatError, OutputFormat, PointFile, Purpose, Transform,
    cameras, has_labels, image, is_valid,
};
use pointbench::internals::support::random::generator;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{samples, workspace};
use crate::mutations::{mutated, rounds};
use crate::support::assert_contains;

const CLICKS: &str = "Site 4\r\nClass;X (ft);Y;Z;rgb;fixed_radius\r\n# note\r\n\"a;b\";1,5;2;3;#ff8000;\r\n#1 lot;4;5;6;255;0,5\r\n2;7;8;9;;\r\n";
const E57_PAGE: usize = 1024;
/// The fixed buffers of the readers. The samples have a few kB.
const MAX_BYTES: u64 = 16 << 20;

fn read(path: &Path, purpose: Purpose) -> Result<(PointFile, Contents), FormatError> {
    let file = PointFile::open(path, purpose)?;
    Contents::read(&file).map(|contents| (file, contents))
}

fn sample(name: &str) -> Vec<u8> {
    samples::all()
        .into_iter()
        .find(|sample| sample.0 == name)
        .unwrap()
        .1
}

fn patched(name: &str, at: usize, bytes: &[u8]) -> Vec<u8> {
    let mut file = sample(name);
    file[at..at + bytes.len()].copy_from_slice(bytes);
    file
}

fn replaced(name: &str, old: &str, new: &str) -> Vec<u8> {
    let mut file = sample(name);
    let at = file
        .windows(old.len())
        .position(|bytes| bytes == old.as_bytes())
        .unwrap();
    file.splice(at..at + old.len(), new.bytes());
    file
}

/// Recomputes the CRC-32C of each page, so that the damage gets past it.
fn with_valid_checksums(mut e57: Vec<u8>) -> Vec<u8> {
    let step = |sum: u32, _| sum >> 1 ^ ((sum & 1) * 0x82f6_3b78);
    for page in e57.chunks_exact_mut(E57_PAGE) {
        let (content, checksum) = page.split_at_mut(E57_PAGE - 4);
        let sum = content
            .iter()
            .fold(!0, |sum, &byte| (0..8).fold(sum ^ u32::from(byte), step));
        checksum.copy_from_slice(&(!sum).to_be_bytes());
    }
    e57
}

#[test]
fn a_header_that_promises_too_much_is_refused_at_once() {
    let workspace = workspace();
    let many = 900_000_000_u32.to_le_bytes();
    let first_chunk =
        u32::from_le_bytes(sample("new.laz")[96..100].try_into().unwrap()) as usize + 8;
    let table = u64::from_le_bytes(
        sample("new.laz")[first_chunk - 8..first_chunk]
            .try_into()
            .unwrap(),
    ) as usize;
    let scan = "recordCount=\"50\"";
    for (file, cause) in [
        (
            patched("old.las", 107, &many),
            "promises 900000000 points, but the file holds at most 120",
        ),
        (patched("old.laz", 107, &many), "promises 900000000 points"),
        (
            patched("old.laz", 107, &40_000_u32.to_le_bytes()),
            "a chunk does not hold",
        ),
        (patched("new.laz", 247, &[121]), "a chunk does not hold"),
        (
            patched("new.laz", first_chunk + 41 + 4, &[0xff; 4]),
            "a chunk does not hold",
        ),
        (
            patched("new.laz", table + 4, &many),
            "more chunks than it can hold",
        ),
        (
            patched("new.las", 100, &many),
            "records run into its points",
        ),
        (patched("new.las", 243, &many), "and the limit is 10000"),
        (
            patched("new.las", 105, &[0xff; 2]),
            "65535 bytes per point, and the limit is 4096",
        ),
        (patched("new.las", 131, &[0; 8]), "a scale is 0"),
        (
            replaced("little.ply", "vertex 120", "vertex 900000000"),
            "promises 900000000 points",
        ),
        (
            replaced("little.ply", "face 1", "face 18000000000000000000"),
            "ends before its vertices",
        ),
        (
            replaced("text.ply", "vertex 120", "vertex 900000000"),
            "promises 900000000 points",
        ),
        (
            replaced("text.pcd", "POINTS 120", "POINTS 121"),
            "holds at most 120",
        ),
        (
            replaced("packed.pcd", "POINTS 120", "POINTS 900000000"),
            "promises 900000000 points",
        ),
        (
            replaced("binary.pcd", "1 1 1 2 1", "1 1 1 900000000 1"),
            "limit of 10000 values",
        ),
        (
            replaced("text.pts", "120", "900000000"),
            "promises 900000000 points",
        ),
        (
            replaced("scans.ptx", "7\n10\n", "7\n900000000\n"),
            "promises 6300000050 points",
        ),
        (
            replaced("rows.npy", "(120, 6), }  ", "(90000000,6)}"),
            "promises 90000000 points",
        ),
        (
            with_valid_checksums(replaced("scans.e57", scan, "recordCount=\"99\"")),
            "damaged or cut off",
        ),
    ] {
        workspace.write("file", &file);
        let start = Instant::now();
        let error = read(&workspace.path("file"), Purpose::Points)
            .err()
            .expect(cause);
        assert_contains(&error.to_string(), &["file: ", cause]);
        assert!(start.elapsed() < Duration::from_secs(1), "{cause}");
    }
}

#[test]
fn a_file_that_is_cut_off_is_refused() {
    let workspace = workspace();
    for (name, bytes) in samples::all().into_iter().skip(1) {
        for length in [0, 3, 100, 240, bytes.len() / 2, bytes.len() * 9 / 10] {
            workspace.write(name, &bytes[..length]);
            let error = read(&workspace.path(name), Purpose::Points)
                .err()
                .expect(name);
            assert_contains(&error.to_string(), &[name]);
        }
    }
}

/// Does `work` on one thread, so that all its allocations are counted, and checks its time and peak memory.
fn bounded<T: Send>(case: &str, work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<ThreadPool> =
        LazyLock::new(|| ThreadPoolBuilder::new().num_threads(1).build().unwrap());
    POOL.install(|| {
        let (start, mut result) = (Instant::now(), None);
        let bytes = allocation_counter::measure(|| result = Some(work())).bytes_max;
        assert!(bytes < MAX_BYTES, "{case}: {bytes} bytes");
        assert!(start.elapsed() < Duration::from_secs(10), "{case}");
        result.unwrap()
    })
}

#[test]
fn a_mutated_file_is_refused_by_name_or_can_be_written_again() {
    let workspace = workspace();
    let [scan, labels] = samples::kitti();
    workspace.write("scan.label", &labels);
    let with_crs = |id, payload: &[u8]| {
        let mut builder = samples::las_header(4, 6, false);
        builder
            .vlrs
            .insert(0, samples::vlr("LASF_Projection", id, payload));
        samples::las(builder, |_| 1)
    };
    let keys = [1_u16, 1, 0, 2, 3072, 0, 1, 2263, 4096, 0, 1, 5703].map(u16::to_le_bytes);
    let others = [
        ("scan.bin", scan),
        ("clicks.csv", CLICKS.into()),
        (
            "bare.xyz",
            samples::pts().split_once('\n').unwrap().1.into(),
        ),
        ("utf16.txt", samples::utf16(&samples::csv(true))),
        (
            "wkt.las",
            with_crs(
                2112,
                br#"COMPD_CS["",PROJCS["",UNIT["foot",0.3048]],VERT_CS["",UNIT["metre",1]]]"#,
            ),
        ),
        ("keys.las", with_crs(34735, keys.as_flattened())),
    ];
    for (name, original) in samples::all().into_iter().chain(others) {
        for round in 0..rounds() {
            let bytes = mutated(&original, &mut generator(0, name, round));
            workspace.write(
                name,
                &if name.ends_with("e57") {
                    with_valid_checksums(bytes)
                } else {
                    bytes
                },
            );
            let purpose = [
                Purpose::Labels(None),
                Purpose::Points,
                Purpose::AnyLabels(Some("user_data")),
            ][round as usize % 3];
            let (path, case) = (workspace.path(name), format!("{name}, round {round}"));
            match bounded(&case, || read(&path, purpose)) {
                Err(error) => assert_contains(&error.to_string(), &[name]),
                Ok((source, contents)) if round % 5 == 0 => {
                    let points = contents.positions.len();
                    let classified = Classified {
                        reference: None,
                        source: &source,
                        ranges: &contents.ranges,
                        names: &["ground".to_owned()],
                        codes: &[2],
                        predictions: &(vec![Some(0); points], vec![1.0; points]),
                    };
                    let output = workspace
                        .path(["out.las", "out.laz", "out.csv", "out.ply"][round as usize / 5 % 4]);
                    if let Err(error) =
                        classified.write(&output, OutputFormat::of(&output).unwrap())
                    {
                        // Only these copy the elements, properties and layers that reading skips.
                        let is_ply = output.ends_with("out.ply") && name.ends_with("ply");
                        assert!(
                            is_ply || (name == "new.laz" && round / 5 % 4 < 2),
                            "{case}: {error}"
                        );
                        assert_contains(&error.to_string(), &[name]);
                        continue;
                    }
                    let (_, again) = read(&output, Purpose::Labels(None)).unwrap();
                    let is_visible = |point: &usize| is_valid(&contents.positions[*point]);
                    let mut visible = (0..points).filter(is_visible);
                    assert_eq!(again.positions.len(), points, "{case}");
                    assert!(
                        visible.all(|point| again.label_of(point).is_some()),
                        "{case}"
                    );
                }
                Ok(_) => (),
            }
        }
    }
}

#[test]
fn a_mutated_file_of_clicks_is_refused_by_name_or_can_be_edited() {
    let changes = Changes {
        removed: [5].into(),
        relabelled: [4].into(),
        added: vec![([7.5, 8.0, 9.0], Some(1.0))],
        is_set_apart: false,
        label: "low wall".to_owned(),
    };
    let path = Path::new("clicks.csv");
    for (name, original) in [
        ("spreadsheet", CLICKS),
        ("bare", "car 1.5 2 3\n".repeat(6).as_str()),
    ] {
        for round in 0..rounds() {
            let bytes = mutated(original.as_bytes(), &mut generator(0, name, round));
            match bounded(&format!("{name}, round {round}"), || {
                changes.apply(&bytes, path, None)
            }) {
                Ok(edited) => assert!(
                    has_labels(&edited, path, None).unwrap(),
                    "{name}, round {round}"
                ),
                Err(error) => assert_contains(&error.to_string(), &["clicks.csv"]),
            }
        }
    }
}

#[test]
fn a_mutated_camera_or_photograph_is_refused_by_name_or_decoded() {
    let workspace = workspace();
    let camera = "[[camera]]\nimage = 'photo.png'\nfocal = [9, 9]\ncentre = [4, 2]\ndistortion = [0.1, 0, 0, 0, 0]\n\
                  position = [1, 2, 3]\nrotation = [[1, 0, 0], [0, 0, 1], [0, -1, 0]]\n";
    let photo = image::encode(&Image::from_fn([8, 4], |[x, y]| [x as u8, y as u8, 9])).unwrap();
    let (path, files) = (
        workspace.path("cameras.toml"),
        [("cameras.toml", camera.as_bytes()), ("photo.png", &photo)],
    );
    for (name, original) in files {
        for (name, original) in files {
            workspace.write(name, &original);
        }
        for round in 0..rounds() {
            workspace.write(name, &mutated(original, &mut generator(0, name, round)));
            let decode = || image::decode(&cameras::read(&path, Transform::IDENTITY)?[0].photo);
            match bounded(&format!("{name}, round {round}"), decode) {
                Ok(image) => assert_eq!(image.pixels.len(), 8 * 4),
                Err(error) => assert_contains(&error.to_string(), &[name]),
            }
        }
    }
}
