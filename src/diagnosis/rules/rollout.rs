//! A rolling update that lets no old pod leave, and waits for the room which one of them holds.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    cluster::{Owner, PodInfo, SharedPodInfo},
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::Suggestion,
    },
    k8s::{Kind, Str, annotation},
    limits::PODS_EXAMINED,
    text::{own, text},
};

pub const RULE: Rule = Rule { codes: &[ROLLOUT_BLOCKED], detect };

const ROLLOUT_BLOCKED: Code = Code {
    name: "RolloutBlocked",
    meaning: "The Deployment's rollout waits for room that one of its own old pods holds",
};

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if !cx.cause.blocks_suitable_nodes() {
        return;
    }
    let Some((deployment, old)) = old_pod_in_the_way(cx) else { return };
    out.clue(ROLLOUT_BLOCKED, |f| {
        text!(
            f,
            "The rollout of {} blocks itself: old {} may not stop until this one is ready.",
            own(&deployment),
            f.other_pod(old)
        )
    })
    .brief(|_| "The rollout blocks itself: no old pod may stop until this one is ready.".into());
    out.suggest(Suggestion::StopOldPodFirst { old: old.key() });
}

fn old_pod_in_the_way<'a>(cx: &RuleContext<'a>) -> Option<(Str, &'a Arc<PodInfo>)> {
    let (cluster, owners) = (cx.cluster, cx.cluster.owners_of(cx.pod));
    let [current, top] = owners.as_slice() else { return None };
    let deployment = cluster.workload(top).filter(|_| top.known_kind() == Some(Kind::Deployment))?;
    if deployment.pods_allowed_to_leave() > 0 {
        return None;
    }
    let revision =
        |set: &Owner| cluster.workload(set)?.metadata.annotations.get(annotation::REVISION)?.parse::<u64>().ok();
    let is_old = |shared: &SharedPodInfo| {
        matches!(
            cluster.owners(&shared.namespace, &shared.labels, shared.owner.as_ref()).as_slice(),
            [set, above] if above == top && set != current && revision(set) <= revision(current)
        )
    };
    let replicas = cluster.placed.named_after(&top.key.namespace, &top.key.name);
    let old = replicas.filter(|(shared, _)| is_old(shared)).flat_map(|(_, pods)| pods);
    let frees_room = |old: &&Arc<PodInfo>| {
        let node = cluster.nodes.named(&old.node);
        node.is_some_and(|node| cx.filters.fits(&node.without(|other| other == &***old)))
    };
    let running = old.filter(|old| old.deletion_timestamp.is_none());
    Some((top.key.name.clone(), running.k_smallest_by_key(PODS_EXAMINED, |old| &old.name).find(frees_room)?))
}
