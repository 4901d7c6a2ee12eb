//! The stage `Startup`: pods that have their node, and have not started.
//!
//! podfit reads no Secret and no ConfigMap of a workload, so these rules go by what the kubelet reports.

mod attachment;
mod configuration;
mod image;
mod init;
mod mount;
mod node;
mod plugins;
mod rejected;
mod sandbox;
mod slow_pull;
mod unexplained;

use std::{cmp::Reverse, collections::BTreeMap};

use itertools::Itertools;
use jiff::SignedDuration;

pub use self::{
    attachment::Attachments,
    init::Releases,
    node::fencing,
    plugins::{incident_of_plugin, is_node_plugin},
};
use super::{
    context::Context,
    hold::{Explanation, Hold},
};
use crate::{
    api::Stage,
    cluster::{NodeInfo, PodInfo, StatusDetail},
    k8s::{Container, ContainerStatus, Event, Kind, Waiting, Workload},
    text::{Text, counted, listed, own, text},
};

/// How long an init container or a pull may go on without failing.
const PATIENCE: SignedDuration = SignedDuration::from_mins(10);
/// Each pod of a StatefulSet can have a fault of its own.
const MAX_EXPLAINED: usize = 6;

type Rule = for<'a> fn(&Context<'a>, &mut Vec<Starting<'a>>) -> Vec<Hold>;

/// The first that applies to a pod takes it.
const RULES: [Rule; 9] = [
    apply::<node::Unresponsive>,
    apply::<image::Unavailable>,
    apply::<configuration::Invalid>,
    apply::<init::Unfinished>,
    apply::<sandbox::Failed>,
    apply::<attachment::HeldElsewhere>,
    apply::<mount::Failed>,
    apply::<slow_pull::SlowPull>,
    apply::<unexplained::Unexplained>,
];

/// What keeps a pod from starting. Pods with equal faults are told as one.
trait Fault: Ord + Sized {
    fn detect(cx: &Context<'_>, pod: &Starting<'_>) -> Option<Self>;
    fn explain(&self, cx: &Context<'_>, pods: &Affected<'_>) -> Explanation;
}

#[derive(Clone, Copy)]
struct Starting<'a> {
    info: &'a PodInfo,
    detail: &'a StatusDetail,
    node: Option<&'a NodeInfo>,
}

/// The pods that have one fault, by name.
struct Affected<'a> {
    first: Starting<'a>,
    all: Vec<Starting<'a>>,
}

pub fn holds(cx: &Context<'_>) -> Vec<Hold> {
    let starting = cx.members.starting().filter_map(|info| {
        Some(Starting { info, detail: info.detail.as_deref()?, node: cx.cluster.nodes.named(&info.node) })
    });
    let mut pods = starting.collect();
    RULES.iter().flat_map(|rule| rule(cx, &mut pods)).chain(rejected::hold(cx)).collect()
}

fn apply<'a, F: Fault>(cx: &Context<'a>, pods: &mut Vec<Starting<'a>>) -> Vec<Hold> {
    let mut faults = BTreeMap::<F, Affected<'a>>::new();
    pods.retain(|pod| {
        let Some(fault) = F::detect(cx, pod) else { return true };
        faults.entry(fault).or_insert(Affected { first: *pod, all: Vec::new() }).all.push(*pod);
        false
    });
    let mut largest_first = faults.into_iter().sorted_by_key(|(_, pods)| Reverse(pods.all.len()));
    let hold = |(fault, pods): (F, Affected<'_>)| {
        let since = pods.all.iter().filter_map(|pod| pod.detail.since).min();
        fault.explain(cx, &pods).at(Stage::Startup, pods.all.len(), since)
    };
    let mut holds: Vec<_> = largest_first.by_ref().take(MAX_EXPLAINED).map(hold).collect();
    if let Some(last) = holds.last_mut() {
        last.other_pods = largest_first.map(|(_, pods)| pods.all.len()).sum();
    }
    holds
}

/// Whether the template sends each pod to one node, past the scheduler.
fn sets_node_name(cx: &Context<'_>) -> bool {
    cx.workload().and_then(Workload::template).is_some_and(|template| !template.spec.node_name.is_empty())
}

impl<'a> Starting<'a> {
    /// The containers that wait, in the order in which they start.
    fn waiting(&self) -> impl Iterator<Item = (&'a ContainerStatus, &'a Waiting)> + use<'a> {
        self.detail.containers.iter().filter_map(|status| Some((status, status.state.waiting.as_ref()?)))
    }

    fn container(&self, name: &str) -> Option<&'a Container> {
        self.info.shared.spec.all_containers().find(|container| container.name == name)
    }

    fn newest(&self, cx: &Context<'a>, wanted: impl Fn(&Event) -> bool) -> Option<&'a Event> {
        cx.cluster.events.newest_of(Kind::Pod, &self.info.key(), &self.detail.uid, wanted)
    }

    /// Whether the kubelet has got past the volumes and the sandbox, to the containers.
    fn has_sandbox(&self) -> bool {
        let is_untouched = |status: &ContainerStatus| {
            let reason = status.state.waiting.as_ref().map(|waiting| waiting.reason.as_str());
            matches!(reason, Some("ContainerCreating" | "PodInitializing")) && status.restart_count == 0
        };
        let (statuses, all) = (&self.detail.containers, self.info.shared.spec.all_containers().count());
        self.detail.is_acknowledged && !(statuses.len() == all && statuses.iter().all(is_untouched))
    }

    /// The newest such failure, unless one of the `later` steps has been reached since.
    fn failure(&self, cx: &Context<'a>, later: &[&str], is_it: impl Fn(&Event) -> bool) -> Option<&'a Event> {
        let failure = self.newest(cx, is_it).filter(|_| !self.has_sandbox())?;
        let progress = self.newest(cx, |event| later.contains(&event.reason.as_str()));
        progress.is_none_or(|progress| progress.time() < failure.time()).then_some(failure)
    }
}

impl Affected<'_> {
    /// `node n0`, `3 nodes`.
    fn nodes(&self, cx: &Context<'_>) -> Text {
        match self.all.iter().map(|pod| &pod.info.node).unique().count() {
            1 => cx.f.node(&self.first.info.node),
            count => counted(count, "node"),
        }
    }

    /// Names the nodes that [`Self::nodes`] only counts.
    fn listed_nodes(&self, cx: &Context<'_>) -> Option<Text> {
        let names =
            self.all.iter().map(|pod| &pod.info.node).unique().sorted().map(|node| cx.f.say(node)).collect_vec();
        (names.len() > 1 && !cx.f.is_redacted()).then(|| text!(cx.f, "The nodes are {}.", listed(names)))
    }

    /// `pod web-0`, `3 pods`.
    fn pods(&self, cx: &Context<'_>) -> Text {
        match self.all.len() {
            1 => text!(cx.f, "pod {}", own(&self.first.info.name)),
            count => counted(count, "pod"),
        }
    }
}
