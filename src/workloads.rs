//! Why a workload lacks its pods. Pure: no client, no clock, no `async`.
//!
//! [`Workloads`] files everything that is amiss under its workload, in one pass. A diagnosis then puts one workload
//! through the four stages. Each stage has a list of rules, each rule a file, and a rule that applies gives a
//! [`Hold`]. The hold that keeps the others up becomes the answer.

mod commands;
mod context;
mod creation;
mod hold;
mod incident;
mod members;
mod messages;
mod outages;
mod owners;
mod placed;
mod queue;
mod report;
mod scheduling;
mod selected;
mod startup;

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::BTreeMap,
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};

use self::{
    context::{Context, Neighbours, Request},
    creation::QuotaUsers,
    hold::Hold,
    members::Members,
    outages::Outages,
    placed::PlacedPods,
    queue::{Queues, VolcanoUsage},
    startup::{Attachments, Releases},
};
use crate::{
    api::WorkloadDiagnosis,
    cluster::{Cluster, Owner, WorkloadId},
    diagnosis::Analysis,
    k8s::Pod,
    text::Audience,
};

/// The workloads of a cluster at one moment.
pub struct Workloads<'a> {
    cluster: &'a Cluster,
    now: Timestamp,
    /// How long a wait that nobody has reported must last before it counts.
    settle: SignedDuration,
    members: BTreeMap<WorkloadId, Members<'a>>,
    shared: Shared,
}

/// What many diagnoses need, worked out once and on first use. It keeps a pass linear in the number of workloads.
#[derive(Default)]
struct Shared {
    placed: PlacedPods,
    neighbours: Neighbours,
    quota_users: QuotaUsers,
    outages: OnceCell<Outages>,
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
        Self { cluster, now, settle, members: members::by_workload(cluster), shared: Shared::default() }
    }

    /// The workloads that may lack pods.
    pub fn ids(&self) -> impl Iterator<Item = &WorkloadId> {
        self.members.keys()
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
        let request = Request { audience, analyse: &|pod| analyse.borrow_mut()(pod), changes_at: Cell::new(None) };
        let cx = Context::new(self, &request, id, members);
        let holds = holds(&cx);
        Outcome {
            incident: holds.first().and_then(|lead| Some(lead.why.incident.as_ref()?.id())),
            diagnosis: report::diagnosis(&cx, holds),
            changes_at: request.changes_at.get(),
        }
    }

    /// The diagnosis of a Job or CronJob that is suspended on purpose, which is given only when it is asked for.
    fn suspended(&self, owner: &Owner, audience: Audience) -> Option<WorkloadDiagnosis> {
        let workload = self.cluster.workload(owner)?;
        let (id, members) = (WorkloadId::Owned(owner.clone()), Members::of_object(owner, &workload.metadata));
        let analyse = |pod: &Pod| Arc::new(Analysis::of(self.cluster, pod, self.now, false));
        let request = Request { audience, analyse: &analyse, changes_at: Cell::new(None) };
        let cx = Context::new(self, &request, &id, &members);
        report::diagnosis(&cx, Vec::from_iter(queue::suspended(&cx, workload)))
    }
}

/// All that holds the workload's pods. What decides comes first.
fn holds(cx: &Context<'_>) -> Vec<Hold> {
    if cx.waits_on_purpose() {
        return Vec::new();
    }
    let queued = queue::holds(cx);
    let unscheduled = scheduling::holds(cx, &queued.pods);
    let mut holds: Vec<_> =
        [queued.holds, creation::holds(cx), unscheduled, startup::holds(cx)].into_iter().flatten().collect();
    holds.sort_by_key(Hold::rank);
    if let Some(lead) = holds.first_mut() {
        owners::add_what_the_owner_does(cx, lead);
        if lead.why.incident.is_none() {
            lead.why.incident = startup::incident_of_plugin(cx).or_else(|| creation::incident_of_webhook_server(cx));
        }
    }
    holds
}
