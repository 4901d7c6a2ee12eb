//! The evidence in a diagnosis. A variant's name is its code in the resource.

use std::sync::Arc;

use super::filter_results::NodeRef;
use crate::{
    cluster::{Owner, Part, PodInfo, Refusal, Resource, Version},
    k8s::Quantity,
    k8s::{Condition, Key, LabelSelector, Requirement, Str, Taint, Toleration},
    scheduler::{Blocker, Feature, Mismatch, Preemption, Shortage, Uncertainty},
};

#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
pub enum Finding {
    // The pod as a whole.
    Fits {
        node: Str,
        fitting: usize,
        sums: Vec<Sum>,
    },
    NoNodes,
    Refused(Refusal),
    Unverifiable(Uncertainty),
    Rejected(Blocker),
    Gated {
        gates: Vec<Str>,
    },
    QueueHolds {
        workload: Str,
        condition: Condition,
    },
    Preempting {
        node: Str,
        victims: Vec<Arc<PodInfo>>,
    },
    NewerFeature {
        feature: Feature,
        server: Version,
    },
    /// `count` of the `eligible` nodes have such a blocker.
    Blocked {
        blocker: Blocker,
        node: Str,
        count: usize,
        eligible: usize,
    },
    AlsoBlocked {
        blocker: Blocker,
        node: Str,
    },
    /// `count` eligible nodes have the resources, and another kind of blocker than the cause.
    RoomElsewhere {
        blocker: Blocker,
        node: Str,
        count: usize,
    },

    // The scheduler.
    SchedulerSilent {
        name: Str,
    },
    SimilarScheduler {
        name: Str,
        meant: Str,
    },
    SchedulerFailed {
        message: Str,
    },
    ForeignReasons {
        reasons: Vec<Str>,
    },
    SchedulerRefuses {
        node: Str,
        sum: Option<Sum>,
    },
    SchedulerViewStale,

    // Requests.
    NodesFull {
        shortages: Vec<Shortage>,
        place: NodeRef,
        eligible: usize,
    },
    RequestTooLarge {
        shortages: Vec<Shortage>,
        place: NodeRef,
        eligible: usize,
    },
    AlsoShort {
        resource: Resource,
        nodes: usize,
    },
    RequestParts {
        resource: Resource,
        total: i64,
        parts: Vec<(Part, Quantity)>,
        runtime_class: Str,
    },
    LimitRangeDefault {
        range: Str,
        resource: Resource,
        containers: Vec<Str>,
        amount: Quantity,
    },
    RequestFromLimit {
        container: Str,
        resource: Resource,
        amount: Quantity,
    },
    DiffersFromTemplate {
        container: Str,
        resource: Resource,
        actual: Quantity,
        template: Option<Quantity>,
        owner: Owner,
    },
    InjectedContainer {
        container: Str,
        resource: Resource,
        amount: Quantity,
    },
    UnitSlip {
        container: Str,
        resource: Resource,
        written: Quantity,
        meant: Quantity,
    },
    Fragmented {
        resource: Resource,
        total: i64,
        largest: i64,
        nodes: usize,
    },
    LargestNeighbours {
        node: Str,
        resource: Resource,
        allocatable: i64,
        pods: Vec<(Arc<PodInfo>, i64)>,
    },
    DaemonSetOverhead {
        resource: Resource,
        taken: i64,
        allocatable: i64,
    },
    RoomPromised {
        node: Str,
        pods: Vec<Arc<PodInfo>>,
    },
    PreemptionPossible(Preemption),
    PreemptionUseless {
        priority: i32,
        is_disabled: bool,
    },
    NeighbourLeaving {
        node: Str,
        pods: Vec<Arc<PodInfo>>,
    },
    NeighbourStuck {
        node: Str,
        pod: Arc<PodInfo>,
    },

    // Selectors, taints and the nodes' health.
    NothingMatches {
        wanted: Arc<Requirement>,
        actual: Vec<Str>,
    },
    MatchOnlyApart(Vec<(Arc<Requirement>, usize)>),
    NoUsableTerm,
    NearMiss {
        typed: Arc<Requirement>,
        meant: Requirement,
        nodes: usize,
    },
    SelectorFromRuntimeClass {
        class: Str,
        key: Str,
    },
    NamesEmptyGroup {
        group: Str,
    },
    RoomOutsideSelector {
        nodes: usize,
    },
    Untolerated {
        taints: Vec<Taint>,
        place: NodeRef,
        nodes: usize,
    },
    TolerationMisses {
        toleration: Toleration,
        taint: Taint,
    },
    NodeCondition {
        node: Str,
        condition: Condition,
    },
    NodeStarting {
        node: Str,
    },

