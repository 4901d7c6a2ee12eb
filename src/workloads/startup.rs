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

use std::{
    cell::{Cell, RefCell},
    cmp::Reverse,
    collections::BTreeMap,
};

use itertools::Itertools;
use jiff::SignedDuration;

pub use self::{
    attachment::Attachments,
    init::Releases,
    node::fencing,
    plugins::{PLUGIN_INCIDENT, is_node_plugin},
};
use super::{BlockedPods, Recorder, context::Context, rules_about};
use crate::{
    api::Stage,
    cluster::{NodeInfo, PodInfo, StatusDetail},
    findings::{Code, errors::Known},
    k8s::{Container, ContainerStatus, Event, Str, Waiting},
    text::{Text, counted, listed, own, text, when},
};

/// How long an init container or a pull may go on without failing.
const SLOW_START: SignedDuration = SignedDuration::from_mins(10);
/// Each pod of a StatefulSet can have a fault of its own.
const MAX_EXPLAINED: usize = 6;

const NODES: Code = Code { name: "Nodes", meaning: "The nodes of the pods, where there are several" };

/// The first that applies to a pod takes it.
const RULES: &[Rule] = &[
    node::RULE,
    image::RULE,
    configuration::RULE,
    init::RULE,
    sandbox::RULE,
    attachment::RULE,
    mount::RULE,
    slow_pull::RULE,
    unexplained::RULE,
];

pub struct Unstarted<'a> {
    cx: &'a Context<'a>,
    /// Those that no rule has taken yet.
    pods: RefCell<Vec<Starting<'a>>>,
    explained: Cell<usize>,
}

rules_about!(Unstarted);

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

#[cfg(test)]
pub fn codes() -> Vec<Code> {
    use crate::findings::codes_of;
    [vec![NODES, plugins::PLUGIN_NOT_READY, plugins::PLUGIN_NOT_ON_NODE], codes_of(RULES), codes_of(&[rejected::RULE])]
        .concat()
}

pub fn blocked_pods(cx: &Context<'_>) -> Vec<BlockedPods> {
    let starting = cx.members.starting().filter_map(|info| {
        Some(Starting { info, detail: info.detail.as_deref()?, node: cx.cluster.nodes.named(&info.node) })
    });
    let unstarted = Unstarted { cx, pods: RefCell::new(starting.collect()), explained: Cell::new(0) };
    let next = |rule: &Rule| {
        let mut out = Recorder::at(Stage::Startup, cx.namespace);
        (rule.detect)(&unstarted, &mut out);
        out.blocked()
    };
    let mut all = Vec::new();
    for rule in RULES {
        while let Some(blocked) = next(rule) {
            all.push(blocked);
        }
    }
    all.extend(cx.decide(Stage::Startup, &[rejected::RULE]));
    all
}

impl<'a> Unstarted<'a> {
    /// Takes the largest group of pods with equal faults, which are told as one. The rule then runs again for the rest.
    fn explain_commonest<F: Ord>(
        &self,
        out: &mut Recorder<'_>,
        fault_of: fn(&Context<'_>, &Starting<'_>) -> Option<F>,
        explain: fn(&F, &Context<'_>, &Affected<'_>, &mut Recorder<'_>),
    ) {
        let mut untaken = self.pods.borrow_mut();
        let mut groups = BTreeMap::<F, Affected<'a>>::new();
        untaken.retain(|pod| {
            let Some(fault) = fault_of(self, pod) else { return true };
            groups.entry(fault).or_insert(Affected { first: *pod, all: Vec::new() }).all.push(*pod);
            false
        });
        let mut largest_first = groups.into_iter().sorted_by_key(|(_, pods)| Reverse(pods.all.len()));
        let Some((fault, pods)) = largest_first.next() else { return };
        let others = largest_first.flat_map(|(_, pods)| pods.all);
        self.explained.set(self.explained.get() + 1);
        if self.explained.get() < MAX_EXPLAINED {
            untaken.extend(others);
        } else {
            out.found.facts.other_pods = others.count();
        }
        out.found.facts.pod_names = pods.all.iter().map(|pod| pod.info.name.clone()).collect();
        let since = pods.all.iter().filter_map(|pod| pod.detail.since).min();
        explain(&fault, self, &pods, out.pods(pods.all.len(), since));
    }
}

impl<'a> Starting<'a> {
    /// The containers that wait, in the order in which they start.
    fn waiting(&self) -> impl Iterator<Item = (&'a ContainerStatus, &'a Waiting)> + use<'a> {
        self.detail.containers.iter().filter_map(|status| Some((status, status.state.waiting.as_ref()?)))
    }

    fn container(&self, name: &str) -> Option<&'a Container> {
        self.info.shared.spec.all_containers().find(|container| container.name == name)
    }

    /// Whether the kubelet has got past the volumes and the sandbox, to the containers.
    fn has_sandbox(&self) -> bool {
        let is_untouched = |status: &ContainerStatus| {
            let reason = status.state.waiting.as_ref().map(|waiting| waiting.reason.as_str());
            matches!(reason, Some("ContainerCreating" | "PodInitializing")) && status.restart_count == 0
        };
        let statuses = &self.detail.containers;
        let all = self.info.shared.spec.all_containers().count();
        self.detail.is_acknowledged && !(statuses.len() == all && statuses.iter().all(is_untouched))
    }

    /// The newest such failure, unless one of the `later` steps has been reached since.
    fn failure(&self, cx: &Context<'a>, later: &[&str], is_it: impl Fn(&Event) -> bool) -> Option<&'a Event> {
        if self.has_sandbox() {
            return None;
        }
        let failure = cx.newest_event(self.info, is_it)?;
        let progress = cx.newest_event(self.info, |event| later.contains(&event.reason.as_str()));
        progress.is_none_or(|progress| progress.time() < failure.time()).then_some(failure)
    }
}

impl Affected<'_> {
    /// What the table of errors may name of these pods, and of the container that fails if one does.
    fn known(&self, cx: &Context<'_>, container: Option<&Str>) -> Known {
        let is_on_one = self.all.iter().all(|pod| pod.info.node == self.first.info.node);
        let nodes = text!(cx.f, "{}{}", when(!is_on_one, "each of "), self.nodes(cx));
        cx.known_of(&self.first.info.shared.spec, container).with("nodes", nodes)
    }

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
