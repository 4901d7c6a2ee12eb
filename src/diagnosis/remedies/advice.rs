//! What to do where the change lies outside the model, and so cannot be replayed.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    api::{Action, AutoscalerState, Cause},
    cluster::{PodInfo, Resource},
    diagnosis::{
        AnalysisContext, Verdict,
        autoscalers::{Evidence, Ignored, Obstacle, Provider, is_about_nodes},
        finding::{Finding, PluginState},
    },
    k8s::{Pod, Requirement, Str, Taint, TaintPurpose},
    scheduler::{Blocker, ClaimProblem, DeviceProblem, Uncertainty},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Advice {
    Wait,
    AwaitAutoscaler {
        provider: Provider,
        group: Str,
    },
    Supply(Uncertainty),
    FixManifest,
    AddFirstNode,
    AddWorkers,
    AddNodeWhere(Vec<Requirement>),
    ProvideMatchingNode(Arc<Requirement>),
    MoveData,
    Unstick(Arc<PodInfo>),
    RepairIfStuck {
        node: Str,
    },
    RepairNode {
        node: Str,
        purpose: TaintPurpose,
    },
    /// `class` is an existing class to name in its place, if one suggests itself.
    FixClaim {
        claim: Str,
        problem: ClaimProblem,
        class: Option<Str>,
    },
    FixProvisioner {
        claim: Str,
        provisioner: Str,
    },
    ProvideVolume {
        claim: Str,
        class: Str,
    },
    ReleaseVolume,
    OfferResource {
        resource: Resource,
        plugin: Option<PluginState>,
        has_similar: bool,
    },
    FixDeviceClaim {
        claim: Str,
        problem: DeviceProblem,
    },
    StartCompanion,
    AskQueue,
    LiftGate,
    StartScheduler {
        name: Str,
    },
    ReadSchedulerLog,
    AskExtender,
    RestartScheduler,
    /// The pool would bring a node but for its taint.
    TolerateNodePool {
        pool: Str,
        taint: Taint,
    },
    FixAutoscaler {
        provider: Provider,
        evidence: Evidence,
    },
}

impl Advice {
    pub fn action(&self) -> Action {
        match self {
            Self::Wait | Self::AwaitAutoscaler { .. } => Action::Wait,
            Self::ProvideMatchingNode(_) => Action::ProvideMatchingNode,
            Self::Unstick(_) => Action::FreeCapacity,
            Self::Supply(_) => Action::SupplyInput,
            Self::FixManifest => Action::FixManifest,
            Self::AddFirstNode | Self::AddWorkers | Self::AddNodeWhere(_) => Action::AddNode,
            Self::RepairNode { .. } | Self::RepairIfStuck { .. } => Action::RepairNode,
            Self::FixClaim { .. }
            | Self::FixProvisioner { .. }
            | Self::ProvideVolume { .. }
            | Self::MoveData
            | Self::ReleaseVolume => Action::FixStorage,
            Self::OfferResource { .. } | Self::FixDeviceClaim { .. } => Action::FixDevices,
            Self::StartCompanion => Action::StartDependency,
            Self::AskQueue | Self::LiftGate => Action::LiftGate,
            Self::StartScheduler { .. } | Self::ReadSchedulerLog | Self::AskExtender | Self::RestartScheduler => {
                Action::CheckScheduler
            }
            Self::TolerateNodePool { .. } => Action::AddToleration,
            Self::FixAutoscaler { .. } => Action::FixAutoscaler,
        }
    }

    /// Mending the cause itself ranks behind correcting a typo, and ahead of working around it.
    pub fn penalty(&self) -> u32 {
        match self {
            Self::Wait => 0,
            Self::ProvideMatchingNode(_) | Self::ReleaseVolume => 40,
            Self::MoveData => 50,
            _ => 10,
        }
    }
}

