//! Reads each tile once, deals its points out to the pieces, and loads one piece at a time.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::footprint::{Place, Rectangle};
use super::layout::Layout;
use super::scans::Group;
use super::spool::{Bucket, Spool};
use super::tile::Tile;
use crate::cloud::{Cloud, Frame};
use crate::datasets::stream_cloud;
use crate::formats::{Axes, Contents, FormatError, is_valid};
use crate::support::collections::gather;
use crate::support::files::FileError;

const CHUNK_POINTS: usize = 1 << 14;

/// The files that could be read, sorted into scans.
pub(super) struct Survey<'a> {
    pub tiles: Vec<Tile>,
    pub groups: Vec<Group>,
    pub axes: Axes,
    /// The folder for temporary files.
    pub scratch: &'a Path,
}

/// A point of a file.
#[derive(Clone, Copy)]
pub(super) struct Row {
    /// Its index in its file.
    pub index: u32,
    /// Its index in the piece's cloud.
    pub point: u32,
    /// An index into the labels of its file.
    pub label: Option<u16>,
    /// Whether it is in the core of the piece, and not in the margin.
    pub is_own: bool,
}

/// A piece in memory.
pub(super) struct Cut {
    pub cloud: Cloud,
    rows: Vec<Row>,
    /// The rows that come from each tile.
    sources: Vec<(usize, Range<usize>)>,
}

impl Cut {
    /// Each tile with its rows, in the order of its file.
    pub fn sources(&self) -> impl Iterator<Item = (usize, &[Row])> {
        (self.sources.iter()).map(|(tile, rows)| (*tile, &self.rows[rows.clone()]))
    }
}

/// A point on its way to a piece.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed)]
struct Record {
    position: [f64; 3],
    intensity: f32,
    index: u32,
    /// One more than the index of its label, or 0.
    label: u16,
    colour: [u8; 3],
    returns: [u8; 2],
    is_own: u8,
}

pub(super) struct Cutter<'a> {
    survey: &'a Survey<'a>,
    layout: &'a Layout,
    /// The pieces that are wanted, in the order in which they will be loaded.
    order: &'a [usize],
    /// Whether a piece stays on the disk, to be loaded again.
    keeps: bool,
    spool: Spool,
    /// By piece and tile.
    buckets: HashMap<(usize, usize), Bucket>,
}

impl<'a> Cutter<'a> {
    pub fn new(
        survey: &'a Survey<'a>,
        layout: &'a Layout,
        order: &'a [usize],
        keeps: bool,
    ) -> Result<Self, FileError> {
        Ok(Self {
            spool: Spool::new(survey.scratch).map_err(FileError::writing(survey.scratch))?,
            buckets: HashMap::new(),
            survey,
            layout,
            order,
            keeps,
        })
    }

    /// The piece at this `step` of the order. Any step may be asked for, but out of order tiles are read again.
    pub fn load(&mut self, step: usize) -> Result<Cut, FormatError> {
        let piece = self.order[step];
        let tiles = &self.layout.pieces[piece].tiles;
        for &tile in tiles {
            if !self.buckets.contains_key(&(piece, tile)) {
                self.deal(tile, step)?;
            }
        }
        let buckets = tiles.iter().map(|&tile| &self.buckets[&(piece, tile)]);
        let mut bytes = Vec::with_capacity(buckets.map(Bucket::len).sum());
        let mut sources = Vec::new();
        for &tile in tiles {
            let start = bytes.len() / size_of::<Record>();
            let reading = self.spool.read(&self.buckets[&(piece, tile)], &mut bytes);
            reading.map_err(FileError::reading(self.survey.scratch))?;
            sources.push((tile, start..bytes.len() / size_of::<Record>()));
            if !self.keeps
                && let Some(bucket) = self.buckets.remove(&(piece, tile))
            {
                self.spool.release(bucket);
            }
        }
        Ok(self.assemble(piece, bytemuck::cast_slice(&bytes), sources))
    }

