//! The segments of a run, kept in step with what the graph says of them.

use oxigraph::model::vocab::rdf;
use oxigraph::model::{NamedNode, Term, Triple};
use rayon::prelude::*;

use super::evidence::Evidence;
use super::measure::{Measurements, measure};
use super::plan::Algorithm;
use super::relations::{Surroundings, distances};
use super::scan::Scan;
use super::settings::Step;
use crate::algorithms::geometry::Groups;
use crate::cloud::Point;
use crate::methods::knowledge::ontology::Rule;
use crate::methods::knowledge::terms::{SEGMENT, double, iri, kb};
use crate::methods::knowledge::{Graph, KnowledgeError};

/// Segments are written in batches, because their triples are far larger as text than in the store.
const BATCH: usize = 2000;

pub struct Segment<'a> {
    pub algorithm: &'a Algorithm,
    /// Empty once it has been split again.
    pub voxels: Vec<u32>,
    /// The rules whose definitions it meets.
    pub held: Vec<usize>,
    /// The one among them that gives it its class.
    pub verdict: Option<usize>,
    /// The segments that have a relation to it, and which.
    pub referrers: Vec<(u32, &'static str)>,
    centroid: Point,
    highest_z: f32,
}

pub struct Segments<'a> {
    graph: &'a Graph,
    scan: &'a Scan,
    evidence: Option<Evidence<'a>>,
    origin: [f64; 3],
    surroundings: Surroundings<'a>,
    pub list: Vec<Segment<'a>>,
    /// The segments of which the graph has learnt something, in order of time.
    pub changes: Vec<u32>,
    /// The last segment that held each voxel.
    holders: Vec<Option<u32>>,
}

pub fn node(segment: u32) -> NamedNode {
    iri(SEGMENT, segment)
}

pub fn fact(segment: u32, property: impl Into<NamedNode>, value: impl Into<Term>) -> Triple {
    Triple::new(node(segment), property, value)
}

impl<'a> Segments<'a> {
    pub fn new(
        graph: &'a Graph,
        scan: &'a Scan,
        evidence: Option<Evidence<'a>>,
        origin: [f64; 3],
        rules: &[Rule],
    ) -> Result<Self, KnowledgeError> {
        Ok(Self {
            graph,
            scan,
            evidence,
            origin,
            surroundings: Surroundings::new(graph, scan, rules)?,
            list: Vec::new(),
            changes: Vec::new(),
            holders: vec![None; scan.voxel_count()],
        })
    }

    pub fn classified_voxels(&self) -> usize {
        let classified = self.list.iter().filter(|segment| segment.verdict.is_some());
        classified.map(|segment| segment.voxels.len()).sum()
    }

    /// Gives up the segments without a class, and returns every voxel that has none.
    ///
    /// They stay in the graph, so that a user can ask why they failed, but no other segment refers to them.
    pub fn release_unclassified(&mut self) -> Result<Vec<u32>, KnowledgeError> {
        let is_released =
            |segment: &Segment| segment.verdict.is_none() && !segment.voxels.is_empty();
        let released: Vec<_> = (0..)
            .zip(&self.list)
            .filter(|(_, segment)| is_released(segment))
            .map(|(number, _)| number)
            .collect();
        let mut stale = Vec::new();
        for &number in &released {
            self.list[number as usize].voxels = Vec::new();
            for (referrer, relation) in std::mem::take(&mut self.list[number as usize].referrers) {
                if self.list[referrer as usize].verdict.is_some() {
                    stale.push(link(referrer, relation, number));
                    self.changes.push(referrer);
                }
            }
        }
        self.graph.remove(stale)?;
        self.graph.add(
            released
                .iter()
                .map(|&number| fact(number, rdf::TYPE, kb("SplitSegment"))),
        )?;
        let voxels = (0..self.holders.len() as u32).into_par_iter();
        Ok(voxels
            .filter(|&voxel| self.owner(voxel).is_none())
            .collect())
    }

    /// Enters `groups` into the graph, with their measurements and relations.
    pub fn add(&mut self, step: &Step<'a>, groups: Groups) -> Result<(), KnowledgeError> {
        let first = self.list.len() as u32;
        let measured: Vec<_> = groups
            .par_iter()
            .map(|voxels| measure(self.scan, voxels, self.origin))
            .collect();
        for ((number, voxels), measured) in (first..).zip(groups).zip(&measured) {
            for &voxel in &voxels {
                self.holders[voxel as usize] = Some(number);
            }
            self.changes.push(number);
            self.list.push(Segment {
                algorithm: step.algorithm,
                voxels,
                held: Vec::new(),
                verdict: None,
                referrers: Vec::new(),
                centroid: measured.centroid,
                highest_z: measured.highest,
            });
        }
        let numbers: Vec<_> = (first..self.list.len() as u32).collect();
        for (numbers, measured) in numbers.chunks(BATCH).zip(measured.chunks(BATCH)) {
            let described =
                numbers
                    .par_iter()
                    .zip(measured)
                    .flat_map_iter(|(&number, measured)| {
                        description(number, step.algorithm, measured)
                            .into_iter()
                            .chain(self.sight(number))
                    });
            self.graph.add(described.collect::<Vec<_>>())?;
            self.link(
                numbers
                    .par_iter()
                    .flat_map_iter(|&number| self.relations(number, first))
                    .collect(),
            )?;
        }
        Ok(())
    }

