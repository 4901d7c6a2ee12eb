//! ResourceQuota arithmetic for pods, as admission does it.

use super::{Cluster, QuotaExcess, Refusal, Resource, requests::limits_of, requests_of};
use crate::k8s::{CPU_AND_MEMORY, Object, PodSpec, Quantity, ResourceQuota, Str};

/// What a pod counts under one entry of a quota. `None` for an entry that is not about pods.
pub fn quota_usage(spec: &PodSpec, entry: &str) -> Option<Quantity> {
    let (totals, name) = match entry.split_once('.') {
        _ if matches!(entry, "pods" | "count/pods") => return Some(Quantity::from_units(1)),
        Some(("requests", name)) => (requests_of(spec), name),
        Some(("limits", name)) => (limits_of(spec), name),
        _ => (requests_of(spec), entry),
    };
    let resource = Resource::named(name);
    let is_of_pods = match entry.starts_with("requests.") {
        _ if !resource.is_special() => true,
        true => resource.is_huge_pages() || name.contains('/'),
        // Admission counts no limit of an extended resource or of huge pages.
        false => resource.is_huge_pages() && name == entry,
    };
    is_of_pods.then(|| resource.quantity(totals.get(&resource)))
}

impl Cluster {
    /// Whether the namespace's quotas have room for one more such pod, which has been given its defaults.
    pub fn check_quotas(&self, namespace: &Str, spec: &PodSpec) -> Result<(), Refusal> {
        for quota in self.quotas.within(namespace).filter(|quota| quota.covers(spec)) {
            let name = &quota.metadata.name;
            if let Some(entry) = quota.spec.hard.keys().find(|entry| is_unspecified(spec, entry)) {
                return Err(Refusal::QuotaNeedsValue { quota: name.clone(), entry: entry.clone() });
            }
            for (entry, hard) in quota.spec.hard.iter() {
                let Some(requested) = quota_usage(spec, entry).filter(|amount| amount.millis() > 0) else { continue };
                let used = self.quota_used(quota, entry);
                if used.plus(requested) > *hard {
                    let excess =
                        QuotaExcess { quota: name.clone(), entry: entry.clone(), requested, used, hard: *hard };
                    return Err(Refusal::QuotaExceeded(Box::new(excess)));
                }
            }
        }
        Ok(())
    }

    /// By the quota's status. One from a manifest has none, so its pods are counted.
    pub fn quota_used(&self, quota: &ResourceQuota, entry: &str) -> Quantity {
        let namespace = &quota.metadata.namespace;
        quota.status.used.get(entry).copied().unwrap_or_else(|| {
            let placed = self.placed.replicas_in(namespace).flat_map(|(_, pods)| pods).map(|pod| &pod.shared.spec);
            let all = placed.chain(self.waiting.within(namespace).map(|pod| &pod.spec));
            let amounts = all.filter(|spec| quota.covers(spec)).filter_map(|spec| quota_usage(spec, entry));
            amounts.fold(Quantity::default(), Quantity::plus)
        })
    }

    /// Does the quota controller's part for a pod that is about to be created or removed.
    pub fn update_quotas(&mut self, namespace: &Str, spec: &PodSpec, update: fn(Quantity, Quantity) -> Quantity) {
        let covering: Vec<_> = self.quotas.within(namespace).filter(|quota| quota.covers(spec)).cloned().collect();
        for mut quota in covering {
            let entries = quota.spec.hard.keys().filter_map(|entry| {
                let amount = quota_usage(spec, entry)?;
                Some((entry.clone(), update(self.quota_used(&quota, entry), amount).max(Quantity::default())))
            });
            quota.status.used = entries.collect();
            self.apply(Object::ResourceQuota(Box::new(quota)));
        }
    }
}

/// A quota on CPU or memory refuses a pod in which some container does not state it.
fn is_unspecified(spec: &PodSpec, entry: &str) -> bool {
    let (half, name) = entry.split_once('.').unwrap_or(("requests", entry));
    let is_pod_level = !spec.resources.requests.is_empty() || !spec.resources.limits.is_empty();
    let mut lists = spec
        .all_containers()
        .map(|container| if half == "limits" { &container.resources.limits } else { &container.resources.requests });
    CPU_AND_MEMORY.contains(&name) && !is_pod_level && lists.any(|list| !list.contains_key(name))
}
