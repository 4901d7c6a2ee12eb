//! Which pods the user asks about, in kubectl's terms: a namespace, a name, a workload or a label selector.

use std::str::FromStr;

use crate::{
    cluster::{Cluster, Owner, SharedPodInfo},
    diagnosis::similar,
    k8s::{Key, Kind, LabelSelector, Labels, OwnerReference, Pod, Str},
};

/// The built-in kinds that can be asked about, with kubectl's short names.
const SHORT_NAMES: [(Kind, &str); 7] = [
    (Kind::Pod, "po"),
    (Kind::Deployment, "deploy"),
    (Kind::StatefulSet, "sts"),
    (Kind::DaemonSet, "ds"),
    (Kind::CronJob, "cj"),
    (Kind::Job, "job"),
    (Kind::ReplicaSet, "rs"),
];

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// `None` for all.
    pub namespace: Option<Str>,
    pub subject: Option<Subject>,
    pub labels: LabelSelector,
}

/// A pod or a workload, by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    /// As Kubernetes spells it if podfit reads the kind, and otherwise as it was typed.
    pub kind: Str,
    pub name: Str,
}

/// A subject that is not there.
#[derive(Debug)]
pub struct NotFound {
    pub subject: Subject,
    pub namespace: Option<Str>,
    /// What the user may have meant, and its namespace.
    pub near: Option<(Subject, Str)>,
    /// Whether no object of the subject's kind could be read.
    pub is_unread: bool,
}

impl FromStr for Subject {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (typed, name) = text.split_once('/').unwrap_or(("pod", text));
        // `kubectl get -o name` adds the group: `deployment.apps/web`.
        let word = typed.split('.').next().unwrap_or(typed).to_lowercase();
        let is_meant = |(kind, short): &&(Kind, &str)| {
            word == *short || word == kind.api().plural || word.eq_ignore_ascii_case(kind.api().name)
        };
        if name.is_empty() || word.is_empty() {
            return Err("it is not like NAME or KIND/NAME".to_owned());
        }
        let kind = SHORT_NAMES.iter().find(is_meant).map_or(word.as_str(), |(kind, _)| kind.api().name);
        Ok(Self { kind: kind.into(), name: name.into() })
    }
}

/// As the user would type it.
impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match SHORT_NAMES.iter().find(|(kind, _)| self.kind == kind.api().name) {
            Some((Kind::Pod, _)) => f.write_str(&self.name),
            Some((_, short)) => write!(f, "{short}/{}", self.name),
            None => write!(f, "{}/{}", self.kind.to_lowercase(), self.name),
        }
    }
}

impl Subject {
    pub fn is(&self, owner: &Owner) -> bool {
        self.names(&owner.kind, &owner.key.name)
    }

    pub fn names(&self, kind: &str, name: &str) -> bool {
        self.name == name && self.has_kind(kind)
    }

    pub fn known_kind(&self) -> Option<Kind> {
        SHORT_NAMES.iter().map(|(kind, _)| *kind).find(|kind| self.kind == kind.api().name)
    }

    pub fn is_pod(&self) -> bool {
        self.known_kind() == Some(Kind::Pod)
    }

    fn has_kind(&self, kind: &str) -> bool {
        let mut singulars = ["", "s", "es"].into_iter().filter_map(|ending| self.kind.strip_suffix(ending));
        singulars.any(|singular| singular.eq_ignore_ascii_case(kind))
    }
}

impl Selection {
    pub fn covers(&self, namespace: &str) -> bool {
        self.namespace.as_ref().is_none_or(|own| own == namespace)
    }

    pub fn has_waiting(&self, cluster: &Cluster, pod: &Pod) -> bool {
        self.has(cluster, &pod.metadata.key(), &pod.metadata.labels, pod.metadata.controller())
    }

    pub fn has_placed(&self, cluster: &Cluster, name: &Str, shared: &SharedPodInfo) -> bool {
        self.has(cluster, &Key::new(&shared.namespace, name), &shared.labels, shared.owner.as_ref())
    }

