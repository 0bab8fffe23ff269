//! Scenes of SemanticKITTI.

use pointbench::internals::cloud::{Camera, Point};

use crate::support::{Workspace, assert_contains, real_scene};

fn pixel(camera: &Camera, point: Point) -> Option<[f64; 2]> {
    let camera = camera.viewpoint;
    let seen = camera.cloud_to_camera.apply(point.map(f64::from));
    let pixel = [0, 1].map(|axis| camera.focal[axis] * seen[axis] / seen[2] + camera.centre[axis]);
    let is_inside = (0..2).all(|axis| (0.0..camera.size[axis] as f64).contains(&pixel[axis]));
    (seen[2] > 0.0 && is_inside).then_some(pixel)
}

fn image(shade: u8) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = png::Encoder::new(&mut file, 200, 100)
        .write_header()
        .unwrap();
    writer.write_image_data(&[shade; 200 * 100]).unwrap();
    writer.finish().unwrap();
    file
}

/// One pole, seen from the start and again after driving 2 m forward and turning to face it.
fn sequence() -> Workspace {
    let workspace = Workspace::new("");
    let source =
        "{ folder = 'drive', frames = [0, 1], classes = [{ name = 'pole', codes = [80] }] }";
    workspace.write(
        "catalogue.toml",
        &format!("[drive]\nradius = 1\nsource.semantickitti = {source}"),
    );
    workspace.write(
        "data/drive/calib.txt",
        "P2: 50 0 100 25 0 50 50 0 0 0 1 0\nTr: 0 -1 0 0 0 0 -1 0 1 0 0 0\n",
    );
    workspace.write(
        "data/drive/poses.txt",
        "1 0 0 0 0 1 0 0 0 0 1 0\n0.8 0 -0.6 0 0 1 0 0 0.6 0 0.8 2\n",
    );
    for (frame, pole) in [[10.0, 6.0, 1.0, 0.5], [10.0, 0.0, 1.0, 0.25f32]]
        .into_iter()
        .enumerate()
    {
        let scan: Vec<_> = [pole, [1.0; 4]]
            .as_flattened()
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect();
        workspace.write(&format!("data/drive/velodyne/00000{frame}.bin"), &scan);
        workspace.write(
            &format!("data/drive/labels/00000{frame}.label"),
            &[80, 0, 7, 0, 1, 0, 0, 0],
        );
        workspace.write(&format!("data/drive/image_2/00000{frame}.png"), &image(0));
    }
    workspace
}

#[test]
fn frames_merge_by_pose_and_cameras_see_the_merged_cloud() {
    let scene = sequence().load("drive").unwrap();
    let cloud = scene.cloud();
    assert_eq!(cloud.origin, [10.0, 6.0, 1.0]);
    assert!(
        cloud
            .points
            .as_flattened()
            .iter()
            .all(|offset| offset.abs() < 1e-5)
    );
    assert_eq!(cloud.intensities, Some(vec![0.5, 0.25]));
    let pixels = cloud.cameras.iter().map(|camera| {
        pixel(camera, cloud.points[0])
            .unwrap()
            .map(|at| (at * 10.0).round() / 10.0)
    });
    assert_eq!(Vec::from_iter(pixels), [[72.5, 45.0], [102.5, 45.0]]);
}

#[test]
fn the_hash_follows_the_content_of_the_images_and_not_their_place() {
    let hash = |workspace: &Workspace| workspace.load("drive").unwrap().content_hash();
    let (first, second) = (sequence(), sequence());
    assert_eq!(hash(&first), hash(&second));
    second.write("data/drive/image_2/000001.png", &image(1));
    assert_ne!(hash(&first), hash(&second));
}

#[test]
fn faulty_files_are_named() {
    for (file, content, cause) in [
        ("velodyne/000001.bin", &[0; 20][..], "cut off"),
        ("velodyne/000001.bin", &[255; 32], "point 0 is not finite"),
        ("image_2/000000.png", b"JFIF", "not a PNG"),
        ("poses.txt", b"1 0 0 0 0 1 0 0 0 0 1 0", "none for frame 1"),
        (
            "poses.txt",
            b"2 0 0 0 0 1 0 0 0 0 1 0",
            "frame 0 is not a rotation",
        ),
        (
            "calib.txt",
            b"P2: 50 0 100 25 0 50 50 0 0 0 1 0",
            "no line `Tr:`",
        ),
    ] {
        let workspace = sequence();
        workspace.write(&format!("data/drive/{file}"), content);
        let name = file.rsplit('/').next().unwrap();
        assert_contains(
            &workspace.load("drive").unwrap_err().to_string(),
            &[name, cause],
        );
    }
}

#[test]
#[ignore = "needs the real data"]
fn the_real_scenes_have_their_sizes_and_are_partly_in_view() {
    for (name, points, cameras) in [("kitti-00", 1_187_296, 10), ("kitti-08", 452_668, 4)] {
        let scene = real_scene(name);
        let cloud = scene.cloud();
        assert_eq!((cloud.points.len(), cloud.cameras.len()), (points, cameras));
        let is_seen = |point: &&Point| {
            cloud
                .cameras
                .iter()
                .any(|camera| pixel(camera, **point).is_some())
        };
        let share = cloud.points.iter().filter(is_seen).count() as f64 / points as f64;
        assert!((0.18..0.42).contains(&share), "{name}: {share}");
    }
}
