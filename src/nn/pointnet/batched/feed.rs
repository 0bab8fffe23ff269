//! Making the updates of one network on the CPU. So networks can train together whatever their clouds and balls are.

use burn_cubecl::CubeRuntime;
use rand::RngCore;

use crate::nn::kernels::batch::{Example, entry};
use crate::nn::kernels::cpu::Scene;
use crate::nn::kernels::gpu::stack::{DROPOUT_LAYERS, Update};
use crate::nn::kernels::gpu::tensors::Gpu;
use crate::nn::pointnet::architecture::{NetworkSpec, Stage, colour_level};
use crate::nn::pointnet::trainee::Trainee;

pub(super) struct Feed {
    scene: Scene,
    colours: Option<Vec<[u8; 3]>>,
}

impl Feed {
    pub fn new(spec: &NetworkSpec) -> Self {
        Self {
            scene: Scene::new(spec.balls),
            colours: spec.colours.map(<[_]>::to_vec),
        }
    }

    /// The next update of `trainee`, with the same random choices as on the CPU.
    pub fn update<R: CubeRuntime>(
        &self,
        trainee: &mut Trainee<Gpu<R>>,
        examples: &[Example],
    ) -> Update {
        let (settings, slots) = (trainee.next_update(), self.scene.balls.capacity());
        let members = |example: &Example| self.scene.balls.members(example.point as usize);

        let mut points = vec![[0.0; 3]; examples.len() * slots];
        let mut first_row = 0;
        for (ball, (example, points)) in examples.iter().zip(points.chunks_mut(slots)).enumerate() {
            let points = &mut points[..members(example).len()];
            self.scene.centre(example.point as usize, points);
            self.scene
                .augment(settings.augmentation, ball, first_row, points);
            first_row += points.len();
        }
        let look_up = |colours: &Vec<[u8; 3]>| {
            let mut rows = vec![[0.0; 3]; points.len()];
            for (example, rows) in examples.iter().zip(rows.chunks_mut(slots)) {
                for (row, &member) in rows.iter_mut().zip(members(example)) {
                    *row = colours[member as usize].map(colour_level);
                }
            }
            rows.into_flattened()
        };

        let mut dropout = [0; DROPOUT_LAYERS];
        let stages = trainee.network.stages.iter();
        let layers = stages
            .filter(|stage| matches!(stage, Stage::Dense { .. }))
            .count();
        dropout[..layers].fill_with(|| trainee.random.next_u32());
        let ball = |example: &Example| entry(*example, members(example).len());
        Update {
            colours: self.colours.as_ref().map(look_up),
            points: points.into_flattened(),
            balls: examples.iter().map(ball).collect(),
            rate: settings.rate,
            momentum: settings.momentum,
            orthogonality: trainee.network.orthogonality,
            dropout,
        }
    }
}