    /// Hands each voxel without a class, from neighbour to neighbour, to a classified segment within `gap` of it.
    pub fn absorb_leftovers(&mut self, gap: f32) {
        const MAX_STEPS: usize = 20;
        let surface = &self.scan.surface;
        let is_classified = |&voxel: &u32| {
            self.owner(voxel)
                .is_some_and(|owner| self.list[owner as usize].verdict.is_some())
        };
        // The classified voxel that each one takes after.
        let mut sources: Vec<_> = (0..self.holders.len() as u32)
            .map(|voxel| Some(voxel).filter(is_classified))
            .collect();
        let mut left: Vec<_> = (0..self.holders.len() as u32).collect();
        for _ in 0..MAX_STEPS {
            left.retain(|&voxel| sources[voxel as usize].is_none());
            let nearest = |&voxel: &u32| {
                let mut offered = surface
                    .neighbours(voxel)
                    .iter()
                    .filter_map(|&other| sources[other as usize]);
                Some((
                    voxel,
                    offered.find(|&source| surface.is_within(voxel, source, gap))?,
                ))
            };
            for (voxel, source) in left.par_iter().filter_map(nearest).collect::<Vec<_>>() {
                sources[voxel as usize] = Some(source);
                self.holders[voxel as usize] = self.holders[source as usize];
            }
        }
    }

    pub fn last_segments(self) -> Vec<Option<u32>> {
        self.holders
    }

    /// What a network saw of a segment.
    fn sight(&self, number: u32) -> impl Iterator<Item = Triple> {
        let voxels = &self.list[number as usize].voxels;
        let facts = self
            .evidence
            .iter()
            .flat_map(|evidence| evidence.facts(voxels));
        facts.map(move |(property, value)| fact(number, kb(property), value))
    }

    fn owner(&self, voxel: u32) -> Option<u32> {
        self.holders[voxel as usize].filter(|&holder| !self.list[holder as usize].voxels.is_empty())
    }

    /// The relations from and to the new segment `own`. Those before `first_new` are classified.
    fn relations(&self, own: u32, first_new: u32) -> Vec<(u32, &'static str, u32)> {
        let voxels = &self.list[own as usize].voxels;
        let other_owner = |voxel| self.owner(voxel).filter(|&owner| owner != own);
        let touching = self.surroundings.touching(voxels, other_owner);
        let support = touching.iter().find(|&&other| other < first_new);
        let mut relations = Vec::from_iter(support.map(|&other| (own, "leansOn", other)));
        for (a, b) in touching
            .into_iter()
            .flat_map(|other| [(own, other), (other, own)])
        {
            relations.push((a, "touches", b));
            if self.list[a as usize].centroid[2] > self.list[b as usize].highest_z {
                relations.extend([(a, "isAbove", b), (b, "isBelow", a)]);
            }
        }
        for other in self.surroundings.near(voxels, other_owner) {
            relations.extend([(own, "isNear", other), (other, "isNear", own)]);
        }
        relations
    }

    fn link(&mut self, mut relations: Vec<(u32, &'static str, u32)>) -> Result<(), KnowledgeError> {
        relations.par_sort_unstable();
        relations.dedup();
        for &(from, relation, to) in &relations {
            self.list[to as usize].referrers.push((from, relation));
        }
        self.graph.add(
            relations
                .into_iter()
                .map(|(from, relation, to)| link(from, relation, to)),
        )
    }

    /// Gives the segments `among` which are within `range` of each other their distances.
    pub fn add_distances(&mut self, among: &[u32], range: f32) -> Result<(), KnowledgeError> {
        let centroids: Vec<_> = among
            .iter()
            .map(|&number| self.list[number as usize].centroid)
            .collect();
        self.changes.extend(among);
        for (&from, others) in among.iter().zip(distances(&centroids, range)?) {
            self.graph.add(others.iter().flat_map(|&(other, apart)| {
                let about = |property, value: Term| {
                    Triple::new(distance_node(from, among[other as usize]), property, value)
                };
                [
                    about(rdf::TYPE.into(), kb("Distance").into()),
                    about(kb("assessDistanceOf"), node(among[other as usize]).into()),
                    about(kb("hasValue"), double(apart.into())),
                ]
            }))?;
            self.link(
                others
                    .iter()
                    .map(|&(other, _)| (from, "hasDistance", among[other as usize]))
                    .collect(),
            )?;
        }
        Ok(())
    }
}

fn description(number: u32, algorithm: &Algorithm, measured: &Measurements) -> Vec<Triple> {
    let mut triples: Vec<_> = measured
        .values
        .iter()
        .map(|&(name, value)| fact(number, kb(name), double(value)))
        .collect();
    triples.extend(
        algorithm
            .types
            .iter()
            .map(|class| fact(number, rdf::TYPE, class.clone())),
    );
    triples.extend([
        fact(number, kb("isGeneratedBy"), algorithm.node.clone()),
        fact(number, kb("belongsTo"), kb("scene")),
        fact(number, kb("consistsOf"), node(number)),
    ]);
    triples
}

fn distance_node(from: u32, to: u32) -> NamedNode {
    iri(SEGMENT, format!("{from}-to-{to}"))
}

fn link(from: u32, relation: &str, to: u32) -> Triple {
    let target = if relation == "hasDistance" {
        distance_node(from, to)
    } else {
        node(to)
    };
    fact(from, kb(relation), target)
}
