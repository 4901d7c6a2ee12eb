//! A remedy as a shell command that makes the change where the user owns it.
//!
//! There is a command only if one can make every change but the adding of nodes. Half a fix would mislead.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::wording::RemedyWriter;
use crate::{
    cluster::Owner,
    diagnosis::remedies::{Change, Edit, patch},
    k8s::{Key, Kind, Labels, Pod, PodSpec, Workload},
};

/// The labels that tie a Job to its UID, which a new Job does not have.
const JOB_UID_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];

impl RemedyWriter<'_> {
    pub fn command(&self, changes: &[Change]) -> Option<String> {
        let (mut commands, mut siblings) = (Vec::new(), Vec::new());
        for change in changes {
            match change {
                Change::RuntimeClass { name, from, to } => {
                    let patch = json!(patch::of_runtime_class(self.cluster.runtime_classes.named(name)?, from, to));
                    commands.push(patching(Kind::RuntimeClass, &Key::new(&"".into(), name), "json", &patch)?);
                }
                Change::Shrink { pod, edits, .. } => {
                    let pod = pod.to_pod();
                    if let Some(deployment) = self.deployment_that_only_surges(&pod) {
                        commands.push(letting_leave(&deployment, 1)?);
                    }
                    commands.extend(self.editing(&pod, edits)?);
                }
                Change::Sibling { pod, .. } => siblings.push(pod.key()),
                Change::Evict { pod, .. } => commands.push(deleting(&pod.key())?),
                Change::Rollout { deployment, .. } => {
                    commands.push(letting_leave(&Key::new(&self.pod.metadata.namespace, deployment), 1)?);
                }
                Change::Uncordon { node } => commands.push(format!("kubectl uncordon {}", quoted_name(node)?)),
                Change::Pod(_) | Change::Preempt(_) | Change::AddNode { .. } | Change::Resize { .. } => {}
            }
        }
        commands.extend(self.editing_own(changes)?);
        if !siblings.is_empty() {
            commands.extend(self.replacing(&siblings)?);
        }
        (!commands.is_empty()).then(|| commands.join(" && "))
    }

    /// The pod's Deployment, if its rolling update stops no old pod before a new one is ready.
    pub(super) fn deployment_that_only_surges(&self, pod: &Pod) -> Option<Key> {
        let top = self.cluster.workload_of(pod);
        let deployment = self.cluster.workload(&top).filter(|_| top.known_kind() == Some(Kind::Deployment))?;
        (deployment.pods_allowed_to_leave() == 0).then_some(top.key)
    }

    /// Replaces replicas that repel the pod. The scheduler takes five minutes to notice that they are gone, so the
    /// replicas that wait are then recreated.
    fn replacing(&self, siblings: &[Key]) -> Option<Vec<String>> {
        let top = self.cluster.workload_of(self.pod);
        let workload = self.cluster.workload(&top)?;
        let mut commands = Vec::new();
        match top.known_kind()? {
            Kind::Job | Kind::CronJob => return Some(commands),
            Kind::Deployment if workload.spec.strategy.r#type == "Recreate" => return Some(commands),
            // Its ReplicaSet would bring a deleted pod back as it was, so the rollout has to let one more go.
            Kind::Deployment => {
                let is_waiting_replica = |other: &&Arc<Pod>| {
                    other.metadata.namespace == top.key.namespace && self.cluster.workload_of(other) == top
                };
                let waiting = self.cluster.waiting.values().filter(is_waiting_replica).count();
                commands.push(letting_leave(&top.key, waiting + siblings.len())?);
                for sibling in siblings {
                    commands.push(kubectl("wait", Kind::Pod, sibling, &["--for=delete", "--timeout=5m"])?);
                }
            }
            _ => commands.extend(siblings.iter().map(deleting).collect::<Option<Vec<_>>>()?),
        }
        let labels = workload.template()?.metadata.labels.iter().map(|(key, value)| format!("{key}={value}")).join(",");
        let (namespace, labels) =
            (quoted_name(&top.key.namespace)?, quoted_name(&labels).filter(|_| !labels.is_empty())?);
        commands.push(format!("kubectl -n {namespace} delete pod -l {labels} --field-selector spec.nodeName="));
        Some(commands)
    }

    fn editing_own(&self, changes: &[Change]) -> Option<Vec<String>> {
        let is_own = |change: &&Change| matches!(change, Change::Pod(_));
        let own = changes.iter().filter(is_own).filter_map(Change::edit).collect_vec();
        let all = changes.iter().filter_map(Change::edit).collect_vec();
        let (key, spec) = (self.pod.metadata.key(), &self.pod.spec);
        match all.as_slice() {
            [] => Some(Vec::new()),
            _ if self.pod.is_hypothetical() => None,
            // Gates are the one thing here that can change on a live pod.
            [Edit::LiftGates] => {
                Some(vec![patching(Kind::Pod, &key, "json", &json!(patch::of_spec(spec, &all, "/spec")?))?])
            }
            _ if self.pod.metadata.controller().is_none() => self.editing(self.pod, &all),
            // Its replacement gets the RuntimeClass's new selector.
            _ if own.is_empty() => Some(vec![deleting(&key)?]),
            _ => self.editing(self.pod, &own),
        }
    }

    fn editing(&self, pod: &Pod, edits: &[Edit]) -> Option<Vec<String>> {
        let (key, owners) = (pod.metadata.key(), self.cluster.owners_of(pod));
        let Some(top) = owners.last() else {
            return Some(vec![recreating(Kind::Pod, &key, &json!(patch::of_recreated_pod(&pod.spec, edits)?))?]);
        };
        let (kind, workload) = (top.known_kind()?, self.cluster.workload(top)?);
        let template = &workload.template()?.spec;
        if edits.iter().any(|edit| is_lower_already(template, edit)) {
            return None;
        }
        let of_template = |at| patching(kind, &top.key, "json", &json!(patch::of_spec(template, edits, at)?));
        // These controllers leave a stuck pod as it is when their template changes.
        let keeps_pod =
            matches!(kind, Kind::StatefulSet | Kind::ReplicaSet) || workload.spec.update_strategy.r#type == "OnDelete";
        match kind {
            Kind::Job => Some(vec![self.recreating_job(top, edits)?]),
            Kind::CronJob => Some(vec![
                of_template("/spec/jobTemplate/spec/template/spec")?,
                self.recreating_job(owners.first()?, edits)?,
            ]),
            _ if keeps_pod => Some(vec![of_template("/spec/template/spec")?, deleting(&key)?]),
            _ => Some(vec![of_template("/spec/template/spec")?]),
        }
    }

    /// A Job's template cannot change.
    fn recreating_job(&self, owner: &Owner, edits: &[Edit]) -> Option<String> {
        let job: &Workload = self.cluster.workload(owner)?;
        let template = job.template()?;
        let mut patch = patch::of_spec(&template.spec, edits, "/spec/template/spec")?;
        if !job.spec.manual_selector {
            let unlabel = |at: &'static str, labels: &Labels| {
                let present = JOB_UID_LABELS.into_iter().filter(|label| labels.contains_key(*label));
                present.map(|label| format!("{at}/metadata/labels/{}", label.replace('/', "~1"))).collect_vec()
            };
            let paths = [
                vec!["/spec/selector".to_owned()],
                unlabel("", &job.metadata.labels),
                unlabel("/spec/template", &template.metadata.labels),
            ];
            patch.extend(paths.concat().into_iter().map(|path| json!({"op": "remove", "path": path})));
        }
        recreating(Kind::Job, &owner.key, &json!(patch))
    }
}

