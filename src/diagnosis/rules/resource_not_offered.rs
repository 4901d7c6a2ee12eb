//! Why a node does not offer an extended resource or a size of huge pages, followed to the thing that is broken.

use itertools::Itertools;

use crate::{
    api::{Action, Cause},
    cluster::{Agent, NodeInfo, Resource, platforms},
    diagnosis::{
        autoscalers::pool_name,
        filter_results::NodeResult,
        finding::{Code, Property, Recorder, Weight},
        rule::{Rule, RuleContext},
        similar,
        suggestion::Rank,
        template::{Origin, origin},
        tolerations::untolerated_on,
    },
    k8s::{Container, INSTANCE_TYPE_LABEL, Str},
    limits::NODES_EXAMINED,
    scheduler::{Blocker, Shortage},
    text::{Formatter, Text, amount_of, counted, listed, nodes_that, public, text, when},
};

pub const RULE: Rule = Rule {
    codes: &[
        NOT_OFFERED,
        RESOURCE_FROM_ADMISSION,
        SIBLING_LACKS_RESOURCE,
        DEVICES_UNHEALTHY,
        RESOURCE_PUBLISHER,
        RESOURCE_OF_EMPTY_GROUP,
        SIMILAR_RESOURCES,
        HUGE_PAGES_UNRESERVED,
        DEVICE_PLUGIN,
        LABELLER_MISSING,
    ],
    detect,
};

const NOT_OFFERED: Code =
    Code { name: "NotOffered", meaning: "No node that the pod may use allocates a resource that it requests" };
const RESOURCE_FROM_ADMISSION: Code =
    Code { name: "ResourceFromAdmission", meaning: "The request for the resource is not in the template" };
const SIBLING_LACKS_RESOURCE: Code =
    Code { name: "SiblingLacksResource", meaning: "A node has none of a resource that others of its kind offer" };
const DEVICES_UNHEALTHY: Code =
    Code { name: "DevicesUnhealthy", meaning: "The resource is in a node's capacity, and none of it is allocatable" };
const RESOURCE_PUBLISHER: Code =
    Code { name: "ResourcePublisher", meaning: "A controller publishes the resource, with no device plugin" };
const RESOURCE_OF_EMPTY_GROUP: Code = Code {
    name: "ResourceOfEmptyGroup",
    meaning: "A node group or NodePool at zero seems to be there for the resource",
};
const SIMILAR_RESOURCES: Code =
    Code { name: "SimilarResources", meaning: "The resources of that family which the nodes do offer" };
const HUGE_PAGES_UNRESERVED: Code =
    Code { name: "HugePagesUnreserved", meaning: "Huge pages must be reserved before the kubelet starts" };
const DEVICE_PLUGIN: Code =
    Code { name: "DevicePlugin", meaning: "What has become of the resource's device plugin on the node" };
const LABELLER_MISSING: Code = Code {
    name: "LabellerMissing",
    meaning: "The agent that should label the node for the device plugin does not run there",
};

const NAMES_SHOWN: usize = 4;

