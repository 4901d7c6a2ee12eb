//! A remedy as a shell command that makes the change where the user owns it.
//!
//! There is a command only if one can make every change but the adding of nodes. Half a fix would mislead.

use itertools::Itertools;
use serde_json::{Value, json};

use super::Voice;
use crate::{
    cluster::Owner,
    diagnosis::remedies::{Change, Edit, patch},
    objects::{Key, Kind, Labels, Pod, Workload},
};

/// The labels that tie a Job to its UID, which a new Job does not have.
const JOB_UID_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];

impl Voice<'_> {
    pub fn command(&self, changes: &[Change]) -> Option<String> {
        let mut commands = Vec::new();
        for change in changes {
            match change {
                Change::RuntimeClass { name, from, to } => {
                    let patch = json!(patch::of_runtime_class(self.cluster.runtime_classes.named(name)?, from, to));
                    commands.push(patching(Kind::RuntimeClass, &Key::new(&"".into(), name), "json", &patch)?);
                }
                Change::Shrink { pod, edits, .. } => commands.extend(self.editing(&pod.to_pod(), edits)?),
                Change::Evict { pod, .. } => commands.push(kubectl("delete", Kind::Pod, &pod.key(), &[])?),
                Change::Rollout { deployment, .. } => {
                    let patch = json!({"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}});
                    commands.push(patching(
                        Kind::Deployment,
                        &Key::new(&self.pod.metadata.namespace, deployment),
                        "merge",
                        &patch,
                    )?);
                }
                Change::Uncordon { node } => commands.push(format!("kubectl uncordon {}", quoted_name(node)?)),
                Change::Pod(_) | Change::Preempt(_) | Change::AddNode { .. } | Change::Resize { .. } => {}
            }
        }
        let own = changes
            .iter()
            .filter_map(|change| if let Change::Pod(edit) = change { Some(edit.clone()) } else { None })
            .collect_vec();
        let all = changes.iter().filter_map(Change::edit).collect_vec();
        match () {
            _ if all.is_empty() => {}
            _ if self.pod.is_hypothetical() => return None,
            _ if self.pod.metadata.controller().is_none() => commands.extend(self.editing(self.pod, &all)?),
            // Its replacement gets the RuntimeClass's new selector.
            _ if own.is_empty() => commands.push(kubectl("delete", Kind::Pod, &self.pod.metadata.key(), &[])?),
            _ => commands.extend(self.editing(self.pod, &own)?),
        }
        (!commands.is_empty()).then(|| commands.join(" && "))
    }

    fn editing(&self, pod: &Pod, edits: &[Edit]) -> Option<Vec<String>> {
        let (key, owners) = (pod.metadata.key(), self.cluster.owners_of(pod));
        let of_pod = || Some(json!(patch::of_spec(&pod.spec, edits, "/spec")?));
        let Some(top) = owners.last().filter(|_| edits != [Edit::LiftGates]) else {
            // Gates are the one thing here that can change on a live pod.
            let command = if edits == [Edit::LiftGates] {
                patching(Kind::Pod, &key, "json", &of_pod()?)
            } else {
                remaking(Kind::Pod, &key, &of_pod()?)
            };
            return Some(vec![command?]);
        };
        let (kind, workload) = (top.known_kind()?, self.cluster.workload(top)?);
        let of_template =
            |at| patching(kind, &top.key, "json", &json!(patch::of_spec(&workload.template()?.spec, edits, at)?));
        // These controllers leave a stuck pod as it is when their template changes.
        let keeps_pod =
            matches!(kind, Kind::StatefulSet | Kind::ReplicaSet) || workload.spec.update_strategy.r#type == "OnDelete";
        match kind {
            Kind::Job => Some(vec![self.remaking_job(top, edits)?]),
            Kind::CronJob => Some(vec![
                of_template("/spec/jobTemplate/spec/template/spec")?,
                self.remaking_job(owners.first()?, edits)?,
            ]),
            _ if keeps_pod => Some(vec![of_template("/spec/template/spec")?, kubectl("delete", Kind::Pod, &key, &[])?]),
            _ => Some(vec![of_template("/spec/template/spec")?]),
        }
    }

    /// A Job's template cannot change.
    fn remaking_job(&self, owner: &Owner, edits: &[Edit]) -> Option<String> {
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
        remaking(Kind::Job, &owner.key, &json!(patch))
    }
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

fn remaking(kind: Kind, key: &Key, patch: &Value) -> Option<String> {
    let (get, patch) = (kubectl("get", kind, key, &["-o", "json"])?, patch.to_string());
    Some(format!(
        "{get} | kubectl patch --local -f - -o json --type json -p {} | kubectl replace --force -f -",
        shlex::try_quote(&patch).ok()?
    ))
}
