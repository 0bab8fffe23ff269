//! `train`, `label --model` and `--preserve`.

use std::fs;

use pointbench::internals::formats::{Contents, PointFile, Purpose};

use super::town::{self, BUILDING, GROUND, POLE, Point, classes, stderr, town};
use super::{column, error};
use crate::support::{Workspace, assert_contains};

const FOREST: &str = "--method forest --set trees=10";

fn rows(table: &str) -> Vec<Vec<&str>> {
    let rows = table.lines().skip(2);
    rows.map(|line| line.split_whitespace().take(2).collect())
        .collect()
}

fn with_classes(points: &[Point], class: impl Fn(usize, u8) -> u8) -> Vec<Point> {
    let points = points.iter().enumerate();
    points
        .map(|(index, point)| (point.0, class(index, point.1)))
        .collect()
}

#[test]
fn a_model_learns_a_classification_and_labels_another_scan() {
    let points = town(6000);
    let workspace = town::workspace(&points[..3000]);
    town::write(
        &workspace,
        "next.laz",
        6,
        &with_classes(&points[3000..], |_, _| 1),
    );
    for pieces in ["", " --max-points 2000"] {
        let table = workspace.stdout(&format!("train tiles {FOREST}{pieces} -o town.model"));
        assert_eq!(rows(&table), [["2", "2"], ["6", "6"], ["20", "20"]]);
        let messages = stderr(
            &workspace,
            "label next.laz --model town.model -o out.laz",
            0,
        );
        assert!(!messages.contains("replaced"));
        let pairs = classes(&workspace, "out.laz")
            .into_iter()
            .zip(&points[3000..]);
        let right = pairs.filter(|(class, point)| *class == point.1).count();
        assert!(right > 2700, "{right}");
    }
    let message = stderr(
        &workspace,
        "train next.laz -o none.model --method forest",
        1,
    );
    assert_contains(
        &message,
        &[
            "class 1 is taken to mean no label",
            "none of its points has a class",
        ],
    );
}

#[test]
fn training_lists_a_wrong_click() {
    let points = town(4000);
    let workspace = town::workspace(&points);
    let clicks = town::clicks(&points).replacen("ground", "building", 1);
    workspace.write("clicks.csv", &clicks);
    let messages = stderr(
        &workspace,
        "train tiles --labels clicks.csv -o town.model",
        0,
    );
    assert_eq!(
        Vec::from_iter(messages.lines().filter(|line| line.starts_with("suspect"))),
        ["suspect: clicks.csv:2: labelled `building`, but the other clicks make `ground` likelier"]
    );
}

#[test]
fn a_model_keeps_its_names_and_codes() {
    let points = town(1500);
    let workspace = town::workspace(&points);
    workspace.write(
        "clicks.csv",
        &town::clicks(&points).replace("building", "200"),
    );
    let table = workspace.stdout(&format!(
        "train tiles --labels clicks.csv {FOREST} -o town.model"
    ));
    let expected = [["200", "200"], ["ground", "2"], ["pole", "65"]];
    assert_eq!(rows(&table), expected);
    assert_eq!(
        rows(&workspace.stdout("label whole.las --model town.model -o out.ply")),
        expected
    );
    workspace.stdout("label whole.las --model town.model -o out.csv");
    assert!(column(&workspace, "out.csv", "label").contains(&"pole".to_owned()));

    // One tile of an old point format makes all tiles use a code that it can hold.
    town::write(&workspace, "tiles/0.las", 1, &town::tile(&points, 0, 0.0));
    let messages = stderr(&workspace, "label tiles --model town.model -o out", 0);
    assert_contains(&messages, &["`pole` has code 30 in place of 65"]);
    assert!(classes(&workspace, "out/0.las").contains(&30));
    assert!(
        [30, 200]
            .iter()
            .all(|code| classes(&workspace, "out/8.las").contains(code))
    );
}