/// A node that does not offer a resource which the pod requests.
struct Lack<'n, 'r> {
    resource: &'r Resource,
    node: &'n NodeInfo,
    /// A node of its pool and machine type that does offer it.
    sibling: Option<&'n NodeInfo>,
    /// Whether the node seems to have the hardware.
    is_suspect: bool,
    /// Whether no other node offers it either.
    is_nowhere: bool,
}

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let is_lacking = |row: &NodeResult| row.hardest == Cause::ResourceNotOffered;
    let Some(first) = cx.results.nodes_where(is_lacking).next().filter(|_| cx.cause.is_about_nodes()) else { return };
    let blockers = cx.filters.blockers_on(first);
    let Some(shortage) = blockers.iter().filter_map(Blocker::shortage).find(|each| each.is_not_offered()) else {
        return;
    };
    let resource = &shortage.resource;
    let offering = cx.cluster.nodes.iter().filter(|node| node.allocatable.get(resource) > 0).collect_vec();
    let kinds = offering.iter().copied().unique_by(|node| hardware_of(node)).take(NODES_EXAMINED).collect_vec();
    let sibling_of = |node: &NodeInfo| {
        kinds.iter().copied().find(|other| hardware_of(other) == hardware_of(node) && hardware_of(node) != ("", ""))
    };
    let should_have =
        |node: &NodeInfo| sibling_of(node).is_some() || capacity(node, resource) > 0 || looks_equipped(node, resource);
    let lacking = cx.results.nodes_where(is_lacking).filter(|node| node.allocatable.get(resource) == 0);
    let suspect = lacking.unique_by(|node| hardware_of(node)).take(NODES_EXAMINED).find(|node| should_have(node));
    let node = suspect.unwrap_or(first);

    // That the system's nodes offer it is of no use to the pod.
    let is_kept = |node: &&NodeInfo| untolerated_on(cx, node).iter().any(|taint| taint.is_off_limits());
    if cx.cause == Cause::ResourceNotOffered || cx.cause == Cause::UntoleratedTaint && kinds.iter().all(is_kept) {
        state_cause(cx, out, shortage, offering.len());
        out.mark(Property::HasOwnNodes);
    } else if sibling_of(node).is_some() || capacity(node, resource) > 0 {
        out.clue(SIBLING_LACKS_RESOURCE, |f| {
            text!(f, "{} offers no {}, though it should have some.", f.node(&node.name), resource)
        });
    } else {
        return;
    }
    let is_nowhere = offering.is_empty();
    follow(cx, out, &Lack { resource, node, sibling: sibling_of(node), is_suspect: suspect.is_some(), is_nowhere });
}

/// Finds what should publish the resource on the node, and advises on that.
fn follow<'a>(cx: &RuleContext<'a>, out: &mut Recorder<'_>, lack: &Lack<'a, '_>) {
    let Lack { resource, node, sibling, is_suspect, is_nowhere } = *lack;
    let is_injected = from_admission(cx, out, resource);
    let fix = |out: &mut Recorder<'_>, advice: &dyn Fn(&Formatter<'_>) -> Text| {
        out.advise(Action::FixDevices, Rank::Mend, advice)
    };

    if let Some(class) = resource.name().strip_prefix("deviceclass.resource.kubernetes.io/") {
        fix(out, &|f| match cx.cluster.device_classes.named(&class.into()) {
            None => text!(
                f,
                "Install the driver that provides DeviceClass {}, or correct the name in the request.",
                public(class)
            ),
            Some(_) => text!(
                f,
                "Ask for DeviceClass {} through a ResourceClaim: a request can name a class only from Kubernetes 1.36.",
                public(class)
            ),
        });
    } else if let Some(managed) = platforms::managed_resource(resource.name()) {
        let machine = node.labels().get(INSTANCE_TYPE_LABEL);
        out.clue(RESOURCE_PUBLISHER, |f| text!(f, "It is published by {}.", managed.publisher));
        fix(out, &|f| {
            let machine = machine.filter(|name| f.may_name(name));
            text!(f, "{}{}", managed.advice, machine.map(|name| text!(f, " The node's type is {}.", name)))
        });
    } else if resource.is_huge_pages() {
        similar_resources(cx, out, resource, is_nowhere);
        out.add(HUGE_PAGES_UNRESERVED, |f| {
            text!(f, "A node offers {} only if the pages are reserved before its kubelet starts.", resource)
        });
        fix(out, &|f| {
            text!(f, "Reserve {} on the nodes and restart their kubelets, or request a size that they have.", resource)
        });
    } else if let count @ 1.. = capacity(node, resource) {
        out.clue(DEVICES_UNHEALTHY, |f| {
            text!(
                f,
                "{} has {} in its capacity, but none is allocatable: the devices are unhealthy.",
                f.node(&node.name),
                amount_of(resource, count)
            )
        });
        if !plugin(cx, out, node, resource, None, Agent::is_broken) {
            fix(out, &|f| {
                text!(
                    f,
                    "Find out why the devices of {} are unhealthy: read the device plugin's log and the kernel's, then reset or replace the node.",
                    f.node(&node.name)
                )
            });
        }
    } else if similar_resources(cx, out, resource, is_nowhere) {
        fix(out, &|f| {
            text!(
                f,
                "Request a resource that the nodes do offer, or set their device plugin up to publish {}.",
                resource
            )
        });
    } else if !is_suspect && let Some(group) = cx.scale_up.empty_group_with(resource.name()) {
        out.add(RESOURCE_OF_EMPTY_GROUP, |f| {
            text!(f, "{} seems to be there for it, and has no node now.", f.group("pool", pool_name(&group)))
        });
    } else if !is_nowhere && !is_suspect {
        fix(out, &|f| {
            text!(f, "Let the pod go to the nodes that offer {}, or add such nodes where it may run.", resource)
        });
    } else if !plugin(cx, out, node, resource, sibling, |_| true) {
        no_plugin(cx, out, resource, is_injected);
    }
}

