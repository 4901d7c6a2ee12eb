//! Operations as steps, which a program can replay on one pod with no controller running.

use serde_json::{Value, json};

use super::{Printer, patch};
use crate::{
    api::{Step, Target},
    cluster::Owner,
    k8s::{Key, Kind, Pod, Quantity, Str},
    proof::Proof,
    simulation::{Edit, Operation, Size},
};

impl Printer<'_> {
    /// The waiting pod's own patch comes last, so that it is recreated in the changed cluster.
    pub(super) fn steps(&self, operations: &[Operation], proof: &Proof) -> Option<Vec<Step>> {
        let unscoped = |name: &Str| Key::new(&Str::default(), name);
        let mut steps = Vec::new();
        let mut own: Option<(&Pod, Vec<Edit>)> = None;
        for operation in operations {
            match operation {
                Operation::AddNodes { like, count, sizes } => {
                    let count = (*count > 1).then_some(*count as i64);
                    steps.push(Step { count, ..sizing("CloneNode", &unscoped(&like.name), sizes) });
                }
                Operation::ResizeNode { node, sizes } => steps.push(sizing("ResizeNode", &unscoped(&node.name), sizes)),
                Operation::Uncordon(node) => {
                    let removal = json!({"op": "remove", "path": "/spec/unschedulable"});
                    steps.push(patching(Kind::Node, &unscoped(node), &[removal]));
                }
                Operation::Evict { pods, .. } => {
                    steps.extend(pods.iter().map(|pod| step("Delete", Kind::Pod, &pod.key())))
                }
                // A pod that only a forecast has cannot be patched.
                Operation::EditTemplate { owner, example, edits }
                    if self.pod.is_none() && example.is_hypothetical() =>
                {
                    steps.extend(self.patching_template(owner, edits))
                }
                Operation::EditTemplate { example, edits, .. } if !example.spec.node_name.is_empty() => {
                    steps.push(editing(example, edits)?)
                }
                Operation::EditTemplate { example, edits, .. } => own = Some((example, edits.clone())),
                Operation::Recreate { pods, edits } => own = Some((pods.first()?, edits.clone())),
                Operation::LiftGates(pods) => own = Some((pods.first()?, vec![Edit::LiftGates])),
                Operation::EditRuntimeClass { name, from, to } => {
                    let patch = patch::of_runtime_class(self.cluster.runtime_classes.named(name)?, from, to);
                    steps.push(patching(Kind::RuntimeClass, &unscoped(name), &patch));
                    own = self.pod.map(|pod| (pod, vec![Edit::Reselect { from: from.clone(), to: to.clone() }]));
                }
                Operation::RaiseQuota { quota, hard } => {
                    let raise = |(entry, value): &(Str, Quantity)| {
                        let path = format!("/spec/hard/{}", entry.replace('~', "~0").replace('/', "~1"));
                        json!({"op": "replace", "path": path, "value": value.to_string()})
                    };
                    steps.push(patching(Kind::ResourceQuota, quota, &Vec::from_iter(hard.iter().map(raise))));
                }
                Operation::AllowUnavailable { .. } | Operation::DeleteWaiting(_) => {}
            }
        }
        steps.extend(proof.stopped_first.iter().map(|pod| step("Delete", Kind::Pod, &pod.key())));
        if let Some((example, edits)) = own {
            steps.push(editing(self.pod.unwrap_or(example), &edits)?);
        }
        Some(steps)
    }

    fn patching_template(&self, owner: &Owner, edits: &[Edit]) -> Option<Step> {
        let (kind, template) = (owner.known_kind()?, self.cluster.workload(owner)?.template()?);
        Some(patching(kind, &owner.key, &patch::of_template(Some(kind), &template.spec, edits)?))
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
