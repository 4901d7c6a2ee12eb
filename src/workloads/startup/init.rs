//! `InitNotFinished`: an init container has run, and fails or does not end.

use std::rc::Rc;

use foldhash::HashMap;

use super::{Affected, Rule, SLOW_START, Starting, slow_pull::pull_under_way};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    cluster::{Cluster, Owner, WorkloadId},
    findings::{Advice, errors::Layer},
    k8s::{Container, ContainerStatus, Key, Str, annotation},
    limits::CRASHES_THAT_COUNT,
    text::{own, span, text, when},
    workloads::{BlockedPods, Context, REPORTED, Recorder, commands::kubectl},
};

pub const RULE: Rule =
    Rule { codes: &[], detect: |cx, out| cx.explain_commonest(out, Unfinished::of, Unfinished::explain) };

const RELEASE_LABEL: &str = "app.kubernetes.io/instance";
const MAX_SIBLINGS_TRIED: usize = 32;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Unfinished {
    container: Str,
    /// How its last run ended. `None` while its first is still going.
    failure: Option<Failure>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Failure {
    exit_code: Option<i32>,
    is_out_of_memory: bool,
}

/// The workloads that may lack pods, by namespace and release.
pub struct Releases(HashMap<Key, Vec<Owner>>);

impl Releases {
    fn of(cx: &Context<'_>) -> Self {
        let mut releases = HashMap::<Key, Vec<Owner>>::default();
        for id in cx.workloads.ids() {
            if let WorkloadId::Owned(owner) = id
                && let Some(release) = release_of(cx.cluster, owner)
            {
                releases.entry(release).or_default().push(owner.clone());
            }
        }
        Self(releases)
    }
}

impl Unfinished {
    fn of(cx: &Context<'_>, pod: &Starting<'_>) -> Option<Self> {
        let is_init = |status: &&ContainerStatus| {
            pod.info.shared.spec.init_containers.iter().any(|init| init.name == status.name)
        };
        let statuses = || pod.detail.containers.iter().filter(is_init);
        if let Some((status, failure)) = statuses().find_map(|status| Some((status, failure(status)?))) {
            return Some(Self { container: status.name.clone(), failure: Some(failure) });
        }
        // A sidecar that runs holds up the rest only if nothing after it has started.
        let (status, running) =
            statuses().filter_map(|status| Some((status, status.state.running.as_ref()?))).next_back()?;
        // The kubelet does not wait for a sidecar to be ready, so a later container's pull shows that it has gone on.
        if pod.container(&status.name).is_some_and(Container::is_sidecar) && pull_under_way(cx, pod).is_some() {
            return None;
        }
        cx.has_lasted(running.started_at.or(pod.detail.since), SLOW_START)
            .then(|| Self { container: status.name.clone(), failure: None })
    }

    fn explain(&self, cx: &Context<'_>, pods: &Affected<'_>, out: &mut Recorder<'_>) {
        let (f, container) = (&cx.f, own(&self.container));
        let status = pods.first.detail.containers.iter().find(|status| status.name == self.container);
        if let Some(end) = status.and_then(ContainerStatus::last_exit).filter(|end| end.never_started()) {
            // Its log is empty.
            let reading = Layer::Container.read(&end.message, &pods.known(cx, Some(&self.container)));
            let opening = text!(f, "Init container {} cannot start", container);
            out.failure(cx, WorkloadCause::InitNotFinished, &opening, &reading, &end.message)
                .finding(REPORTED, cx.reported("The runtime", &end.message));
            return;
        }
        let (state, outlook) = match &self.failure {
            Some(Failure { is_out_of_memory: true, .. }) => (text!(f, "runs out of memory"), Outlook::NeedsChange),
            Some(Failure { exit_code, .. }) => (
                text!(f, "keeps failing{}", exit_code.map(|code| text!(f, " with exit code {}", code))),
                Outlook::NeedsChange,
            ),
            None => (text!(f, "has run for over {}", span(SLOW_START)), Outlook::Unknown),
        };
        let unended = when(self.failure.is_none(), ", and has neither ended nor failed");
        let to_see = if self.failure.is_some() { "why it fails" } else { "what it waits for" };
        let flag = format!("--container={}", self.container);
        let logs = text!(f, "Read the logs of init container {} to see {}.", container, to_see);
        let command = kubectl(cx.namespace, "logs", &[&pods.first.info.name], &[&flag]);
        let is_out_of_memory = self.failure.as_ref().is_some_and(|failure| failure.is_out_of_memory);
        out.cause(WorkloadCause::InitNotFinished, text!(f, "Init container {} {}{}.", container, state, unended))
            .headline(text!(f, "init container {} {}", container, state))
            .headline(text!(f, "an init container {}", state))
            .outlook(outlook)
            .blame_unclear_if(!is_out_of_memory);
        if is_out_of_memory {
            let raise = text!(f, "Raise the memory limit of init container {} in {}.", container, cx.template());
            out.recommend(Action::FixConfiguration, raise);
        }
        out.remedy(Advice::new(Action::ReadLogs, logs).command(command));
        if let Some((sibling, blocked)) = blocked_sibling(cx) {
            let likely =
                text!(f, "The likely cause is {} of the same release, which lacks its pods.", f.owner(&sibling));
            cx.blame(out.also(likely), &sibling, "The likely cause", &blocked);
            // That it waits for that one is only likely, so they are not one incident.
            out.incident(None).outlook(Outlook::Unknown);
        }
    }
}

fn failure(status: &ContainerStatus) -> Option<Failure> {
    // Many fail once, while what they wait for comes up.
    let failures = status.restart_count.saturating_add(status.state.running.is_none().into());
    if failures < CRASHES_THAT_COUNT && status.last_exit().is_some_and(|end| !end.never_started()) {
        return None;
    }
    let ended = status.last_exit().filter(|end| end.exit_code != 0);
    let backs_off =
        status.state.waiting.as_ref().is_some_and(|it| matches!(&*it.reason, "CrashLoopBackOff" | "RunContainerError"));
    (ended.is_some() || backs_off).then(|| Failure {
        exit_code: ended.map(|end| end.exit_code),
        is_out_of_memory: ended.is_some_and(|end| end.is_out_of_memory()),
    })
}

/// A workload of the same release that is held by something other than waiting in an init container of its own.
fn blocked_sibling(cx: &Context<'_>) -> Option<(Owner, Rc<BlockedPods>)> {
    let releases = cx.shared().releases.get_or_init(|| Releases::of(cx));
    let siblings = releases.0.get(&release_of(cx.cluster, cx.subject())?)?.iter().take(MAX_SIBLINGS_TRIED);
    let mut held = siblings.filter_map(|sibling| Some((sibling.clone(), cx.why_blocked(sibling)?)));
    held.find(|(_, blocked)| blocked.cause != WorkloadCause::InitNotFinished)
}

fn release_of(cluster: &Cluster, owner: &Owner) -> Option<Key> {
    let meta = &cluster.workload(owner)?.metadata;
    let name = meta.annotations.get(annotation::HELM_RELEASE).or_else(|| meta.labels.get(RELEASE_LABEL))?;
    Some(Key::new(&meta.namespace, name))
}
