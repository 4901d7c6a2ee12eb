//! A sentence or two for each finding.

use itertools::Itertools;

use super::{
    Formatter,
    amounts::{amount, amount_of, noun},
    names::{pod_label, selected_by, shown, toleration},
    phrases::{gate_owner, needs, offers, part_name, refusal, sum, unsuited},
    text::{all, clipped, counted, listed, nodes_that, sentence, when},
    uncertainties,
};
use crate::{
    cluster::Version,
    diagnosis::finding::Finding,
    k8s::{DEFAULT_SCHEDULER, NODE_NAME_FIELD},
    scheduler::Blocker,
};

const MAX_EXPRESSION_BYTES: usize = 200;

impl Formatter<'_> {
    pub fn finding(&self, finding: &Finding) -> String {
        sentence(&match finding {
            Finding::Fits { node, fitting, sums } => {
                let others = if *fitting > 1 { format!("{fitting} nodes, such as ") } else { String::new() };
                let sums = sums.iter().map(sum).join("; ");
                format!("The pod fits on {others}{}{}{sums}.", self.node(node), when(!sums.is_empty(), ": "))
            }
            Finding::NoNodes => "The cluster has no nodes.".to_owned(),
            Finding::Refused(why) => format!("The API server would refuse this pod: {}.", refusal(why)),
            Finding::Unverifiable(uncertainty) => {
                format!("Cannot tell: {}. {}", uncertainties::lack(uncertainty), uncertainties::cure(uncertainty))
            }
            Finding::Rejected(blocker) => format!("{}.", self.blocker(blocker)),
            Finding::Gated { gates } => {
                format!("Held by scheduling gate {}, until {} lifts it.", listed(gates), gate_owner(gates))
            }
            Finding::QueueHolds { workload, condition } => {
                format!("Kueue has not admitted Workload {workload}: {}.", self.condition(condition))
            }
            Finding::Preempting { node, victims } => {
                format!("Promised {}, and waits for {} to leave it.", self.node(node), self.other_pods(victims))
            }
            Finding::NewerFeature { feature, server } => format!(
                "The server runs {server} and podfit knows the rules up to {}. It did not judge {}.",
                Version::NEWEST_KNOWN,
                uncertainties::feature(*feature)
            ),
            Finding::Blocked { blocker, node, count, eligible } => self.blocked(blocker, node, *count, *eligible),
            Finding::AlsoBlocked { blocker, node } => {
                format!("Also in the way on {}: {}.", self.that_node(node), self.blocker(blocker))
            }
            Finding::RoomElsewhere { blocker, node, count } => {
                let which = if *count > 1 { format!("{count} other nodes, such as ") } else { String::new() };
                let node = if self.may_name(node) { self.node(node) } else { "another node".to_owned() };
                let subject = when(matches!(blocker, Blocker::Cordoned | Blocker::Taint(..)), "it is ");
                format!("There is room on {which}{node}, but {subject}{}.", self.blocker(blocker))
            }

            Finding::SchedulerSilent { name } if name == DEFAULT_SCHEDULER => {
                format!("The pod fits, but {name} has given no verdict: it is down, stuck or far behind.")
            }
            Finding::SchedulerSilent { name } => {
                format!(
                    "The pod asks for scheduler {name}, which has given no verdict: nothing seems to answer to that name."
                )
            }
            Finding::SimilarScheduler { name, meant } => {
                format!("The schedulerName {name} looks like a typo for {meant}.")
            }
            Finding::SchedulerFailed { message } => {
                format!("The scheduler's attempt ended in an error{}.", self.quote(message))
            }
            Finding::ForeignReasons { reasons } => {
                format!("An extender or a custom plugin refuses the pod{}.", self.quote(&reasons.join("; ")))
            }
            Finding::SchedulerRefuses { node, sum: Some(disputed) } => format!(
                "The scheduler says Insufficient {}, but the pod fits on {}: {}.",
                disputed.resource.name(),
                self.node(node),
                sum(disputed)
            ),
            Finding::SchedulerRefuses { node, sum: None } => {
                format!("The scheduler refuses the pod, but it passes every default filter on {}.", self.node(node))
            }
            Finding::SchedulerViewStale => {
                "Suspect the scheduler's cache, a sick etcd or a custom profile, not the pod.".to_owned()
            }

            Finding::NodesFull { shortages, place, eligible } => {
                let closest = match *eligible {
                    1 => format!("the only eligible node{}", self.aside(&place.node)),
                    _ => format!("the closest of {eligible} eligible nodes{}", self.aside(&place.node)),
                };
                match shortages.as_slice() {
                    [only] if only.resource.is_pod_slots() => {
                        format!("All {} pod slots are taken on {closest}.", only.allocatable)
                    }
                    _ => format!(
                        "Needs {}; {closest} has {} free.",
                        needs(shortages, |each| each.free),
                        offers(shortages, |each| each.free)
                    ),
                }
            }
            Finding::RequestTooLarge { shortages, place, .. } => {
                let (needs, offers) = (needs(shortages, |each| each.room), offers(shortages, |each| each.room));
                format!("Needs {needs}; an empty node {} has {offers}.", self.kind_of(place))
            }
            Finding::AlsoShort { resource, nodes } => {
                format!("Among the others, {} short of {}.", nodes_that(*nodes, "is", "are"), noun(resource))
            }
            Finding::RequestParts { resource, total, parts, runtime_class } => {
                let parts = parts.iter().map(|(part, share)| format!("{share} for {}", part_name(part, runtime_class)));
                format!("The request of {} is {}.", amount_of(resource, *total), listed(parts))
            }
            Finding::LimitRangeDefault { range, resource, containers, amount } => format!(
                "The request of {amount} {} in container {} is the default of LimitRange {range}.",
                noun(resource),
                listed(containers)
            ),
            Finding::RequestFromLimit { container, resource, amount } => format!(
                "Container {container} sets a {} limit and no request, so it requests the whole limit of {amount}.",
                noun(resource)
            ),
            Finding::DiffersFromTemplate { container, resource, actual, template, owner } => format!(
                "Container {container} requests {actual} {}, but the template of {} says {}: a webhook or a vertical \
                 autoscaler changed it at admission, or the template has changed since.",
                noun(resource),
                self.owner(owner),
                template.map_or("nothing".to_owned(), |amount| amount.to_string())
            ),
            Finding::InjectedContainer { container, resource, amount } => {
                format!(
                    "Container {container} is not in the template. It was added at admission, with {amount} {}.",
                    noun(resource)
                )
            }
            Finding::UnitSlip { container, resource, written, meant } => format!(
                "Container {container} requests {written} {}{}: probably {meant} was meant.",
                noun(resource),
                when(written < meant, ", where m means thousandths of a byte")
            ),
            Finding::Fragmented { resource, total, largest, nodes } => format!(
                "In all, {} is free, but spread over {nodes} nodes: the most on one is {}.",
                amount_of(resource, *total),
                amount(resource, *largest)
            ),
            Finding::LargestNeighbours { node, resource, allocatable, pods } => {
                let takers = pods
                    .iter()
                    .map(|(pod, taken)| format!("{} takes {}", self.other_pod(pod), amount(resource, *taken)));
                format!("Of the {} on {}, {}.", amount_of(resource, *allocatable), self.that_node(node), listed(takers))
            }
            Finding::DaemonSetOverhead { resource, taken, allocatable } => format!(
                "DaemonSet and static pods take {} of the {} that such a node allocates.",
                amount(resource, *taken),
                amount_of(resource, *allocatable)
            ),
            Finding::RoomPromised { node, pods } => {
                format!(
                    "Room on {} is promised to {}, after a preemption.",
                    self.that_node(node),
                    self.other_pods(pods)
                )
            }
            Finding::PreemptionPossible(preemption) => format!(
                "Preemption can make room, for example by evicting {} from {}{}.",
                self.other_pods(&preemption.victims),
                self.node(&preemption.node),
                when(preemption.budgets_broken > 0, ", against a PodDisruptionBudget")
            ),
            Finding::PreemptionUseless { priority, is_disabled: true } => {
                format!("The pod has priority {priority}, but evicts nothing: its preemptionPolicy is Never.")
            }
            Finding::PreemptionUseless { priority, .. } => {
                format!(
                    "Preemption does not help: on the closest nodes, evicting every pod below priority {priority} makes no room."
                )
            }
            Finding::NeighbourLeaving { node, pods } => {
                format!("There will be room on {} after the termination of {}.", self.node(node), self.other_pods(pods))
            }
            Finding::NeighbourStuck { node, pod } => format!(
                "The room on {} is held by {}, which is stuck terminating: look at its finalizers and the kubelet.",
                self.node(node),
                self.other_pod(pod)
            ),

            Finding::NothingMatches { wanted, .. } if wanted.key == NODE_NAME_FIELD => {
                format!("No node matches {}.", self.requirement(wanted))
            }
            Finding::NothingMatches { wanted, actual } => {
                let actual = match actual.as_slice() {
                    [] => "; none has that label at all".to_owned(),
                    _ if self.is_redacted() => String::new(),
                    values => format!("; the nodes have {}", listed(values.iter().map(|value| shown(value)))),
                };
                format!("No node matches {}{actual}.", self.requirement(wanted))
            }
            Finding::MatchOnlyApart(parts) => {
                let parts = parts
                    .iter()
                    .map(|(wanted, nodes)| format!("{} ({})", self.requirement(wanted), counted(*nodes, "node")));
                format!("No one node matches the whole selector: {}.", listed(parts))
            }
            Finding::NoUsableTerm => {
                "No term of the required node affinity can match: each is empty or malformed.".to_owned()
            }
            Finding::NearMiss { meant, nodes, .. } if self.may_name_requirement(meant) => {
                format!("Probably {} was meant, which {}.", self.requirement(meant), nodes_that(*nodes, "has", "have"))
            }
            Finding::NearMiss { typed, nodes, .. } => {
                format!(
                    "Probably {} is mistyped: {} nearly that label.",
                    self.requirement(typed),
                    nodes_that(*nodes, "has", "have")
                )
            }
            Finding::SelectorFromRuntimeClass { class, key } => {
                format!("The selector on {key} comes from RuntimeClass {class}.")
            }
            Finding::NamesEmptyGroup { group } => {
                format!(
                    "The selector is no typo: it suits {}, which has no such node now.",
                    self.group("node group", group)
                )
            }
            Finding::RoomOutsideSelector { nodes } => {
                format!("{} room for the pod, but outside its node selector.", nodes_that(*nodes, "has", "have"))
            }
            Finding::Untolerated { taints, place, nodes } => {
                let taints = listed(taints.iter().map(|taint| self.taint(taint)).dedup());
                match *nodes {
                    1 => format!(
                        "The only node that suits the pod{} has {taints}, which it does not tolerate.",
                        self.aside(&place.node)
                    ),
                    _ => format!(
                        "The pod does not tolerate the taints of {} nodes that suit it. Those {} have {taints}.",
                        all(*nodes),
                        self.kind_of(place)
                    ),
                }
            }
            Finding::TolerationMisses { toleration: near, taint } => {
                let wrong = match () {
                    _ if near.key != taint.key => "key",
                    _ if !near.effect.is_empty() && near.effect != taint.effect => "effect",
                    _ => "value",
                };
                format!("The toleration {} has the wrong {wrong}.", toleration(near))
            }
            Finding::NodeCondition { node, condition } => {
                format!("{} reports {}.", self.that_node(node), self.condition(condition))
            }
            Finding::NodeStarting { node } => {
                format!("{} has only just joined, and can take the pod once it is ready.", self.node(node))
            }

            Finding::RolloutBlocked { deployment, old, .. } => format!(
                "The rollout of {deployment} blocks itself: old {} may not stop until this one is ready.",
                self.other_pod(old)
            ),
            Finding::HostNetwork => {
                "The pod uses hostNetwork, so each of its container ports is a host port.".to_owned()
            }
            Finding::WhoseRule { owner: None, selector, key } => {
                format!("The rule is the pod's own: never {} as {}.", self.beside(key), selected_by(selector.as_ref()))
            }
            Finding::WhoseRule { owner: Some(owner), selector, key } => {
                let whom = if self.may_see_into(&owner.key.namespace) {
                    selected_by(selector.as_ref())
                } else {
                    "pods like this".to_owned()
                };
                format!(
                    "The rule is not this pod's. It belongs to {}: never {} as {whom}.",
                    self.owner(owner),
                    self.beside(key)
                )
            }
            Finding::DomainCounts { key, counts, domains } => {
                let more =
                    if *domains > counts.len() { format!(" (the emptiest of {domains})") } else { String::new() };
                let counts = counts.iter().map(|(domain, count)| format!("{count} in {}", self.word(domain)));
                format!("Matching pods by {}{more}: {}.", self.scope(key), listed(counts))
            }
            Finding::EmptyDomainUnusable { key, domain, blocker, .. } => format!(
                "{} holds the minimum down and cannot take the pod: {}.{}",
                self.domain(key, domain),
                self.blocker(blocker),
                when(matches!(blocker, Blocker::Taint(..)), " Tainted nodes count unless nodeTaintsPolicy is Honor.")
            ),
            Finding::TooFewDomains { key, domains, wanted } => format!(
                "The constraint has minDomains {wanted}, and there are only {domains} by {}, so the minimum counts as 0.",
                self.scope(key)
            ),
            Finding::SimilarTopologyKey { key, meant } => {
                format!("No node has the topologyKey {key}; probably {} was meant.", self.word(meant))
            }
            Finding::NoCompanion { selector, terms: 1 } => {
                format!("The pod must run near {}, and no such pod is on any node.", selected_by(selector.as_ref()))
            }
            Finding::NoCompanion { terms, .. } => {
                format!("One and the same pod must meet all {terms} affinity terms, and none does.")
            }
            Finding::SimilarCompanion { pod, typed, meant, .. } => format!(
                "The affinity asks for {}; probably {} was meant, which {} has.",
                pod_label(typed),
                pod_label(meant),
                self.other_pod(pod)
            ),
            Finding::CompanionOutOfScope { pod, .. } => {
                format!("The labels match {}, but the affinity term does not cover its namespace.", self.other_pod(pod))
            }
            Finding::CompanionWaiting { pod } => {
                format!("It must run near {}, which is itself unscheduled.", self.object("pod", pod))
            }
            Finding::CompanionElsewhere { pod } => {
                format!(
                    "It must run near {}, on {}, where something else blocks it.",
                    self.other_pod(pod),
                    self.node(&pod.node)
                )
            }

            Finding::AwaitingProvisioner { claim, node, provisioner } => {
                format!(
                    "The scheduler chose {}, and volume claim {claim} waits for {provisioner} to make its volume.",
                    self.node(node)
                )
            }
            Finding::SimilarClaim { meant, .. } => format!("Probably claim {meant} was meant."),
            Finding::ClaimInOtherNamespace { claim } => {
                format!(
                    "A pod can use only its own namespace's claims, so {} does not count.",
                    self.object("claim", claim)
                )
            }
            Finding::StorageClasses { names, .. } if names.is_empty() => "The cluster has no storage class.".to_owned(),
            Finding::StorageClasses { names, default } => {
                format!(
                    "The storage classes are {}; {} is the default.",
                    listed(names),
                    default.as_deref().unwrap_or("none")
                )
            }
            Finding::SimilarStorageClass { meant, .. } => format!("Probably storage class {meant} was meant."),
            Finding::Provisioner { class, provisioner, is_registered } => format!(
                "Class {class} is provisioned by {provisioner}{}.",
                when(*is_registered == Some(false), ", which is not registered as a CSI driver on any node")
            ),
            Finding::ClaimEvent { claim, reason, message } => {
                format!("The last event of claim {claim} is {reason}{}.", self.quote(message))
            }
            Finding::VolumeUnsuited { volume, mismatch } => {
                format!("{} {}.", self.group("volume", volume), unsuited(mismatch))
            }
            Finding::VolumeOutOfReach { volume, place } => {
                format!("{} would suit, but is tied to {}.", self.group("volume", volume), self.volume_place(place))
            }
            Finding::VolumeWantedTwice { volume, rival } => {
                format!("{} would suit, but the pod's claim {rival} takes it.", self.group("volume", volume))
            }
            Finding::VolumesOnOffer { class, sizes, taken, wanted } => {
                let class = if class.is_empty() { "without a class".to_owned() } else { format!("of class {class}") };
                let wanted = wanted.map(|size| format!("; the claim wants {size}")).unwrap_or_default();
                match sizes.as_slice() {
                    [] => format!("No volume {class} is free ({taken} taken){wanted}."),
                    _ => format!("The largest free volumes {class} have {}{wanted}.", listed(sizes)),
                }
            }
            Finding::VolumeConflict(places) => {
                format!("No node that the pod may use can reach its storage: {}.", self.volume_places(places))
            }
            Finding::ConfinedByVolume(places) => format!("Other nodes are of no use: {}.", self.volume_places(places)),
            Finding::AllowedTopologies { class, allowed } => {
                format!("Class {class} provisions only in {}.", self.requirements(allowed))
            }

            Finding::NotOffered { resource, requested, elsewhere: 0, .. } => {
                format!("Needs {}, and no node offers any.", amount_of(resource, *requested))
            }
            Finding::NotOffered { resource, requested, candidates, elsewhere } => format!(
                "Needs {}, which is not offered by the {} that the pod may use; {} it.",
                amount_of(resource, *requested),
                counted(*candidates, "node"),
                nodes_that(*elsewhere, "elsewhere offers", "elsewhere offer")
            ),
            Finding::SimilarResources { offered } => format!("The nodes do offer {}.", listed(offered)),
            Finding::DevicePlugin { resource, state } => self.device_plugin(resource, state),
            Finding::HugePagesUnreserved { resource } => {
                format!("A node offers {} only if the pages are reserved before its kubelet starts.", resource.name())
            }
            Finding::DeviceSelectors { claim, expressions } => {
                let expressions = expressions.iter().map(|each| format!("`{}`", clipped(each, MAX_EXPRESSION_BYTES)));
                format!("Device claim {claim} selects by {}.", listed(expressions))
            }
            Finding::DevicesOnOffer { capacities } => {
                format!(
                    "The largest devices there have {}.",
                    listed(capacities.iter().map(|(name, size)| format!("{size} {name}")))
                )
            }
            Finding::DevicesHeld { claims } => {
                format!(
                    "The devices are held by {}.",
                    listed(claims.iter().map(|claim| self.object("claim", claim)).dedup())
                )
            }
            Finding::SimilarDeviceName { name, meant } => format!("The name {name} looks like a typo for {meant}."),
        })
    }
}