/// Then the request was raised at admission, and patching the template would not bring it down.
fn is_lower_already(template: &PodSpec, edit: &Edit) -> bool {
    let Edit::Requests { resource, cuts, .. } = edit else { return false };
    cuts.iter().any(|cut| {
        let container = template.all_containers().find(|each| Some(&each.name) == cut.container.as_ref());
        container
            .and_then(|each| each.resources.requests.get(resource.name()))
            .is_some_and(|asked| *asked <= cut.request)
    })
}

/// A name that begins like a flag cannot be made safe by quoting.
fn quoted_name(name: &str) -> Option<String> {
    shlex::try_quote(name).ok().filter(|_| !name.starts_with('-') && !name.contains(char::is_control)).map(String::from)
}

fn kubectl(verb: &str, kind: Kind, key: &Key, arguments: &[&str]) -> Option<String> {
    let namespace =
        if key.namespace.is_empty() { String::new() } else { format!(" -n {}", quoted_name(&key.namespace)?) };
    let (kind, name, arguments) =
        (kind.api().name.to_lowercase(), quoted_name(&key.name)?, shlex::try_join(arguments.iter().copied()).ok()?);
    Some(format!("kubectl{namespace} {verb} {kind} {name} {arguments}").trim_end().to_owned())
}

fn patching(kind: Kind, key: &Key, style: &str, patch: &Value) -> Option<String> {
    kubectl("patch", kind, key, &["--type", style, "-p", &patch.to_string()])
}

fn deleting(pod: &Key) -> Option<String> {
    kubectl("delete", Kind::Pod, pod, &[])
}

fn letting_leave(deployment: &Key, pods: usize) -> Option<String> {
    patching(
        Kind::Deployment,
        deployment,
        "merge",
        &json!({"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": pods}}}}),
    )
}

fn recreating(kind: Kind, key: &Key, patch: &Value) -> Option<String> {
    let (get, patch) = (kubectl("get", kind, key, &["-o", "json"])?, patch.to_string());
    Some(format!(
        "{get} | kubectl patch --local -f - -o json --type json -p {} | kubectl replace --force -f -",
        shlex::try_quote(&patch).ok()?
    ))
}