fn hardware_of(node: &NodeInfo) -> (&str, &str) {
    (&node.pool, node.labels().get(INSTANCE_TYPE_LABEL).map_or("", Str::as_str))
}

fn capacity(node: &NodeInfo, resource: &Resource) -> i64 {
    resource.amount_in(&node.object.status.capacity).unwrap_or(0)
}

fn looks_equipped(node: &NodeInfo, resource: &Resource) -> bool {
    let (pool, machine) = hardware_of(node);
    let keys = node.labels().keys().chain(node.taints.iter().map(|(taint, _)| &taint.key)).map(Str::as_str);
    keys.chain([pool, machine]).any(|word| platforms::suggests_device(word, resource.name()))
}

fn state_cause(cx: &RuleContext<'_>, out: &mut Recorder<'_>, shortage: &Shortage, elsewhere: usize) {
    let Shortage { resource, requested, .. } = shortage;
    let wanted = amount_of(resource, *requested);
    let nodes = counted(cx.results.count(Cause::ResourceNotOffered), "node");
    out.add(NOT_OFFERED, |f| match elsewhere {
        0 => text!(f, "Needs {}, and no node offers any.", wanted),
        _ => text!(
            f,
            "Needs {}, which is not offered by the {} that the pod may use; {} it.",
            wanted,
            nodes,
            nodes_that(elsewhere, "elsewhere offers", "elsewhere offer")
        ),
    })
    .brief(|f| text!(f, "Needs {}, which its nodes do not offer.", wanted))
    .headline(|f| text!(f, "no {}node offers {}", when(elsewhere > 0, "eligible "), resource));
}

fn from_admission(cx: &RuleContext<'_>, out: &mut Recorder<'_>, resource: &Resource) -> bool {
    let has_it = |container: &Container| {
        [&container.resources.requests, &container.resources.limits]
            .iter()
            .any(|list| list.contains_key(resource.name()))
    };
    // The request may also be the whole pod's, or its overhead.
    let is_added =
        |origin: &Origin<'_>| cx.pod.spec.all_containers().any(has_it) && !origin.spec.all_containers().any(has_it);
    let Some(origin) = origin(cx).filter(|origin| !origin.may_be_newer && is_added(origin)) else { return false };
    out.add(RESOURCE_FROM_ADMISSION, |f| {
        text!(f, "The request is not in the template of {}: a webhook added it at admission.", origin.owner(f))
    })
    .weight(Some(Weight::ShowsWayOut));
    true
}

