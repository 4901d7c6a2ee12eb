//! What the parts of an analysis share.

use jiff::Timestamp;

use super::filter_results::FilterResults;
use crate::{
    cluster::{Cluster, NodeInfo, Resource},
    k8s::Pod,
    scheduler::{Blocker, Filters},
};

pub struct AnalysisContext<'a> {
    pub cluster: &'a Cluster,
    pub pod: &'a Pod,
    pub filters: &'a Filters<'a>,
    pub results: &'a FilterResults<'a>,
    pub now: Timestamp,
    /// The closest node, and what blocks it apart from what blocks every node.
    pub closest: Option<&'a NodeInfo>,
    pub blockers: Vec<Blocker>,
}

impl<'a> AnalysisContext<'a> {
    pub fn new(filters: &'a Filters<'a>, results: &'a FilterResults<'a>, now: Timestamp) -> Self {
        let closest = results.nodes().next();
        let blockers = match closest {
            Some(node) => each_shortage_once(&filters.blockers_on(node).split_off(filters.rejections.len())),
            None => Vec::new(),
        };
        Self { cluster: filters.cluster, pod: filters.pod, filters, results, now, closest, blockers }
    }

    pub fn requested_resources(&self) -> impl Iterator<Item = Resource> {
        self.filters.requests().iter().map(|(resource, _)| resource)
    }
}

/// Two plugins can be short of one resource: with and without what devices take of it. The larger request stays.
fn each_shortage_once(blockers: &[Blocker]) -> Vec<Blocker> {
    let is_covered_by = |blocker: &Blocker, other: &Blocker| match (blocker, other) {
        (Blocker::Resource(own), Blocker::ResourceWithDevices(with)) => {
            with.resource == own.resource && with.requested > own.requested
        }
        (Blocker::ResourceWithDevices(with), Blocker::Resource(own)) => own == with,
        _ => false,
    };
    let has_devices = blockers.iter().any(|blocker| matches!(blocker, Blocker::ResourceWithDevices(_)));
    let is_repeated = |blocker: &Blocker| has_devices && blockers.iter().any(|other| is_covered_by(blocker, other));
    blockers.iter().filter(|blocker| !is_repeated(blocker)).cloned().collect()
}
