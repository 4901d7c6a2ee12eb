//! Remedies in their final order, with the steps that a program can replay.

use itertools::Itertools;
use serde_json::{Value, json};

use super::Report;
use crate::{
    api::{self, Outlook, Step, Target},
    diagnosis::{
        finding::Finding,
        remedies::{Change, Edit, Remedy, Size, for_verdict, patch, while_resolving},
        wording::Formatter,
    },
    k8s::{Key, Kind, Pod, Str},
};

pub fn description(formatter: &Formatter<'_>, remedy: &Remedy) -> String {
    match remedy {
        Remedy::Replayed { changes, .. } => formatter.changes(changes),
        Remedy::Advice(advice) => formatter.advice(advice),
    }
}

impl Report<'_> {
    pub(super) fn ranked_remedies(&self) -> Vec<Remedy> {
        if self.verdict.state.outlook == Outlook::Resolving {
            return while_resolving(self.analysis.relief.as_ref()).map(Remedy::Advice).collect();
        }
        let all = self.analysis.remedies.iter().cloned().chain(for_verdict(self.verdict).map(Remedy::Advice));
        all.sorted_by_key(Remedy::penalty).unique_by(Remedy::action).collect()
    }

    pub(super) fn remedy(&self, formatter: &Formatter<'_>, remedy: &Remedy) -> api::Remedy {
        let told = api::Remedy {
            action: remedy.action().to_string(),
            description: description(formatter, remedy),
            ..Default::default()
        };
        let Remedy::Replayed { changes, .. } = remedy else { return told };
        let told = api::Remedy { cost: formatter.cost(changes), ..told };
        let Some(steps) =
            changes.iter().all(|change| formatter.may_spell_out(change)).then(|| self.steps(changes)).flatten()
        else {
            return told;
        };
        api::Remedy {
            command: formatter.command(changes).unwrap_or_default(),
            verified: self.scheduler_will_follow(changes),
            steps,
            ..told
        }
    }

    /// A replay speaks only for a scheduler that runs, and that has shown no rule of its own.
    fn scheduler_will_follow(&self, changes: &[Change]) -> bool {
        let changes_scheduler = changes.iter().any(|change| matches!(change, Change::Pod(Edit::Scheduler(_))));
        let is_doubt = |finding: &Finding| match finding {
            Finding::SchedulerSilent { .. } => !changes_scheduler,
            _ => matches!(finding, Finding::SchedulerFailed { .. } | Finding::ForeignReasons { .. }),
        };
        self.analysis.is_provable && !self.verdict.lead.iter().chain(&self.verdict.findings).any(is_doubt)
    }

    /// The pod's own patch comes last, so that it is recreated in the changed cluster.
    fn steps(&self, changes: &[Change]) -> Option<Vec<Step>> {
        let unscoped = |name: &Str| Key::new(&Str::default(), name);
        let mut steps = Vec::new();
        for change in changes {
            steps.push(match change {
                Change::Pod(_) | Change::Preempt(_) => continue,
                Change::RuntimeClass { name, from, to } => {
                    let patch = patch::of_runtime_class(self.cluster.runtime_classes.named(name)?, from, to);
                    patching(Kind::RuntimeClass, &unscoped(name), &patch)
                }
                Change::Shrink { pod, edits, .. } | Change::Sibling { pod, edits } => editing(&pod.to_pod(), edits)?,
                Change::Evict { pod, .. } | Change::Rollout { old: pod, .. } => step("Delete", Kind::Pod, &pod.key()),
                Change::AddNode { like, sizes } => sizing("CloneNode", &unscoped(&like.node), sizes),
                Change::Resize { place, sizes } => sizing("ResizeNode", &unscoped(&place.node), sizes),
                Change::Uncordon { node } => {
                    patching(Kind::Node, &unscoped(node), &[json!({"op": "remove", "path": "/spec/unschedulable"})])
                }
            });
        }
        let edits = changes.iter().filter_map(Change::edit).collect_vec();
        if !edits.is_empty() {
            steps.push(editing(self.pod, &edits)?);
        }
        Some(steps)
    }
}

fn step(op: &str, kind: Kind, key: &Key) -> Step {
    let target = Target {
        api_version: kind.api().preferred_api_version(),
        kind: kind.api().name.to_owned(),
        namespace: key.namespace.to_string(),
        name: key.name.to_string(),
    };
    Step { op: op.to_owned(), target, ..Step::default() }
}

fn patching(kind: Kind, key: &Key, patch: &[Value]) -> Step {
    Step { json_patch: json!(patch).to_string(), ..step("Patch", kind, key) }
}

fn editing(pod: &Pod, edits: &[Edit]) -> Option<Step> {
    Some(patching(Kind::Pod, &pod.metadata.key(), &patch::of_recreated_pod(&pod.spec, edits)?))
}

fn sizing(op: &str, node: &Key, sizes: &[Size]) -> Step {
    let entry = |size: &Size| (size.resource.name().to_owned(), size.resource.quantity(size.allocatable).to_string());
    Step { allocatable: sizes.iter().map(entry).collect(), ..step(op, Kind::Node, node) }
}
