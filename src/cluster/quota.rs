//! ResourceQuota arithmetic for pods, claims and workloads, as admission does it.

use super::{Cluster, QuotaExcess, Refusal, Resource, requests::limits_of, requests_of};
use crate::k8s::{CPU_AND_MEMORY, Kind, Object, PersistentVolumeClaim, PodSpec, Quantity, ResourceQuota, Str};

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

/// The same for a claim.
pub fn claim_quota_usage(claim: &PersistentVolumeClaim, entry: &str) -> Option<Quantity> {
    let (is_of_class, name) = match entry.split_once(".storageclass.storage.k8s.io/") {
        Some((class, name)) => (claim.class().is_some_and(|own| own == class), name),
        None => (true, entry),
    };
    let amount = match name {
        "persistentvolumeclaims" | "count/persistentvolumeclaims" => Quantity::from_units(1),
        "requests.storage" => claim.size()?,
        _ => return None,
    };
    is_of_class.then_some(amount)
}

impl Cluster {
    /// Whether the namespace's quotas have room for one more such pod, which has been given its defaults.
    pub fn check_quotas(&self, namespace: &Str, spec: &PodSpec) -> Result<(), Refusal> {
        for quota in self.quotas.within(namespace).filter(|quota| quota.covers(spec)) {
            let name = &quota.metadata.name;
            if let Some(entry) = quota.spec.hard.keys().find(|entry| is_unspecified(spec, entry)) {
                return Err(Refusal::QuotaNeedsValue { quota: name.clone(), entry: entry.clone() });
            }
            self.check_room(quota, |entry| quota_usage(spec, entry))?;
        }
        Ok(())
    }

    /// Counts a new claim, if every quota has room for it.
    pub(super) fn charge_claim(&mut self, claim: &PersistentVolumeClaim) -> Result<(), Refusal> {
        let quotas = self.quotas.within(&claim.metadata.namespace);
        let covering: Vec<_> = quotas.filter(|quota| quota.covers_claim(claim)).cloned().collect();
        self.charge(covering, |entry| claim_quota_usage(claim, entry))
    }

    /// The same for a new workload or ReplicaSet.
    pub fn charge_object(&mut self, kind: Kind, namespace: &Str) -> Result<(), Refusal> {
        let counted = format!("count/{}.{}", kind.api().plural, kind.api().group);
        let covering = self.quotas.within(namespace).filter(|quota| quota.spec.hard.contains_key(counted.as_str()));
        self.charge(covering.cloned().collect(), |entry| (entry == counted).then(|| Quantity::from_units(1)))
    }

    fn charge(&mut self, quotas: Vec<ResourceQuota>, usage: impl Fn(&str) -> Option<Quantity>) -> Result<(), Refusal> {
        for quota in &quotas {
            self.check_room(quota, &usage)?;
        }
        for quota in quotas {
            self.update_used(quota, &usage, Quantity::plus);
        }
        Ok(())
    }

    /// By the quota's status. One from a manifest has none, so its pods and claims are counted.
    pub fn quota_used(&self, quota: &ResourceQuota, entry: &str) -> Quantity {
        if let Some(used) = quota.status.used.get(entry) {
            return *used;
        }
        let namespace = &quota.metadata.namespace;
        let placed = self.placed.replicas_in(namespace).flat_map(|(_, pods)| pods).map(|pod| &pod.shared.spec);
        let pods = placed.chain(self.waiting.within(namespace).map(|pod| &pod.spec));
        let of_pods = pods.filter(|spec| quota.covers(spec)).filter_map(|spec| quota_usage(spec, entry));
        let claims = self.volume_claims.within(namespace).filter(|claim| quota.covers_claim(claim));
        let of_claims = claims.filter_map(|claim| claim_quota_usage(claim, entry));
        of_pods.chain(of_claims).fold(Quantity::default(), Quantity::plus)
    }

    /// Does the quota controller's part for a pod that is about to be created or removed.
    pub fn update_quotas(&mut self, namespace: &Str, spec: &PodSpec, update: fn(Quantity, Quantity) -> Quantity) {
        let covering: Vec<_> = self.quotas.within(namespace).filter(|quota| quota.covers(spec)).cloned().collect();
        for quota in covering {
            self.update_used(quota, |entry| quota_usage(spec, entry), update);
        }
    }

    fn check_room(&self, quota: &ResourceQuota, usage: impl Fn(&str) -> Option<Quantity>) -> Result<(), Refusal> {
        for (entry, &hard) in quota.spec.hard.iter() {
            let Some(requested) = usage(entry).filter(|amount| amount.millis() > 0) else { continue };
            let used = self.quota_used(quota, entry);
            if used.plus(requested) > hard {
                let (quota, entry) = (quota.metadata.name.clone(), entry.clone());
                return Err(Refusal::QuotaExceeded(Box::new(QuotaExcess { quota, entry, requested, used, hard })));
            }
        }
        Ok(())
    }

    fn update_used(
        &mut self,
        mut quota: ResourceQuota,
        usage: impl Fn(&str) -> Option<Quantity>,
        update: fn(Quantity, Quantity) -> Quantity,
    ) {
        for entry in quota.spec.hard.keys() {
            let Some(amount) = usage(entry) else { continue };
            let used = update(self.quota_used(&quota, entry), amount).max(Quantity::default());
            quota.status.used.insert(entry.clone(), used);
        }
        self.apply(Object::ResourceQuota(Box::new(quota)));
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
