//! burn's stock layers check the reference implementation, and that checks the CPU's kernels.

use std::sync::Arc;

use burn::module::{AutodiffModule, Param};
use burn::nn::{BatchNormConfig, Linear};
use burn::prelude::*;
use burn::tensor::activation::relu;
use burn_flex::{Flex, FlexDevice};
use rand::Rng;

use super::agreement::relative_error;
use super::input::Loader;
use super::network::Network;
use super::*;
use crate::algorithms::geometry::Balls;
use crate::nn::DeviceError;
use crate::nn::kernels::batch::{Batch, Example};
use crate::nn::kernels::fused::{Differentiable, Gradients, NORM_EPSILON, RunningStats};
use crate::nn::kernels::noise::Augmentation;
use crate::nn::kernels::reference::Reference;
use crate::nn::kernels::tensor::{Matrix, matrix, read};
use crate::support::random::generator;

const AUGMENTATION: Augmentation = Augmentation {
    rotation: 1,
    jitter: 2,
};

fn random_matrix<B: Backend>(rows: usize, columns: usize, seed: u64) -> Matrix<B> {
    let mut random = generator(seed, "test", 0);
    let values = (0..rows * columns).map(|_| random.random_range(-1.0..1.5));
    matrix(values.collect(), columns, &Default::default())
}

fn first_points(count: u32) -> impl Iterator<Item = Example> {
    (0..count).map(|point| Example { point, class: 0 })
}

fn spec(architecture: Architecture, balls: &Arc<Balls>, classes: usize) -> NetworkSpec<'_> {
    NetworkSpec {
        architecture,
        balls,
        colours: None,
        classes,
        orthogonality: ORTHOGONALITY,
        seed: 0,
    }
}

#[track_caller]
fn assert_close(what: &str, ours: Matrix<impl Backend>, reference: Matrix<impl Backend>) {
    let error = relative_error(&read(ours).unwrap(), &read(reference).unwrap());
    assert!(error < 1e-4, "{what}: {error}");
}

/// A hidden or pooled layer of `F` against burn's `Linear` and `BatchNorm`.
fn check_against_stock_layers<F: Differentiable<Device = FlexDevice>>(pools: bool) {
    let (balls, inputs, outputs) = (20, 64, 128);
    let cloud = Balls::sample(&[[0.0; 3]; 32], 1.0, 0);
    let batch = Batch::<F>::new(&cloud, first_points(balls as u32), &FlexDevice);
    let output_rows = if pools { balls } else { batch.rows() };

    let layer = random_matrix::<Reference>(inputs + 2, outputs, 2);
    let row = |row| Param::from_tensor(layer.clone().narrow(0, row, 1).squeeze_dim::<1>(0));
    let weight = Param::from_tensor(layer.clone().narrow(0, 0, inputs));
    let linear = Linear { weight, bias: None };
    let mut norm = BatchNormConfig::new(outputs)
        .with_epsilon(NORM_EPSILON.into())
        .with_momentum(0.3)
        .init(&FlexDevice);
    (norm.gamma, norm.beta) = (row(inputs), row(inputs + 1));
    let stock_input = random_matrix::<Reference>(batch.rows(), inputs, 1).require_grad();
    let pool = |values: Matrix<Reference>| {
        let groups = values.reshape([output_rows, batch.rows() / output_rows, outputs]);
        groups.max_dim(1).squeeze_dim::<2>(1)
    };
    let stock_output = pool(relu(norm.forward(linear.forward(stock_input.clone()))));
    let product = linear.valid().forward(stock_input.clone().inner());
    let stock_prediction = pool(Tensor::from_inner(relu(norm.valid().forward(product))));
    let loss = (stock_output.clone() * random_matrix(output_rows, outputs, 3)).sum();
    let stock = loss.backward();

    let input = random_matrix::<F>(batch.rows(), inputs, 1);
    let layer = random_matrix::<F>(inputs + 2, outputs, 2);
    let standard_normal = [vec![0.0; outputs], vec![1.0; outputs]].concat();
    let mut statistics = matrix(standard_normal, outputs, &FlexDevice);
    let running = RunningStats {
        statistics: &mut statistics,
        momentum: 0.3,
    };
    let (output, backward) = if pools {
        F::pooled(&input, &layer, running, &batch)
    } else {
        F::hidden(&input, &layer, running, None)
    };
    let gradients = backward(random_matrix(output_rows, outputs, 3));
    let folded = F::fold(&layer, Some(&statistics));
    let prediction = if pools {
        F::affine_pooled(&input, &folded, &batch)
    } else {
        F::affine(&input, &folded, true)
    };

    assert_close("output", output, stock_output);
    assert_close("prediction", prediction, stock_prediction);
    let running = [&norm.running_mean, &norm.running_var].map(|running| running.value_sync());
    assert_close("statistics", statistics, Tensor::stack(running.to_vec(), 0));
    assert_close("input", gradients.input, stock_input.grad(&stock).unwrap());
    let weights = gradients.weights.clone().narrow(0, 0, inputs);
    assert_close("weights", weights, linear.weight.grad(&stock).unwrap());
    let expected = [&norm.gamma, &norm.beta].map(|parameter| parameter.grad(&stock).unwrap());
    let found = gradients.weights.narrow(0, inputs, 2);
    assert_close("norm", found, Tensor::stack(expected.to_vec(), 0));
}

