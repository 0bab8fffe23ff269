//! Writes the input and the answer of each classic stage, for `scripts/peers.py` to check against other libraries.
//!
//! Usage: `peer_inputs DATASET DATA_DIR OUT_DIR`. Arrays are raw, in the machine's byte order, with a row for each
//! node of the neighbour graph. That spatial order suits the other libraries better than the order of the file.

use std::error::Error;
use std::fs;
use std::path::Path;

use bytemuck::cast_slice;
use pointbench::algorithms::geometry::KdTree;
use pointbench::datasets::{Catalogue, Draw, LABELS};
use pointbench::methods::crf::{self, Crf};
use pointbench::methods::forest::{PointwiseForest, TREES};
use pointbench::methods::scene_geometry::{FEATURE_SIZES, features, neighbour_graph};
use pointbench::methods::seg_aided::{CUT_STRENGTH, SegAided, segments};
use pointbench::methods::{Context, Method, Params, SharedWork};
use pointbench::nn::Device;
use rayon::prelude::*;

const DRAWS: u64 = 5;
/// Neighbour lists are written for one node in this many.
const LIST_STEP: usize = 100;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [name, data_dir, out] = arguments.as_slice() else {
        return Err("usage: peer_inputs DATASET DATA_DIR OUT_DIR".into());
    };
    let write = |file: &str, bytes: &[u8]| fs::write(Path::new(out).join(file), bytes);

    let catalogue = Catalogue::built_in();
    let dataset = catalogue.get(name)?;
    let declared = [
        dataset.parameters(),
        Crf.parameters(),
        SegAided.parameters(),
        vec![LABELS],
    ];
    let params = Params::defaults(&declared.concat(), dataset.defaults());
    let scene = dataset.load(Path::new(data_dir), &params)?;
    let (cloud, scene_work) = (scene.cloud(), SharedWork::default());
    let context =
        |seed| Context::new(seed, Device::cpu()).sharing(scene_work.clone(), SharedWork::default());

    let neighbours = neighbour_graph(cloud, &context(0))?;
    let edges: Vec<_> = neighbours
        .graph()
        .edges()
        .map(|(a, b, _)| [a as u32, b as u32])
        .collect();
    write("edges", cast_slice(&edges))?;
    write("points", cast_slice(&neighbours.by_node(&cloud.points)))?;
    write("truth", &neighbours.by_node(scene.truth()))?;
    write(
        "lists",
        cast_slice(&sampled_lists(&KdTree::new(&cloud.points)?)),
    )?;
    write(
        "features",
        cast_slice(&neighbours.by_node(&features(cloud, &context(0))?)),
    )?;
    let segments = segments(cloud, params.number(CUT_STRENGTH)?, &context(0))?;
    write("segments", cast_slice(segments.segment_of()))?;

    for seed in 0..DRAWS {
        let draw = Draw::new(&scene, params.integer(LABELS)?, seed)?;
        let (task, context) = (draw.task(), context(seed));
        let labels_of = |method: &dyn Method| -> Result<Vec<u8>, Box<dyn Error>> {
            let labels = neighbours.by_node(&method.run(&task, &params, &context)?.labels);
            Ok(labels.into_iter().flatten().collect())
        };
        let mut is_drawn = vec![0; cloud.points.len()];
        task.labelled
            .iter()
            .for_each(|point| is_drawn[point.index] = 1);
        write(&format!("drawn-{seed}"), &neighbours.by_node(&is_drawn))?;
        write(&format!("forest-{seed}"), &labels_of(&PointwiseForest)?)?;
        if seed == 0 {
            let costs: Vec<f32> = crf::costs(&task, &params, &context)?.into_iter().collect();
            write("costs", cast_slice(&costs))?;
            write("crf", &labels_of(&Crf)?)?;
        }
    }

    let settings = serde_json::json!({
        "draws": DRAWS,
        "list_step": LIST_STEP,
        "least_k": FEATURE_SIZES.start(),
        "most_k": FEATURE_SIZES.end(),
        "trees": params.integer(TREES)?,
        "crf_strength": params.number(crf::STRENGTH)?,
        "cycles": params.integer(crf::CYCLES)?,
        "cut_strength": params.number(CUT_STRENGTH)?,
    });
    Ok(write("settings.json", settings.to_string().as_bytes())?)
}

fn sampled_lists(tree: &KdTree) -> Vec<u32> {
    let mut lists = vec![Vec::new(); tree.order().len()];
    let rows = lists.par_iter_mut().enumerate();
    tree.for_each_neighbourhood(
        *FEATURE_SIZES.end(),
        rows,
        || (),
        |(), neighbours, (node, list)| {
            if node % LIST_STEP == 0 {
                list.extend(neighbours.iter().map(|neighbour| neighbour.rank));
            }
        },
    );
    lists.concat()
}
