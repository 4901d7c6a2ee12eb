//! What a remedy takes away: money, restarts, side effects, and whoever it harms.

use itertools::Itertools;

use super::{Printer, requests::depth_of};
use crate::{
    cluster::{Owner, WorkloadId},
    k8s::Kind,
    proof::{Doubt, Proof},
    simulation::{Departure, Edit, Operation, Successor, Victim, autoscaler_of, price_of, successor_of},
    text::{Text, amount_of, counted, own, separated, text, when},
};

/// Orders remedies of one rank.
pub fn burden(operation: &Operation) -> i64 {
    let of_edit = |edit: &Edit| match edit {
        Edit::Requests { .. } => 20 + (30.0 * depth_of(edit).log2()) as i64,
        _ => 45,
    };
    match operation {
        Operation::AddNodes { like, count, sizes } => {
            25 + price_of(&like.allocatable).saturating_mul(*count as i64) / 4000 + 10 * sizes.len() as i64
        }
        Operation::ResizeNode { .. } => 40,
        Operation::Uncordon(_) => 15,
        Operation::Evict { pods, .. } => 20 * pods.len() as i64,
        Operation::EditTemplate { edits, .. } | Operation::Recreate { edits, .. } => edits.iter().map(of_edit).sum(),
        Operation::AllowUnavailable { .. } => 5,
        Operation::RaiseQuota { .. } => 10,
        Operation::DeleteWaiting(_) | Operation::LiftGates(_) | Operation::EditRuntimeClass { .. } => 1,
    }
}