/// Kueue lifts its own gates, and doing it by hand would take quota that is not the pod's.
pub fn is_queued(pod: &Pod) -> bool {
    pod.spec.scheduling_gates.iter().any(|gate| gate.name.starts_with("kueue.x-k8s.io/"))
}

pub(super) fn for_analysis(
    cx: &AnalysisContext<'_>,
    lead: &Finding,
    findings: &[Finding],
) -> impl Iterator<Item = Advice> {
    let has = |wanted: fn(&Finding) -> bool| findings.iter().any(wanted);
    let mut advice = Vec::from_iter(match lead {
        Finding::Unverifiable(uncertainty) => Some(Advice::Supply(uncertainty.clone())),
        Finding::Refused(_) | Finding::NoUsableTerm => Some(Advice::FixManifest),
        Finding::NoNodes => Some(Advice::AddFirstNode),
        Finding::Gated { .. } => Some(if is_queued(cx.pod) { Advice::AskQueue } else { Advice::LiftGate }),
        Finding::Untolerated { taints, .. } => {
            taints.iter().any(|taint| taint.is_off_limits()).then_some(Advice::AddWorkers)
        }
        Finding::AwaitingProvisioner { claim, provisioner, .. } => {
            Some(Advice::FixProvisioner { claim: claim.clone(), provisioner: provisioner.clone() })
        }
        Finding::NotOffered { resource, .. } => {
            let plugin = findings.iter().find_map(|each| {
                if let Finding::DevicePlugin { state, .. } = each { Some(state.clone()) } else { None }
            });
            let has_similar = has(|finding| matches!(finding, Finding::SimilarResources { .. }));
            Some(Advice::OfferResource { resource: resource.clone(), plugin, has_similar })
        }
        Finding::NothingMatches { wanted, .. } => {
            let is_explained =
                has(|finding| matches!(finding, Finding::NearMiss { .. } | Finding::NamesEmptyGroup { .. }));
            (!is_explained).then(|| Advice::ProvideMatchingNode(wanted.clone()))
        }
        Finding::VolumeConflict(_) => Some(Advice::MoveData),
        Finding::Rejected(blocker) => for_blocker(cx, blocker, &Str::default(), findings),
        Finding::Blocked { blocker, node, .. } => for_blocker(cx, blocker, node, findings),
        _ => None,
    });
    if let Finding::VolumeConflict(places) = lead
        && let Ok(place) = places.iter().map(|(_, place)| place).all_equal_value()
        && !cx.cluster.nodes.iter().any(|node| place.iter().all(|wanted| wanted.matches(node.labels())))
    {
        advice.push(Advice::AddNodeWhere(place.clone()));
    }
    if has(|finding| matches!(finding, Finding::NoCompanion { terms: 1, .. } | Finding::CompanionWaiting { .. })) {
        advice.push(Advice::StartCompanion);
    }
    advice.extend(findings.iter().filter_map(|finding| match finding {
        Finding::NeighbourStuck { pod, .. } => Some(Advice::Unstick(pod.clone())),
        Finding::RoomElsewhere { blocker: blocker @ Blocker::Taint(..), node, .. }
        | Finding::EmptyDomainUnusable { blocker: blocker @ Blocker::Taint(..), node, .. } => {
            for_blocker(cx, blocker, node, findings)
        }
        _ => None,
    }));
    advice.into_iter()
}

