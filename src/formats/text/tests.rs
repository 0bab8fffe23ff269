use rand::Rng;
use rand::seq::IndexedRandom;

use crate::formats::{Contents, PointFile, Purpose};
use crate::support::random::generator;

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
        "sep=,\nSite 4, north,,\n\nlow wall,1.5,2.0,3.0\n2,7.0,8.0,9.0\n",
        "x,y,z,label\n[m],[m],[m],\n1.5,2,3,low wall\n7,8,9,2\n",
        "x,y,z,label\n-,-,-,-\n1.5,2,3,low wall\n7,8,9,2\n",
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
fn a_row_of_units_declares_them_and_local_numbers_are_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        "X;Y;Z;Intensity\nft;ft;M;dB\n\u{2212}1\u{a0}870,25;2;3;4",
    )
    .unwrap();
    let file = PointFile::open(file.path(), Purpose::Points).unwrap();
    assert_eq!(file.units().scales(), Some([0.3048, 0.3048, 1.0]));
    assert_eq!(
        Contents::read(&file).unwrap().positions,
        [[-1870.25, 2.0, 3.0]]
    );
}

#[test]
fn columns_without_a_header_are_named_only_where_that_is_safe() {
    for (text, colour, intensity) in [
        ("1.5 2 3", None, None),
        ("1.5 2 3 7", None, None),
        ("1,5 2,0 3,0 10 20 30", Some([10, 20, 30]), None),
        ("1.5 2 3 0.6 -0.8 0", None, None),
        ("1.5 2 3 0.6 0.8 0", None, None),
        ("1.5 2 3 1.0 0.502 0", Some([255, 128, 0]), None),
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
fn colour_is_read_in_every_encoding() {
    for (names, colour) in [
        ("Rf,Gf,Bf", "1.0,0.502,0"),
        ("R,G,B,Rf,Gf,Bf", "255,128,0,0,0,0"),
        ("ColorRed,ColorGreen,ColorBlue", "255,128,0"),
        ("f_dc_0,f_dc_1,f_dc_2", "2.5,0.007,-1.8"),
        ("rgb", "16744448"),
        ("rgb", "#FF8000"),
        ("rgba", "-32768"),
    ] {
        let contents = read(&format!("x,y,z,{names}\n0,0,0,{colour}"), Purpose::Points);
        assert_eq!(
            contents.unwrap().colours.unwrap(),
            [[255, 128, 0]],
            "{names}"
        );
    }
}

#[test]
fn a_stray_bright_value_is_clamped_and_darkens_nothing() {
    for (usual, stray) in [
        ("0.235,0.549,0.196", "1.02"),
        ("0.235,0.549,0.196", "255"),
        ("60,140,50", "70000"),
    ] {
        let rows = format!("0,0,0,{usual}\n").repeat(20);
        let contents = read(
            &format!("x,y,z,r,g,b\n{rows}0,0,0,{stray},0,0"),
            Purpose::Points,
        );
        assert_eq!(
            contents.unwrap().colours.unwrap()[19..],
            [[60, 140, 50], [255, 0, 0]]
        );
    }
    let rows = "0,0,0,0,0,0\n".repeat(100);
    let mostly_black = read(
        &format!("x,y,z,r,g,b\n{rows}0,0,0,32768,0,0"),
        Purpose::Points,
    );
    assert_eq!(mostly_black.unwrap().colours.unwrap()[100], [128, 0, 0]);
}

#[test]
fn a_dark_start_does_not_decide_the_range_of_the_colours() {
    let note = "n".repeat(1000);
    let rows = |colour, count| format!("0,0,0,{colour},{note}\n").repeat(count);
    let text = format!(
        "x,y,z,r,g,b,note\n{}{}",
        rows("255,1,1", 1100),
        rows("32768,32768,65535", 300)
    );
    let colours = read(&text, Purpose::Points).unwrap().colours.unwrap();
    assert_eq!([colours[0], colours[1399]], [[0; 3], [128, 128, 255]]);
}

/// Quotes around one field take a row off the fast path.
#[test]
fn the_fast_path_reads_and_refuses_what_the_general_one_does() {
    let odd = [
        "", " 7 ", "+.5", "1e2", "1e", "-1", "-0.5", "1e10", "1e39", "nan", "inf", "1,5", "1 2",
        "a", "é", "#", "\t", "0x1",
    ];
    let mut random = generator(0, "text test", 0);
    for round in 0..600 {
        let separator = [",", ";", " ", "\t"][round % 4];
        let mut fields = [
            "1.25", "-2", "3", "a", "10", "20", "30", "4.5", "Wall", "1", "2",
        ];
        fields[random.random_range(1..11)] = odd.choose(&mut random).unwrap();
        let header =
            "x y z note r g b intensity label return_num num_returns".replace(' ', separator);
        let [bare, quoted] = ["1.25", "\"1.25\""].map(|x| {
            fields[0] = x;
            let text = format!("{header}\n{}\n", fields.join(separator));
            read(&text, LABELS).map_err(|error| error.split_once(", line").unwrap().1.to_owned())
        });
        assert_eq!(bare, quoted, "{fields:?} with {separator:?}");
    }
}

#[test]
fn an_empty_optional_column_is_absent() {
    let contents = read(
        "x,y,z,intensity,r,g,b\n0,0,0,,,,\n1,1,1,NaN,,,",
        Purpose::Points,
    )
    .unwrap();
    assert_eq!((contents.intensities, contents.colours), (None, None));
    let contents = read("x,y,z,intensity\n0,0,0,\n1,1,1,5", Purpose::Points).unwrap();
    assert_eq!(contents.intensities.unwrap(), [0.0, 5.0]);
}

#[test]
fn no_class_vanishes_because_of_its_spelling() {
    for header in ["label,x,y,z\n", ""] {
        let text = format!(
            "{header}#1 lot,1.5,2.5,3.5\n# a note, or two\n#todo\ninf,1.5,2.5,3.5\n\"# 2\",1.5,2.5,3.5"
        );
        let labels = read(&text, LABELS).unwrap().labels;
        assert_eq!(
            Vec::from_iter(labels.iter().map(|label| label.name.to_string())),
            ["# 2", "#1 lot", "inf"]
        );
    }
    let commented_out = read("x,y,z,label\n#1,2,3,a\n1,2,3,b", LABELS).unwrap();
    assert_eq!(commented_out.positions.len(), 1);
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
        (
            "x,y,z,class,label",
            "(`class`, `label`); name one with --label-field",
        ),
        (
            "x,y,z,intensity,label\n1,2,3,high,a",
            "`high` in the column `intensity`",
        ),
        (
            "label,x,y,z\n# 2,1,2,3",
            "line 2: this is either a comment or",
        ),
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
