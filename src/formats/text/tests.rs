use crate::formats::{Contents, PointFile, Purpose};

const LABELS: Purpose = Purpose::Labels(None);

fn read(text: &str, purpose: Purpose) -> Result<Contents, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    PointFile::open(file.path(), purpose)
        .and_then(|file| Contents::read(&file))
        .map_err(|error| error.to_string())
}

#[test]
fn files_as_people_save_them_give_the_same_points() {
    for text in [
        "x,y,z,label\n1.5,2,3,low wall\n4,5,6,\n7,8,9,2\n",
        "\u{feff}Survey;;\r\n\r\nX;Y;Z;Class\r\n1,5;2;3;Low Wall\r\n;;;\r\n7;8;9;2,0",
        "//X Y Z Classification\r1.5  2 3 \"low wall\"\r4 5 6 -1\r7 8 9 2.000000\r",
        "# label\tz\tid\ty\tx\nlow wall\t3\t\t2\t1,5\n2\t9\t\t8\t7\n",
        "\"x\",\"y\",\"z\",\"note\",\"label\",\n1.5, 2, 3,\"a, b\",low wall\n7,8,9,,\"2\",\n",
        "Easting (m),Northing (m),Height (m),Label\n1.5,2,3,low wall\n7,8,9,2\n",
        "x,y,z,label\n1.5,2,3,low wall\nx,y,z,label\n7,8,9,2\n",
        "low wall,1.500000,2.000000,3.000000\n2,7.000000,8.000000,9.000000\n",
    ] {
        let contents = read(text, LABELS).unwrap();
        let point = |(point, label): (usize, usize)| {
            format!(
                "{:?} {}",
                contents.positions[point], contents.labels[label].name
            )
        };
        assert_eq!(
            Vec::from_iter(contents.labelled().map(point)),
            ["[1.5, 2.0, 3.0] low wall", "[7.0, 8.0, 9.0] 2"],
            "{text:?}"
        );
    }
}

#[test]
fn columns_without_a_header_are_named_only_where_that_is_safe() {
    for (text, colour, intensity) in [
        ("1.5 2 3", None, None),
        ("1.5 2 3 7", None, None),
        ("1,5 2,0 3,0 10 20 30", Some([10, 20, 30]), None),
        ("1.5 2 3 0.6 -0.8 0", None, None),
        ("1.5 2 3 10 20 30 4", None, None),
        ("1.5 2 3 -700 10 20 30", Some([10, 20, 30]), Some(-700.0)),
        (
            "1\n1.5 2 3 4 10 20 30\n1\n0 0 0 0 0 0 0",
            Some([10, 20, 30]),
            Some(4.0),
        ),
    ] {
        let point = read(text, Purpose::Points).unwrap().record(0);
        assert_eq!(point.position, [1.5, 2.0, 3.0], "{text}");
        assert_eq!(
            (point.colour, point.intensity),
            (colour, intensity),
            "{text}"
        );
    }
}

#[test]
fn colour_is_the_same_at_any_depth() {
    for colour in ["255,128,0", "65280,32768,0", "65535,32896,0", "1.0,0.502,0"] {
        let contents = read(&format!("x,y,z,r,g,b\n0,0,0,{colour}"), Purpose::Points);
        assert_eq!(contents.unwrap().colours.unwrap(), [[255, 128, 0]]);
    }
}

#[test]
fn errors_name_their_cause() {
    for (text, cause) in [
        ("a,b,c\n1,2,3", "no header that names"),
        ("1,2,3,4", "add a first line such as `x,y,z,label`"),
        ("0,1.5,2.5,3.5\n1,1.5,2.5,3.5", "a number of its own"),
        (
            "Point #0,1.5,2.5,3.5",
            "name the points after their classes",
        ),
        ("x\0,\0y\0,\0z\0", "save it as UTF-8"),
        ("x,y,z\n1,2,3", "no column `label` or `class`"),
        ("x,y,z,class,label", "more than one column `label`"),
        ("x,y,z,r,g,label", "no column `b` or `blue`"),
        (
            "x,y,z,label\n1,2,3,a\n1,5,2,3,a",
            "line 3: expected `x y z label` but found 5",
        ),
        ("x,y,z,label\n#N/A,2,3,a", "line 2: the coordinate `#N/A`"),
        ("x,y,z,label\n1,2,3,#N/A", "line 2: the label `#N/A`"),
        ("x,y,z,label\n1,,3,a", "line 2: the coordinate ``"),
        ("x,y,z,label\n1,2,3,2.5", "line 2: the label `2.5`"),
        (
            "x,y,z,r,g,b,label\n1,2,3,-1,0,0,a",
            "line 2: the colour `-1`",
        ),
        ("x,y,z,label\n", "no points"),
        ("3\n1.5 2 3 a\n", "promises 3 points"),
    ] {
        let message = read(text, LABELS).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}
