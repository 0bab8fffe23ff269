//! The segments of a run, kept in sync with the graph.

use std::ops::{Index, IndexMut};

use oxigraph::model::vocab::rdf;
use oxigraph::model::{NamedNode, Term, Triple};
use rayon::prelude::*;

use super::measure::{Measurements, measure};
use super::relations::{contact, distances, near, touching};
use super::scores::VoxelScores;
use super::voxel_cloud::VoxelCloud;
use crate::algorithms::geometry::{Cells, Groups};
use crate::cloud::Point;
use crate::methods::knowledge::error::Result;
use crate::methods::knowledge::graph::Graph;
use crate::methods::knowledge::ontology::{Algorithm, LENGTH, Rule, scene_setting};
use crate::methods::knowledge::terms::{SEGMENT, double, iri, kb, segment_node};
use crate::support::collections::sorted_unique;

/// Segments are written in batches, because their triples are far larger as text than in the graph.
const BATCH: usize = 2000;

/// A segment, a property and another segment.
type Relation = (u32, &'static str, u32);

pub struct Segment<'a> {
    pub algorithm: &'a Algorithm,
    /// Empty once it has been released.
    pub voxels: Vec<u32>,
    /// The rules whose definitions it satisfies.
    pub satisfied: Vec<usize>,
    /// The one among them that gives it its class.
    pub decision: Option<usize>,
    /// The segments that have a relation to it, with the property.
    pub referrers: Vec<(u32, &'static str)>,
    centroid: Point,
    max_z: f32,
}

pub struct Segments<'a> {
    graph: &'a Graph,
    cloud: &'a VoxelCloud,
    scores: Option<VoxelScores<'a>>,
    touching_gap: f32,
    /// The grid for `kb:isNear`, if any class uses that.
    near_cells: Option<Cells>,
    /// Whether any class uses `kb:hasContact`.
    measures_contact: bool,
    pub list: Vec<Segment<'a>>,
    /// A log of the segments whose facts have changed.
    pub changes: Vec<u32>,
    /// The last segment that held each voxel.
    pub segment_of: Vec<Option<u32>>,
}

impl<'a> Index<u32> for Segments<'a> {
    type Output = Segment<'a>;

    fn index(&self, id: u32) -> &Segment<'a> {
        &self.list[id as usize]
    }
}

impl<'a> IndexMut<u32> for Segments<'a> {
    fn index_mut(&mut self, id: u32) -> &mut Segment<'a> {
        &mut self.list[id as usize]
    }
}

pub fn fact(segment: u32, property: impl Into<NamedNode>, value: impl Into<Term>) -> Triple {
    Triple::new(segment_node(segment), property, value)
}

impl<'a> Segments<'a> {
    pub fn new(
        graph: &'a Graph,
        cloud: &'a VoxelCloud,
        scores: Option<VoxelScores<'a>>,
        rules: &[Rule],
    ) -> Result<Self> {
        let side = scene_setting(graph, "nearDistance", LENGTH, 1.0)? as f32;
        let uses_near = rules.iter().any(|rule| rule.definition.reads("isNear"));
        Ok(Self {
            graph,
            cloud,
            scores,
            touching_gap: scene_setting(graph, "touchingGap", LENGTH, 0.5)? as f32,
            near_cells: uses_near.then(|| Cells::new(cloud.surface.points(), side)),
            measures_contact: rules.iter().any(|rule| rule.definition.reads("hasContact")),
            list: Vec::new(),
            changes: Vec::new(),
            segment_of: vec![None; cloud.count() as usize],
        })
    }

    pub fn classified_voxels(&self) -> usize {
        let classified = self.list.iter().filter(|s| s.decision.is_some());
        classified.map(|segment| segment.voxels.len()).sum()
    }

