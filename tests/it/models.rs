//! Fitting each method on some clouds, and predicting on another.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use pointbench::internals::support::random::generator;
use pointbench::{
    Cloud, Context, LabelledPoint, MethodError, Model, Output, Registry, Resources, SceneInfo,
    Task, execute, fit,
};
use rand::Rng;

use crate::support::{Workspace, assert_contains};

const CLASSES: [&str; 3] = ["ground", "wall", "bush"];

/// A yard of this `side`, with 50 points per square metre of ground. Each point's class is its index modulo 4, up to 2.
fn yard(seed: u64, side: f64) -> Cloud {
    let mut random = generator(seed, "yard", 0);
    let (wall, bush) = (
        random.random_range(0.1..0.3) * side,
        random.random_range(0.6..0.8) * side,
    );
    let count = (100.0 * side * side) as usize;
    let point = |index: usize| {
        let [a, b, c] = [(); 3].map(|()| random.random::<f64>());
        match class_of(index) {
            0 => [a * side, b * side, 0.01 * c],
            1 => [a * side, wall + 0.01 * c, 0.3 + 4.0 * b],
            _ => [a * side, bush + 1.5 * b, 0.5 + 1.5 * c],
        }
    };
    Cloud {
        colours: Some(
            (0..count)
                .map(|index| [90, 80 + 20 * class_of(index), 60])
                .collect(),
        ),
        intensities: Some(
            (0..count)
                .map(|index| (index % 50) as f32 + 20.0 * f32::from(class_of(index)))
                .collect(),
        ),
        ..Cloud::from_coordinates(&Vec::from_iter((0..count).map(point)))
    }
}

fn class_of(index: usize) -> u8 {
    (index % 4).saturating_sub(1) as u8
}

fn labels(indices: impl Iterator<Item = usize>) -> Vec<LabelledPoint> {
    indices
        .map(|index| LabelledPoint {
            index,
            class: class_of(index),
        })
        .collect()
}

fn train(
    method: &str,
    settings: &[(&str, &str)],
    clouds: &[(&Cloud, Vec<LabelledPoint>)],
) -> Result<Model, MethodError> {
    let registry = Registry::built_in();
    let method = registry.get(method).unwrap();
    let params = method.defaults().with(settings.iter().copied()).unwrap();
    let method = method.prepare(&params, SceneInfo::new(CLASSES), &Resources::default())?;
    let tasks = clouds.iter().map(|(cloud, labelled)| Task {
        cloud,
        classes: &method.classes,
        labelled,
        suggested: 0,
    });
    fit(&method, &Vec::from_iter(tasks), &Context::new(0))
}

fn predict(model: &Model, cloud: &Cloud) -> Result<Output, MethodError> {
    let registry = Registry::built_in();
    let method = registry
        .get(&model.method)
        .unwrap()
        .prepare_model(Arc::new(model.clone()), &Resources::default())?;
    let task = Task {
        cloud,
        classes: &method.classes,
        labelled: &[],
        suggested: 0,
    };
    Ok(execute(&method, &task, &Context::new(0))?.output)
}

fn accuracy(model: &Model, cloud: &Cloud) -> f64 {
    let labels = predict(model, cloud).unwrap().labels;
    let is_right = |&(index, &label): &(usize, &Option<u8>)| label == Some(class_of(index));
    labels.iter().enumerate().filter(is_right).count() as f64 / labels.len() as f64
}

