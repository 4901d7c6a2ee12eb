//! Cuts a cluster down to what a mismatch needs, asking both sides again after each cut.

use std::collections::BTreeSet;

use serde_json::Value;
use testbed::objects::{name, text};
use testbed::random::RandomCluster;

use crate::comparison::{Mismatch, Tally, compare_profiles};
use crate::oracle::Oracle;

/// Each trial starts a scheduler, and takes about a second.
const MOST_TRIALS: usize = 60;

struct Search<'a> {
    oracle: &'a Oracle<'a>,
    cluster: RandomCluster,
    sought: &'a Mismatch,
    description: String,
    trials: usize,
}

/// The smallest cluster found that still shows the mismatch, and how it reads there.
pub fn smallest_showing(oracle: &Oracle, mut cluster: RandomCluster, sought: &Mismatch) -> (RandomCluster, String) {
    cluster.probes.retain(|probe| name(&probe.pod) == sought.probe);
    let mut search = Search { oracle, cluster, sought, description: sought.to_string(), trials: 0 };
    search.try_without(|_, object| node_of(object).is_some_and(|node| node != sought.node));
    let kinds: BTreeSet<_> = search.cluster.objects.iter().map(|object| text(&object["kind"]).to_owned()).collect();
    for kind in kinds {
        search.try_without(|_, object| object["kind"] == kind);
    }
    let mut width = search.cluster.objects.len();
    while width > 1 {
        width = width.div_ceil(2);
        let mut start = 0;
        while start < search.cluster.objects.len() {
            if !search.try_without(|index, _| (start..start + width).contains(&index)) {
                start += width;
            }
        }
    }
    (search.cluster, search.description)
}

impl Search<'_> {
    /// Drops the chosen objects, other than the node in question, if the mismatch survives that.
    fn try_without(&mut self, is_chosen: impl Fn(usize, &Value) -> bool) -> bool {
        let stays = |(index, object): &(usize, &Value)| {
            (object["kind"] == "Node" && name(object) == self.sought.node) || !is_chosen(*index, object)
        };
        let objects: Vec<_> =
            self.cluster.objects.iter().enumerate().filter(stays).map(|(_, object)| object.clone()).collect();
        if self.trials == MOST_TRIALS || objects.len() == self.cluster.objects.len() {
            return false;
        }
        self.trials += 1;
        let smaller = RandomCluster { objects, ..self.cluster.clone() };
        let Some(found) = compare_profiles(self.oracle, &smaller, &[self.sought.profile], &mut Tally::default()).pop()
        else {
            return false;
        };
        (self.cluster, self.description) = (smaller, found.to_string());
        true
    }
}

fn node_of(object: &Value) -> Option<&str> {
    match text(&object["kind"]) {
        "Node" | "CSINode" => Some(name(object)),
        _ => object["spec"]["nodeName"].as_str().or(object["status"]["nominatedNodeName"].as_str()),
    }
}