    /// Releases the voxels of the segments without a class, and returns every voxel that has no class.
    ///
    /// Those segments stay in the graph, so that a user can ask why they failed, but no other segment refers to them.
    pub fn release_unclassified(&mut self) -> Vec<u32> {
        let (mut removed, mut added) = (Vec::new(), Vec::new());
        for id in 0..self.list.len() as u32 {
            if self[id].decision.is_some() || self[id].voxels.is_empty() {
                continue;
            }
            self[id].voxels = Vec::new();
            added.push(fact(id, rdf::TYPE, kb("SplitSegment")));
            for (referrer, property) in std::mem::take(&mut self[id].referrers) {
                if self[referrer].decision.is_some() {
                    removed.push(to_triple((referrer, property, id)));
                    self.changes.push(referrer);
                }
            }
        }
        self.graph.facts_mut().update(removed, added);
        let voxels = (0..self.cloud.count()).into_par_iter();
        voxels.filter(|&v| self.owner(v).is_none()).collect()
    }

    /// Adds `groups` of voxels as segments, with their measurements and relations.
    pub fn add(&mut self, algorithm: &'a Algorithm, groups: Groups) {
        let first = self.list.len() as u32;
        let measured = groups.par_iter().map(|voxels| measure(self.cloud, voxels));
        let measured: Vec<_> = (first..).zip(measured.collect::<Vec<_>>()).collect();
        for (voxels, (id, measured)) in groups.into_iter().zip(&measured) {
            for &voxel in &voxels {
                self.segment_of[voxel as usize] = Some(*id);
            }
            self.changes.push(*id);
            self.list.push(Segment {
                algorithm,
                voxels,
                satisfied: Vec::new(),
                decision: None,
                referrers: Vec::new(),
                centroid: measured.centroid,
                max_z: measured.max_z,
            });
        }
        self.graph
            .facts_mut()
            .declare(measured.iter().map(|&(id, _)| segment_node(id)));
        let mut unwritten = Vec::new();
        for batch in measured.chunks(BATCH).map(|batch| batch.par_iter()) {
            unwritten.par_extend(batch.clone().flat_map_iter(|(id, m)| self.describe(*id, m)));
            // Part of the writing is serial, so the other threads find the relations meanwhile.
            let relations = batch.flat_map_iter(|&(id, _)| self.relations(id, first));
            let ((), relations) = rayon::join(|| self.assert(unwritten), || relations.collect());
            unwritten = self.link(relations);
        }
        self.assert(unwritten);
    }

    /// Adds the distance between each two of the segments `ids` that are within `range` of each other.
    pub fn add_distances(&mut self, ids: &[u32], range: f32) -> Result<()> {
        let centroids: Vec<_> = ids.iter().map(|&id| self[id].centroid).collect();
        let (mut facts, mut relations) = (Vec::new(), Vec::new());
        for (pair, length) in distances(&centroids, range)? {
            let [from, to] = pair.map(|index| ids[index as usize]);
            let node = distance_node(from, to);
            facts.extend([
                Triple::new(node.clone(), rdf::TYPE, kb("Distance")),
                Triple::new(node.clone(), kb("assessDistanceOf"), segment_node(to)),
                Triple::new(node, kb("hasValue"), double(length.into())),
            ]);
            relations.push((from, "hasDistance", to));
        }
        self.changes.extend(ids);
        facts.extend(self.link(relations));
        self.assert(facts);
        Ok(())
    }

    /// Assigns each unclassified voxel, from neighbour to neighbour, to a classified segment within `gap` of it.
    pub fn absorb_leftovers(&mut self, gap: f32) {
        const MAX_STEPS: usize = 20;
        let surface = &self.cloud.surface;
        let is_classified = |&v: &u32| self.owner(v).is_some_and(|id| self[id].decision.is_some());
        let all = (0..self.cloud.count()).into_par_iter();
        // Per voxel, the classified voxel whose segment it joins.
        let mut sources: Vec<_> = all.clone().map(|v| Some(v).filter(is_classified)).collect();
        let mut left: Vec<_> = all.filter(|&v| sources[v as usize].is_none()).collect();
        for _ in 0..MAX_STEPS {
            left.retain(|&voxel| sources[voxel as usize].is_none());
            let nearest = |&voxel: &u32| {
                let neighbours = surface.neighbours(voxel).iter();
                let mut candidates = neighbours.filter_map(|&other| sources[other as usize]);
                let source = candidates.find(|&source| surface.is_within(voxel, source, gap))?;
                Some((voxel as usize, source))
            };
            for (voxel, source) in left.par_iter().filter_map(nearest).collect::<Vec<_>>() {
                sources[voxel] = Some(source);
                self.segment_of[voxel] = self.segment_of[source as usize];
            }
        }
    }

