//! The chain of trust: stock layers check the plain definitions, and those check the CPU's kernels.

use std::sync::Arc;

use burn::backend::Autodiff;
use burn::module::{AutodiffModule, Param};
use burn::nn::{BatchNormConfig, Linear};
use burn::tensor::Tensor;
use burn::tensor::activation::relu;
use burn_flex::{Flex, FlexDevice};
use rand::Rng;

use super::agreement::{Trial, relative_error};
use super::cpu::Cpu;
use super::fused::{NORM_EPSILON, matrix, read};
use super::*;

use crate::algorithms::geometry::{BALL_SIZE, Balls};
use crate::support::random::generator;

type Matrix = Tensor<Flex, 2>;

fn random_matrix(rows: usize, columns: usize, seed: u64) -> Matrix {
    let mut random = generator(seed, "test", 0);
    matrix(
        (0..rows * columns)
            .map(|_| random.random_range(-1.0..1.5))
            .collect(),
        columns,
        &FlexDevice,
    )
}

#[track_caller]
fn assert_close(what: &str, ours: Matrix, reference: Matrix) {
    let error = relative_error(&read(ours).unwrap(), &read(reference).unwrap());
    assert!(error < 1e-4, "{what}: {error}");
}

/// A hidden or pooled layer of `F` against burn's `Linear` and `BatchNorm`.
fn check_against_stock_layers<F: Fused<Backend = Flex>>(pools: bool) {
    let (balls, inputs, outputs) = (20, 64, 128);
    let cloud = Balls::sample(&[[0.0; 3]; BALL_SIZE], 1.0, 0);
    let batch = Batch::new(
        &cloud,
        (0..balls).map(|point| Example { point, class: 0 }),
        &FlexDevice,
    );
    let (input, layer) = (
        random_matrix(batch.rows(), inputs, 1),
        random_matrix(inputs + 2, outputs, 2),
    );
    let gradient = random_matrix(if pools { batch.balls() } else { batch.rows() }, outputs, 3);

    let leaf = |matrix: Matrix| Tensor::<Autodiff<Flex>, 2>::from_inner(matrix).require_grad();
    let row = |row| {
        Param::from_tensor(Tensor::from_inner(
            layer.clone().narrow(0, row, 1).squeeze_dim::<1>(0),
        ))
    };
    let linear = Linear {
        weight: Param::from_tensor(leaf(layer.clone().narrow(0, 0, inputs))),
        bias: None,
    };
    let mut norm = BatchNormConfig::new(outputs)
        .with_epsilon(NORM_EPSILON.into())
        .with_momentum(0.3)
        .init(&FlexDevice);
    (norm.gamma, norm.beta) = (row(inputs), row(inputs + 1));
    let stock_input = leaf(input.clone());
    let mut stock_output = relu(norm.forward(linear.forward(stock_input.clone())));
    let mut stock_prediction = relu(norm.valid().forward(linear.valid().forward(input.clone())));
    if pools {
        stock_output = stock_output
            .reshape([batch.balls(), BALL_SIZE, outputs])
            .max_dim(1)
            .squeeze_dim(1);
        stock_prediction = stock_prediction
            .reshape([batch.balls(), BALL_SIZE, outputs])
            .max_dim(1)
            .squeeze_dim(1);
    }
    let stock = (stock_output.clone() * Tensor::from_inner(gradient.clone()))
        .sum()
        .backward();

    let mut statistics = matrix(
        [vec![0.0; outputs], vec![1.0; outputs]].concat(),
        outputs,
        &FlexDevice,
    );
    let running = Running {
        statistics: &mut statistics,
        momentum: 0.3,
    };
    let (output, gradients, prediction) = if pools {
        let (output, state) = F::pooled(&input, &layer, running, &batch);
        let prediction = F::affine_pooled(&input, &F::fold(&layer, Some(&statistics)), &batch);
        (
            output,
            F::pooled_backward(&input, &layer, &batch, state, gradient),
            prediction,
        )
    } else {
        let (output, state) = F::hidden(&input, &layer, running, None);
        let prediction = F::affine(&input, &F::fold(&layer, Some(&statistics)), true);
        (
            output,
            F::hidden_backward(&input, &layer, state, gradient),
            prediction,
        )
    };

    assert_close("output", output, stock_output.inner());
    assert_close("prediction", prediction, stock_prediction);
    let stock_statistics =
        [&norm.running_mean, &norm.running_var].map(|running| running.value_sync().inner());
    assert_close(
        "statistics",
        statistics,
        Tensor::stack(stock_statistics.to_vec(), 0),
    );
    assert_close(
        "input gradient",
        gradients.input,
        stock_input.grad(&stock).unwrap(),
    );
    assert_close(
        "weight gradient",
        gradients.weights.clone().narrow(0, 0, inputs),
        linear.weight.grad(&stock).unwrap(),
    );
    let in_norm = [&norm.gamma, &norm.beta].map(|parameter| parameter.grad(&stock).unwrap());
    assert_close(
        "norm gradient",
        gradients.weights.narrow(0, inputs, 2),
        Tensor::stack(in_norm.to_vec(), 0),
    );
}

