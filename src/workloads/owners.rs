//! What the pods' controller does at every stage: that it piles up or never replaces stuck ones.

use std::collections::BTreeSet;

use super::{Recorder, WorkloadRule, commands::kubectl, context::Context, revision::of_containers};
use crate::{
    api::{Action, Cause, Stage, WorkloadCause},
    cluster::{Field, Owner, PodInfo},
    findings::{Advice, Code},
    k8s::{Kind, Labels, PodSpec, Str, Workload, ordinal},
    text::{counted, listed, own, text, when},
};

pub const RULE: WorkloadRule = WorkloadRule { codes: &[JOBS_PILE_UP, POD_OUTDATED], detect };

const JOBS_PILE_UP: Code =
    Code { name: "JobsPileUp", meaning: "A CronJob's Jobs are stuck, and pile up or stop its next run" };
const POD_OUTDATED: Code =
    Code { name: "PodOutdated", meaning: "A StatefulSet's stuck pod is of an older revision, and is not replaced" };

const REVISION_LABEL: &str = "controller-revision-hash";
/// A command that names more is no use at a terminal.
const MAX_JOBS_IN_COMMAND: usize = 30;

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let is_of_pods = out.found.stage >= Stage::Scheduling || out.found.cause == WorkloadCause::PredecessorStuck;
    if !is_of_pods {
        return;
    }
    match cx.workload() {
        Some(cron_job) if cx.is(Kind::CronJob) => jobs_pile_up(cx, cron_job, out),
        Some(set) if cx.is(Kind::StatefulSet) => pod_is_outdated(cx, set, out),
        _ => {}
    }
    if out.found.cause == WorkloadCause::ImageUnavailable && has_other_images_now(cx) {
        out.found.remedies.retain(|remedy| remedy.action != Action::FixImage);
        out.also("Its template has another image by now.");
        if out.found.remedies.is_empty() {
            out.recommend(Action::Wait, "Wait for a pod of today's template.");
        }
    }
}

/// Whether all the pods that cannot pull are of an earlier template, with other images. Templates are compared where
/// there are two, as a webhook may rewrite a pod's images.
fn has_other_images_now(cx: &Context<'_>) -> bool {
    let Some((workload, template)) = cx.workload().and_then(|it| Some((it, it.template()?))) else { return false };
    let differs = |spec: &PodSpec| {
        !spec.all_containers().map(|each| &each.image).eq(template.spec.all_containers().map(|each| &each.image))
    };
    let is_earlier = |pod: &PodInfo| {
        if cx.is(Kind::StatefulSet) {
            return is_outdated(workload, &pod.name, &pod.shared.labels) && differs(&pod.shared.spec);
        }
        let maker = pod.shared.owner.as_ref().map(|maker| Owner::of_reference(cx.namespace, maker));
        maker.and_then(|maker| cx.cluster.workload(&maker)?.template()).is_some_and(|own| differs(&own.spec))
    };
    let cannot_pull = |pod: &&PodInfo| {
        let waiting = pod.detail.as_ref().and_then(|detail| detail.waiting.as_ref());
        waiting.is_some_and(|(_, waiting)| waiting.reason.contains("Image"))
    };
    let pods: Vec<_> = cx.members.starting().filter(cannot_pull).collect();
    !pods.is_empty() && pods.into_iter().all(is_earlier)
}

