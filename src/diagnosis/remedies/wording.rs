//! What a replayed remedy does, and what it costs.

use itertools::Itertools;

use crate::{
    cluster::Cluster,
    diagnosis::filter_results::NodeRef,
    diagnosis::remedies::{Change, Edit, Size},
    k8s::{Kind, Pod},
    text::{self, Formatter, Text, amount, amount_of, exact, noun, pod_label, port, public, toleration, when},
};

pub struct RemedyWriter<'a> {
    pub formatter: &'a Formatter<'a>,
    pub cluster: &'a Cluster,
    pub pod: &'a Pod,
}

impl<'a> std::ops::Deref for RemedyWriter<'a> {
    type Target = Formatter<'a>;

    fn deref(&self) -> &Self::Target {
        self.formatter
    }
}

fn sentence(words: &str) -> String {
    public(words).sentence().into()
}

fn listed(items: impl IntoIterator<Item = String>) -> String {
    text::listed(items.into_iter().map(public)).into()
}

impl RemedyWriter<'_> {
    fn kind_of(&self, place: &NodeRef) -> Text {
        self.like(&place.pool, &place.node)
    }

    pub fn changes(&self, changes: &[Change]) -> String {
        sentence(&format!("{}.", changes.iter().map(|change| self.change(change)).join(", and ")))
    }

    pub fn cost(&self, changes: &[Change]) -> String {
        let recreates_pod = changes.iter().any(|change| match change {
            Change::Pod(edit) => *edit != Edit::LiftGates,
            _ => matches!(change, Change::RuntimeClass { .. }),
        });
        let recreating = (recreates_pod && !self.pod.is_hypothetical()).then(|| self.cost_of_recreating(self.pod));
        let costs = changes.iter().filter_map(|change| self.cost_of(change)).chain(recreating);
        sentence(&costs.map(|cost| sentence(&cost)).unique().join(" "))
    }

    /// Whether the change can be spelled out for the audience, as a step or a command.
    pub fn may_spell_out(&self, change: &Change) -> bool {
        match change {
            Change::Pod(Edit::Tolerate { taint, .. }) => self.may_name_taint(taint),
            Change::Pod(Edit::Reselect { to, .. }) | Change::RuntimeClass { to, .. } => self.may_name_requirement(to),
            Change::Pod(Edit::Retopologize { to, .. }) => self.may_name(to),
            Change::Pod(Edit::WidenAffinity { namespace, .. }) => self.may_see_into(namespace),
            Change::Pod(_) | Change::Preempt(_) => true,
            Change::Shrink { pod, .. }
            | Change::Sibling { pod, .. }
            | Change::Evict { pod, .. }
            | Change::Rollout { old: pod, .. } => self.may_see_into(&pod.shared.namespace),
            Change::AddNode { like: place, .. } | Change::Resize { place, .. } => self.may_name(&place.node),
            Change::Uncordon { node } => self.may_name(node),
        }
    }

    fn change(&self, change: &Change) -> String {
        match change {
            Change::Pod(edit) => self.edit(edit),
            Change::RuntimeClass { name, from, to } => {
                format!("change {} to {} in RuntimeClass {name}", self.requirement(from), self.requirement(to))
            }
            Change::Shrink { pod, edits, .. } => {
                let cuts = edits.iter().filter_map(|edit| match edit {
                    Edit::Requests { resource, from, to, .. } => {
                        Some(format!("from {} to {}", amount_of(resource, *from), exact(resource, *to)))
                    }
                    _ => None,
                });
                format!("lower the request of {} {}", self.other_pod(pod), listed(cuts))
            }
            Change::Sibling { pod, .. } => format!("replace {}, which still has the old rule", self.other_pod(pod)),
            Change::Evict { pod, .. } => format!("move {} off {}", self.other_pod(pod), self.node(&pod.node)),
            Change::Rollout { deployment, .. } => {
                format!("set maxUnavailable to 1 in Deployment {deployment}, so that an old pod stops first")
            }
            Change::Preempt(preemption) => {
                format!(
                    "let the scheduler evict pods of lower priority, such as {}",
                    self.other_pods(&preemption.victims)
                )
            }
            Change::AddNode { like, sizes } if sizes.is_empty() => format!("add a node {}", self.kind_of(like)),
            Change::AddNode { like, sizes } => {
                format!("add a larger node {} that allocates {}", self.kind_of(like), listed(sizes.iter().map(size)))
            }
            Change::Resize { place, sizes } => {
                format!("enlarge {} to allocate {}", self.node(&place.node), listed(sizes.iter().map(size)))
            }
            Change::Uncordon { node } => format!("uncordon {}", self.node(node)),
        }
    }

    fn edit(&self, edit: &Edit) -> String {
        match edit {
            Edit::Requests { resource, to, cuts, is_typo, .. } => {
                let verb = if *is_typo { "correct the request to" } else { "request at most" };
                let shares =
                    cuts.iter().filter_map(|cut| Some(format!("{} in {}", cut.request, cut.container.as_ref()?)));
                let is_obvious = self.pod.spec.all_containers().count() == 1
                    && cuts.iter().all(|cut| resource.amount(cut.request) == *to);
                let shares = if is_obvious { String::new() } else { listed(shares) };
                let shares = if shares.is_empty() { shares } else { format!(" ({shares})") };
                format!("{verb} {} {}{shares}", exact(resource, *to), noun(resource))
            }
            Edit::Tolerate { taint, replaces: None } => format!("tolerate {}", self.taint(taint)),
            Edit::Tolerate { taint, replaces: Some(old) } => {
                format!("correct the toleration {} to match {}", toleration(old), self.taint(taint))
            }
            Edit::Reselect { from, to } => {
                format!("change the selector {} to {}", self.requirement(from), self.requirement(to))
            }
            Edit::Relabel { from, to, .. } => {
                format!("change {} to {} in the pod affinity term", pod_label(from), pod_label(to))
            }
            Edit::Unselect(wanted) => format!("drop the requirement {}", self.requirement(wanted)),
            Edit::SoftenSpread { key } => {
                format!("set whenUnsatisfiable to ScheduleAnyway in the spread by {}", self.scope(key))
            }
            Edit::HonorTaints { key } => format!("set nodeTaintsPolicy to Honor in the spread by {}", self.scope(key)),
            Edit::LowerMinDomains { key, to } => {
                format!("lower minDomains to {to} in the spread by {}", self.scope(key))
            }
            Edit::Retopologize { from, to } => format!("change the topologyKey {from} to {}", self.word(to)),
            Edit::SoftenAffinity { is_anti, key, .. } => {
                let rule = if *is_anti { "anti-affinity" } else { "affinity" };
                format!("make the pod {rule} by {} preferred, not required", self.scope(key))
            }
            Edit::WidenAffinity { namespace, .. } if self.may_see_into(namespace) => {
                format!("add {namespace} to the namespaces of the pod affinity term")
            }
            Edit::WidenAffinity { .. } => "add the other pod's namespace to the pod affinity term".to_owned(),
            Edit::DropHostPort(held) => format!("give up {}", port(held)),
            Edit::Priority { class } => format!("give the pod PriorityClass {class}"),
            Edit::LiftGates => "remove the scheduling gates, if whatever set them is gone".to_owned(),
            Edit::Scheduler(name) => format!("set schedulerName to {name}"),
            Edit::Claim { from, to } => format!("use claim {to} in place of {from}"),
        }
    }

    fn cost_of(&self, change: &Change) -> Option<String> {
        Some(match change {
            Change::Pod(edit) => return cost_of_edit(edit),
            Change::RuntimeClass { .. } => "Every new pod of the RuntimeClass gets the new selector.".to_owned(),
            Change::Shrink { pod, .. } => {
                let pod = pod.to_pod();
                let outage = when(
                    self.deployment_that_only_surges(&pod).is_some(),
                    " Its maxUnavailable must become 1: there is no room for a surge.",
                );
                format!("That pod may need what it requests. {}{outage}", self.cost_of_recreating(&pod))
            }
            Change::Evict { pod, .. } if pod.shared.owner.is_none() => {
                format!("With no controller, {} is gone for good.", self.other_pod(pod))
            }
            Change::Evict { .. } => "An evicted pod is interrupted, and its replacement will want room too.".to_owned(),
            Change::Sibling { .. } => "A running replica stops before its replacement starts.".to_owned(),
            Change::Rollout { .. } => "One replica is down during each rollout.".to_owned(),
            Change::Preempt(_) => "The evicted pods are interrupted, and will want room elsewhere.".to_owned(),
            Change::AddNode { sizes, .. } if sizes.is_empty() => "One more machine to pay for.".to_owned(),
            Change::AddNode { .. } => "A larger machine to pay for.".to_owned(),
            Change::Resize { .. } => {
                "A larger machine to pay for, and resizing usually restarts the node's pods.".to_owned()
            }
            Change::Uncordon { .. } => "Someone cordoned it: check that its maintenance is over.".to_owned(),
        })
    }

    fn cost_of_recreating(&self, pod: &Pod) -> String {
        let top = self.cluster.workload_of(pod);
        let name = self.owner(&top);
        match top.known_kind() {
            Some(Kind::Pod) => "The pod must be deleted and recreated.".to_owned(),
            Some(Kind::Job | Kind::CronJob) => "The Job must be recreated, and starts over.".to_owned(),
            _ if self.cluster.workload(&top).is_some_and(|workload| workload.spec.paused) => {
                format!("Nothing happens until {name} is resumed.")
            }
            Some(kind) if kind.makes_pods() => format!("Every pod of {name} is replaced."),
            _ => format!("The change belongs in {name}, which manages the pod."),
        }
    }
}