    /// Gives the points of `tile` to the pieces from `step` on that still lack them.
    fn deal(&mut self, tile: usize, step: usize) -> Result<(), FormatError> {
        let (layout, survey) = (self.layout, self.survey);
        let lacks = |piece: &usize| {
            layout.pieces[*piece].tiles.binary_search(&tile).is_ok()
                && !self.buckets.contains_key(&(*piece, tile))
        };
        let mut pieces = Vec::from_iter(self.order[step..].iter().copied().filter(lacks));
        pieces.sort_unstable();
        let group = layout.pieces[self.order[step]].group;
        let mut buckets = Vec::from_iter(pieces.iter().map(|_| Bucket::default()));
        let Tile { file, summary, .. } = &survey.tiles[tile];
        stream_cloud(file, survey.axes, summary, &mut |first, block| {
            let count = block.positions.len();
            let sort_chunk = |start: usize| {
                let mut sorted = vec![Vec::new(); pieces.len()];
                let points = start..count.min(start + CHUNK_POINTS);
                for point in points.filter(|&point| is_valid(&block.positions[point])) {
                    let place = Place::of(block.positions[point]);
                    layout.locate(group, place, &mut |piece, is_own| {
                        if let Ok(slot) = pieces.binary_search(&piece) {
                            sorted[slot].push(Record::new(&block, first, point, is_own));
                        }
                    });
                }
                sorted
            };
            let starts = (0..count).into_par_iter().step_by(CHUNK_POINTS);
            for sorted in starts.map(sort_chunk).collect::<Vec<_>>() {
                for (bucket, records) in buckets.iter_mut().zip(sorted) {
                    let writing = self.spool.append(bucket, bytemuck::cast_slice(&records));
                    writing.map_err(FileError::writing(survey.scratch))?;
                }
            }
            Ok(())
        })?;
        let keys = pieces.into_iter().map(|piece| (piece, tile));
        self.buckets.extend(keys.zip(buckets));
        Ok(())
    }

    fn assemble(
        &self,
        piece: usize,
        records: &[Record],
        sources: Vec<(usize, Range<usize>)>,
    ) -> Cut {
        let Survey { tiles, groups, .. } = self.survey;
        let group = &groups[self.layout.pieces[piece].group];
        let (points, distinct) = self.merge_copies(records, &sources);
        let merged = (distinct.len() < records.len()).then(|| gather(records, &distinct));
        let all = || merged.as_deref().unwrap_or(records).par_iter();
        let frames = || (group.tiles.iter()).map(|&tile| tiles[tile].file.frame(self.survey.axes));
        let [has_colour, has_intensity, has_returns] = group.channels;
        let cloud = Cloud {
            colours: has_colour.then(|| all().map(|record| record.colour).collect()),
            intensities: has_intensity.then(|| all().map(|record| record.intensity).collect()),
            returns: has_returns.then(|| all().map(|record| record.returns).collect()),
            frame: Frame {
                has_known_units: frames().all(|frame| frame.has_known_units),
                has_known_up: frames().all(|frame| frame.has_known_up),
            },
            ..Cloud::centred(&all().map(|record| record.position).collect::<Vec<_>>())
        };
        let row = |(record, point): (&Record, u32)| Row {
            index: record.index,
            point,
            label: record.label.checked_sub(1),
            is_own: record.is_own != 0,
        };
        Cut {
            cloud,
            rows: records.par_iter().zip(points).map(row).collect(),
            sources,
        }
    }

    /// The point of each record, and the first record of each point. Tiles with a buffer repeat their neighbours'.
    fn merge_copies(
        &self,
        records: &[Record],
        sources: &[(usize, Range<usize>)],
    ) -> (Vec<u32>, Vec<u32>) {
        let footprint = |tile: usize| &self.survey.tiles[tile].footprint;
        let (mut points, mut distinct) = (Vec::new(), Vec::new());
        let mut seen = HashMap::new();
        for (tile, rows) in sources {
            let others = sources.iter().filter(|(other, _)| other != tile);
            let boxes = others.flat_map(|(other, _)| &footprint(*other).boxes);
            let shared: Vec<&Rectangle> =
                boxes.filter(|at| footprint(*tile).gap(at) == 0).collect();
            for row in rows.clone() {
                let (record, next) = (records[row], distinct.len() as u32);
                let place = (!shared.is_empty()).then(|| Place::of(record.position));
                let place = place.filter(|at| shared.iter().any(|to| to.distance(at.plan) == 0));
                let first = place.map(|place| {
                    let key = (place.hash, record.intensity.to_bits(), record.colour);
                    *seen.entry(key).or_insert((*tile, next))
                });
                match first {
                    Some((other, point)) if other != *tile => points.push(point),
                    _ => {
                        points.push(next);
                        distinct.push(row as u32);
                    }
                }
            }
        }
        (points, distinct)
    }
}

impl Record {
    fn new(block: &Contents, first: usize, point: usize, is_own: bool) -> Self {
        let record = block.record(point);
        Self {
            position: record.position,
            intensity: record.intensity.unwrap_or_default(),
            index: (first + point) as u32,
            label: block.label_of(point).map_or(0, |label| (label + 1) as u16),
            colour: record.colour.unwrap_or_default(),
            returns: record.returns.unwrap_or_default(),
            is_own: is_own.into(),
        }
    }
}
