//! Webhooks that refuse a pod because they fail closed and nothing serves them.

use super::{Cluster, DownWebhook, Owner, PodInfo, Refusal};
use crate::k8s::{Key, Kind, LabelSelector, Labels, Pod, Str, Webhook, WebhookConfiguration};

/// The API server gives it to every namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

impl Cluster {
    /// Each webhook, with the object that lists it and that object's kind.
    pub fn webhooks(&self) -> impl Iterator<Item = (Kind, &WebhookConfiguration, &Webhook)> {
        let mutating = self.mutating_webhooks.iter().map(|listing| (Kind::MutatingWebhookConfiguration, listing));
        let validating = self.validating_webhooks.iter().map(|listing| (Kind::ValidatingWebhookConfiguration, listing));
        let listings = mutating.chain(validating);
        listings.flat_map(|(kind, listing)| listing.webhooks.iter().map(move |webhook| (kind, listing, webhook)))
    }

    pub(super) fn check_webhooks(&self, pod: &Pod) -> Result<(), Refusal> {
        for (kind, configuration, webhook) in self.webhooks().filter(|(_, _, webhook)| self.must_answer(webhook, pod)) {
            let Some(service) = webhook.service() else { continue };
            let selector = self.selector_if_down(&service, &pod.metadata.namespace);
            let is_left_over = selector.is_none() && self.is_uninstalled(&service);
            if selector.is_none() && !is_left_over {
                continue;
            }
            let serves_it = selector.is_some_and(|selector| selects(selector, &pod.metadata.labels));
            return Err(Refusal::WebhookDown(Box::new(DownWebhook {
                kind,
                configuration: configuration.metadata.name.clone(),
                name: webhook.name.clone(),
                server: self.workloads_behind(&service).into_iter().next(),
                is_own: service.namespace == pod.metadata.namespace && serves_it,
                is_left_over,
                service,
            })));
        }
        Ok(())
    }

    /// Whether it is certain that the pod cannot be created without this webhook's answer.
    fn must_answer(&self, webhook: &Webhook, pod: &Pod) -> bool {
        webhook.guards_new_pods()
            && webhook.object_selector.matches(&pod.metadata.labels)
            && self.selects_namespace(&webhook.namespace_selector, &pod.metadata.namespace)
    }

    /// Of a namespace that was not read, only the name is known.
    fn selects_namespace(&self, selector: &LabelSelector, name: &Str) -> bool {
        let labels = self.namespaces.named(name).map(|namespace| &namespace.metadata.labels);
        selector.requirements().all(|wanted| match wanted.key == NAME_LABEL {
            true => wanted.accepts(Some(name)),
            false => labels.is_some_and(|labels| wanted.matches(labels)),
        })
    }

    /// The Service's selector, if it has pods or a workload and yet no endpoint.
    fn selector_if_down(&self, service: &Key, home: &Str) -> Option<&Labels> {
        let (spec, namespace) = (&self.services.get(service)?.spec, &service.namespace);
        if spec.selector.is_empty() || self.coverage.lack(Kind::Pod, namespace).is_some() {
            return None;
        }
        let mut has_pods = false;
        for (shared, pods) in self.placed.replicas_in(namespace) {
            if selects(&spec.selector, &shared.labels) || shared.is_unreadable {
                let may_serve = spec.publish_not_ready_addresses || shared.is_unreadable;
                if may_serve || pods.iter().any(|pod| pod.is_ready && pod.deletion_timestamp.is_none()) {
                    return None;
                }
                has_pods = true;
            }
        }
        let are_pods_known = !self.coverage.may_lack_neighbours || namespace == home;
        let is_down = has_pods
            || self.waiting.within(namespace).any(|pod| selects(&spec.selector, &pod.metadata.labels))
            || (are_pods_known && !self.workloads_behind(service).is_empty());
        is_down.then_some(&spec.selector)
    }

    /// Whether the Service is gone, or selects pods of which there is no trace.
    fn is_uninstalled(&self, service: &Key) -> bool {
        let namespace = &service.namespace;
        // Every cluster has this Service, so a file that lacks it has left some out.
        let has_all_services = self.services.get(&Key::new(&"default".into(), &"kubernetes".into())).is_some();
        let is_read = |kind| self.coverage.lack(kind, namespace).is_none();
        if !has_all_services || self.coverage.may_lack_neighbours || !is_read(Kind::Service) || !is_read(Kind::Pod) {
            return false;
        }
        let Some(selector) = self.services.get(service).map(|service| &service.spec.selector) else { return true };
        let mut replicas = self.placed.replicas_in(namespace);
        !selector.is_empty() && !replicas.any(|(shared, _)| shared.is_unreadable || selects(selector, &shared.labels))
    }

    fn selector_of(&self, service: &Key) -> Option<&Labels> {
        Some(&self.services.get(service)?.spec.selector).filter(|selector| !selector.is_empty())
    }

    /// The placed pods that the Service selects. `None` if it was not read, or has no selector.
    pub fn pods_behind(&self, service: &Key) -> Option<Vec<&PodInfo>> {
        let (selector, replicas) = (self.selector_of(service)?, self.placed.replicas_in(&service.namespace));
        let selected = replicas.filter(|(shared, _)| selects(selector, &shared.labels));
        Some(selected.flat_map(|(_, pods)| pods).map(|pod| &**pod).collect())
    }

    /// The workloads whose pods the Service selects.
    pub fn workloads_behind(&self, service: &Key) -> Vec<Owner> {
        let (Some(selector), mut found) = (self.selector_of(service), Vec::new()) else { return Vec::new() };
        for kind in [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet] {
            for workload in self.workloads.get(&kind).into_iter().flat_map(|store| store.within(&service.namespace)) {
                if workload.template().is_some_and(|template| selects(selector, &template.metadata.labels)) {
                    found.push(Owner::of_kind(kind, workload.metadata.key()));
                }
            }
        }
        found
    }
}

fn selects(selector: &Labels, labels: &Labels) -> bool {
    selector.iter().all(|(key, value)| labels.get(key) == Some(value))
}