#[test]
fn fused_layers_match_stock_layers() {
    for pools in [false, true] {
        check_against_stock_layers::<Plain<Flex>>(pools);
        check_against_stock_layers::<Cpu>(pools);
    }
}

#[test]
fn the_cpu_kernels_match_the_plain_definitions() {
    for architecture in [Architecture::Compact, Architecture::Paper] {
        let trial = Trial::new(architecture);
        let agreements = trial
            .run::<Cpu>(&FlexDevice)
            .unwrap()
            .compare(&trial.run::<Plain<Flex>>(&FlexDevice).unwrap());
        assert!(agreements.iter().all(Agreement::holds), "{agreements:#?}");
    }
}

#[test]
fn the_transform_gradient_has_the_orthogonality_loss() {
    let cloud = Balls::sample(&[[0.0; 3], [0.5; 3], [9.0; 3]], 1.0, 0);
    let batch = Batch::new(
        &cloud,
        (0..3).map(|point| Example { point, class: 0 }),
        &FlexDevice,
    );
    let (input, matrices, gradient) = (
        random_matrix(5, 64, 1),
        random_matrix(3, 64 * 64, 2),
        random_matrix(5, 64, 3),
    );
    let ours = Cpu::transform_backward(&input, &matrices, &batch, 0.001, gradient.clone());
    let plain = Plain::transform_backward(&input, &matrices, &batch, 0.001, gradient);
    assert_close("input", ours.input, plain.input);
    assert_close("matrices", ours.weights, plain.weights);
}

/// The gradient of the whole network, through both transforms, against central differences of its loss.
#[test]
fn the_backward_pass_matches_numeric_gradients() {
    let cloud = read(random_matrix(200, 3, 2) * 1.5).unwrap();
    let balls = Arc::new(Balls::sample(cloud.as_chunks().0, 1.0, 0));
    let blueprint = NetworkSpec {
        architecture: Architecture::Paper,
        balls: &balls,
        colours: None,
        classes: 3,
        seed: 0,
    };
    let input = source::Source::<Cpu>::new(&blueprint, &FlexDevice).input(
        (0..24).map(|point| Example { point, class: 0 }),
        Some(Augmentation {
            rotation: 1,
            jitter: 2,
        }),
    );
    let along = random_matrix(input.batch.balls(), 3, 1);
    let mut network = network::Network::<Cpu>::new(&blueprint, &FlexDevice);
    let pass = |network: &mut network::Network<Cpu>| {
        let mut loss = 0.0;
        let gradients = network.gradients(&input, 0.1, &mut generator(0, "test", 0), |scores| {
            loss = (scores.clone() * along.clone()).sum().into_scalar();
            along.clone()
        });
        (loss, gradients)
    };
    // The transforms are the identity here, where the orthogonality loss is flat and their nets' hidden layers idle.
    let gradients = pass(&mut network).1;
    let mut checked = 0;
    for (layer, gradient) in gradients.into_iter().enumerate() {
        let length = gradient.clone().square().sum().into_scalar().sqrt();
        if length == 0.0 {
            continue;
        }
        let (original, change) = (network.layers[layer].clone(), 0.02);
        let [above, below] = [change, -change].map(|change| {
            network.layers[layer] =
                original.clone() + gradient.clone() * (change / (length * length));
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
    let widths = |architecture: Architecture| {
        architecture
            .build(5, false, 0)
            .1
            .iter()
            .map(|layer| layer.outputs)
            .collect::<Vec<_>>()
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