/// A pod that cannot start never fails, so neither `backoffLimit` nor the history limits end its Job.
fn jobs_pile_up(cx: &Context<'_>, cron_job: &Workload, out: &mut Recorder<'_>) {
    let (f, placed) = (&cx.f, cx.placed());
    let waiting = cx.members.waiting.iter().filter(|pod| cx.has_settled(pod.metadata.creation_timestamp));
    let waiting = waiting.map(|pod| pod.metadata.controller());
    let is_stuck = |pod: &&PodInfo| cx.has_settled(pod.detail.as_ref().and_then(|detail| detail.since));
    let owners = waiting.chain(cx.members.starting().filter(is_stuck).map(|pod| pod.shared.owner.as_ref())).flatten();
    let mut jobs: BTreeSet<&str> = owners.map(|job| job.name.as_str()).collect();
    for job in placed.iter().filter(|pod| !pod.is_starting()).filter_map(|pod| pod.shared.owner.as_ref()) {
        jobs.remove(job.name.as_str());
    }
    // Runs that lack room take turns, unless they pile up while none has a pod.
    if out.found.cause == WorkloadCause::Pod(Cause::NodesFull) && (jobs.len() == 1 || !placed.is_empty()) {
        return;
    }
    let policy = cron_job.spec.concurrency_policy.as_str();
    let has_deadline = cron_job.pod_maker().active_deadline_seconds.is_some();
    let finding = match jobs.len() {
        _ if !cx.cluster.coverage.knows(Field::WorkloadSpec) => {
            (jobs.len() > 1).then(|| text!(f, "{} Jobs are stuck.", jobs.len()))
        }
        1 if policy == "Forbid" => {
            Some(text!(f, "Under concurrencyPolicy Forbid, no new run starts while this Job is stuck."))
        }
        0 | 1 => None,
        // These were made under an earlier policy, or by hand.
        stuck if policy == "Forbid" => {
            Some(text!(f, "Under concurrencyPolicy Forbid, no new run starts while these {} Jobs are stuck.", stuck))
        }
        stuck if policy == "Replace" => Some(text!(f, "{} Jobs are stuck.", stuck)),
        stuck => Some(text!(
            f,
            "{} Jobs are stuck, and each run adds one: concurrencyPolicy is Allow{}.",
            stuck,
            when(!has_deadline, ", and no activeDeadlineSeconds ends a Job whose pod never starts"),
        )),
    };
    let Some(finding) = finding else { return };
    out.first_finding(JOBS_PILE_UP, finding);
    let names = Vec::from_iter(jobs);
    let command = kubectl(cx.namespace, "delete job", &names, &[]).filter(|_| names.len() <= MAX_JOBS_IN_COMMAND);
    let description = text!(
        f,
        "Delete the {}: a change to the CronJob does not reach a Job that exists, and all that are left would start at once.",
        counted(names.len(), "stuck Job"),
    );
    let advice = Advice::new(Action::DeleteStuck, description).cost("Those runs are skipped.").command(command);
    out.remedy_after(1, advice);
}

/// Whether the pod is of an earlier revision, and within the part of the StatefulSet that its update is meant for.
pub fn is_outdated(set: &Workload, name: &str, labels: &Labels) -> bool {
    let (wanted, first) = (&set.status.update_revision, set.spec.ordinals.start);
    let partition = set.spec.update_strategy.rolling_update.partition;
    ordinal(name).is_some_and(|ordinal| ordinal.saturating_sub(first) >= partition)
        && labels.get(REVISION_LABEL).is_some_and(|own| !wanted.is_empty() && own != wanted)
}

/// A StatefulSet waits for a stuck pod to be ready before it replaces it, even when the template has been put right.
fn pod_is_outdated(cx: &Context<'_>, set: &Workload, out: &mut Recorder<'_>) {
    let waiting = cx.members.waiting.iter().map(|pod| (&pod.metadata.name, &pod.metadata.labels, &pod.spec));
    let placed = cx.members.unsettled.iter().filter(|pod| pod.deletion_timestamp.is_none());
    let is_on_live_node = |node: &Str| cx.outages().of_node(node).is_none();
    let placed =
        placed.filter(|pod| is_on_live_node(&pod.node)).map(|pod| (&pod.name, &pod.shared.labels, &pod.shared.spec));
    let Some((name, _, spec)) = waiting.chain(placed).find(|(name, labels, _)| is_outdated(set, name, labels)) else {
        return;
    };
    let f = &cx.f;
    let changes = set.template().map(|template| of_containers(f, spec, &cx.pod_of(template).spec)).unwrap_or_default();
    let now = when(!changes.is_empty(), text!(f, " The template now has {}.", listed(changes)));
    let finding = text!(f, "Pod {} is of an older revision, and is not replaced while it is stuck.{}", own(name), now);
    out.first_finding(POD_OUTDATED, finding);
    let delete = text!(f, "Delete pod {}, so that it is made from today's template.", own(name));
    let has_started = cx.members.unsettled.iter().any(|pod| pod.name == *name && !pod.is_starting());
    let cost = when(has_started, "Its containers stop, and the data in any emptyDir is lost.");
    let advice = Advice::new(Action::DeleteStuck, delete).cost(cost);
    out.remedy_after(0, advice.command(kubectl(cx.namespace, "delete pod", &[name], &[])));
}