#[test]
fn fused_layers_match_stock_layers() {
    for pools in [false, true] {
        check_against_stock_layers::<Reference>(pools);
        check_against_stock_layers::<Flex>(pools);
    }
}

#[test]
fn the_cpu_kernels_match_the_reference() {
    for architecture in [Architecture::Compact, Architecture::Paper] {
        let probe = Probe::new(architecture);
        let reference = probe.run::<Reference>(&FlexDevice, &Unbatched).unwrap();
        let agreements = probe
            .run::<Flex>(&FlexDevice, &Unbatched)
            .unwrap()
            .compare(&reference);
        assert!(agreements.iter().all(Agreement::holds), "{agreements:#?}");
    }
}

#[test]
fn the_cpu_augments_as_the_reference_does() {
    fn points<F: Differentiable<Device = FlexDevice>>(probe: &Probe) -> Matrix<F> {
        Loader::<F>::new(&probe.spec(), &FlexDevice)
            .augmented(first_points(50), AUGMENTATION)
            .points
    }
    let probe = Probe::new(Architecture::Compact);
    assert_close(
        "points",
        points::<Flex>(&probe),
        points::<Reference>(&probe),
    );
}

#[test]
fn the_transform_gradient_has_the_orthogonality_loss() {
    fn gradients<F: Differentiable>() -> Gradients<F> {
        let cloud = Balls::sample(&[[0.0; 3], [0.5; 3], [9.0; 3]], 1.0, 0);
        let batch = Batch::new(&cloud, first_points(3), &Default::default());
        let (input, matrices) = (random_matrix(5, 64, 1), random_matrix(3, 64 * 64, 2));
        F::transform_backward(&input, &matrices, &batch, 0.001, random_matrix(5, 64, 3))
    }
    let (ours, reference) = (gradients::<Flex>(), gradients::<Reference>());
    assert_close("input", ours.input, reference.input);
    assert_close("matrices", ours.weights, reference.weights);
}

/// The gradient of the whole network, through both transforms, against central differences of its loss.
#[test]
fn the_backward_pass_matches_numeric_gradients() {
    let cloud = read(random_matrix::<Flex>(200, 3, 2) * 1.5).unwrap();
    let balls = Arc::new(Balls::sample(cloud.as_chunks().0, 1.0, 0));
    let spec = spec(Architecture::Paper, &balls, 3);
    let input = Loader::<Flex>::new(&spec, &FlexDevice).augmented(first_points(24), AUGMENTATION);
    let direction = random_matrix(input.batch.balls(), 3, 1);
    let mut network = Network::<Flex>::new(&spec, &FlexDevice);
    let pass = |network: &mut Network<Flex>| {
        let mut loss = 0.0;
        let gradients = network.gradients(&input, 0.1, &mut generator(0, "test", 0), |scores| {
            loss = (scores.clone() * direction.clone()).sum().into_scalar();
            direction.clone()
        });
        (loss, gradients)
    };
    // The transforms are the identity here, where the orthogonality loss is flat and their nets' hidden layers idle.
    let gradients = pass(&mut network).1;
    let mut checked = 0;
    for (layer, gradient) in gradients.into_iter().enumerate() {
        let norm = gradient.clone().square().sum().into_scalar().sqrt();
        if norm == 0.0 {
            continue;
        }
        let (original, change) = (network.layers[layer].clone(), 0.02);
        let [above, below] = [change, -change].map(|change| {
            network.layers[layer] = original.clone() + gradient.clone() * (change / (norm * norm));
            pass(&mut network).0
        });
        network.layers[layer] = original;
        let ratio = (above - below) / (2.0 * change);
        assert!((ratio - 1.0).abs() < 0.05, "layer {layer}: {ratio}");
        checked += 1;
    }
    assert_eq!(checked, 10);
}

#[test]
fn the_paper_network_has_the_layers_of_the_appendix() {
    let balls = Arc::new(Balls::sample(&[[0.0; 3]], 1.0, 0));
    let widths = |architecture| {
        let (_, layers) = spec(architecture, &balls, 5).build();
        Vec::from_iter(layers.iter().map(|layer| layer.outputs))
    };
    let transform = |width: usize| vec![64, 128, 1024, 512, 256, width * width];
    assert_eq!(
        widths(Architecture::Paper),
        [
            transform(3),
            vec![64, 64],
            transform(64),
            vec![64, 128, 1024, 512, 256, 5]
        ]
        .concat()
    );
    assert_eq!(widths(Architecture::Compact), [32, 64, 128, 64, 5]);
}

#[test]
fn a_failure_becomes_one_line() {
    assert_eq!(
        DeviceError::from_failure("DriverError(CUDA_ERROR_OUT_OF_MEMORY)"),
        DeviceError::OutOfMemory
    );
    assert_eq!(
        DeviceError::from_failure("lost\n  device").to_string(),
        "the device failed: lost device"
    );
}
