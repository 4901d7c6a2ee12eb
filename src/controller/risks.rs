//! Says what each `WorkloadRisk` should be. A risk is written or removed only once two audits in a row agree, since one
//! may catch a rollout or a node halfway.

use std::collections::{BTreeMap, BTreeSet};

use tracing::{debug, info, warn};

use super::{
    draft::{Draft, Priority, Wanted},
    output::Output,
    state::State,
    view::View,
};
use crate::{
    api::{Check, WorkloadRisk},
    audit::{Audit, Auditor},
    cluster::{Cluster, Owner},
    explainer::Selection,
    k8s::{Key, Kind},
    sources::client::key_of,
    text::Audience,
};

const OUTPUT: Output = Output::WorkloadRisk;

/// What is remembered from one audit to the next.
#[derive(Default)]
pub struct Risks {
    term: u64,
    /// For each workload at risk, a hash of its checks and causes. `None` before the first audit.
    last: Option<BTreeMap<Key, u64>>,
    checks_not_made: BTreeSet<Check>,
}

struct Found {
    key: Key,
    checks: Vec<String>,
    draft: Draft,
}

impl Risks {
    pub fn audit(&mut self, view: &View) {
        if self.term != view.term {
            *self = Self { term: view.term, ..Self::default() };
        }
        let Some(audit) = view.guarded(|| audit_all(view)) else { return };
        self.log_checks_not_made(&audit);
        let mut found: Vec<_> = audit.workloads.iter().filter_map(|each| Found::of(&each.resource)).collect();
        found.retain(|each| view.takes_objects(&each.key.namespace));
        debug!(took = ?view.now.elapsed(), at_risk = found.len(), "audited");
        view.with_state(|state| self.decide(state, found));
        view.metrics.audit_duration.observe(view.now.elapsed().as_secs_f64());
    }

    /// Under the cap, room goes in the order of `found`.
    fn decide(&mut self, state: &mut State, found: Vec<Found>) {
        let current: BTreeMap<Key, u64> = found.iter().map(|each| (each.key.clone(), each.draft.digest.news)).collect();
        let known: BTreeSet<Key> = state.outbox.stored_keys(OUTPUT).chain(state.census.risks.keys()).cloned().collect();
        for key in known.iter().filter(|key| !current.contains_key(key)) {
            let is_agreed = self.last.as_ref().is_some_and(|last| !last.contains_key(key));
            state.outbox.want(&OUTPUT.at(key), if is_agreed { Wanted::Absent } else { Wanted::Undecided });
            if is_agreed && state.census.risks.remove(key).is_some() {
                info!(namespace = %key.namespace, name = %key.name, "risk ended");
            }
        }
        for Found { key, checks, draft } in found {
            let (target, news) = (OUTPUT.at(&key), draft.digest.news);
            // Two audits have agreed on what is stored, perhaps those of an earlier leader.
            let is_stored = state.outbox.stored(&target).is_some_and(|stored| stored.digest.news == news);
            if !is_stored && self.last.as_ref().and_then(|last| last.get(&key)) != Some(&news) {
                continue;
            }
            if !is_stored && state.census.risks.get(&key) != Some(&checks) {
                info!(namespace = %key.namespace, name = %key.name, checks = checks.join(","), "workload at risk");
            }
            state.outbox.want(&target, Wanted::Diagnosis(draft));
            state.census.risks.insert(key, checks);
        }
        self.last = Some(current);
    }

    /// Without this, a check that cannot be made would look like one that passes.
    fn log_checks_not_made(&mut self, audit: &Audit) {
        let earlier = std::mem::take(&mut self.checks_not_made);
        for tally in &audit.checks {
            let Some(reason) = tally.not_made.first() else { continue };
            if !earlier.contains(&tally.check) {
                warn!(check = %tally.check, reason = &**reason, "the audit cannot make a check for every workload");
            }
            self.checks_not_made.insert(tally.check);
        }
    }
}

impl Found {
    fn of(resource: &WorkloadRisk) -> Option<Self> {
        Some(Self {
            key: key_of(&resource.metadata),
            checks: resource.status.as_ref()?.risks.iter().map(|risk| risk.check.clone()).collect(),
            draft: Draft::of(OUTPUT, resource, Priority::Bulk)?,
        })
    }
}

fn audit_all(view: &View) -> Audit {
    let auditor = Auditor {
        now: view.cluster.now,
        strategy: view.options.audit_strategy,
        checks: &Check::ALL,
        selection: &Selection::default(),
        audience_of: &|workload| view.audience_for(objects_of(&view.cluster, workload)),
        audience: Audience::Operator,
    };
    auditor.audit(&view.cluster)
}

/// The workload. For a custom resource, which podfit does not read, also a pod of each kind and what lies between.
fn objects_of(cluster: &Cluster, workload: &Owner) -> Vec<Owner> {
    let mut objects = vec![workload.clone()];
    if workload.known_kind().is_some() {
        return objects;
    }
    for (shared, pods) in cluster.placed.replicas_in(&workload.key.namespace) {
        let owners = cluster.owners(&shared.namespace, &shared.labels, shared.owner.as_ref());
        if owners.last() == Some(workload) {
            objects.extend(owners);
            objects.extend(pods.first().map(|pod| Owner::of_kind(Kind::Pod, pod.key())));
        }
    }
    objects
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::controller::{options::Options, outbox::Content, output::Verb};

    /// Each letter is one audit's cause for one workload, and a dot is no risk. Returns the write after each audit:
    /// Create, Update or Delete. A bar is a restart.
    fn writes_after(audits: &str) -> String {
        let mut state = State::synced(&Options::with(&[]));
        let (mut risks, mut writes) = (Risks::default(), String::new());
        for (version, cause) in audits.chars().enumerate() {
            let resource = json!({
                "apiVersion": "podfit.dev/v1alpha1", "kind": "WorkloadRisk",
                "metadata": {"namespace": "shop", "name": "deployment-web"}, "spec": {"workloadRef": {}},
                "status": {"risks": [{"check": "Restart", "cause": cause}]},
            });
            match cause {
                '|' => {
                    risks = Risks::default();
                    state.outbox.forget_wanted();
                }
                '.' => risks.decide(&mut state, Vec::new()),
                _ => risks.decide(&mut state, Vec::from_iter(Found::of(&serde_json::from_value(resource).unwrap()))),
            }
            let Ok(write) = state.next_write() else {
                writes.push('-');
                continue;
            };
            let answer = json!({"metadata": {"resourceVersion": (version + 1).to_string()}}).to_string();
            state.outbox.finish(&write, Ok(matches!(write.content, Content::Diagnosis { .. }).then_some(&answer)));
            writes.push(match write.verb {
                Verb::Create => 'C',
                Verb::Update => 'U',
                Verb::Delete => 'D',
            });
        }
        writes
    }

    #[test]
    fn a_risk_is_written_or_removed_once_two_audits_in_a_row_agree() {
        let cases = [
            ("aaaa", "-C--"),
            ("a.a.ab", "------"),
            ("aa.a.aba", "-C------"),
            ("aabb", "-C-U"),
            ("aa...", "-C-D-"),
            ("aa|aa", "-C---"),
            ("aa.|..", "-C---D"),
            ("a|a", "---"),
        ];
        for (audits, expected) in cases {
            assert_eq!(writes_after(audits), expected, "{audits}");
        }
    }
}