    // Ports, affinity and spread.
    RolloutBlocked {
        deployment: Str,
        old: Arc<PodInfo>,
        replicas: u32,
    },
    HostNetwork,
    WhoseRule {
        owner: Option<Owner>,
        selector: Option<LabelSelector>,
        key: Str,
    },
    DomainCounts {
        key: Str,
        counts: Vec<(Str, usize)>,
        domains: usize,
    },
    EmptyDomainUnusable {
        key: Str,
        domain: Str,
        node: Str,
        blocker: Blocker,
    },
    TooFewDomains {
        key: Str,
        domains: usize,
        wanted: i32,
    },
    SimilarTopologyKey {
        key: Str,
        meant: Str,
    },
    NoCompanion {
        selector: Option<LabelSelector>,
        terms: usize,
    },
    /// The pod is in the same namespace, and meets the term but for one typo.
    SimilarCompanion {
        pod: Arc<PodInfo>,
        term: usize,
        typed: Requirement,
        meant: Requirement,
    },
    CompanionOutOfScope {
        pod: Arc<PodInfo>,
        term: usize,
    },
    CompanionWaiting {
        pod: Key,
    },
    CompanionElsewhere {
        pod: Arc<PodInfo>,
    },

    // Volumes.
    AwaitingProvisioner {
        claim: Str,
        node: Str,
        provisioner: Str,
    },
    SimilarClaim {
        claim: Str,
        meant: Str,
    },
    ClaimInOtherNamespace {
        claim: Key,
    },
    StorageClasses {
        names: Vec<Str>,
        default: Option<Str>,
    },
    SimilarStorageClass {
        class: Str,
        meant: Str,
    },
    Provisioner {
        class: Str,
        provisioner: Str,
        is_registered: Option<bool>,
    },
    ClaimEvent {
        claim: Str,
        reason: Str,
        message: Str,
    },
    /// It is large enough for the claim.
    VolumeUnsuited {
        volume: Str,
        mismatch: Mismatch,
    },
    /// It suits the claim, and no eligible node reaches it.
    VolumeOutOfReach {
        volume: Str,
        place: Vec<Requirement>,
    },
    /// It suits the claim, and goes to another of the pod's.
    VolumeWantedTwice {
        volume: Str,
        rival: Str,
    },
    VolumesOnOffer {
        class: Str,
        sizes: Vec<Quantity>,
        taken: usize,
        wanted: Option<Quantity>,
    },
    VolumeConflict(Vec<(Str, Vec<Requirement>)>),
    ConfinedByVolume(Vec<(Str, Vec<Requirement>)>),
    AllowedTopologies {
        class: Str,
        allowed: Vec<Requirement>,
    },

    // Devices.
    NotOffered {
        resource: Resource,
        requested: i64,
        candidates: usize,
        elsewhere: usize,
    },
    SimilarResources {
        offered: Vec<Str>,
    },
    DevicePlugin {
        resource: Resource,
        state: PluginState,
    },
    HugePagesUnreserved {
        resource: Resource,
    },
    DeviceSelectors {
        claim: Str,
        expressions: Vec<Str>,
    },
    DevicesOnOffer {
        capacities: Vec<(Str, Quantity)>,
    },
    DevicesHeld {
        claims: Vec<Key>,
    },
    SimilarDeviceName {
        name: Str,
        meant: Str,
    },
}

/// The arithmetic for one resource on one node.
#[derive(Clone, Debug, PartialEq)]
pub struct Sum {
    pub resource: Resource,
    pub requested: i64,
    pub used: i64,
    pub allocatable: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PluginState {
    NotFound,
    NotOnNodes(Key),
    Unscheduled(Key),
    Failing(Arc<PodInfo>),
    Running(Arc<PodInfo>),
}

/// A suspicion that was checked and is unfounded.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
pub enum RuledOut {
    NoMatchingNode { matching: usize },
    UntoleratedTaint { others: usize },
    RequestTooLarge,
    NodesFull { node: Str },
    InsufficientResource { resources: Vec<Resource> },
    VolumeClaimUnbound { claim: Str },
}