#[test]
fn each_model_carries_over_through_its_file() {
    let (workspace, [first, second, test]) =
        (Workspace::new(""), [0, 1, 2].map(|seed| yard(seed, 6.0)));
    // The second cloud has no label of a bush.
    let clouds = [
        (&first, labels(0..60)),
        (
            &second,
            labels((0..60).filter(|&index| class_of(index) < 2)),
        ),
    ];
    let registry = Registry::built_in();
    let methods = Vec::from_iter(registry.iter().filter(|method| method.has_model));
    assert_eq!(methods.len(), 8);
    for method in methods {
        let settings: &[_] = if method.uses_device {
            &[("epoch", "640"), ("radius", "0.5")]
        } else {
            &[]
        };
        let model = train(&method.name, settings, &clouds).unwrap();
        model.write(&workspace.path("model")).unwrap();
        let read = Model::read(&workspace.path("model")).unwrap();
        assert!(read == model, "{}", method.name);
        let accuracy = accuracy(&read, &test);
        assert!(accuracy > 0.8, "{}: {accuracy}", method.name);
    }
}

#[test]
fn multiscale_does_without_a_channel_and_with_any_number_of_threads() {
    let (cloud, test) = (yard(0, 6.0), yard(1, 8.0));
    let [model, again] = [1, 2].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| {
            train(
                "multiscale",
                &[],
                &[(&cloud, labels(0..cloud.points.len()))],
            )
            .unwrap()
        })
    });
    assert!(model == again);
    let in_16_bits = test
        .intensities
        .as_ref()
        .map(|values| values.iter().map(|value| 256.0 * value).collect());
    for cloud in [
        Cloud {
            colours: None,
            intensities: None,
            ..test.clone()
        },
        Cloud {
            intensities: in_16_bits,
            ..test.clone()
        },
        test.select(&Vec::from_iter(0..1600)),
    ] {
        assert!(accuracy(&model, &cloud) > 0.97);
    }
    for count in [1, 2, 20] {
        assert_eq!(
            predict(&model, &test.select(&Vec::from_iter(0..count)))
                .unwrap()
                .labels
                .len(),
            count as usize
        );
    }
}

/// Rooms of 5 × 4 × 2.6 m, one above the other, with a floor, walls and a ceiling as the three classes.
fn rooms(storeys: usize) -> Cloud {
    let mut random = generator(0, "rooms", storeys as u64);
    let point = |index: usize| {
        let ([a, b], side) = (
            [(); 2].map(|()| random.random::<f64>()),
            f64::from(random.random::<bool>()),
        );
        let [x, y, z] = match class_of(index) {
            0 => [a, b, 0.0],
            1 if random.random() => [a, side, b],
            1 => [side, a, b],
            _ => [a, b, 1.0],
        };
        [5.0 * x, 4.0 * y, 2.6 * z + 2.9 * (index / 40_000) as f64]
    };
    Cloud::from_coordinates(&Vec::from_iter((0..40_000 * storeys).map(point)))
}

#[test]
fn a_model_of_one_room_labels_every_storey() {
    let model = train("multiscale", &[], &[(&rooms(1), labels(0..40_000))]).unwrap();
    let accuracy = accuracy(&model, &rooms(3));
    assert!(accuracy > 0.97, "{accuracy}");
}

#[test]
fn an_unsuitable_cloud_is_refused_with_the_cause() {
    let cloud = yard(0, 12.0);
    let model = train("forest", &[("colour", "true")], &[(&cloud, labels(0..60))]).unwrap();
    let refusal = |cloud: Cloud| predict(&model, &cloud).unwrap_err().to_string();
    assert_contains(
        &refusal(Cloud {
            colours: None,
            ..cloud.clone()
        }),
        &["colour"],
    );
    assert_contains(
        &refusal(cloud.select(&Vec::from_iter(0..1000))),
        &["density", "per square metre"],
    );
    for method in ["forest", "pointnet", "multiscale"] {
        let error = train(method, &[], &[(&cloud, Vec::new())]).unwrap_err();
        assert_contains(&error.to_string(), &["no labelled point"]);
    }
}

