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
    use pointbench::internals::algorithms::geometry::BallSize;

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
    fn a_batch_takes_the_launches_of_one_network() {
        let device = Device::open(DeviceChoice::Wgpu).unwrap();
        let cost =
            |architecture, networks| device.update_cost(architecture, networks).unwrap().unwrap();
        let [one, two] = [1, 2].map(|networks| cost(Architecture::Compact, networks));
        let paper = cost(Architecture::Paper, 1);
        // These are the figures in docs/gpu.md.
        assert_eq!([one.launches, two.launches, paper.launches], [33, 33, 135]);
        assert_eq!(
            [one.bytes, two.bytes / 2, paper.bytes].map(|bytes| bytes / 100_000),
            [61, 61, 857]
        );
    }

    /// Three runs on their own threads, whose epochs begin and end at different updates. One has another shape.
    #[test]
    fn runs_learn_together_what_they_learn_alone_and_on_the_cpu() {
        let (balls, examples) = shapes();
        let sparse = Arc::new(Balls::sample(balls.points(), 0.4, 1));
        let size = BallSize {
            points: 5,
            is_padded: true,
        };
        let small = Arc::new(Balls::of_size(balls.points(), 1.0, size, 2));
        let runs = [(&balls, [1, 2]), (&sparse, [2, 1]), (&small, [1, 1])];
        let run = |device: &Device, index: usize| {
            let (balls, epochs) = runs[index];
            let spec = NetworkSpec {
                architecture: Architecture::Compact,
                balls,
                colours: None,
                classes: 3,
                orthogonality: ORTHOGONALITY,
                seed: index as u64,
            };
            let mut classifier = device.classifier(&spec).unwrap();
            let batch = examples.as_chunks().0[index];
            let accuracies = epochs.map(|updates| classifier.train(&vec![batch; updates]).unwrap());
            let predictions = classifier.predict(&Vec::from_iter(0..30)).unwrap();
            (accuracies, classifier.parameters().unwrap(), predictions)
        };
        let device = Device::open(DeviceChoice::Wgpu).unwrap();
        let (run, device) = (&run, &device);
        let together = std::thread::scope(|scope| {
            [0, 1, 2]
                .map(|index| scope.spawn(move || run(device, index)))
                .map(|thread| thread.join().unwrap())
        });
        for (index, together) in together.into_iter().enumerate() {
            assert!(together == run(device, index), "run {index} differs");
            let on_cpu = run(&Device::cpu(), index);
            assert_eq!(together.0, on_cpu.0);
            for (ours, theirs) in together.2.iter().zip(on_cpu.2) {
                assert!((ours.confidence - theirs.confidence).abs() < 0.01);
            }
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
