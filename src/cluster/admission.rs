//! What the API server does to a pod on its way in: defaults, then the admission plugins.

use super::{Access, Cluster, Refusal};
use crate::k8s::{
    Key, Kind, NOT_READY_TAINT, Operator, PersistentVolumeClaim, Pod, PodSpec, ResourceList, SYSTEM_CRITICAL_PRIORITY,
    Str, Taint, Toleration, fill,
};

impl Cluster {
    /// Admits a pod that is about to be created. Even when refused, it gets every default that applies.
    pub fn admit(&self, pod: &mut Pod) -> Result<(), Refusal> {
        self.apply_defaults(pod);
        let priority = self.apply_priority(&mut pod.spec);
        let runtime = self.apply_runtime_class(&mut pod.spec);
        priority.and(runtime)?;
        self.check_service_account(pod)?;
        self.check_resources(pod)?;
        self.check_pod_security(pod)?;
        self.check_webhooks(pod)
    }

    /// Also checks the quotas, unless the pod is in the model and so counts in them already.
    pub fn admit_new(&self, pod: &mut Pod) -> Result<(), Refusal> {
        self.admit(pod)?;
        let is_counted = self.waiting.contains_key(&pod.metadata.key());
        if is_counted { Ok(()) } else { self.check_quotas(&pod.metadata.namespace, &pod.spec) }
    }

    /// Admits a claim that has been given its class, and counts it in the quotas. It is not in the model yet.
    pub fn admit_claim(&mut self, claim: &PersistentVolumeClaim) -> Result<(), Refusal> {
        self.check_claim_size(claim)?;
        self.charge_claim(claim)
    }

    fn apply_defaults(&self, pod: &mut Pod) {
        let (spec, labels) = (&mut pod.spec, &pod.metadata.labels);
        let host_network = spec.host_network;
        let ranges = || self.limit_ranges.within(&pod.metadata.namespace).flat_map(|range| range.for_containers());
        for container in spec.all_containers_mut() {
            let resources = &mut container.resources;
            fill(&mut resources.requests, &resources.limits);
            for limits in ranges() {
                fill(&mut resources.limits, &limits.default);
                fill(&mut resources.requests, &limits.default_request);
            }
            for port in container.ports.iter_mut().filter(|port| host_network && port.host_port == 0) {
                port.host_port = port.container_port;
            }
        }
        self.default_pod_level_requests(spec);
        for key in [NOT_READY_TAINT, "node.kubernetes.io/unreachable"] {
            let taint = Taint { effect: "NoExecute".into(), ..Taint::no_schedule(key) };
            if !spec.tolerates(&taint) {
                spec.tolerations.push(Toleration { toleration_seconds: Some(300), ..Toleration::of(&taint) });
            }
        }
        if self.version.merges_affinity_label_keys() {
            let affinity = &mut spec.affinity;
            for term in affinity.pod_affinity.required.iter_mut().chain(&mut affinity.pod_anti_affinity.required) {
                let Some(selector) = &mut term.label_selector else { continue };
                selector.merge_keys(&term.match_label_keys, Operator::In, labels);
                selector.merge_keys(&term.mismatch_label_keys, Operator::NotIn, labels);
            }
        }
    }

    /// A pod-level limit stands in for the request only where no container requests the resource.
    fn default_pod_level_requests(&self, spec: &mut PodSpec) {
        if !self.version.has_pod_level_resources() {
            spec.resources = Default::default();
        }
        let unrequested = |name: &Str| spec.all_containers().all(|each| !each.resources.requests.contains_key(name));
        let limits = spec.resources.limits.iter().filter(|(name, _)| unrequested(name));
        let limits: ResourceList = limits.map(|(name, limit)| (name.clone(), *limit)).collect();
        fill(&mut spec.resources.requests, &limits);
    }

    fn apply_priority(&self, spec: &mut PodSpec) -> Result<(), Refusal> {
        let name = &spec.priority_class_name;
        let default =
            || self.priority_classes.iter().filter(|class| class.global_default).min_by_key(|class| class.value);
        match if name.is_empty() { default() } else { self.priority_classes.named(name) } {
            Some(class) => {
                (spec.priority_class_name, spec.priority) = (class.metadata.name.clone(), Some(class.value));
                if spec.preemption_policy.is_empty() {
                    spec.preemption_policy = class.preemption_policy.clone();
                }
            }
            None if name.starts_with("system-") => spec.priority = Some(SYSTEM_CRITICAL_PRIORITY),
            None => return self.require(Kind::PriorityClass, name),
        }
        Ok(())
    }

    fn apply_runtime_class(&self, spec: &mut PodSpec) -> Result<(), Refusal> {
        let name = &spec.runtime_class_name;
        let Some(class) = self.runtime_classes.named(name) else { return self.require(Kind::RuntimeClass, name) };
        spec.overhead = class.overhead.pod_fixed.clone();
        let lacking = class.scheduling.tolerations.iter().filter(|each| !spec.tolerations.contains(each));
        spec.tolerations.extend(lacking.cloned().collect::<Vec<_>>());
        for (key, value) in class.scheduling.node_selector.iter() {
            if spec.node_selector.insert(key.clone(), value.clone()).is_some_and(|own| own != *value) {
                return Err(Refusal::SelectorConflict { runtime_class: name.clone(), key: key.clone() });
            }
        }
        Ok(())
    }

    fn require(&self, kind: Kind, name: &Str) -> Result<(), Refusal> {
        let known_absent = !name.is_empty() && *self.coverage.of(kind) == Access::Whole;
        if known_absent { Err(Refusal::NoSuch { kind, name: name.clone() }) } else { Ok(()) }
    }

    /// A file may hold the accounts of some namespaces only. It says nothing of another that exists.
    fn check_service_account(&self, pod: &Pod) -> Result<(), Refusal> {
        let (namespace, name) = (&pod.metadata.namespace, &pod.spec.service_account_name);
        if name.is_empty() || name == "default" || self.service_accounts.get(&Key::new(namespace, name)).is_some() {
            return Ok(());
        }
        let is_new_namespace = *self.coverage.of(Kind::Namespace) == Access::Whole
            && self.namespaces.named(namespace).is_none_or(|namespace| namespace.metadata.uid.is_empty());
        let is_listed = self.service_accounts.within(namespace).next().is_some() || self.service_accounts.is_empty();
        let known_absent =
            self.coverage.lack(Kind::ServiceAccount, namespace).is_none() && (is_listed || is_new_namespace);
        if known_absent { Err(Refusal::NoSuch { kind: Kind::ServiceAccount, name: name.clone() }) } else { Ok(()) }
    }
}
