//! Why no node offers an extended resource or a size of huge pages.

use itertools::Itertools;

use crate::{
    api::{Action, Cause},
    cluster::{PodInfo, Resource},
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        similar,
        suggestion::Rank,
    },
    k8s::{Key, Kind, OwnerReference, Str, Workload},
    scheduler::Blocker,
    text::{Formatter, Text, amount_of, counted, listed, nodes_that, public, text, when},
};

pub const RULE: Rule = Rule { codes: &[NOT_OFFERED, SIMILAR_RESOURCES, HUGE_PAGES_UNRESERVED, DEVICE_PLUGIN], detect };

const NOT_OFFERED: Code =
    Code { name: "NotOffered", meaning: "No node that the pod may use allocates a resource that it requests" };
const SIMILAR_RESOURCES: Code =
    Code { name: "SimilarResources", meaning: "The resources of that family which the nodes do offer" };
const HUGE_PAGES_UNRESERVED: Code =
    Code { name: "HugePagesUnreserved", meaning: "Huge pages must be reserved before the kubelet starts" };
const DEVICE_PLUGIN: Code =
    Code { name: "DevicePlugin", meaning: "Where the resource's device plugin is, and whether it runs" };

const NAMES_SHOWN: usize = 4;

enum Plugin<'a> {
    NotFound,
    NotOnNodes(Key),
    Unscheduled(Key),
    Failing(&'a PodInfo),
    Running(&'a PodInfo),
}

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let (Cause::ResourceNotOffered, Some(Blocker::Resource(shortage))) = (cx.cause, cx.deciding()) else { return };
    let (resource, wanted) = (&shortage.resource, amount_of(&shortage.resource, shortage.requested));
    let elsewhere = cx.cluster.nodes.iter().filter(|node| node.allocatable.get(resource) > 0).count();
    out.add(NOT_OFFERED, |f| match elsewhere {
        0 => text!(f, "Needs {}, and no node offers any.", wanted),
        _ => text!(
            f,
            "Needs {}, which is not offered by the {} that the pod may use; {} it.",
            wanted,
            counted(cx.results.count(cx.cause), "node"),
            nodes_that(elsewhere, "elsewhere offers", "elsewhere offer")
        ),
    })
    .headline(|f| text!(f, "no {}node offers {}", when(elsewhere > 0, "eligible "), resource));

    let family = |name: &str| name.split(['/', '-']).next().map(str::to_owned);
    let offered = cx.results.nodes().flat_map(|node| node.allocatable.iter()).filter(|(each, _)| each.is_special());
    let offered = offered.map(|(each, _)| each).unique().map(|each| Str::new(each.name())).sorted();
    let is_alike =
        |name: &Str| family(name) == family(resource.name()) || similar::closest(resource.name(), [name]).is_some();
    let offered = offered.filter(|name| elsewhere == 0 && is_alike(name)).take(NAMES_SHOWN).collect_vec();
    if !offered.is_empty() {
        out.clue(SIMILAR_RESOURCES, |f| text!(f, "The nodes do offer {}.", listed(offered.iter().map(public))));
    }
    let mut plugin = None;
    if elsewhere == 0 && resource.is_huge_pages() {
        out.add(HUGE_PAGES_UNRESERVED, |f| {
            text!(f, "A node offers {} only if the pages are reserved before its kubelet starts.", resource)
        });
    } else if elsewhere == 0 && offered.is_empty() {
        let plugin = plugin.insert(find_plugin(cx, resource));
        out.clue(DEVICE_PLUGIN, |f| state(f, resource, plugin));
    }
    out.advise(Action::FixDevices, Rank::Mend, |f| match plugin {
        _ if resource.is_huge_pages() => {
            text!(f, "Reserve {} on the nodes and restart their kubelets, or request a size that they have.", resource)
        }
        _ if !offered.is_empty() => text!(
            f,
            "Request a resource that the nodes do offer, or set their device plugin up to publish {}.",
            resource
        ),
        None => text!(f, "Let the pod go to the nodes that offer {}, or add such nodes where it may run.", resource),
        Some(Plugin::NotFound) => {
            text!(f, "Install the device plugin for {}, on nodes that have the hardware.", resource)
        }
        Some(Plugin::Running(_)) => text!(
            f,
            "Read the device plugin's log, and check that the nodes have the hardware and driver for {}.",
            resource
        ),
        Some(_) => text!(f, "Get the device plugin for {} running on the nodes that have the hardware.", resource),
    });
}

fn state(f: &Formatter<'_>, resource: &Resource, plugin: &Plugin<'_>) -> Text {
    match plugin {
        Plugin::NotFound => text!(f, "No DaemonSet looks like a device plugin for {}.", resource),
        Plugin::NotOnNodes(set) => text!(
            f,
            "Its device plugin, {}, has no pod on these nodes: check its selector and tolerations.",
            f.object("DaemonSet", set)
        ),
        Plugin::Unscheduled(pod) => text!(f, "Its device plugin, {}, is itself unscheduled.", f.object("pod", pod)),
        Plugin::Failing(pod) => {
            let waiting = pod.trouble.as_ref().and_then(|trouble| trouble.waiting.as_ref());
            let why = waiting.map(|(_, why)| text!(f, " ({}{})", public(&why.reason), f.quote(&why.message)));
            text!(f, "Its device plugin, {}, is not running{}.", f.other_pod(pod), why)
        }
        Plugin::Running(pod) => text!(
            f,
            "Its device plugin, {}, runs but offers nothing: the node lacks the hardware or the driver.",
            f.other_pod(pod)
        ),
    }
}

/// Nothing links a resource to its plugin, so this goes by name: the vendor's or the device's, and "plugin".
fn find_plugin<'a>(cx: &RuleContext<'a>, resource: &Resource) -> Plugin<'a> {
    let cluster = cx.cluster;
    let (domain, device) = resource.name().split_once('/').unwrap_or_default();
    let vendor = domain.rsplit('.').nth(1).unwrap_or(domain);
    let names = |set: &Workload| {
        let images = set.template().into_iter().flat_map(|template| &template.spec.containers).map(|each| &each.image);
        images.chain([&set.metadata.name]).join(" ")
    };
    let plugins = || cluster.workloads_of_kind(Kind::DaemonSet).filter(|set| names(set).contains("plugin"));
    let Some(set) =
        plugins().find(|set| names(set).contains(vendor)).or_else(|| plugins().find(|set| names(set).contains(device)))
    else {
        return Plugin::NotFound;
    };
    let is_its = |namespace: &Str, owner: Option<&OwnerReference>| {
        *namespace == set.metadata.namespace
            && owner.is_some_and(|owner| owner.kind == "DaemonSet" && owner.name == set.metadata.name)
    };
    let pods = cx.results.nodes_where(|row| row.hardest == Cause::ResourceNotOffered).flat_map(|node| &node.pods);
    let is_healthy = |pod: &PodInfo| pod.trouble.is_none();
    let placed =
        pods.filter(|pod| is_its(&pod.shared.namespace, pod.shared.owner.as_ref())).min_by_key(|pod| is_healthy(pod));
    let waiting = cluster.waiting.values().find(|pod| is_its(&pod.metadata.namespace, pod.metadata.controller()));
    match (placed, waiting) {
        (Some(pod), _) if !is_healthy(pod) => Plugin::Failing(pod),
        (_, Some(pod)) => Plugin::Unscheduled(pod.metadata.key()),
        (Some(pod), None) => Plugin::Running(pod),
        (None, None) => Plugin::NotOnNodes(set.metadata.key()),
    }
}
