//! Scheduling gates, and who is to lift them.

use crate::{
    api::Action,
    cluster::Cluster,
    diagnosis::{
        cause::Basis,
        finding::{Code, Property, Recorder},
        rule::{Rule, RuleContext},
        suggestion::{Rank, Suggestion},
    },
    k8s::{Condition, Meta, Pod, Str, annotation},
    simulation::Edit,
    text::{listed, own, public, text},
};

pub const RULE: Rule = Rule { codes: &[GATED, QUEUE_HOLDS], detect };

const GATED: Code = Code { name: "Gated", meaning: "The pod's scheduling gates, and their owner" };
const QUEUE_HOLDS: Code = Code { name: "QueueHolds", meaning: "Why Kueue has not admitted the pod's Workload" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Basis::Gates = cx.basis else { return };
    let gates = &cx.pod.spec.scheduling_gates;
    let owner = match gates.first().and_then(|gate| gate.name.split_once('/')) {
        Some(("kueue.x-k8s.io", _)) => "Kueue",
        Some(("scheduling.volcano.sh", _)) => "Volcano",
        _ => "the controller that set it",
    };
    let names = listed(gates.iter().map(|gate| own(&gate.name)));
    out.add(GATED, |f| text!(f, "Held by scheduling gate {}, until {} lifts it.", names, owner))
        .headline(|f| text!(f, "held by gate {}", names));
    out.mark(Property::AwaitsOthers);
    // Lifting one of Kueue's gates by hand would take quota that is not the pod's.
    if gates.iter().any(|gate| gate.name.starts_with("kueue.x-k8s.io/")) {
        out.advise(Action::LiftGate, Rank::Mend, |_| {
            "Free or raise the quota of the pod's Kueue queue. Kueue lifts the gate itself.".into()
        });
    } else {
        out.advise(Action::LiftGate, Rank::Mend, |_| {
            "Check the controller that owns the gate. It is the one to lift it.".into()
        });
        let edits = vec![Edit::LiftGates];
        out.suggest(Suggestion::Edits { action: Action::LiftGate, rank: Rank::Mend, edits, nodes: Vec::new() });
    }
}

/// Why Kueue holds one gated pod, from its Workload.
pub fn queue_reason(cluster: &Cluster, pod: &Pod, out: &mut Recorder<'_>) {
    let meta = &pod.metadata;
    let named =
        meta.annotations.get(annotation::KUEUE_WORKLOAD).or_else(|| meta.labels.get("kueue.x-k8s.io/pod-group-name"));
    let is_ours = |uid: &Str| *uid == meta.uid || meta.owner_references.iter().any(|owner| owner.uid == *uid);
    let is_its = |queued: &Meta| {
        let owners = queued.owner_references.iter().map(|owner| &owner.uid);
        Some(&queued.name) == named || owners.chain(queued.labels.get("kueue.x-k8s.io/job-uid")).any(is_ours)
    };
    let Some(queued) = cluster.kueue.workloads.within(&meta.namespace).find(|each| is_its(&each.metadata)) else {
        return;
    };
    let unmet = |r#type| Condition::find(&queued.status.conditions, r#type).filter(|condition| !condition.is_true());
    if let Some(condition) = unmet("QuotaReserved").or_else(|| unmet("Admitted")) {
        let name = own(&queued.metadata.name);
        let (r#type, status) = (public(&condition.r#type), public(&condition.status));
        out.clue(QUEUE_HOLDS, |f| text!(f, "Kueue has not admitted Workload {}: {}.", name, f.condition(condition)))
            .brief(|f| text!(f, "Kueue has not admitted Workload {}: {} is {}.", name, r#type, status));
    }
}
