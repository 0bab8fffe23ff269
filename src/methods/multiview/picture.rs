//! One view, its labels in the image, and the labels that its points ended with: the paper's Figures 10 and 14.

use super::training::Trained;
use super::views::Views;
use super::votes::{Votes, winner};
use crate::algorithms::projection::DepthBuffer;
use crate::cloud::{Image, pixels_of};
use crate::engine::{Artifact, MethodError};
use crate::formats::image;
use crate::support::palette::class_colours;

const GAP: usize = 4;
const NO_LABEL: [u8; 3] = [0x66; 3];
const NO_POINT: [u8; 3] = [0x14, 0x16, 0x1c];

/// `views.png`, with those pictures of a typical view one under the other, and `views.csv`, with their colours.
pub fn draw(
    views: &Views,
    trained: &Trained,
    votes: &Votes,
    classes: &[String],
) -> Result<Vec<Artifact>, MethodError> {
    let view = views.typical();
    let palette = class_colours(classes);
    let colour = |scores| winner(scores).map_or(NO_LABEL, |class| palette[class]);
    let (mut panels, viewpoint) = (views.images(view)?, views.viewpoint(view));
    let size = viewpoint.size;

    let features = trained.encoded.features(views, view..view + 1)?;
    let scores = trained
        .decoder
        .scorer(&features[0])
        .probabilities(&Vec::from_iter(pixels_of(size)));
    let pixels = scores
        .chunks(classes.len())
        .map(|row| colour(row.into()))
        .collect();
    panels.push(Image { size, pixels });

    let projected = views.project(view);
    let buffer = DepthBuffer::new(&viewpoint, &projected, |_| views.voxels.side / 4.0);
    panels.push(Image::from_fn(size, |pixel| {
        buffer.shown(pixel).map_or(NO_POINT, |hit| {
            colour(votes.row(projected[hit].point as usize))
        })
    }));

    let panels: Vec<_> = panels.into_iter().map(|panel| panel.pixels).collect();
    let pixels = panels.join(&vec![[u8::MAX; 3]; GAP * size[0]][..]);
    let stacked = Image {
        size: [size[0], pixels.len() / size[0]],
        pixels,
    };
    let mut legend = csv::Writer::from_writer(Vec::new());
    let colours = classes
        .iter()
        .map(String::as_str)
        .zip(palette.iter().copied());
    legend
        .write_record(["class", "colour"])
        .map_err(MethodError::failed)?;
    for (name, [red, green, blue]) in colours.chain([("no label", NO_LABEL)]) {
        legend
            .write_record([name, &format!("#{red:02x}{green:02x}{blue:02x}")])
            .map_err(MethodError::failed)?;
    }
    Ok(vec![
        (
            "views.png".to_owned(),
            image::encode(&stacked).map_err(MethodError::failed)?,
        ),
        (
            "views.csv".to_owned(),
            legend.into_inner().map_err(MethodError::failed)?,
        ),
    ])
}
