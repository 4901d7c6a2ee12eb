//! `RejectedByKubelet`, for pods that start and are evicted. Each replacement is young, and would pass for a normal start.

use itertools::Itertools;

use super::{Context, Recorder, WorkloadRule, counts::Counts, pressure::was_for_its_node};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    k8s::PodFailure,
    limits::{CRASHES_THAT_COUNT, GRACE},
    text::text,
};

pub const RULE: WorkloadRule = WorkloadRule { codes: &[], detect };

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let evicted = cx.members.failed(PodFailure::Evicted).map(|(_, pod)| pod);
    let recent = evicted.filter(|pod| !cx.has_lasted(pod.ended, GRACE)).sorted_by_key(|pod| pod.ended).collect_vec();
    let (Some(first), Some(last)) = (recent.first(), recent.last()) else { return };
    let (f, lacking) = (&cx.f, Counts::of(cx).lacking);
    if recent.len() < CRASHES_THAT_COUNT as usize || lacking == 0 {
        return;
    }
    let (reason, outlook, advice) = if was_for_its_node(last) {
        ("because their nodes ran short", Outlook::Unknown, "Request what the pods really use")
    } else {
        ("for using more than their own limits", Outlook::NeedsChange, "Raise the limit that the kubelet names")
    };
    out.cause(WorkloadCause::RejectedByKubelet, text!(f, "The kubelet has evicted its pods, {}.", reason))
        .headline("its pods are being evicted")
        .pods(lacking, first.ended)
        .outlook(outlook)
        .recommend(Action::FixConfiguration, text!(f, "{}, in {}.", advice, cx.template()));
}