fn cost_of_edit(edit: &Edit) -> Option<String> {
    Some(match edit {
        Edit::Requests { resource, from, to, is_typo: false, .. } => {
            format!("The pod is guaranteed {} less, which it may need.", amount_of(resource, from - to))
        }
        Edit::Tolerate { replaces: None, .. } => "The taint may be there to keep such pods off.".to_owned(),
        Edit::Unselect(_) => "The pod may land on nodes that lack what it was selecting.".to_owned(),
        Edit::SoftenSpread { .. } | Edit::LowerMinDomains { .. } | Edit::SoftenAffinity { is_anti: true, .. } => {
            "Pods may crowd together, and then fail together.".to_owned()
        }
        Edit::SoftenAffinity { .. } => "The pod may land far from the pods that it wants to be near.".to_owned(),
        Edit::DropHostPort(_) => "Clients of the node's port will no longer reach the pod.".to_owned(),
        Edit::LiftGates => "The pod skips whatever the gate was waiting for.".to_owned(),
        Edit::Claim { to, .. } => format!("The pod gets the data in claim {to}: check that it is the right one."),
        _ => return None,
    })
}

/// What the node must allocate, the sum behind it, and the machine to buy.
fn size(Size { resource, allocatable, requested, daemon_requests, neighbours, reserve }: &Size) -> String {
    let parts = [(requested, "this pod"), (neighbours, "the others"), (daemon_requests, "DaemonSets")];
    let parts = parts
        .iter()
        .filter(|(share, _)| **share > 0)
        .map(|(share, whom)| format!("{} for {whom}", amount(resource, **share)));
    let parts = parts.collect_vec();
    let sum = (parts.len() > 1).then(|| parts.join(" + "));
    let machine = (*reserve > 0).then(|| {
        format!(
            "with the system's {}, a machine of about {}",
            amount(resource, *reserve),
            amount(resource, allocatable.saturating_add(*reserve))
        )
    });
    let aside = sum.into_iter().chain(machine).join("; ");
    format!(
        "at least {}{}",
        amount_of(resource, *allocatable),
        if aside.is_empty() { aside } else { format!(" ({aside})") }
    )
}
