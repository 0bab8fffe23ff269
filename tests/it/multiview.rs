//! The methods `multiview` and `hybrid`: their scores on the simulated street, their supplies, and bad input.

use std::fs;

use pointbench::Registry;
use pointbench::internals::algorithms::projection::Lens;
use pointbench::internals::cloud::Image;
use pointbench::internals::datasets::{Catalogue, DataFolders};
use pointbench::internals::formats::image;
use pointbench::internals::methods::multiview::training_images;

use crate::server::Server;
use crate::support::{Workspace, assert_contains, data_dir, real_scene, street};

const STREET: &str = "datasets = ['street']\nseeds = 1\nrenders = false\n";
const QUICK: &str = "[set]\nscene_points = 20000\nimages = 12\ndecoder_updates = 300\n";
const RUN: &str = "run trial.toml --data-dir data --catalogue catalogue.toml";

fn scores(workspace: &Workspace, column: &str) -> Vec<f64> {
    let cells = workspace.column("scores.csv", column);
    cells.iter().map(|cell| cell.parse().unwrap()).collect()
}

fn failure(workspace: &Workspace, arguments: &str) -> String {
    let exit = workspace.command(&format!("{RUN} {arguments}"));
    assert_eq!(exit.status.code(), Some(1));
    String::from_utf8(exit.stderr).unwrap()
}

fn mask(size: [usize; 2], code: impl Fn(usize) -> u8) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = png::Encoder::new(&mut file, size[0] as u32, size[1] as u32)
        .write_header()
        .unwrap();
    writer
        .write_image_data(&Image::from_fn(size, |[column, _]| code(column)).pixels)
        .unwrap();
    writer.finish().unwrap();
    file
}

/// A folder `mine` with one image, in which each class of the street has a stripe.
fn with_own_images() -> Workspace {
    let workspace = Workspace::new(&format!(
        "{STREET}methods = ['multiview']\n[set]\nscene_points = 2000\nlabels = 1\ndecoder_updates = 5\nsupervision = 'mine'"
    ));
    let picture = Image::from_fn([60, 20], |[column, _]| [(4 * column) as u8; 3]);
    workspace.write("mine/train/a.png", &image::encode(&picture).unwrap());
    workspace.write(
        "mine/trainannot/a.png",
        &mask([60, 20], |column| column as u8 / 10),
    );
    workspace.write(
        "mine/classes.toml",
        "car = [0]\nbush = [1]\ntree = [2]\nground = [3]\nstreetlight = [4]\nbuilding = [5]",
    );
    workspace
}

#[test]
fn photographs_label_the_street_and_a_bad_calibration_spoils_them() {
    let workspace = Workspace::new(&format!(
        "{STREET}methods = ['multiview', 'hybrid']\nkeep = ['views.png', 'graph.ttl']\n{QUICK}\
         [method.multiview]\ncalibration_error = [0, 8]"
    ));
    workspace.run(Registry::built_in());
    let [exact, turned, hybrid] = scores(&workspace, "mean_f_in_view")[..] else {
        panic!("{}", workspace.output("table.md"));
    };
    assert!(
        exact > 80.0 && turned < exact - 10.0 && hybrid > exact,
        "{exact} {turned} {hybrid}"
    );
    assert_contains(
        &workspace.output("table.md"),
        &[
            "encoder=small",
            "supervision=streets",
            "views=photographs",
            "F in view",
        ],
    );

    let kept = |name: &str| {
        let folders = fs::read_dir(workspace.path("results/trial")).unwrap();
        folders
            .map(|folder| folder.unwrap().path().join(name))
            .find(|file| file.exists())
            .unwrap()
    };
    assert_eq!(
        image::open(&kept("views.png")).unwrap().1,
        [192, 3 * 160 + 2 * 4]
    );
    assert_contains(
        &fs::read_to_string(kept("graph.ttl")).unwrap(),
        &["kb:looksLike \"car\"", "kb:hasSeenShare"],
    );
}

#[test]
fn virtual_views_label_the_street_from_the_drawn_points() {
    let workspace = Workspace::new(&format!(
        "{STREET}methods = ['multiview']\n{QUICK}views = 'virtual'\nsightings = 4"
    ));
    workspace.run(Registry::built_in());
    assert!(
        scores(&workspace, "mean_f")[0] > 70.0,
        "{}",
        workspace.output("table.md")
    );
    assert!(scores(&workspace, "unclassified")[0] < 0.5);
}

