//! Operations as a shell command that is safe to paste.
//!
//! It evicts and never deletes a pod that runs, waits for what must come first, and stops at the first failure. There
//! is one only if it can make every change but those to machines. Half a fix would mislead.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Printer, manager::Manager, patch};
use crate::{
    cluster::{Cluster, Owner, PodInfo},
    k8s::{JOB_LABELS, Key, Kind, Labels, Pod, Str},
    proof::{Proof, suits_template},
    simulation::{Edit, Operation, Successor, budgets_over, successor_of, template_owner},
    text::shell::{self, kubectl_in, quoted, quoted_name},
};

const TIMEOUT: &str = "--timeout=10m";
/// The old object still has the name, so the new one is tried under another.
const UNNAMED: &str = r#"{"metadata":{"name":null,"generateName":"dry-run-","resourceVersion":null,"uid":null}}"#;

impl Printer<'_> {
    pub(super) fn command(&self, operations: &[Operation], proof: &Proof) -> Option<String> {
        let mut commands = Vec::new();
        for operation in operations.iter().filter(|operation| !operation.changes_machines()) {
            if Manager::behind(self.cluster, operation).is_some() {
                return None;
            }
            commands.push(self.command_for(operation)?);
        }
        if proof.needs_retry() {
            commands.push(self.retrying(&proof.stopped_first)?);
        }
        (!commands.is_empty()).then(|| commands.join(" && "))
    }

    fn command_for(&self, operation: &Operation) -> Option<String> {
        match operation {
            Operation::AddNodes { .. } | Operation::ResizeNode { .. } => None,
            Operation::Uncordon(node) => Some(format!("kubectl uncordon {}", quoted_name(node)?)),
            Operation::Evict { pods, cordon: None } => {
                let evictions = pods.iter().map(|pod| eviction(self.cluster, pod)).collect::<Option<Vec<_>>>()?;
                Some(format!("({})", evictions.join(" && ")))
            }
            Operation::Evict { pods, cordon: Some(node) } => {
                let node = quoted_name(node)?;
                let reopening = quoted(&format!("kubectl uncordon {node}"))?;
                Some(format!("(trap {reopening} EXIT && kubectl cordon {node} && {})", self.evicting(pods)?))
            }
            Operation::EditTemplate { example, .. } if self.is_of_manifest(example) => None,
            Operation::EditTemplate { owner, edits, .. } => self.editing_template(owner, edits),
            Operation::AllowUnavailable { .. } if self.is_for_manifests => None,
            Operation::AllowUnavailable { deployment, pods } => {
                let patch = json!({"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": pods}}}});
                patching(Kind::Deployment, &deployment.key, "merge", &patch)
            }
            Operation::Recreate { pods, edits } => for_each(pods, |pod, name| {
                // The test stops the command if the pod has found a node since.
                let guard = json!({"op": "test", "path": "/status/phase", "value": "Pending"});
                let patch = [vec![guard], patch::of_recreated_pod(&pod.spec, edits)?].concat();
                replacing(Kind::Pod, &pod.metadata.namespace, name, patch)
            }),
            Operation::DeleteWaiting(pods) => {
                let pods = pods.iter().map(|key| self.cluster.waiting.get(key).cloned()).collect::<Option<Vec<_>>>()?;
                for_each(&pods, |pod, name| {
                    let kubectl = kubectl_in(&pod.metadata.namespace)?;
                    Some(format!("{kubectl} delete pod --field-selector metadata.name={name},spec.nodeName="))
                })
            }
            Operation::LiftGates(pods) => for_each(pods, |pod, name| {
                let patch = quoted(&json!(patch::of_spec(&pod.spec, &[Edit::LiftGates], "/spec")?).to_string())?;
                Some(format!("{} patch pod {name} --type json -p {patch}", kubectl_in(&pod.metadata.namespace)?))
            }),
            Operation::EditRuntimeClass { name, from, to } => {
                let patch = json!(patch::of_runtime_class(self.cluster.runtime_classes.named(name)?, from, to));
                patching(Kind::RuntimeClass, &Key::new(&Str::default(), name), "json", &patch)
            }
            Operation::RaiseQuota { quota, hard } => {
                let hard: BTreeMap<_, _> = hard.iter().map(|(entry, value)| (entry, value.to_string())).collect();
                patching(Kind::ResourceQuota, quota, "merge", &json!({"spec": {"hard": hard}}))
            }
        }
    }

    /// Each pod goes only once the last one's replacement is ready, and its budget has counted that.
    fn evicting(&self, pods: &[Arc<PodInfo>]) -> Option<String> {
        let mut commands = Vec::new();
        for pod in pods {
            let owner = template_owner(self.cluster, &pod.to_pod())?;
            commands.push(eviction(self.cluster, pod)?);
            let ready = self.ready_pods(&owner);
            if ready > 0 {
                let restored = format!("--for=jsonpath={{.status.readyReplicas}}={ready}");
                commands.push(kubectl("wait", owner.known_kind()?, &owner.key, &[&restored, TIMEOUT])?);
            }
            for budget in budgets_over(self.cluster, &pod.shared) {
                let allowed = budget.status.disruptions_allowed;
                if allowed > 0 {
                    let restored = format!("--for=jsonpath={{.status.disruptionsAllowed}}={allowed}");
                    let key = budget.metadata.key();
                    commands.push(kubectl("wait", Kind::PodDisruptionBudget, &key, &[&restored, TIMEOUT])?);
                }
            }
        }
        Some(commands.join(" && "))
    }

    /// Once the old pods have gone, has the Deployment replace those that wait, which the scheduler then tries at once.
    fn retrying(&self, old: &[Arc<PodInfo>]) -> Option<String> {
        let owner =
            template_owner(self.cluster, self.pod?).filter(|owner| owner.known_kind() == Some(Kind::Deployment))?;
        let labels = &self.cluster.workload(&owner)?.template()?.metadata.labels;
        // The last term spares any pod that no ReplicaSet would make again.
        let terms = labels.iter().map(|(key, value)| format!("{key}={value}")).chain(["pod-template-hash".to_owned()]);
        let selector = quoted(&format!("--selector={}", terms.format(",")))?;
        let deletion =
            format!("{} delete pod {selector} --field-selector spec.nodeName=", kubectl_in(&owner.key.namespace)?);
        let waits = old.iter().map(|pod| kubectl("wait", Kind::Pod, &pod.key(), &["--for=delete", TIMEOUT]));
        Some(waits.chain([Some(deletion)]).collect::<Option<Vec<_>>>()?.join(" && "))
    }

    fn ready_pods(&self, owner: &Owner) -> usize {
        let replicas = self.cluster.placed.replicas_in(&owner.key.namespace);
        let own = replicas.filter(|(shared, _)| {
            self.cluster.owners(&shared.namespace, &shared.labels, shared.owner.as_ref()).contains(owner)
        });
        own.flat_map(|(_, pods)| pods).filter(|pod| pod.is_ready && pod.deletion_timestamp.is_none()).count()
    }

    fn editing_template(&self, owner: &Owner, edits: &[Edit]) -> Option<String> {
        let (kind, workload) = (owner.known_kind()?, self.cluster.workload(owner)?);
        let template = workload.template().filter(|template| suits_template(&template.spec, edits))?;
        let mut patch = patch::of_template(Some(kind), &template.spec, edits)?;
        if kind != Kind::Job {
            return patching(kind, &owner.key, "json", &json!(patch));
        }
        // A Job's template cannot change. The test stops the command if a pod of it has started since.
        patch.insert(0, json!({"op": "test", "path": "/status/ready", "value": 0}));
        if !workload.spec.manual_selector {
            let unlabel = |at: &'static str, labels: &Labels| {
                let present = JOB_LABELS.into_iter().filter(|label| labels.contains_key(*label));
                present.map(|label| format!("{at}/metadata/labels/{}", label.replace('/', "~1"))).collect_vec()
            };
            let paths = [
                vec!["/spec/selector".to_owned()],
                unlabel("", &workload.metadata.labels),
                unlabel("/spec/template", &template.metadata.labels),
            ];
            patch.extend(paths.concat().into_iter().map(|path| json!({"op": "remove", "path": path})));
        }
        Some(format!("({})", replacing(Kind::Job, &owner.key.namespace, &quoted_name(&owner.key.name)?, patch)?))
    }
}

