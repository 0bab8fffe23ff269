//! Writes the input and the answer of each classic stage, for `scripts/peers.py` to check against other libraries.
//!
//! Usage: `peer_inputs DATASET DATA_DIR OUT_DIR`. Arrays are raw, in the machine's byte order, with a row for each
//! node of the neighbour graph. That spatial order suits the other libraries better than the order of the file.

use std::error::Error;
use std::fs;
use std::path::Path;

use bytemuck::cast_slice;
use pointbench::internals::algorithms::geometry::KdTree;
use pointbench::internals::datasets::Catalogue;
use pointbench::internals::experiment::{Draw, DrawConfig};
use pointbench::internals::methods::crf::Crf;
use pointbench::internals::methods::forest::Regulariser;

use pointbench::internals::methods::scene_geometry::{FEATURE_SIZES, features, neighbour_graph};
use pointbench::internals::methods::seg_aided::{SegAided, segments};
use pointbench::{Context, Method, Output, Params};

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
    let params = Params::defaults(
        &pointbench::Parameter::all_of::<DrawConfig>(),
        &dataset.defaults(),
    );
    let (crf, cut_strength) = (Crf::default(), SegAided::default().cut_strength);
    let scene = dataset.load(Path::new(data_dir), &params)?;
    let (cloud, first) = (scene.cloud(), Context::new(0));
    let context = |seed| first.for_draw(seed);

    let neighbours = neighbour_graph(cloud, &context(0))?;
    let edges: Vec<_> = neighbours
        .graph()
        .edges()
        .map(|(a, b, _)| [a as u32, b as u32])
        .collect();
    write("edges", cast_slice(&edges))?;
    write("points", cast_slice(&neighbours.by_node(&cloud.points)))?;
    let truth = neighbours.by_node(scene.truth()).into_iter().flatten();
    write("truth", &Vec::from_iter(truth))?;
    write(
        "lists",
        cast_slice(&sampled_lists(&KdTree::new(&cloud.points)?)),
    )?;
    write(
        "features",
        cast_slice(&neighbours.by_node(&features(cloud, &context(0))?)),
    )?;
    let segments = segments(cloud, cut_strength, &context(0))?;
    write("segments", cast_slice(segments.segment_of()))?;

    for seed in 0..DRAWS {
        let draw = Draw::with(&scene, &params.config(), seed)?;
        let (task, context) = (draw.task(), context(seed));
        let labels_of = |output: Output| {
            Vec::from_iter(neighbours.by_node(&output.labels).into_iter().flatten())
        };
        let mut is_drawn = vec![0; cloud.points.len()];
        task.labelled
            .iter()
            .for_each(|point| is_drawn[point.index] = 1);
        write(&format!("drawn-{seed}"), &neighbours.by_node(&is_drawn))?;
        write(
            &format!("forest-{seed}"),
            &labels_of(crf.forest.run(&task, &context)?),
        )?;
        if seed == 0 {
            let costs: Vec<f32> = crf.costs(&task, &context)?.into_iter().collect();
            write("costs", cast_slice(&costs))?;
            let votes = crf.forest.probabilities(&task, &context)?;
            write(
                "crf",
                &labels_of(crf.regularise(votes.view(), cloud, &context)?),
            )?;
        }
    }

    let settings = serde_json::json!({
        "draws": DRAWS,
        "list_step": LIST_STEP,
        "least_k": FEATURE_SIZES.start(),
        "most_k": FEATURE_SIZES.end(),
        "trees": crf.forest.trees,
        "crf_strength": crf.strength,
        "cycles": crf.cycles,
        "cut_strength": cut_strength,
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