    fn has(&self, cluster: &Cluster, pod: &Key, labels: &Labels, controller: Option<&OwnerReference>) -> bool {
        let is_subject = |subject: &Subject| match subject.known_kind() {
            Some(Kind::Pod) => subject.name == pod.name,
            _ => cluster.owners(&pod.namespace, labels, controller).iter().any(|owner| subject.is(owner)),
        };
        self.covers(&pod.namespace) && self.labels.matches(labels) && self.subject.as_ref().is_none_or(is_subject)
    }

    /// Checks that the subject exists. A workload that was not read is known by its pods.
    pub fn check(&self, cluster: &Cluster) -> Result<(), Box<NotFound>> {
        let Some(subject) = &self.subject else { return Ok(()) };
        let known = known_subjects(cluster);
        let (here, elsewhere): (Vec<_>, Vec<_>) = known.iter().partition(|(_, namespace)| self.covers(namespace));
        if here.iter().any(|(known, _)| subject.names(&known.kind, &known.name)) {
            return Ok(());
        }
        let of_kind = || here.iter().filter(|(known, _)| subject.has_kind(&known.kind));
        let typo = similar::closest(&subject.name, of_kind().map(|(known, _)| &known.name));
        let of_other_kind =
            || here.iter().find(|(known, _)| known.name == subject.name && subject.known_kind().is_some());
        let in_other_namespace = || elsewhere.iter().find(|(known, _)| subject.names(&known.kind, &known.name));
        let mistyped = || of_kind().find(|(known, _)| Some(&known.name) == typo);
        let cut_short = || of_kind().find(|(known, _)| known.name.starts_with(subject.name.as_str()));
        // Of a pod that has been replaced, or whose random suffix was mistyped.
        let is_owner = |known: &Subject| !known.is_pod() && subject.name.starts_with(&format!("{}-", known.name));
        let owner = || here.iter().find(|(known, _)| subject.is_pod() && is_owner(known));
        let near = of_other_kind().or_else(in_other_namespace).or_else(mistyped).or_else(cut_short).or_else(owner);
        let namespace = self.namespace.as_deref().unwrap_or_default();
        Err(Box::new(NotFound {
            subject: subject.clone(),
            namespace: self.namespace.clone(),
            near: near.map(|near| (*near).clone()),
            is_unread: subject.known_kind().is_some_and(|kind| cluster.coverage.lack(kind, namespace).is_some()),
        }))
    }
}

/// Every pod and workload with its namespace, in a fixed order.
fn known_subjects(cluster: &Cluster) -> Vec<(Subject, Str)> {
    let replicas = cluster.placed.namespaces().flat_map(|namespace| cluster.placed.replicas_in(namespace));
    let owners =
        replicas.flat_map(|(shared, _)| cluster.owners(&shared.namespace, &shared.labels, shared.owner.as_ref()));
    let owners = owners.chain(cluster.waiting.values().flat_map(|pod| cluster.owners_of(pod)));
    let entry = |kind: &str, key: Key| (Subject { kind: kind.into(), name: key.name }, key.namespace);
    let mut known: Vec<_> = owners.map(|owner| entry(&owner.kind, owner.key)).collect();
    let pods = cluster.waiting.keys().cloned().chain(cluster.placed.iter().map(|pod| pod.key()));
    known.extend(pods.map(|key| entry(Kind::Pod.api().name, key)));
    for (kind, store) in &cluster.workloads {
        known.extend(store.iter().map(|workload| entry(kind.api().name, workload.metadata.key())));
    }
    known.sort();
    known
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subjects_take_kubectl_spellings() {
        for text in ["deploy/web", "deployments/web", "Deployment/web", "deployment.apps/web"] {
            assert_eq!(text.parse(), Ok(Subject { kind: "Deployment".into(), name: "web".into() }));
        }
        assert_eq!("web.0".parse(), Ok(Subject { kind: "Pod".into(), name: "web.0".into() }));
        for text in ["workflow/train", "Workflow/train", "workflows.argoproj.io/train"] {
            assert!(text.parse::<Subject>().unwrap().names("Workflow", "train"), "{text}");
        }
        assert!("deploy/".parse::<Subject>().is_err());
    }
}
