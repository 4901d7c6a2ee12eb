//! The admission plugin PodSecurity, by the labels of a pod's namespace.

use super::{Cluster, Owner, Refusal};
use crate::k8s::{Kind, Pod, PodSpec, SecurityCheck, SecurityLevel, Str, annotation};

const ENFORCE_LABEL: &str = "pod-security.kubernetes.io/enforce";
const VERSION_LABEL: &str = "pod-security.kubernetes.io/enforce-version";

impl Cluster {
    /// A namespace without the label has the server's default, which podfit cannot see and takes for privileged.
    pub(super) fn check_pod_security(&self, pod: &Pod) -> Result<(), Refusal> {
        let Some(namespace) = self.namespaces.named(&pod.metadata.namespace) else { return Ok(()) };
        let labels = &namespace.metadata.labels;
        let Some(level) = labels.get(ENFORCE_LABEL).and_then(|name| name.parse::<SecurityLevel>().ok()) else {
            return Ok(());
        };
        let pinned = labels.get(VERSION_LABEL).and_then(|version| version.strip_prefix("v1.")?.parse().ok());
        let release = self.version.pod_security_release(pinned);
        let has_own_users = pod.spec.host_users == Some(false) && self.version.relaxes_security_in_user_namespaces();
        let is_waived = |check| match check {
            SecurityCheck::RunAsNonRoot | SecurityCheck::RunAsUser => has_own_users,
            SecurityCheck::ProcMount => has_own_users && level == SecurityLevel::Baseline,
            _ => false,
        };

        let mut failed = violations(pod);
        failed.retain(|check| check.level() <= level && check.since() <= release && !is_waived(*check));
        if !failed.is_empty() {
            let mended = self.mended_by_admission(&pod.metadata.namespace);
            failed.retain(|check| !mended.contains(check));
        }
        if failed.is_empty() { Ok(()) } else { Err(Refusal::PodSecurity { level, failed }) }
    }

    /// The checks that a pod here passes though its template fails them, as under OpenShift's constraints or a
    /// mutating policy. Only a Deployment's ReplicaSet and a Job are sure to have the template that made the pod.
    fn mended_by_admission(&self, namespace: &Str) -> Vec<SecurityCheck> {
        let mut mended = Vec::new();
        for (pods, _) in self.placed.replicas_in(namespace) {
            let Some(owner) = pods.owner.as_ref().map(|owner| Owner::of_reference(namespace, owner)) else { continue };
            let Some(workload) = self.workload(&owner) else { continue };
            let is_fixed = match owner.known_kind() {
                Some(Kind::ReplicaSet) => workload.metadata.controller().is_some(),
                kind => kind == Some(Kind::Job),
            };
            let of_template = workload.template().and_then(|template| template.spec.podfit_violations.as_ref());
            if let (true, Some(before), Some(after)) = (is_fixed, of_template, &pods.spec.podfit_violations) {
                mended.extend(before.iter().filter(|check| !after.contains(check)));
            }
        }
        mended
    }
}

fn violations(pod: &Pod) -> Vec<SecurityCheck> {
    let mut failed = pod.spec.podfit_violations.clone().unwrap_or_default();
    let is_unconfined =
        |(key, profile): (&Str, &Str)| key.starts_with(annotation::APP_ARMOR) && profile == "unconfined";
    failed.extend(pod.metadata.annotations.iter().any(is_unconfined).then_some(SecurityCheck::AppArmor));
    failed.extend(pod.spec.host_network.then_some(SecurityCheck::HostNamespaces));
    failed.extend(has_host_port(&pod.spec).then_some(SecurityCheck::HostPorts));
    failed.sort();
    failed.dedup();
    failed
}

fn has_host_port(spec: &PodSpec) -> bool {
    spec.all_containers().flat_map(|container| &container.ports).any(|port| port.host_port != 0)
}
