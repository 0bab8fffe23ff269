//! The networks, on the CPU and through wgpu.

use std::sync::Arc;

use pointbench::internals::algorithms::geometry::Balls;
use pointbench::internals::cloud::Point;
use pointbench::internals::nn::{
    Architecture, BATCH_SIZE, Device, DeviceChoice, Example, NetworkSpec, ORTHOGONALITY, Prediction,
};
use pointbench::internals::support::random::generator;
use rand::Rng;

const BOTH: [Architecture; 2] = [Architecture::Compact, Architecture::Paper];

/// A floor, a wall and a pole, far apart, with the class of each point.
fn shapes() -> (Arc<Balls>, Vec<Example>) {
    let mut random = generator(0, "shapes", 0);
    let (cloud, examples): (Vec<Point>, _) = (0..3 * BATCH_SIZE as u32)
        .map(|point| {
            let ([u, v], class) = (
                [(); 2].map(|()| random.random_range(0.0..3.0)),
                (point % 3) as u8,
            );
            (
                [[u, v, 0.0], [10.0, u, v], [20.0, 0.0, u]][usize::from(class)],
                Example { point, class },
            )
        })
        .unzip();
    (Arc::new(Balls::sample(&cloud, 1.0, 0)), examples)
}

/// Trains on the first third of [`shapes`], and predicts the rest.
fn learn_shapes(
    device: &Device,
    architecture: Architecture,
    updates: usize,
) -> (Vec<Prediction>, Vec<Example>) {
    let (balls, mut examples) = shapes();
    let unseen = examples.split_off(BATCH_SIZE);
    let spec = NetworkSpec {
        architecture,
        balls: &balls,
        colours: None,
        classes: 3,
        orthogonality: ORTHOGONALITY,
        seed: 0,
    };
    let mut classifier = device.classifier(&spec).unwrap();
    classifier
        .train(&vec![examples.try_into().unwrap(); updates])
        .unwrap();
    let points: Vec<u32> = unseen.iter().map(|example| example.point).collect();
    let predictions = classifier.predict(&points).unwrap();
    assert_eq!(
        classifier.predict(&points[77..78]).unwrap(),
        predictions[77..78],
        "a prediction depends on its batch"
    );
    (predictions, unseen)
}

fn assert_learns(device: &Device, architecture: Architecture) {
    let (predictions, unseen) = learn_shapes(device, architecture, 25);
    let correct = predictions
        .iter()
        .zip(&unseen)
        .filter(|(prediction, example)| prediction.class == example.class)
        .count();
    assert!(
        correct * 100 >= unseen.len() * 95,
        "{architecture:?}: {correct} of {}",
        unseen.len()
    );
}

#[test]
fn both_networks_learn_shapes() {
    for architecture in BOTH {
        assert_learns(&Device::cpu(), architecture);
    }
}

#[test]
fn training_gives_the_same_bits_with_any_number_of_threads() {
    for architecture in BOTH {
        let with = |threads| {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            pool.install(|| learn_shapes(&Device::cpu(), architecture, 3).0)
        };
        assert_eq!(with(1), with(3));
    }
}

#[test]
fn cuda_opens_or_gives_the_remedy_in_one_line() {
    match Device::open(DeviceChoice::Cuda) {
        Ok(device) => assert_eq!(device.kind(), "cuda"),
        Err(error) => {
            let message = error.to_string();
            assert!(
                message.contains("`--device cpu`") && message.lines().count() == 1,
                "{message}"
            );
        }
    }
}

#[cfg(feature = "wgpu")]
mod on_wgpu {
    use super::*;

    #[test]
    fn outputs_and_gradients_agree_with_the_cpu() {
        let device = Device::open(DeviceChoice::Wgpu).unwrap();
        for architecture in BOTH {
            let agreements = device.agreement_with_cpu(architecture).unwrap();
            assert!(
                agreements.iter().all(|agreement| agreement.holds()),
                "{agreements:#?}"
            );
        }
    }

    #[test]
    fn a_network_learns() {
        assert_learns(
            &Device::open(DeviceChoice::Wgpu).unwrap(),
            Architecture::Compact,
        );
    }

    #[test]
    fn auto_takes_no_software_renderer() {
        assert!(
            !Device::open(DeviceChoice::Auto)
                .unwrap()
                .to_string()
                .contains("software")
        );
    }
}