fn for_blocker(cx: &AnalysisContext<'_>, blocker: &Blocker, node: &Str, findings: &[Finding]) -> Option<Advice> {
    let provisioner = findings.iter().find_map(|each| {
        if let Finding::Provisioner { provisioner, .. } = each { Some(provisioner.clone()) } else { None }
    });
    Some(match (blocker, provisioner) {
        (Blocker::Taint(_, purpose), _) if !matches!(purpose, TaintPurpose::Cordon | TaintPurpose::Deliberate) => {
            Advice::RepairNode { node: node.clone(), purpose: *purpose }
        }
        (Blocker::Claim { claim, problem: ClaimProblem::Unbound { .. }, .. }, Some(provisioner)) => {
            Advice::FixProvisioner { claim: claim.clone(), provisioner }
        }
        (
            Blocker::Claim { claim, problem: ClaimProblem::Unbound { class }, .. }
            | Blocker::NoVolume { claim, class, .. },
            _,
        ) => Advice::ProvideVolume { claim: claim.clone(), class: class.clone() },
        (Blocker::Claim { claim, problem, .. }, _) => {
            let meant = findings.iter().find_map(|each| {
                if let Finding::SimilarStorageClass { meant, .. } = each { Some(meant) } else { None }
            });
            let classes = &cx.cluster.storage_classes;
            let usual = classes.iter().find(|class| class.is_default()).or_else(|| classes.iter().exactly_one().ok());
            Advice::FixClaim {
                claim: claim.clone(),
                problem: problem.clone(),
                class: meant.or(usual.map(|class| &class.metadata.name)).cloned(),
            }
        }
        (Blocker::ClaimInUse { .. } | Blocker::DiskInUse { .. }, _) => Advice::ReleaseVolume,
        (Blocker::Devices { claim, problem }, _) => {
            Advice::FixDeviceClaim { claim: claim.clone(), problem: problem.clone() }
        }
        _ => return None,
    })
}

/// A node that starts looks the same as one that never will, so waiting for it comes with a time limit.
pub fn while_resolving(relief: Option<&Finding>) -> impl Iterator<Item = Advice> {
    let fallback = match relief {
        Some(Finding::NodeStarting { node }) => Some(Advice::RepairIfStuck { node: node.clone() }),
        _ => None,
    };
    [Advice::Wait].into_iter().chain(fallback)
}

/// Advice that depends on what the scheduler and the autoscaler said about one pod.
pub fn for_verdict(verdict: &Verdict) -> Option<Advice> {
    match (&verdict.lead, verdict.state.cause) {
        (Some(Finding::Unverifiable(uncertainty)), _) => Some(Advice::Supply(uncertainty.clone())),
        (Some(Finding::SchedulerSilent { name }), _) => Some(Advice::StartScheduler { name: name.clone() }),
        (_, Cause::SchedulerError) => Some(Advice::ReadSchedulerLog),
        (_, Cause::ExternalConstraint) => Some(Advice::AskExtender),
        (_, Cause::SchedulerDisagrees) => Some(Advice::RestartScheduler),
        _ if verdict.is_autoscaler_fault_irrelevant() => None,
        (_, cause) => {
            let provider = verdict.scaling.provider.filter(|_| is_about_nodes(cause))?;
            for_autoscaler(provider, &verdict.scaling.evidence)
        }
    }
}

fn for_autoscaler(provider: Provider, evidence: &Evidence) -> Option<Advice> {
    let can_be_fixed = match evidence {
        Evidence::CouldGrow { group } | Evidence::ShapeUnknown { group } => {
            return Some(Advice::AwaitAutoscaler { provider, group: group.clone() });
        }
        Evidence::NotAutoscaled { .. } | Evidence::ClusterUnhealthy | Evidence::Ignores(Ignored::Priority { .. }) => {
            true
        }
        Evidence::NoGroupFits(Some((pool, Obstacle::Taint(taint)))) if !taint.is_off_limits() => {
            return Some(Advice::TolerateNodePool { pool: pool.clone(), taint: taint.clone() });
        }
        Evidence::NoGroupFits(_) => provider == Provider::Karpenter,
        _ => matches!(
            evidence.state(),
            AutoscalerState::Stale
                | AutoscalerState::NoNodeGroups
                | AutoscalerState::AtLimit
                | AutoscalerState::Backoff
        ),
    };
    can_be_fixed.then(|| Advice::FixAutoscaler { provider, evidence: evidence.clone() })
}
