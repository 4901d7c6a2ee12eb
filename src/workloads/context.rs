//! What every rule is given: one workload, its cluster, the clock, and the words for its audience.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::Arc,
};

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::{
    Shared, Workloads,
    blocked::{BlockedPods, Conclusion, Recorder},
    incident::Incident,
    members::Members,
    messages::without_ids,
    placed::Pods,
};
use crate::{
    api::{Outlook, Stage},
    cluster::{Cluster, Outages, Owner, PodInfo, WorkloadId},
    diagnosis::{Analysis, Manager},
    findings::{self, Advice, Code, Subject},
    k8s::{Event, Key, Kind, Meta, PersistentVolumeClaim, Pod, Str, Template, Workload, annotation},
    text::{Audience, Formatter, Text, public, text},
};

/// An application waits for a storage driver, which waits for a webhook. Longer chains are circles.
const MAX_HOPS: usize = 2;

pub const REPORTED: Code =
    Code { name: "Reported", meaning: "What a controller, a queue or a kubelet said, word for word" };
pub const DEPENDENCY_BLOCKED: Code =
    Code { name: "DependencyBlocked", meaning: "Another workload, which this one waits for, lacks its pods" };

/// A rule that needs nothing but the workload.
pub type WorkloadRule = findings::Rule<Context<'static>>;

impl Subject for Context<'static> {
    type Context<'a> = Context<'a>;
    type Facts = Conclusion;
}

/// Declares a stage's `Rule`, whose context is this struct. Through its field `cx` it has all that a [`Context`] has.
macro_rules! rules_about {
    ($context:ident) => {
        type Rule = $crate::findings::Rule<$context<'static>>;

        impl $crate::findings::Subject for $context<'static> {
            type Context<'a> = $context<'a>;
            type Facts = $crate::workloads::Conclusion;
        }

        impl<'a> std::ops::Deref for $context<'a> {
            type Target = Context<'a>;

            fn deref(&self) -> &Context<'a> {
                self.cx
            }
        }
    };
}
pub(super) use rules_about;

/// One call for a diagnosis.
pub struct Request<'a> {
    pub audience: Audience,
    pub analyse: &'a dyn Fn(&Pod) -> Arc<Analysis>,
    pub changes_at: Cell<Option<Timestamp>>,
}

impl<'a> Request<'a> {
    pub fn new(audience: Audience, analyse: &'a dyn Fn(&Pod) -> Arc<Analysis>) -> Self {
        Self { audience, analyse, changes_at: Cell::new(None) }
    }
}

/// The answers for workloads that others wait for, by hops and by whether they are redacted.
#[derive(Default)]
pub struct Dependencies(RefCell<HashMap<Question, Option<Rc<BlockedPods>>>>);

type Question = (WorkloadId, usize, bool);

pub struct Context<'a> {
    pub cluster: &'a Cluster,
    pub now: Timestamp,
    pub id: &'a WorkloadId,
    pub members: &'a Members<'a>,
    pub namespace: &'a Str,
    pub f: Formatter<'a>,
    pub request: &'a Request<'a>,
    pub(super) workloads: &'a Workloads<'a>,
    hops: usize,
}

impl<'a> Context<'a> {
    pub fn new(
        workloads: &'a Workloads<'a>,
        request: &'a Request<'a>,
        id: &'a WorkloadId,
        members: &'a Members<'a>,
    ) -> Self {
        let (cluster, now, namespace) = (workloads.cluster, workloads.now, id.namespace());
        let f = match members.waiting.first() {
            Some(pod) => Formatter::for_pod(pod, request.audience),
            None => Formatter::new(namespace, request.audience),
        };
        Self { cluster, now, id, members, namespace, f, request, workloads, hops: 0 }
    }