impl Printer<'_> {
    /// The worst comes first.
    pub fn cost(&self, operations: &[Operation], proof: &Proof) -> Text {
        let f = self.f;
        let mut costs = proof.victims.iter().take(4).map(|victim| self.victim(victim)).collect_vec();
        for budget in proof.broken_budgets.iter().take(2) {
            costs.push(text!(f, "It takes {} below its minimum.", f.object("PodDisruptionBudget", budget)));
        }
        for owner in proof.unfinished.iter().take(2) {
            costs.push(text!(f, "The rollout of {} then hangs, with old pods left.", f.owner(owner)));
        }
        costs.extend(proof.doubts.iter().take(3).map(|doubt| self.doubt(doubt)));
        if operations.iter().any(Operation::changes_machines) {
            costs.push(self.purchase(operations, proof));
        }
        costs.extend(operations.iter().flat_map(|operation| self.costs_of(operation, proof)));
        let preempted = proof.displaced.iter().filter(|gone| gone.departure == Departure::Preempted);
        let preempted = preempted.map(|gone| &gone.pod).collect_vec();
        if !preempted.is_empty() {
            costs.push(text!(f, "The scheduler stops {}, or others like them.", f.other_pods(preempted)));
        }
        costs.retain(|cost| !cost.is_empty());
        separated(costs.iter().map(Text::sentence).unique().take(8), " ")
    }

    fn victim(&self, Victim { workload, pod, short_by }: &Victim) -> Text {
        let f = self.f;
        match (successor_of(self.cluster, &pod.shared), workload) {
            (Successor::None, _) => text!(f, "Nothing would make {} again: it is gone for good.", f.other_pod(pod)),
            (_, WorkloadId::Owned(owner)) => text!(
                f,
                "It leaves {} short of {}, for which there is no room.",
                f.owner(owner),
                counted(*short_by, "pod")
            ),
            _ => text!(f, "There is no room for {} elsewhere.", f.other_pod(pod)),
        }
    }

    fn doubt(&self, doubt: &Doubt) -> Text {
        let f = self.f;
        match doubt {
            Doubt::BudgetsUnread => "PodDisruptionBudgets were not read, and one may forbid this.".into(),
            Doubt::StrategyUnknown(owner) => text!(f, "How {} replaces its running pods was not read.", f.owner(owner)),
            Doubt::SetAgain => "Something sets that value at admission, and would set it again.".into(),
            Doubt::HeldBack(owner) => {
                text!(f, "Nothing happens while {} is paused or held by a partition.", f.owner(owner))
            }
            Doubt::VictimsUnknown => "The scheduler may stop other pods of the same priority and age, which may not find room again.".into(),
            Doubt::SlowRetry => {
                "Left to itself, the scheduler may take five minutes to try again once the pod that repels these has gone.".into()
            }
            Doubt::NotReplaced(pod) if successor_of(self.cluster, &pod.shared) == Successor::Retry => {
                text!(f, "The work of {} so far is lost.", f.other_pod(pod))
            }
            Doubt::NotReplaced(pod) => {
                text!(f, "Only its owner knows whether {} would be made again.", f.other_pod(pod))
            }
            Doubt::RoomUnsure(pod) => {
                let workload = f.owner(&self.cluster.workload_of(pod));
                text!(f, "Other pods may take the room that a new pod of {} needs.", workload)
            }
            Doubt::Stalls => Text::default(),
            Doubt::GangUnknown => {
                "A gang is placed only as a whole, and podfit cannot show that this is enough for it.".into()
            }
            Doubt::OthersLeftOut => {
                "Very many other pods wait, and may take the room first. podfit plan counts them all.".into()
            }
            Doubt::TooLarge => {
                "The number is an estimate: there was too much to simulate. podfit plan goes further.".into()
            }
        }
    }

    fn purchase(&self, operations: &[Operation], proof: &Proof) -> Text {
        let f = self.f;
        let resized = operations.iter().filter_map(|operation| match operation {
            Operation::ResizeNode { node, .. } => Some(node),
            _ => None,
        });
        let restarted = f.other_pods(resized.flat_map(|node| node.pods.iter()).filter(|pod| !pod.shared.is_daemon));
        let restarts = when(!restarted.is_empty(), text!(f, "Resizing usually restarts {}.", restarted));
        let shared = when(
            proof.others_placed > 0,
            text!(f, "The room also goes to {} of other workloads.", counted(proof.others_placed, "waiting pod")),
        );
        restarts.then(&shared)
    }

    fn costs_of(&self, operation: &Operation, proof: &Proof) -> Vec<Text> {
        let f = self.f;
        match operation {
            Operation::AddNodes { .. }
            | Operation::ResizeNode { .. }
            | Operation::DeleteWaiting(_)
            | Operation::RaiseQuota { .. } => Vec::new(),
            Operation::Uncordon(_) => vec!["Someone cordoned it: check that its maintenance is over.".into()],
            Operation::Evict { pods, .. } => {
                let losing = f.other_pods(pods.iter().filter(|pod| pod.shared.has_empty_dir));
                let tied = f.other_pods(pods.iter().filter(|pod| pod.shared.is_tied_to_node));
                vec![
                    when(!proof.does_harm(), "An evicted pod is down until its replacement is ready."),
                    when(!losing.is_empty(), text!(f, "The data in the emptyDir of {} is lost.", losing)),
                    when(!tied.is_empty(), text!(f, "Check {}, which uses a hostPath or asks not to be moved.", tied)),
                ]
            }
            Operation::EditTemplate { owner, example, edits } => {
                let replacing = when(!self.is_of_manifest(example), self.replacing(owner));
                let of_edits = edits.iter().flat_map(|edit| [self.cost_of_edit(edit), self.autoscaling(owner, edit)]);
                of_edits.chain([replacing]).collect()
            }
            Operation::AllowUnavailable { pods, .. } => {
                vec![text!(f, "From now on {} may be down during each rollout.", counted(*pods, "replica"))]
            }
            Operation::Recreate { pods, edits } => {
                let is_stored = pods.iter().any(|pod| !pod.is_hypothetical() && pod.metadata.controller().is_none());
                let recreating = if pods.len() > 1 {
                    "The pods are deleted and recreated."
                } else {
                    "The pod is deleted and recreated."
                };
                let of_edits = edits.iter().map(|edit| self.cost_of_edit(edit));
                of_edits.chain([when(is_stored, recreating)]).collect()
            }
            Operation::LiftGates(_) => vec![self.cost_of_edit(&Edit::LiftGates)],
            Operation::EditRuntimeClass { .. } => {
                vec!["Every new pod of the RuntimeClass gets the new selector.".into()]
            }
        }
    }

    fn replacing(&self, owner: &Owner) -> Text {
        let f = self.f;
        let workload = self.cluster.workload(owner);
        match owner.known_kind() {
            Some(Kind::CronJob) => text!(f, "Later Jobs of {} get the change too.", f.owner(owner)),
            Some(Kind::Job) => {
                text!(f, "The command deletes {} and creates it again, so it starts over.", f.owner(owner))
            }
            Some(Kind::ReplicaSet) => Text::default(),
            _ if workload.is_some_and(|each| each.spec.update_strategy.r#type == "OnDelete") => Text::default(),
            _ if workload.is_some_and(|each| each.recreates()) => {
                text!(f, "All pods of {} stop before the new ones start.", f.owner(owner))
            }
            _ => text!(f, "Every pod of {} is replaced.", f.owner(owner)),
        }
    }

    /// Use is measured as a share of the request.
    fn autoscaling(&self, owner: &Owner, edit: &Edit) -> Text {
        let Edit::Requests { resource, .. } = edit else { return Text::default() };
        match autoscaler_of(self.cluster, owner) {
            Some(autoscaler) if autoscaler.scales_on_request(resource.name()) => {
                let name = self.f.object("HorizontalPodAutoscaler", &autoscaler.metadata.key());
                text!(self.f, "The same load then looks higher to {}, which adds replicas.", name)
            }
            _ => Text::default(),
        }
    }

    fn cost_of_edit(&self, edit: &Edit) -> Text {
        let f = self.f;
        match edit {
            Edit::Requests { resource, from, to, cuts, is_typo: false } => {
                let verb = if cuts.iter().any(|cut| cut.limit.is_some()) { "may use" } else { "is guaranteed" };
                text!(f, "Each pod {} {} less, which it may need.", verb, amount_of(resource, from - to))
            }
            Edit::Tolerate { replaces: None, .. } => "The taint may be there to keep such pods off.".into(),
            Edit::Unselect(wanted) => text!(
                f,
                "It gives up {}, which the workload asks for on purpose. The check shows that the pods are placed, not that they may run there.",
                f.requirement(wanted)
            ),
            Edit::SoftenSpread { .. } | Edit::LowerMinDomains { .. } | Edit::SoftenAffinity { is_anti: true, .. } => {
                "Pods may crowd together, and then fail together.".into()
            }
            Edit::SoftenAffinity { .. } => "The pod may land far from the pods that it wants to be near.".into(),
            Edit::DropHostPort(_) => "Clients of the node's port will no longer reach the pod.".into(),
            Edit::LiftGates => "The pod skips whatever the gate was waiting for.".into(),
            Edit::Priority { .. } => "Its pods outrank others from now on, also in later shortages.".into(),
            Edit::Claim { to, .. } => {
                text!(f, "The pod gets the data in claim {}: check that it is the right one.", own(to))
            }
            _ => Text::default(),
        }
    }
}