/// Evicts the pod, and waits until it has gone.
fn eviction(cluster: &Cluster, pod: &PodInfo) -> Option<String> {
    let key = pod.key();
    let body = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": key.name}});
    let path = quoted(&format!("/api/v1/namespaces/{}/pods/{}/eviction", key.namespace, key.name))?;
    let request = format!("printf %s {} | kubectl create --raw {path} -f -", quoted(&body.to_string())?);
    if successor_of(cluster, &pod.shared) != Successor::SameName {
        return Some(format!("{request} && {}", kubectl("wait", Kind::Pod, &key, &["--for=delete", TIMEOUT])?));
    }
    // `kubectl wait` goes by name, and would wait for the successor to go if that came first.
    let uid = kubectl("get", Kind::Pod, &key, &["--ignore-not-found", "-o", "jsonpath={.metadata.uid}"])?;
    Some(format!(r#"old=$({uid}) && {request} && while now=$({uid}) || exit; [ "$now" = "$old" ]; do sleep 1; done"#))
}

/// Deletes the object and creates it with the patch, once the server has accepted the new one in a dry run.
fn replacing(kind: Kind, namespace: &Str, name: &str, patch: Vec<Value>) -> Option<String> {
    let (get, kind) = (kubectl_in(namespace)?, kind.api().name.to_lowercase());
    let (patch, local) = (quoted(&json!(patch).to_string())?, "kubectl patch --local -f - -o json");
    Some(format!(
        r#"new=$({get} get {kind} {name} -o json | {local} --type json -p {patch}) && printf %s "$new" | {local} --type merge -p '{UNNAMED}' | kubectl create --dry-run=server -f - && printf %s "$new" | kubectl replace --force -f -"#
    ))
}

/// One command for stored pods that all need the same. `command` gets a pod, and the shell's word for its name.
fn for_each(pods: &[Arc<Pod>], command: impl Fn(&Pod, &str) -> Option<String>) -> Option<String> {
    if pods.iter().any(|pod| pod.is_hypothetical()) {
        return None;
    }
    let names = pods.iter().map(|pod| quoted_name(&pod.metadata.name)).collect::<Option<Vec<_>>>()?;
    if let ([pod], [name]) = (pods, names.as_slice()) {
        let single = command(pod, name)?;
        return Some(if single.starts_with("new=") { format!("({single})") } else { single });
    }
    let body = pods.iter().map(|pod| command(pod, r#""$pod""#)).all_equal_value().ok()??;
    Some(format!("(for pod in {}; do {body} || exit; done)", names.join(" ")))
}

fn kubectl(verb: &str, kind: Kind, key: &Key, flags: &[&str]) -> Option<String> {
    shell::kubectl(&key.namespace, &format!("{verb} {}", kind.api().name.to_lowercase()), &[&key.name], flags)
}

fn patching(kind: Kind, key: &Key, style: &str, patch: &Value) -> Option<String> {
    kubectl("patch", kind, key, &["--type", style, "-p", &patch.to_string()])
}
