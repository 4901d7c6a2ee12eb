//! Admission webhooks, and the Services behind them.

use super::{Labels, Meta, ObjectReference, Str};

lean! {
    /// Of either kind: mutating or validating.
    pub struct WebhookConfiguration {
        pub metadata: Meta,
        pub webhooks: Vec<Webhook>,
    }

    pub struct Webhook {
        pub name: Str,
        pub client_config: WebhookClient,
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
    }
}

impl Service {
    /// A cluster has many, and only the name and the selector are ever read.
    pub(super) fn tidy(&mut self) {
        let Meta { name, namespace, .. } = std::mem::take(&mut self.metadata);
        self.metadata = Meta { name, namespace, ..Meta::default() };
    }
}
