//! The forward and backward pass through all networks of a stack.

use burn::tensor::Tensor;
use burn_cubecl::CubeRuntime;

use crate::nn::kernels::gpu::hidden::Hidden;
use crate::nn::kernels::gpu::pooled::Pooled;
use crate::nn::kernels::gpu::product::Epilogue;
use crate::nn::kernels::gpu::stack::{Place, Step};
use crate::nn::kernels::gpu::tensors::GpuMatrix;
use crate::nn::kernels::gpu::{affine, elementwise, transform};
use crate::nn::pointnet::architecture::Stage;

/// Writes the gradients of the layers, and maps the gradient of the output to that of the input, if that is needed.
type Backward<'a, R> = Box<dyn FnOnce(GpuMatrix<R>) -> Option<GpuMatrix<R>> + 'a>;

pub(super) struct Pass<'a, R: CubeRuntime> {
    pub step: &'a Step<'a, R>,
    pub places: &'a [Place],
    pub colours: Option<GpuMatrix<R>>,
    /// The layers with dropout so far.
    pub dropouts: usize,
}

impl<'a, R: CubeRuntime> Pass<'a, R> {
    /// Only an input that `is_learned` needs a gradient.
    pub fn forward(
        &mut self,
        stages: &[Stage],
        mut input: GpuMatrix<R>,
        mut is_learned: bool,
    ) -> (GpuMatrix<R>, Backward<'a, R>) {
        let mut tape = Vec::new();
        for stage in stages {
            let (output, backward) = self.stage(stage, input, is_learned);
            tape.push(backward);
            input = output;
            is_learned |= *stage != Stage::Colour;
        }
        let backward = move |gradient| {
            tape.into_iter()
                .try_rfold(gradient, |gradient, stage| stage(gradient))
        };
        (input, Box::new(backward))
    }

    fn stage(
        &mut self,
        stage: &Stage,
        input: GpuMatrix<R>,
        is_learned: bool,
    ) -> (GpuMatrix<R>, Backward<'a, R>) {
        let (step, places) = (self.step, self.places);
        match *stage {
            Stage::Hidden { layer } | Stage::Dense { layer } => {
                let dropout = matches!(stage, Stage::Dense { .. }).then_some(self.dropouts);
                self.dropouts += usize::from(dropout.is_some());
                let (output, hidden) = Hidden::forward(step, &places[layer], input, dropout);
                let backward = move |gradient| {
                    let gradient = hidden.backward(step, &places[layer], &gradient);
                    is_learned.then(|| affine::input_gradient(step, &places[layer], &gradient))
                };
                (output, Box::new(backward))
            }
            Stage::Pooled { layer } => {
                let (output, pooled) = Pooled::forward(step, &places[layer], input);
                let backward =
                    move |gradient| Some(pooled.backward(step, &places[layer], &gradient));
                (output, Box::new(backward))
            }
            Stage::Colour => {
                let colours = self.colours.as_ref().expect("the batch has colours");
                let output = Tensor::cat(vec![input.matrix(), colours.matrix()], 1);
                let backward = |gradient: GpuMatrix<R>| {
                    Some(GpuMatrix::of(&gradient.matrix().narrow(1, 0, 3)))
                };
                (GpuMatrix::of(&output), Box::new(backward))
            }
            Stage::Output { layer } => {
                let output = affine::forward(step, &places[layer], &input, Epilogue::Bias);
                let backward = move |gradient| {
                    affine::weight_gradient(
                        step,
                        &places[layer],
                        &input,
                        &gradient,
                        Epilogue::Bias,
                    );
                    Some(affine::input_gradient(step, &places[layer], &gradient))
                };
                (output, Box::new(backward))
            }
            Stage::Transform {
                ref net,
                is_regularised,
            } => {
                let (matrices, net_backward) = self.forward(net, input.clone(), is_learned);
                let output = transform::apply(&input, &matrices, false);
                let backward = move |gradient| {
                    let of_matrices = transform::matrix_gradient(
                        step,
                        &input,
                        &matrices,
                        &gradient,
                        is_regularised,
                    );
                    net_backward(of_matrices).inspect(|through_net| {
                        let direct = transform::apply(&gradient, &matrices, true);
                        elementwise::add(through_net, &direct);
                    })
                };
                (output, Box::new(backward))
            }
        }
    }
}
