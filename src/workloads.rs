//! Why a workload lacks its pods. Pure: no client, no clock, no `async`.
//!
//! [`Workloads`] files everything that is amiss under its workload, in one pass. A diagnosis then puts one workload
//! through the five stages. Each stage has a list of rules, each rule a file, and gives its
//! [`BlockedPods`]. Those that keep the others up become the answer.

mod blocked;
mod commands;
mod context;
mod controller_reports;
mod counts;
mod creation;
mod evicted;
mod failure;
mod incident;
mod members;
mod messages;
mod outages;
mod owners;
mod place;
mod placed;
mod pressure;
mod progress;
mod queue;
mod refused_controller;
mod remarks;
mod report;
mod revision;
mod running;
mod scheduling;
mod selected;
mod shortfall;
mod startup;

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};

pub use self::report::resource_name;
use self::{
    blocked::{BlockedPods, Conclusion, Recorder},
    context::{Context, Dependencies, REPORTED, Request, WorkloadRule, rules_about},
    creation::QuotaUsers,
    incident::{Incident, IncidentKind},
    members::Members,
    place::Cases,
    placed::PlacedPods,
    pressure::Pressure,
    queue::{Queues, VolcanoUsage},
    startup::{Attachments, Releases},
};
pub use self::{
    progress::successors,
    revision::{NEW_REVISION, revision_number},
    selected::{Overview, StillStarting},
};
use crate::{
    api::{Stage, WorkloadDiagnosis},
    cluster::{Cluster, Owner, WorkloadId},
    diagnosis::Analysis,
    findings::Code,
    k8s::{Key, Pod},
    text::{Audience, Readers},
};

/// The workloads of a cluster at one moment.
pub struct Workloads<'a> {
    cluster: &'a Cluster,
    now: Timestamp,
    /// How long a wait that nobody has reported must last before it counts.
    settle: SignedDuration,
    /// The pods that have been seen to fit for less than that, whatever their age. Only a watch can tell.
    pub settling: BTreeSet<Key>,
    members: BTreeMap<WorkloadId, Members<'a>>,
    shared: Shared,
}

/// What many diagnoses need, worked out once and on first use. It keeps a pass linear in the number of workloads.
#[derive(Default)]
struct Shared {
    placed: PlacedPods,
    dependencies: Dependencies,
    quota_users: QuotaUsers,
    pressures: OnceCell<Vec<Pressure>>,
    cases: OnceCell<Cases>,
    queues: OnceCell<Queues>,
    volcano: OnceCell<VolcanoUsage>,
    attachments: OnceCell<Attachments>,
    releases: OnceCell<Releases>,
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// `None` for a workload that lacks no pod, or has not waited long enough.
    pub diagnosis: Option<WorkloadDiagnosis>,
    /// When time alone may change the outcome.
    pub changes_at: Option<Timestamp>,
    /// The incident's id as an operator sees it, whatever the audience.
    pub incident: Option<String>,
}

impl<'a> Workloads<'a> {
    /// Reads the pods that wait and the workload objects, and analyses nothing.
    pub fn of(cluster: &'a Cluster, now: Timestamp, settle: SignedDuration) -> Self {
        let members = members::by_workload(cluster, now);
        Self { cluster, now, settle, settling: BTreeSet::new(), members, shared: Shared::default() }
    }

    /// The workloads that may lack pods.
    pub fn ids(&self) -> impl Iterator<Item = &WorkloadId> {
        self.members.keys()
    }

    /// The workload, its pods that are amiss, and what lies between them.
    pub fn objects_of(&self, id: &WorkloadId) -> impl Iterator<Item = Owner> {
        self.members.get(id).into_iter().flat_map(|members| members.objects(self.cluster))
    }

    /// `analyse` is asked once for each signature among the pods that wait for a node.
    pub fn diagnose(
        &self,
        id: &WorkloadId,
        audience: Audience,
        analyse: &mut dyn FnMut(&Pod) -> Arc<Analysis>,
    ) -> Outcome {
        let Some((id, members)) = self.members.get_key_value(id) else { return Outcome::default() };
        let analyse = RefCell::new(analyse);
        let analyse = |pod: &Pod| analyse.borrow_mut()(pod);
        let request = Request::new(audience, &analyse);
        let cx = Context::new(self, &request, id, members);
        let blocked = blocked_pods(&cx);
        Outcome {
            incident: blocked.first().and_then(|lead| Some(lead.incident.as_ref()?.id())),
            diagnosis: report::diagnosis(&cx, blocked),
            changes_at: request.changes_at.get(),
        }
    }

    /// The diagnosis of a Job or CronJob that is suspended on purpose, which is given only when it is asked for.
    fn suspended(&self, owner: &Owner, audience: Audience) -> Option<WorkloadDiagnosis> {
        let workload = self.cluster.workload(owner)?;
        let (id, members) = (WorkloadId::Owned(owner.clone()), Members::of_object(owner, &workload.metadata));
        let analyse = |pod: &Pod| Arc::new(Analysis::of(self.cluster, pod, self.now, false));
        let request = Request::new(audience, &analyse);
        let cx = Context::new(self, &request, &id, &members);
        report::diagnosis(&cx, Vec::from_iter(cx.decide(Stage::Queue, &[queue::SUSPENDED])))
    }
}

/// They add to the answer, whatever its stage.
const FOLLOW_UPS: &[WorkloadRule] =
    &[pressure::RULE, startup::PLUGIN_INCIDENT, creation::WEBHOOK_INCIDENT, place::RULE, revision::RULE, owners::RULE];

/// The findings that may be the only clue, which even an overview shows.
pub const CLUES: [Code; 3] = [NEW_REVISION, scheduling::SCHEDULER_SAYS, scheduling::AUTOSCALER_SAYS];

/// All that blocks the workload's pods. What decides comes first.
fn blocked_pods(cx: &Context<'_>) -> Vec<BlockedPods> {
    if cx.waits_on_purpose() {
        return Vec::new();
    }
    let (queued, queued_pods) = queue::blocked_pods(cx);
    let unscheduled = scheduling::blocked_pods(cx, &queued_pods);
    let mut found = [queued, creation::blocked_pods(cx), unscheduled, startup::blocked_pods(cx)].concat();
    found.iter_mut().for_each(|blocked| blocked.facts.pod_names.sort());
    found.extend(running::blocked_pods(cx, &found));
    let mut all: Vec<_> = found.iter().filter(|blocked| !progress::is_normal(cx, blocked, &found)).cloned().collect();
    if all.is_empty() {
        all.extend(cx.decide(Stage::Startup, &[evicted::RULE, shortfall::RULE]));
    }
    all.sort_by_key(BlockedPods::rank);
    if !all.is_empty() {
        let mut out = Recorder { readers: Readers::of_namespace(cx.namespace), found: all.remove(0) };
        out.run(FOLLOW_UPS, cx);
        all.insert(0, out.finish());
    }
    all
}

/// Each stage's codes, for the page of findings.
#[cfg(test)]
pub fn codes() -> Vec<(&'static str, Vec<Code>)> {
    use crate::findings::codes_of;
    let common = [blocked::DETAIL, REPORTED, context::DEPENDENCY_BLOCKED, report::MORE_PODS_HELD];
    vec![
        ("At any stage", [common.to_vec(), codes_of(FOLLOW_UPS), codes_of(&[shortfall::RULE])].concat()),
        ("Creation", creation::codes()),
        ("Queue", queue::codes()),
        ("Scheduling", codes_of(scheduling::RULES)),
        ("Startup", startup::codes()),
        ("Running", running::codes()),
    ]
}
