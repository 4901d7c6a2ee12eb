//! Webhooks that refuse a pod because they fail closed and nothing serves them.

use super::{Cluster, DownWebhook, Owner, Refusal};
use crate::k8s::{Key, Kind, LabelSelector, Labels, Pod, Str, Webhook};

/// The API server gives it to every namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

impl Cluster {
    pub(super) fn check_webhooks(&self, pod: &Pod) -> Result<(), Refusal> {
        let stores = [
            (Kind::MutatingWebhookConfiguration, &self.mutating_webhooks),
            (Kind::ValidatingWebhookConfiguration, &self.validating_webhooks),
        ];
        for (kind, store) in stores {
            for configuration in store.iter() {
                for webhook in configuration.webhooks.iter().filter(|webhook| self.must_answer(webhook, pod)) {
                    let Some(service) = webhook.service() else { continue };
                    let Some(selector) = self.selector_if_down(&service, &pod.metadata.namespace) else { continue };
                    return Err(Refusal::WebhookDown(Box::new(DownWebhook {
                        kind,
                        configuration: configuration.metadata.name.clone(),
                        name: webhook.name.clone(),
                        server: self.workload_selected(&service.namespace, selector),
                        is_own: service.namespace == pod.metadata.namespace && selects(selector, &pod.metadata.labels),
                        service,
                    })));
                }
            }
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

    /// The Service's selector, if it has pods or a workload and yet no endpoint. One with neither may be served from
    /// outside the cluster, or by pods that were not read.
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
            || (are_pods_known && self.workload_selected(namespace, &spec.selector).is_some());
        is_down.then_some(&spec.selector)
    }

    fn workload_selected(&self, namespace: &Str, selector: &Labels) -> Option<Owner> {
        for kind in [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet] {
            for workload in self.workloads.get(&kind).into_iter().flat_map(|store| store.within(namespace)) {
                if workload.template().is_some_and(|template| selects(selector, &template.metadata.labels)) {
                    return Some(Owner::of_kind(kind, workload.metadata.key()));
                }
            }
        }
        None
    }
}

fn selects(selector: &Labels, labels: &Labels) -> bool {
    selector.iter().all(|(key, value)| labels.get(key) == Some(value))
}
