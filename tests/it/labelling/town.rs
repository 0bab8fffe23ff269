//! A small survey of sloping ground, pitched roofs and poles, as files cut in any way.

use std::io::Cursor;

use pointbench::internals::support::random::generator;
use rand::Rng;

use crate::support::Workspace;

pub const SIDE: f64 = 60.0;
const CORNER: [f64; 2] = [500_000.0, 5_400_000.0];
pub const GROUND: u8 = 2;
pub const BUILDING: u8 = 6;
pub const POLE: u8 = 20;

/// A position from the corner of the town, in whole centimetres, and its class.
pub type Point = ([f64; 3], u8);

pub fn town(points: usize) -> Vec<Point> {
    let mut random = generator(0, "town", 0);
    let point = |index: usize| {
        let [x, y, up] = [SIDE, SIDE, 6.0].map(|most| random.random_range(0.0..most));
        let ([x, y, up], class) = match [x, y].map(|at| at % 20.0) {
            [across, along] if index.is_multiple_of(25) => {
                ([x - across + 3.0, y - along + 3.0, up], POLE)
            }
            [across, along] if across.min(along) >= 9.0 => ([x, y, across + up / 100.0], BUILDING),
            _ => ([x, y, up / 100.0], GROUND),
        };
        (
            [x, y, up + x / 30.0].map(|at| (at * 100.0).round() / 100.0),
            class,
        )
    };
    (0..points).map(point).collect()
}

/// The points of one of nine tiles, with a `buffer` of those around it.
pub fn tile(points: &[Point], tile: usize, buffer: f64) -> Vec<Point> {
    let is_inside = |&([x, y, _], _): &Point| {
        [(x, tile % 3), (y, tile / 3)]
            .into_iter()
            .all(|(at, step)| {
                let low = step as f64 * SIDE / 3.0;
                at >= low - buffer && (at < low + SIDE / 3.0 + buffer || step == 2)
            })
    };
    points.iter().copied().filter(is_inside).collect()
}

/// LAS or LAZ of point `format` 1 or 6. Each file has its own offsets.
pub fn write(workspace: &Workspace, name: &str, format: u8, points: &[Point]) {
    let mut builder = las::Builder::from((1, if format < 6 { 2 } else { 4 }));
    builder.point_format = las::point::Format::new(format).unwrap();
    builder.point_format.is_compressed = name.ends_with("laz");
    let on_map = |[x, y, z]: [f64; 3]| [x + CORNER[0], y + CORNER[1], z];
    let [x, y, z] = on_map(points[0].0).map(|offset| las::Transform {
        scale: 0.01,
        offset,
    });
    builder.transforms = las::Vector { x, y, z };
    let mut writer =
        las::Writer::new(Cursor::new(Vec::new()), builder.into_header().unwrap()).unwrap();
    for &(position, class) in points {
        let [x, y, z] = on_map(position);
        let point = las::Point {
            x,
            y,
            z,
            classification: las::point::Classification::new(class).unwrap(),
            gps_time: Some(0.0),
            ..las::Point::default()
        };
        writer.write_point(point).unwrap();
    }
    workspace.write(name, writer.into_inner().unwrap().get_ref());
}

/// The class of each point of a LAS or LAZ file.
pub fn classes(workspace: &Workspace, name: &str) -> Vec<u8> {
    let (_, points) = super::las_files::read(workspace, name);
    points
        .iter()
        .map(|point| point.classification.into())
        .collect()
}

/// The first ten of each class among `points`.
pub fn clicks(points: &[Point]) -> String {
    let mut text = "x,y,z,label\n".to_owned();
    for (class, name) in [(GROUND, "ground"), (BUILDING, "building"), (POLE, "pole")] {
        for ([x, y, z], _) in points.iter().filter(|point| point.1 == class).take(10) {
            text += &format!("{:.2},{:.2},{z},{name}\n", x + CORNER[0], y + CORNER[1]);
        }
    }
    text
}

/// A folder with `whole.las`, the same points as `tiles/0.las` to `tiles/8.las`, and `clicks.csv`.
pub fn workspace(points: &[Point]) -> Workspace {
    let workspace = Workspace::new("");
    write(&workspace, "whole.las", 6, points);
    for index in 0..9 {
        write(
            &workspace,
            &format!("tiles/{index}.las"),
            6,
            &tile(points, index, 0.0),
        );
    }
    workspace.write("clicks.csv", &clicks(points));
    workspace
}

/// The standard error of a command that must end with this exit `code`.
#[track_caller]
pub fn stderr(workspace: &Workspace, arguments: &str, code: i32) -> String {
    let exit = workspace.command(arguments);
    let text = String::from_utf8(exit.stderr).unwrap();
    assert_eq!(exit.status.code(), Some(code), "{arguments}: {text}");
    text
}
