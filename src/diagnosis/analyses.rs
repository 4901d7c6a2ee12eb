//! The analyses of one state of the cluster, each made once for all pods of its signature.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::{Analysis, Proofs};
use crate::{cluster::Cluster, k8s::Pod, scheduler::PodSignature};

pub struct Analyses<'a> {
    cluster: &'a Cluster,
    now: Timestamp,
    all_nodes: bool,
    known: HashMap<PodSignature, Arc<Analysis>>,
    proofs: Proofs,
}

impl<'a> Analyses<'a> {
    pub fn new(cluster: &'a Cluster, now: Timestamp, all_nodes: bool) -> Self {
        Self { cluster, now, all_nodes, known: HashMap::default(), proofs: Proofs::default() }
    }

    pub fn of(&mut self, pod: &Pod) -> Arc<Analysis> {
        let fresh = || Arc::new(Analysis::sharing(self.cluster, pod, self.now, self.all_nodes, &mut self.proofs));
        Arc::clone(self.known.entry(PodSignature::of(self.cluster, pod)).or_insert_with(fresh))
    }
}