#[test]
fn preserved_points_stay_and_no_others_join_them() {
    let points = town(2000);
    // The ground is only half classified, and some water is there too.
    let before = with_classes(&points, |index, class| match class {
        GROUND => [GROUND, 1, GROUND, 9][index % 4],
        _ => 5,
    });
    let workspace = town::workspace(&before);
    workspace.write("clicks.csv", &town::clicks(&points));
    let clicks = format!("--labels clicks.csv {FOREST}");
    workspace.stdout(&format!("train whole.las {clicks} -o town.model"));
    let others = before.iter().filter(|point| point.1 == 5).count();
    for how in [
        &clicks,
        "--model town.model",
        "--model town.model --max-points 1000",
        &format!("{clicks} --max-points 1000"),
    ] {
        let command = format!("label whole.las {how} --preserve ground --preserve 9 -o out.las");
        let said =
            format!("replaced 1 existing class (5) on {others} points, of which {others} now");
        assert_contains(&stderr(&workspace, &command, 0), &[&said]);
        for (class, point) in classes(&workspace, "out.las").into_iter().zip(&before) {
            match point.1 {
                GROUND | 9 => assert_eq!(class, point.1, "{how}"),
                _ => assert!([BUILDING, 65].contains(&class), "{how}: {class}"),
            }
        }
    }
    let message = error(
        &workspace,
        "label whole.las --model town.model --preserve gound -o out.las",
    );
    assert_contains(&message, &["`gound`", "its classes are `2`, `5`, `9`"]);
}

#[test]
fn bad_requests_for_models_are_explained() {
    let points = town(500);
    let workspace = town::workspace(&points);
    workspace.stdout(&format!("train whole.las {FOREST} -o town.model"));
    let bytes = fs::read(workspace.path("town.model")).unwrap();
    workspace.write("short.model", &bytes[..bytes.len() / 2]);
    town::write(
        &workspace,
        "poles.las",
        6,
        &with_classes(&points, |_, _| POLE),
    );
    for (arguments, cause) in [
        (
            "train whole.las --method knowledge -o new.model",
            "has no model",
        ),
        (
            "train poles.las --method forest -o new.model",
            "its only class is `20`",
        ),
        (
            "train tiles --method forest -o tiles/3.las",
            "also an input",
        ),
        (
            "train tiles --method forest -o new.laz",
            "the name of a cloud",
        ),
        (
            "label whole.las --model short.model -o out.las",
            "is damaged",
        ),
        (
            "label whole.las --model whole.las -o out.las",
            "is not a model",
        ),
        (
            "label whole.las --model town.model --method crf -o out.las",
            "of the method `forest`",
        ),
        (
            "label whole.las --model town.model -o out.las --preview town.model",
            "also an input",
        ),
    ] {
        assert_contains(&error(&workspace, arguments), &[cause]);
    }
}

#[test]
fn returns_are_read_from_named_columns_and_written_on() {
    let workspace = Workspace::new("");
    workspace.write(
        "in.csv",
        "X,Y,Z,Return Number,NumberOfReturns,class\n0,0,9,1,2,0.5\n0,0,0,2,2,\n1,0,0,,,3\n",
    );
    workspace.write("clicks.csv", "x,y,z,label\n0,0,0,ground\n");
    let returns = |name| {
        let file = PointFile::open(&workspace.path(name), Purpose::Points).unwrap();
        Contents::read(&file).unwrap().returns.unwrap()
    };
    assert_eq!(returns("in.csv"), [[1, 2], [2, 2], [0, 0]]);
    for output in ["out.ply", "out.las"] {
        super::try_label(&workspace, ["in.csv", "clicks.csv", output]).unwrap();
        assert_eq!(returns(output)[..2], [[1, 2], [2, 2]]);
    }
    let (header, _) = super::las_files::read(&workspace, "out.las");
    assert_eq!(
        [1, 2].map(|number| header.number_of_points_by_return(number)),
        [Some(2), Some(1)]
    );
}

#[test]
fn a_column_of_point_names_does_not_stop_labelling() {
    let workspace = Workspace::new("");
    let row = |point| format!("p{point},{},{},0\n", point % 300, point / 300);
    let rows: String = (0..66_000).map(row).collect();
    workspace.write("in.csv", &format!("label,x,y,z\n# old,1,2,3\n{rows}"));
    workspace.write("clicks.csv", "x,y,z,label\n0,0,0,ground\n");
    let counts = super::try_label(&workspace, ["in.csv", "clicks.csv", "out.csv"]).unwrap();
    assert_eq!(counts.classes[0].points, 66_000);
}