#[test]
fn the_streets_four_cameras_show_the_colours_of_its_points() {
    let scene = street(60_000);
    let cloud = scene.cloud();
    assert_eq!(cloud.cameras.len(), 4 * 40 / 5);
    for camera in &cloud.cameras[12..16] {
        let (picture, lens) = (
            image::decode(&camera.photo).unwrap(),
            Lens::new(camera.viewpoint),
        );
        let agrees = |(&point, colour): (_, &[u8; 3])| {
            let place = lens.camera_coordinates(point);
            let shown = picture[lens.pixel(place).filter(|_| place[2] < 8.0)?];
            Some((0..3).all(|part| shown[part].abs_diff(colour[part]) < 45))
        };
        let near: Vec<_> = cloud
            .points
            .iter()
            .zip(cloud.colours.iter().flatten())
            .filter_map(agrees)
            .collect();
        let share = near.iter().filter(|&&agrees| agrees).count() as f64 / near.len() as f64;
        assert!(share > 0.8, "{share} of {}", near.len());
    }
}

#[test]
fn a_saved_model_is_reused_until_its_images_change() {
    let workspace = with_own_images();
    let models = || {
        Vec::from_iter(
            fs::read_dir(workspace.path("cache/models"))
                .unwrap()
                .map(|file| file.unwrap().path()),
        )
    };
    let written = || fs::metadata(&models()[0]).unwrap().modified().unwrap();
    workspace.stdout(RUN);
    let (first, when) = (scores(&workspace, "mean_f"), written());

    fs::remove_dir_all(workspace.path("results")).unwrap();
    workspace.stdout(RUN);
    assert_eq!(
        (scores(&workspace, "mean_f"), written()),
        (first.clone(), when)
    );

    let intact = fs::read(&models()[0]).unwrap();
    let mut flipped = intact.clone();
    *flipped.last_mut().unwrap() ^= 0x80;
    for damaged in [&intact[..intact.len() / 2], &flipped] {
        fs::remove_dir_all(workspace.path("results")).unwrap();
        fs::write(&models()[0], damaged).unwrap();
        workspace.stdout(RUN);
        assert_eq!(scores(&workspace, "mean_f"), first);
        assert!(fs::read(&models()[0]).unwrap() == intact);
    }

    // The store still has the run, so only a change of its key makes this train.
    workspace.write(
        "mine/trainannot/a.png",
        &mask([60, 20], |column| 5 - column as u8 / 10),
    );
    workspace.stdout(RUN);
    assert_eq!(models().len(), 2);
}

#[test]
fn fine_tuning_gives_the_same_model_with_any_number_of_threads() {
    let [one, two] = [1, 2].map(|threads| {
        let workspace = with_own_images();
        let table = workspace.stdout(&format!(
            "{RUN} --set training=finetune --set finetune_updates=3 --threads {threads}"
        ));
        assert_contains(&table, &["training=finetune"]);
        let mut models = fs::read_dir(workspace.path("cache/models")).unwrap();
        fs::read(models.next().unwrap().unwrap().path()).unwrap()
    });
    assert!(one == two);
}

#[test]
fn fine_tuning_has_a_rate_of_its_own() {
    let mean_f = |settings: &str| {
        let workspace = with_own_images();
        workspace.stdout(&format!("{RUN} {settings}"));
        scores(&workspace, "mean_f")
    };
    let finetuned = "--set training=finetune --set finetune_updates=1 --set finetune_rate";
    let frozen = mean_f("--set training=frozen");
    assert_eq!(mean_f(&format!("{finetuned}=0")), frozen);
    assert_ne!(mean_f(&format!("{finetuned}=0.1")), frozen);
}

#[test]
fn faulty_training_images_are_named_before_any_run() {
    for (file, content, cause) in [
        (
            "trainannot/a.png",
            Some(mask([30, 20], |_| 0)),
            "the mask has 30 × 20 pixels",
        ),
        (
            "trainannot/a.png",
            Some(image::encode(&Image::filled([60, 20], [0; 3])).unwrap()),
            "grey levels",
        ),
        ("trainannot/a.png", None, "cannot read"),
        (
            "train/a.png",
            Some(vec![0xff, 0xd8, 0xff]),
            "not a PNG or JPEG",
        ),
        ("classes.toml", Some(b"car = 'red'".to_vec()), "line 1"),
    ] {
        let (workspace, file) = (with_own_images(), format!("mine/{file}"));
        match content {
            Some(content) => workspace.write(&file, &content),
            None => fs::remove_file(workspace.path(&file)).unwrap(),
        }
        assert_contains(&failure(&workspace, "--seeds 1"), &[&file, cause]);
        assert!(!workspace.path("results").exists());
    }
    let workspace = with_own_images();
    workspace.write("mine/classes.toml", "car = [0]");
    failure(&workspace, "--seeds 1");
    assert_contains(
        &workspace.output("scores.csv"),
        &["not applicable", "the class `bush`"],
    );
}

