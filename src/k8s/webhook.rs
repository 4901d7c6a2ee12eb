//! Admission webhooks, and the Services behind them.

use super::{Key, LabelSelector, Labels, Meta, Named, ObjectReference, Str};

lean! {
    /// Of either kind: mutating or validating.
    pub struct WebhookConfiguration {
        pub metadata: Meta,
        pub webhooks: Vec<Webhook>,
    }

    pub struct Webhook {
        pub name: Str,
        pub client_config: WebhookClient,
        pub failure_policy: Str,
        /// Only those that match the creation of a pod.
        pub rules: Vec<WebhookRule>,
        pub namespace_selector: LabelSelector,
        pub object_selector: LabelSelector,
        pub match_conditions: Vec<Named>,
    }

    pub struct WebhookRule {
        pub operations: Vec<Str>,
        pub api_groups: Vec<Str>,
        pub api_versions: Vec<Str>,
        pub resources: Vec<Str>,
        pub scope: Str,
    }

    pub struct WebhookClient {
        pub service: Option<ObjectReference>,
    }

    pub struct Service {
        pub metadata: Meta,
        pub spec: ServiceSpec,
    }

    pub struct ServiceSpec {
        pub selector: Labels,
        pub publish_not_ready_addresses: bool,
    }
}

impl WebhookConfiguration {
    pub(super) fn tidy(&mut self) {
        for webhook in &mut self.webhooks {
            webhook.rules.retain(WebhookRule::matches_new_pod);
        }
    }
}

impl Webhook {
    pub fn service(&self) -> Option<Key> {
        self.client_config.service.as_ref().map(|service| Key::new(&service.namespace, &service.name))
    }

    /// Whether a new pod that its selectors match is sure to be refused while it does not answer. A match condition
    /// reads the whole request, which podfit does not have.
    pub fn guards_new_pods(&self) -> bool {
        self.failure_policy != "Ignore" && !self.rules.is_empty() && self.match_conditions.is_empty()
    }
}

impl WebhookRule {
    fn matches_new_pod(&self) -> bool {
        let has = |listed: &[Str], wanted: &str| listed.iter().any(|each| each == wanted || each == "*");
        has(&self.operations, "CREATE")
            && has(&self.api_groups, "")
            && has(&self.api_versions, "v1")
            && self.resources.iter().any(|each| matches!(each.as_str(), "pods" | "pods/*" | "*" | "*/*"))
            && self.scope != "Cluster"
    }
}
