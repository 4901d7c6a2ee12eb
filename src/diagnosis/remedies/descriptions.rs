//! What a remedy does, in words. They name every change that its command makes.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;

use super::{Printer, manager::Manager, patch};
use crate::{
    cluster::NodeInfo,
    k8s::{Pod, Requirement, ZONE_LABEL},
    proof::Proof,
    simulation::{Edit, FreshNodes, Operation, Size, Successor, successor_of},
    text::{
        Text, amount, amount_of, exact, listed, noun, own, pod_label, port, public, separated, text, toleration, when,
        with_unit,
    },
};

const FIELDS_NAMED: usize = 3;
const MAX_VALUE_BYTES: usize = 160;

impl Printer<'_> {
    pub fn description(&self, operations: &[Operation], proof: &Proof) -> Text {
        let f = self.f;
        let is_same_kind = |a: &Operation, b: &Operation| match (a, b) {
            (Operation::AddNodes { like: a, sizes, .. }, Operation::AddNodes { like: b, sizes: others, .. }) => {
                a.node_type == b.node_type && sizes == others
            }
            (Operation::Uncordon(_), Operation::Uncordon(_))
            | (Operation::ResizeNode { .. }, Operation::ResizeNode { .. }) => true,
            // A CronJob and its Job get the same edits.
            (Operation::EditTemplate { edits, .. }, Operation::EditTemplate { edits: others, .. }) => edits == others,
            _ => false,
        };
        let clauses =
            operations.chunk_by(is_same_kind).map(|alike| self.clause(alike)).filter(|clause| !clause.is_empty());
        let mut clauses = clauses.unique_by(Text::to_string).collect_vec();
        let mut description = if clauses.len() > 2
            && let Some(last) = clauses.pop()
        {
            text!(f, "{}; and {}.", separated(clauses, "; "), last).sentence()
        } else {
            text!(f, "{}.", separated(clauses, ", and ")).sentence()
        };
        if proof.needs_retry() {
            description = description.then(&"Once the old pods have gone, delete the new ones that still wait.".into());
        }
        if let Some(places) = proof.places
            && places < proof.waiting
        {
            description = description.then(&text!(f, "That places only {} of the {} pods.", places, proof.waiting));
        }
        let source = operations.iter().find_map(|operation| self.where_to_edit(operation));
        description.then(&source.unwrap_or_default())
    }

    fn clause(&self, alike: &[Operation]) -> Text {
        let f = self.f;
        match &alike[0] {
            Operation::AddNodes { like, sizes, .. } => self.additions(alike, like, sizes),
            Operation::ResizeNode { .. } => {
                let resize = |each: &Operation| {
                    let Operation::ResizeNode { node, sizes } = each else { return None };
                    let sizes = listed(sizes.iter().map(|size| self.size(size, alike.len() == 1)));
                    Some(text!(f, "{} to allocate {}", f.node(&node.name), sizes))
                };
                text!(f, "enlarge {}", listed(alike.iter().filter_map(resize).dedup()))
            }
            Operation::Uncordon(_) => {
                let nodes = alike
                    .iter()
                    .filter_map(|each| if let Operation::Uncordon(node) = each { Some(f.node(node)) } else { None });
                text!(f, "uncordon {}", listed(nodes.dedup()))
            }
            Operation::Evict { pods, cordon: Some(node) } => {
                let pace = when(pods.len() > 1, ", one at a time");
                let until = match pods.len() {
                    _ if pods.iter().any(|pod| successor_of(self.cluster, &pod.shared) == Successor::None) => {
                        "meanwhile"
                    }
                    1 => "until it runs elsewhere",
                    _ => "until they run elsewhere",
                };
                text!(f, "evict {} from {}{}, with the node cordoned {}", f.other_pods(pods), f.node(node), pace, until)
            }
            Operation::Evict { pods, .. } => text!(f, "evict {}, which still has the old rule", f.other_pods(pods)),
            Operation::EditTemplate { example, edits, .. } if self.is_own(example) => self.edits(example, edits),
            Operation::EditTemplate { owner, example, edits } if example.spec.node_name.is_empty() => {
                text!(f, "in {}, {}", f.owner(owner), self.edits(example, edits))
            }
            Operation::EditTemplate { owner, edits, .. } => {
                let cuts = edits.iter().filter_map(|edit| match edit {
                    Edit::Requests { resource, from, to, .. } => Some(text!(
                        f,
                        "from {} to {}{}",
                        amount_of(resource, *from),
                        exact(resource, *to),
                        with_limit(edit)
                    )),
                    _ => None,
                });
                text!(f, "lower the request of {} {}", f.owner(owner), listed(cuts))
            }
            Operation::AllowUnavailable { deployment, pods } => {
                text!(f, "set maxUnavailable to {} in {}, so that an old pod stops first", *pods, f.owner(deployment))
            }
            Operation::Recreate { pods, edits } => {
                let names = listed(pods.iter().map(|pod| f.object("pod", &pod.metadata.key())));
                let names = when(self.pod.is_none(), text!(f, "in {}, ", names));
                text!(f, "{}{}", names, pods.first().map(|pod| self.edits(pod, edits)))
            }
            Operation::DeleteWaiting(pods) => {
                text!(f, "delete the waiting {}", listed(pods.iter().map(|pod| f.object("pod", pod))))
            }
            Operation::LiftGates(_) => self.edit(&Pod::default(), &Edit::LiftGates),
            Operation::EditRuntimeClass { name, from, to } => {
                text!(f, "change {} to {} in RuntimeClass {}", f.requirement(from), f.requirement(to), public(name))
            }
            Operation::RaiseQuota { quota, hard } => {
                let values = listed(hard.iter().map(|(entry, value)| text!(f, "{} to {}", own(entry), *value)));
                text!(f, "in {}, raise {}", f.object("ResourceQuota", quota), values)
            }
        }
    }

    /// Nodes of one kind, by zone where the cluster has several.
    fn additions(&self, alike: &[Operation], first: &NodeInfo, sizes: &[Size]) -> Text {
        let f = self.f;
        let mut added = Vec::new();
        for operation in alike {
            if let Operation::AddNodes { like, count, .. } = operation {
                added.push((like, *count));
            }
        }
        let total: usize = added.iter().map(|(_, count)| count).sum();
        let larger = when(!sizes.is_empty(), "larger ");
        let nodes = if total == 1 { text!(f, "a {}node", larger) } else { text!(f, "{} {}nodes", total, larger) };
        let is_pool_mixed = self.cluster.nodes.summary().has_other_sizes_beside(first);
        let example = when(
            is_pool_mixed && !first.pool.is_empty() && f.may_name(&first.pool) && f.may_name(&first.name),
            text!(f, " like {}", first.name),
        );
        let allocate = if total == 1 { "allocates" } else { "allocate" };
        let amounts = listed(sizes.iter().map(|size| self.size(size, true)));
        let size = when(!sizes.is_empty(), text!(f, " that {} {}", allocate, amounts));
        let mut by_zone = BTreeMap::new();
        for (node, count) in &added {
            *by_zone.entry(node.zone().filter(|zone| f.may_name(zone))).or_insert(0_usize) += count;
        }
        let has_zones = self.cluster.nodes.domains(&ZONE_LABEL.into()).values.len() > 1 && !by_zone.contains_key(&None);
        let zones = match Vec::from_iter(by_zone).as_slice() {
            _ if !has_zones => when(added.len() > 1, ", in different topology domains"),
            [(zone, _)] => text!(f, " in zone {}", zone),
            zones => text!(f, ": {}", listed(zones.iter().map(|(zone, count)| text!(f, "{} in zone {}", count, zone)))),
        };
        let labels = self.labels_to_set(first);
        text!(f, "add {} {}{}{}{}{}", nodes, f.like(&first.pool, &first.name), example, size, zones, labels)
    }

    /// The labels that the pods need, and that someone must put on a new node.
    fn labels_to_set(&self, like: &NodeInfo) -> Text {
        let (f, waiting) = (self.f, &self.cluster.waiting);
        let pods = match self.pod {
            Some(pod) => vec![&pod.spec],
            None => waiting.groups().filter_map(|(class, _)| Some(&waiting.alike(class).next()?.spec)).collect(),
        };
        let labels = FreshNodes::labels_to_set(self.cluster, like, &pods);
        let named = listed(labels.iter().map(|(key, value)| f.requirement(&Requirement::equals(key, value))));
        when(!labels.is_empty(), text!(f, ", labelled {}, which a fresh node of its pool is not", named))
    }

    /// What the node must allocate and, `in_full`, the sum behind it and the machine to buy.
    fn size(&self, size: &Size, in_full: bool) -> Text {
        let f = self.f;
        let Size { resource, allocatable, requested, daemons, neighbours, reserve } = size;
        let part = |share| with_unit(resource, amount(resource, share));
        let mut parts = Vec::new();
        for (share, whom) in [(requested, "what waits"), (neighbours, "the others"), (daemons, "DaemonSets")] {
            if *share > 0 {
                parts.push(text!(f, "{} for {}", part(*share), whom));
            }
        }
        let mut asides = Vec::new();
        if parts.len() > 1 {
            asides.push(separated(parts, " + "));
        }
        if *reserve > 0 {
            let machine = allocatable.saturating_add(*reserve);
            asides.push(text!(f, "with the system's {}, a machine of about {}", part(*reserve), part(machine)));
        }
        let aside = when(in_full && !asides.is_empty(), text!(f, " ({})", separated(asides, "; ")));
        text!(f, "at least {}{}", amount_of(resource, *allocatable), aside)
    }

    fn edits(&self, pod: &Pod, edits: &[Edit]) -> Text {
        separated(edits.iter().map(|edit| self.edit(pod, edit)), ", and ")
    }

    fn edit(&self, pod: &Pod, edit: &Edit) -> Text {
        let f = self.f;
        match edit {
            Edit::Requests { resource, to, cuts, is_typo, .. } => {
                let verb = if *is_typo { "correct the request to" } else { "request at most" };
                let is_obvious = pod.spec.all_containers().count() == 1
                    && cuts.iter().all(|cut| resource.amount(cut.request) == *to);
                let shares = listed(
                    cuts.iter().filter_map(|cut| Some(text!(f, "{} in {}", cut.request, own(cut.container.as_ref()?)))),
                );
                let shares = when(!is_obvious && !shares.is_empty(), text!(f, " ({})", shares));
                text!(f, "{} {} {}{}{}", verb, exact(resource, *to), noun(resource), shares, with_limit(edit))
            }
            Edit::Tolerate { taint, replaces: None } => text!(f, "tolerate {}", f.taint(taint)),
            Edit::Tolerate { taint, replaces: Some(old) } => {
                text!(f, "correct the toleration {} to match {}", toleration(old), f.taint(taint))
            }
            Edit::Reselect { from, to } if f.may_name_requirement(to) => {
                text!(f, "change the selector {} to {}", f.requirement(from), f.requirement(to))
            }
            Edit::Reselect { from, .. } => {
                text!(f, "ask the cluster's operators for the right spelling of the selector {}", f.requirement(from))
            }
            Edit::Relabel { from, to, .. } => {
                text!(f, "change {} to {} in the pod affinity term", pod_label(from), pod_label(to))
            }
            Edit::Unselect(wanted) => {
                text!(f, "drop the requirement {}, if the pods may run on nodes without it", f.requirement(wanted))
            }
            Edit::SoftenSpread { key } => {
                text!(f, "set whenUnsatisfiable to ScheduleAnyway in the spread by {}", f.scope(key))
            }
            Edit::HonorTaints { key } => text!(f, "set nodeTaintsPolicy to Honor in the spread by {}", f.scope(key)),
            Edit::LowerMinDomains { key, to } => {
                text!(f, "lower minDomains to {} in the spread by {}", *to, f.scope(key))
            }
            Edit::Retopologize { from, to } if f.may_name(to) => {
                text!(f, "change the topologyKey {} to {}", own(from), to)
            }
            Edit::Retopologize { from, .. } => {
                text!(f, "ask the cluster's operators for the right spelling of the topologyKey {}", own(from))
            }
            Edit::SoftenAffinity { is_anti, key, .. } => {
                let rule = if *is_anti { "anti-affinity" } else { "affinity" };
                text!(f, "make the pod {} by {} preferred, not required", rule, f.scope(key))
            }
            Edit::WidenAffinity { namespace, .. } if f.may_see_into(namespace) => {
                text!(f, "add {} to the namespaces of the pod affinity term", own(namespace))
            }
            Edit::WidenAffinity { .. } => "add the other pod's namespace to the pod affinity term".into(),
            Edit::DropHostPort(held) => text!(f, "give up {}", port(held)),
            Edit::Priority { class } => {
                text!(f, "use PriorityClass {}, so that the scheduler evicts pods of lower priority", public(class))
            }
            Edit::LiftGates => "remove the scheduling gates, if whatever set them is gone".into(),
            Edit::Scheduler(name) => text!(f, "set schedulerName to {}", public(name)),
            Edit::Claim { from, to } => text!(f, "use claim {} in place of {}", own(to), own(from)),
        }
    }

    /// For an object that something manages: the source to change, with the fields and their values.
    fn where_to_edit(&self, operation: &Operation) -> Option<Text> {
        let f = self.f;
        let manager = Manager::behind(self.cluster, operation)?;
        let changes = match operation {
            Operation::EditTemplate { owner, .. } | Operation::AllowUnavailable { deployment: owner, .. }
                if !f.may_see_into(&owner.key.namespace) =>
            {
                return None;
            }
            Operation::EditTemplate { edits, .. } | Operation::Recreate { edits, .. }
                if !edits.iter().all(|edit| self.may_show(edit)) =>
            {
                None
            }
            Operation::EditTemplate { owner, example, edits } => {
                let template = self.cluster.workload(owner).and_then(|workload| workload.template());
                let spec = template.map_or(&example.spec, |template| &template.spec);
                patch::of_template(owner.known_kind(), spec, edits)
            }
            Operation::Recreate { pods, edits } => patch::of_spec(&pods.first()?.spec, edits, "/spec"),
            _ => None,
        };
        let fields = changes.iter().flatten().take(FIELDS_NAMED).map(|change| self.field(change));
        let fields = when(changes.is_some(), text!(f, ", so that {}", listed(fields)));
        Some(text!(f, "Make the change in {}{}.", manager.source(f), fields))
    }

    /// One operation of a JSON patch, with its path as kubectl writes it.
    fn field(&self, change: &Value) -> Text {
        let mut path = String::new();
        for part in change["path"].as_str().unwrap_or_default().split('/').skip(1) {
            let part = part.replace("~1", "/").replace("~0", "~");
            path += &if part.parse::<usize>().is_ok() { format!("[{part}]") } else { format!(".{part}") };
        }
        let path = own(path.trim_start_matches('.'));
        match change.get("value") {
            Some(value) => text!(self.f, "{} is {}", path, own(value.to_string()).clipped(MAX_VALUE_BYTES)),
            None => text!(self.f, "{} is gone", path),
        }
    }
}

fn with_limit(edit: &Edit) -> Text {
    let lowers_limit = matches!(edit, Edit::Requests { cuts, .. } if cuts.iter().any(|cut| cut.limit.is_some()));
    when(lowers_limit, ", with the limit lowered to match")
}
