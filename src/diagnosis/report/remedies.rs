//! Remedies in their final order, with the steps that a program can replay.

use itertools::Itertools;
use serde_json::{Value, json};

use super::Report;
use crate::{
    api::{self, Step, Target},
    diagnosis::{
        finding::Property,
        remedies::{Change, Edit, Remedy, Size, patch, wording::RemedyWriter},
    },
    k8s::{Key, Kind, Pod, Str},
    text::{Formatter, Text, public},
};

impl Report<'_> {
    fn writer<'f>(&'f self, formatter: &'f Formatter<'f>) -> RemedyWriter<'f> {
        RemedyWriter { formatter, cluster: self.cluster, pod: self.pod }
    }

    pub(super) fn description(&self, formatter: &Formatter<'_>, remedy: &Remedy) -> Text {
        match remedy {
            Remedy::Replayed { changes, .. } => public(self.writer(formatter).changes(changes)),
            Remedy::Advice(advice) => advice.description.to(formatter).clone(),
        }
    }

    pub(super) fn ranked_remedies(&self) -> Vec<Remedy> {
        let forecast = &self.verdict.forecast;
        let found = self.analysis.remedies.iter().filter(|remedy| forecast.allows(remedy.action())).cloned();
        let advice = self.verdict.findings.advice().chain(forecast.advice()).cloned().map(Remedy::Advice);
        advice.chain(found).sorted_by_key(Remedy::penalty).unique_by(Remedy::action).collect()
    }

    pub(super) fn remedy(&self, formatter: &Formatter<'_>, remedy: &Remedy) -> api::Remedy {
        let told = api::Remedy {
            action: remedy.action().to_string(),
            description: self.description(formatter, remedy).into(),
            ..Default::default()
        };
        let Remedy::Replayed { changes, .. } = remedy else { return told };
        let formatter = self.writer(formatter);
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
        let found = &self.verdict.findings;
        let is_doubtful =
            found.has(Property::SchedulerDeparts) || found.has(Property::SchedulerSilent) && !changes_scheduler;
        self.analysis.is_provable && !is_doubtful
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