    /// The segment that holds `voxel` now.
    fn owner(&self, voxel: u32) -> Option<u32> {
        self.segment_of[voxel as usize].filter(|&id| !self[id].voxels.is_empty())
    }

    /// All facts about a new segment but its relations.
    fn describe(&self, id: u32, measured: &Measurements) -> Vec<Triple> {
        let (algorithm, voxels) = (self[id].algorithm, &self[id].voxels);
        let values = measured.values.iter();
        let values = values.map(|&(name, value)| fact(id, kb(name), double(value)));
        let mut facts = Vec::from_iter(values);
        let types = algorithm.types.iter().cloned();
        facts.extend(types.map(|class| fact(id, rdf::TYPE, class)));
        facts.push(fact(id, kb("isGeneratedBy"), algorithm.node.clone()));
        facts.push(fact(id, kb("belongsTo"), kb("scene")));
        facts.push(fact(id, kb("consistsOf"), segment_node(id)));
        if self.measures_contact {
            let is_classified = |v| self.owner(v).is_some_and(|id| self[id].decision.is_some());
            let share = contact(
                &self.cloud.surface,
                self.touching_gap,
                voxels,
                is_classified,
            );
            facts.push(fact(id, kb("hasContact"), double(share)));
        }
        let scores = self.scores.iter().flat_map(|scores| scores.facts(voxels));
        facts.extend(scores.map(|(name, value)| fact(id, kb(name), value)));
        facts
    }

    /// The relations from and to the new segment `own`. The segments before `first_new` are classified.
    fn relations(&self, own: u32, first_new: u32) -> Vec<Relation> {
        let voxels = &self[own].voxels;
        let other_owner = |voxel| self.owner(voxel).filter(|&owner| owner != own);
        let touching = touching(&self.cloud.surface, self.touching_gap, voxels, other_owner);
        let support = touching.iter().find(|&&other| other < first_new);
        let mut relations = Vec::from_iter(support.map(|&other| (own, "leansOn", other)));
        for (a, b) in touching.into_iter().flat_map(|id| [(own, id), (id, own)]) {
            relations.push((a, "touches", b));
            if self[a].centroid[2] > self[b].max_z {
                relations.extend([(a, "isAbove", b), (b, "isBelow", a)]);
            }
        }
        let cells = self.near_cells.iter();
        for other in cells.flat_map(|cells| near(cells, voxels, other_owner)) {
            relations.extend([(own, "isNear", other), (other, "isNear", own)]);
        }
        relations
    }

    /// Records who refers to whom, and returns the triples that say so.
    fn link(&mut self, relations: Vec<Relation>) -> Vec<Triple> {
        let relations = sorted_unique(relations);
        for &(from, property, to) in &relations {
            self[to].referrers.push((from, property));
        }
        relations.into_par_iter().map(to_triple).collect()
    }

    fn assert(&self, facts: Vec<Triple>) {
        self.graph.facts_mut().update(Vec::new(), facts);
    }
}

fn distance_node(from: u32, to: u32) -> NamedNode {
    iri(SEGMENT, format!("{from}-to-{to}"))
}

fn to_triple((from, property, to): Relation) -> Triple {
    match property {
        "hasDistance" => fact(from, kb(property), distance_node(from, to)),
        _ => fact(from, kb(property), segment_node(to)),
    }
}