#[test]
fn a_damaged_model_is_an_error_and_never_a_panic() {
    let (workspace, cloud) = (Workspace::new(""), yard(0, 3.0));
    let model = train("forest", &[("trees", "2")], &[(&cloud, labels(0..60))]).unwrap();
    model.write(&workspace.path("good")).unwrap();
    let good = fs::read(workspace.path("good")).unwrap();
    let read = |bytes: &[u8]| {
        workspace.write("bad", bytes);
        Model::read(&workspace.path("bad"))
    };
    let error = |bytes: &[u8]| read(bytes).unwrap_err().to_string();
    assert_contains(
        &error(&good[..good.len() - 1]),
        &["bad is damaged", "checksum"],
    );
    assert_contains(&error(b"x,y,z\n"), &["bad is not a model"]);
    assert_contains(&error(b"pointbench-model 2 0\n"), &["format 2", "upgrade"]);

    // Even with a checksum that fits.
    let envelope = pointbench::internals::support::checksum::Envelope {
        kind: "pointbench-model",
        format: 1,
    };
    let mut random = generator(0, "damaged models", 0);
    for _ in 0..300 {
        let mut content = envelope.open(&good).unwrap().to_vec();
        let at = random.random_range(0..content.len());
        content[at] = random.random();
        let known = read(&envelope.seal(&content))
            .ok()
            .filter(|model| model.method == "forest");
        if let Some(Err(error)) = known.map(|model| predict(&model, &cloud)) {
            assert!(!error.to_string().contains("panicked"), "{error}");
        }
    }
}

/// `tests/data/model-format-1` has models of the simulated street, and the labels that they gave another one.
#[test]
fn models_of_format_1_give_the_labels_that_they_gave() {
    let (workspace, saved) = (Workspace::new(""), Path::new("tests/data/model-format-1"));
    workspace.write("street.laz", &fs::read(saved.join("street.laz")).unwrap());
    for method in ["forest", "pointnet", "multiscale"] {
        workspace.write(
            "model",
            &fs::read(saved.join(format!("{method}.model"))).unwrap(),
        );
        workspace.stdout("label street.laz --model model -o out.las");
        let mut reader = las::Reader::from_path(workspace.path("out.las")).unwrap();
        let points = reader.read_all().unwrap();
        let now = points
            .points()
            .map(|point| u8::from(point.unwrap().classification));
        let then = fs::read(saved.join(format!("{method}.codes"))).unwrap();
        // Other processors round differently.
        let same = now.zip(&then).filter(|(now, then)| now == *then).count();
        assert!(
            same * 1000 >= then.len() * 998,
            "{method}: {same} of {}",
            then.len()
        );
    }
}

#[test]
#[ignore = "needs Python with NumPy"]
fn the_python_model_of_the_manual_is_trained_and_applied() {
    let page = include_str!("../../docs/models.md");
    let workspace = Workspace::new("");
    workspace.write(
        "heights.py",
        page.split("```python\n")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap(),
    );
    workspace.write(
        "first.csv",
        "x,y,z,label\n0,0,0,low\n1,0,0,low\n0,0,9,high\n",
    );
    workspace.write("second.csv", "x,y,z\n5,0,8\n6,0,1\n7,0,0\n");
    let labels = |arguments: &str| {
        workspace.stdout(&format!("label {arguments} --method heights.py -o out.csv"));
        let text = fs::read_to_string(workspace.path("out.csv")).unwrap();
        Vec::from_iter(text.lines().skip(1).map(|line| line.contains("high")))
    };
    workspace.stdout("train first.csv --method heights.py -o heights.model");
    assert_eq!(
        labels("second.csv --model heights.model"),
        [true, false, false]
    );
    workspace.write("clicks.csv", "x,y,z,label\n5,0,8,low\n7,0,0,high\n");
    assert_eq!(
        labels("second.csv --labels clicks.csv"),
        [false, true, true]
    );

    workspace.write(
        "heights.py",
        "def fit(tasks): return {'tree': object()}\ndef predict(model, task): pass\n",
    );
    let exit = workspace.command("train first.csv --method heights.py -o other.model");
    assert_contains(
        &String::from_utf8_lossy(&exit.stderr),
        &["`tree`", "only arrays"],
    );
}