    pub(super) fn shared(&self) -> &'a Shared {
        &self.workloads.shared
    }

    /// The answer of the first of these rules that has one.
    pub fn decide(&self, stage: Stage, rules: &[WorkloadRule]) -> Option<BlockedPods> {
        let mut out = Recorder::at(stage, self.namespace);
        out.decide(rules, self);
        out.blocked()
    }

    pub fn outages(&self) -> &'a Outages {
        &self.cluster.nodes.summary().outages
    }

    /// Visits every workload that may lack pods. What they wait for is not this one's concern.
    pub fn for_each_workload(&self, mut visit: impl FnMut(&Context<'_>)) {
        let request = Request::new(Audience::Operator, self.request.analyse);
        for (id, members) in &self.workloads.members {
            visit(&Context::new(self.workloads, &request, id, members));
        }
    }

    /// Whether what began then has lasted this long. What has no known beginning has.
    pub fn has_lasted(&self, since: Option<Timestamp>, duration: SignedDuration) -> bool {
        let end = since.map(|since| since.saturating_add(duration).unwrap_or(Timestamp::MAX));
        let Some(end) = end.filter(|end| *end > self.now) else { return true };
        let changes_at = &self.request.changes_at;
        changes_at.set(Some(changes_at.get().map_or(end, |known| known.min(end))));
        false
    }

    pub fn has_settled(&self, since: Option<Timestamp>) -> bool {
        self.has_lasted(since, self.workloads.settle)
    }

    /// Whether every object of the kind that could bear on the workload is in the model.
    pub fn has_read(&self, kind: Kind) -> bool {
        self.cluster.coverage.lack(kind, self.namespace).is_none()
    }

    pub fn subject(&self) -> &'a Owner {
        &self.members.subject
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.subject().known_kind() == Some(kind)
    }

    /// The top owner's object, if it was read.
    pub fn workload(&self) -> Option<&'a Workload> {
        self.cluster.workload(self.subject())
    }

    pub fn placed(&self) -> Pods {
        self.shared().placed.of(self.cluster, self.subject())
    }

    /// The placed pods that are not terminating. Of like pods, those of every owner that has one amiss.
    pub fn live_pods(&self) -> Vec<Arc<PodInfo>> {
        let others = self.members.owners.iter().filter(|owner| *owner != self.subject());
        let mut pods = Vec::new();
        for owner in others.chain([self.subject()]) {
            let placed = self.shared().placed.of(self.cluster, owner);
            pods.extend(placed.iter().filter(|pod| pod.deletion_timestamp.is_none()).cloned());
        }
        pods
    }

    pub fn claim(&self, name: &Str) -> Option<&'a PersistentVolumeClaim> {
        self.cluster.volume_claims.get(&Key::new(self.namespace, name))
    }

    pub fn newest_event(&self, pod: &PodInfo, wanted: impl Fn(&Event) -> bool) -> Option<&'a Event> {
        self.cluster.events.newest_of(Kind::Pod, &pod.key(), &pod.detail.as_ref()?.uid, wanted)
    }

    /// Whether the template sends each pod to one node, past the scheduler.
    pub fn sets_node_name(&self) -> bool {
        self.workload().and_then(Workload::template).is_some_and(|template| !template.spec.node_name.is_empty())
    }

    /// The pod that the API server would make of a template.
    pub fn pod_of(&self, template: &Template) -> Pod {
        let metadata = Meta { namespace: self.namespace.clone(), ..template.metadata.clone() };
        let mut pod = Pod { metadata, spec: template.spec.clone(), ..Pod::default() };
        // A pod that is refused still gets its defaults.
        let _ = self.cluster.admit(&mut pod);
        pod
    }

    pub fn waits_on_purpose(&self) -> bool {
        let template = self.workload().and_then(Workload::template);
        let namespace = self.cluster.namespaces.named(self.namespace);
        namespace.is_some_and(|namespace| namespace.metadata.is_annotated(annotation::IGNORE, "true"))
            || template.is_some_and(|template| self.cluster.waits_on_purpose(&self.pod_of(template)))
    }

    /// Where the user changes the workload: `Deployment web`, or `Deployment web, through Helm release shop`.
    pub fn source(&self) -> Text {
        let manager = self.workload().and_then(|workload| Manager::of(&workload.metadata));
        let release = manager.map(|manager| text!(self.f, ", through {}", manager.source(&self.f)));
        text!(self.f, "{}{}", self.f.owner(self.subject()), release)
    }

    /// Where the user changes the pods' spec: `the template of Deployment web`.
    pub fn template(&self) -> Text {
        match self.subject().known_kind() {
            Some(Kind::Pod) => "the pod's manifest".into(),
            Some(Kind::Job) => text!(self.f, "the manifest of {} (which must be made again)", self.source()),
            Some(_) => text!(self.f, "the template of {}", self.source()),
            None => self.source(),
        }
    }

    /// What a kubelet or a controller said, as a finding.
    pub fn reported(&self, who: &'static str, message: &str) -> Option<Text> {
        let message = self.f.reported(self.namespace, &without_ids(message))?;
        Some(text!(self.f, "{} says: \"{}\"", who, message))
    }

    /// What blocks another workload, which this one waits for.
    pub fn why_blocked(&self, owner: &Owner) -> Option<Rc<BlockedPods>> {
        let (id, members) = self.workloads.members.get_key_value(&WorkloadId::Owned(owner.clone()))?;
        if self.hops == MAX_HOPS || id == self.id {
            return None;
        }
        let known = &self.shared().dependencies.0;
        let key = (id.clone(), self.hops, self.f.is_redacted());
        if let Some(blocked) = known.borrow().get(&key) {
            return blocked.clone();
        }
        let cx = Context { hops: self.hops + 1, ..Context::new(self.workloads, self.request, id, members) };
        let blocked = super::blocked_pods(&cx).into_iter().next().map(Rc::new);
        known.borrow_mut().insert(key, blocked.clone());
        blocked
    }

    /// Passes on the answer for a workload that this one cannot do without. `role` is what it is to this one.
    pub fn blame(&self, out: &mut Recorder<'_>, owner: &Owner, role: &'static str, blocked: &BlockedPods) {
        let (f, name) = (&self.f, self.f.owner(owner));
        let (ours, theirs) = (out.found.incident.clone(), blocked.incident.clone());
        if !f.may_see_into(&owner.key.namespace) {
            let summary = ours.as_ref().map(Incident::summary).cloned().unwrap_or_default();
            out.incident(theirs.map(|incident| incident.redacted(summary)).or(ours))
                .finding(DEPENDENCY_BLOCKED, text!(f, "{} is {}, which lacks its pods.", role, name));
            return;
        }
        if blocked.outlook == Outlook::Resolving {
            out.outlook(Outlook::Resolving);
        }
        // What was proved for that workload is not proved for this one.
        if let Some(best) = blocked.remedies.first() {
            let advice = Advice::new(best.action, text!(f, "Get {} running first. {}", name, best.description.to(f)));
            out.remedy_after(0, advice.cost(best.cost.clone()).command(Some(best.details.command.clone())));
        }
        let finding = text!(f, "{} is {}, held with {}.", role, name, public(blocked.cause.to_string()));
        out.incident(theirs.or(ours)).finding(DEPENDENCY_BLOCKED, finding.then(&blocked.summary(f)));
    }
}