/// One that the pod requests as well is no substitute.
fn similar_resources(cx: &RuleContext<'_>, out: &mut Recorder<'_>, resource: &Resource, is_nowhere: bool) -> bool {
    let family = |name: &str| name.split(['/', '-']).next().map(str::to_owned);
    let offered = cx.cluster.nodes.iter().flat_map(|node| node.allocatable.iter()).map(|(each, _)| each);
    let offered = offered.filter(|each| is_nowhere && each.is_special() && cx.filters.requests().get(each) == 0);
    let is_alike =
        |name: &Str| family(name) == family(resource.name()) || similar::closest(resource.name(), [name]).is_some();
    let offered =
        offered.unique().map(|each| Str::new(each.name())).filter(is_alike).k_smallest(NAMES_SHOWN).collect_vec();
    if !offered.is_empty() {
        out.clue(SIMILAR_RESOURCES, |f| text!(f, "The nodes do offer {}.", listed(offered.iter().map(public))));
    }
    !offered.is_empty()
}

/// Nothing links a resource to its plugin, so this goes by name, or else by what differs from a sibling that offers it.
fn plugin<'a>(
    cx: &RuleContext<'a>,
    out: &mut Recorder<'_>,
    node: &'a NodeInfo,
    resource: &Resource,
    sibling: Option<&'a NodeInfo>,
    wanted: fn(&Agent<'a>) -> bool,
) -> bool {
    let words = [platforms::vendor_words(resource.name()), resource.name().split('/').skip(1).collect()].concat();
    let named = Agent::on_node(cx.cluster, node, &words, |set| set.mentions("plugin") && !set.mentions("csi"));
    let Some(plugin) = named.filter(wanted) else {
        let Some(agent) = sibling.and_then(|sibling| Agent::missing_beside(cx.cluster, node, sibling)) else {
            return false;
        };
        out.clue(DEVICE_PLUGIN, |f| {
            text!(f, "On that node {}. It runs on a like node that offers the resource.", f.agent(&agent))
        });
        out.advise(Action::FixDevices, Rank::Mend, |f| {
            text!(f, "{} It is probably what publishes {}.", f.agent_advice(&agent), resource)
        });
        return true;
    };
    let (labeller, is_running) = (plugin.labeller(cx.cluster, node), plugin.is_running());
    if let Some(labeller) = &labeller {
        out.clue(LABELLER_MISSING, |f| {
            text!(
                f,
                "The device plugin waits for a label from {}, which {}.",
                f.owner(&labeller.owner),
                f.agent_state(labeller)
            )
        });
    }
    let but = when(is_running, " but offers nothing: the node lacks the hardware or the driver");
    out.clue(DEVICE_PLUGIN, |f| {
        text!(f, "Its device plugin, {}, {}{}.", f.owner(&plugin.owner), f.agent_state(&plugin), but)
    })
    .brief(|f| text!(f, "Its device plugin {}{}.", f.agent_state(&plugin), but));
    out.advise(Action::FixDevices, Rank::Mend, |f| match &labeller {
        Some(labeller) => {
            text!(f, "{} It then labels the node, and the device plugin follows.", f.agent_advice(labeller))
        }
        None if is_running => text!(
            f,
            "Read the device plugin's log, and check that the nodes have the hardware and driver for {}.",
            resource
        ),
        None => text!(f, "{} It is the device plugin for {}.", f.agent_advice(&plugin), resource),
    });
    true
}

fn no_plugin(cx: &RuleContext<'_>, out: &mut Recorder<'_>, resource: &Resource, is_injected: bool) {
    let is_known = cx.cluster.are_daemon_sets_known();
    if is_known && !is_injected {
        out.clue(DEVICE_PLUGIN, |f| text!(f, "No DaemonSet looks like a device plugin for {}.", resource));
    }
    out.advise(Action::FixDevices, Rank::Mend, |f| match () {
        _ if is_injected => text!(f, "Find the webhook that adds {}. What it belongs to must also publish that on the nodes, or leave the pod alone.", resource),
        _ if is_known && platforms::suggests_device("gpu", resource.name()) => text!(f, "Install the device plugin for {}, on nodes that have the hardware.", resource),
        _ => text!(f, "Get {} published on the nodes: by its device plugin, its operator, or a patch of their status.", resource),
    });
}