#[test]
fn weights_that_cannot_be_had_are_named_before_any_run() {
    let workspace =
        Workspace::new("datasets = ['yard']\nmethods = ['multiview']\n[set]\nlabels = 3");
    assert_contains(
        &failure(&workspace, "--seeds 1"),
        &["timm/vgg16.tv_in1k", "downloads are off", "weights=DIR"],
    );
    assert_contains(
        &failure(&workspace, "--set weights=nowhere"),
        &["cannot read nowhere"],
    );
    workspace.write("mine/model.safetensors", "not tensors");
    assert_contains(
        &failure(&workspace, "--set weights=mine"),
        &["mine/model.safetensors", "not a whole safetensors"],
    );
    workspace.write("mine/model.safetensors", b"\x02\0\0\0\0\0\0\0{}");
    assert_contains(
        &failure(&workspace, "--set weights=mine"),
        &["`features.0.weight` of shape [64, 3, 3, 3]"],
    );

    let server = Server::start();
    let download = || {
        let mut program = workspace.program(RUN);
        let exit = program
            .env("POINTBENCH_OFFLINE", "0")
            .env("HF_ENDPOINT", &server.url)
            .output()
            .unwrap();
        assert!(!exit.status.success());
        String::from_utf8(exit.stderr).unwrap()
    };
    assert_contains(&download(), &[&server.url, "404"]);
    let name =
        "timm/vgg16.tv_in1k/resolve/b8d8aa2dd860af9233c8c67385a8097fd6c35d3f/model.safetensors";
    server
        .state()
        .files
        .insert(name.to_owned(), b"other weights".to_vec());
    assert_contains(&download(), &["SHA-256"]);
    let cached = "cache/weights/timm/vgg16.tv_in1k/model.safetensors";
    assert!(!workspace.path(cached).exists());
    workspace.write(cached, "damaged since its download");
    assert_contains(&download(), &[cached, "is damaged: delete it"]);
}

#[test]
fn the_variables_of_hugging_face_are_honoured() {
    let workspace =
        Workspace::new("datasets = ['yard']\nmethods = ['multiview']\n[set]\nlabels = 3");
    let server = Server::start();
    let errors_with = |name: &str, value: &str| {
        let mut program = workspace.program(RUN);
        program
            .env("POINTBENCH_OFFLINE", "0")
            .env("HF_ENDPOINT", &server.url)
            .env(name, value);
        String::from_utf8(program.output().unwrap().stderr).unwrap()
    };
    assert_contains(
        &errors_with("HF_HUB_OFFLINE", "True"),
        &["downloads are off"],
    );
    assert!(!errors_with("HF_TOKEN", "secret").contains("secret"));
    assert_eq!(
        server.state().authorizations,
        [Some("bearer secret".to_owned())]
    );

    let blob = "hf/hub/models--timm--vgg16.tv_in1k/blobs/57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8";
    workspace.write(blob, "not the weights");
    assert_contains(&errors_with("HF_HOME", "hf"), &[blob, "is damaged"]);
    assert_eq!(server.state().authorizations.len(), 1);
}

#[test]
#[ignore = "needs the real data"]
fn no_image_of_a_scene_trains_its_network() {
    let catalogue = Catalogue::built_in();

    let (folders, scene) = (
        DataFolders::new(Some(&data_dir()), None).unwrap(),
        real_scene("kitti-00"),
    );
    let images = |name| {
        let mut info = pointbench::SceneInfo::new(scene.classes());
        info.origin = catalogue.get(name).unwrap().origin();
        training_images("kitti", 100, &info, &folders.resources).unwrap()
    };
    let (all, without_05) = (images("kitti-00"), images("kitti-05"));
    assert_eq!((all.len(), without_05.len()), (12, 10));
    for camera in scene
        .cloud()
        .cameras
        .iter()
        .chain(&real_scene("kitti-08").cloud().cameras)
    {
        let own = image::decode(&camera.photo).unwrap();
        assert!(all.iter().all(|annotated| annotated.image != own));
    }
}

#[test]
#[ignore = "needs the real data"]
fn kitti_is_labelled_where_it_is_in_view_and_nowhere_else() {
    let workspace = Workspace::new(
        "datasets = ['kitti-08']\nmethods = ['multiview']\nseeds = 1\nrenders = false\n\
         [set]\nencoder = 'small'\nimages = 6\ncopies = 1\ndecoder_updates = 300",
    );
    workspace.stdout(&format!(
        "run trial.toml --data-dir {}",
        data_dir().display()
    ));
    let scene = real_scene("kitti-08");
    let store = workspace.store();
    let key = &store.manifest("trial").unwrap().runs[0].key;
    let labels = store.run(key).unwrap().unwrap().1.labels;
    assert!(
        labels
            .iter()
            .zip(scene.in_view().unwrap())
            .all(|(label, &is_in_view)| is_in_view || label.is_none())
    );
    assert!(scores(&workspace, "mean_f_in_view")[0] > scores(&workspace, "mean_f")[0] + 10.0);
}
