//! podfit's event on a pod. It records what it emitted, so that neither a restart nor a retry doubles it.

use jiff::Timestamp;
use k8s_openapi::{
    api::{core::v1::ObjectReference, events::v1::Event},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::api::ObjectMeta;
use smol_str::format_smolstr;

use crate::{
    cluster::Cluster,
    diagnosis::State,
    k8s::{DIAGNOSED_REASON, Pod, Str, annotation},
};

const REPORTER: &str = "podfit";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EmittedEvent {
    /// Counts the pod's events, since a state that it has been in before is news too.
    pub serial: u32,
    /// As [`label`] writes it.
    pub state: Str,
}

pub fn label(state: State) -> Str {
    format_smolstr!("{}-{}-{}", state.cause, state.outlook, state.autoscaler)
}

impl EmittedEvent {
    /// The last of those that the API server still holds.
    pub fn on_record(cluster: &Cluster, pod: &Pod) -> Option<Self> {
        let read = |text: &Str| {
            let (serial, state) = text.split_once('-')?;
            Some(Self { serial: serial.parse().ok()?, state: state.into() })
        };
        let own =
            cluster.events.named(&pod.metadata.key()).filter(|event| event.involved_object.uid == pod.metadata.uid);
        own.filter_map(|event| read(event.metadata.annotations.get(annotation::PODFIT_STATE)?)).max()
    }

    pub fn after(last: Option<&Self>, state: Str) -> Self {
        Self { serial: last.map_or(1, |last| last.serial.saturating_add(1)), state }
    }

    /// The same event gets the same name, so the server refuses it a second time.
    pub fn to_event(&self, pod: &Pod, note: &str, now: Timestamp) -> Event {
        let (pod, record) = (&pod.metadata, format!("{}-{}", self.serial, self.state));
        Event {
            metadata: ObjectMeta {
                name: Some(format!("{REPORTER}-{}-{record}", pod.uid).to_lowercase()),
                namespace: Some(pod.namespace.to_string()),
                annotations: Some([(annotation::PODFIT_STATE.to_owned(), record)].into()),
                ..ObjectMeta::default()
            },
            regarding: Some(ObjectReference {
                api_version: Some("v1".to_owned()),
                kind: Some("Pod".to_owned()),
                namespace: Some(pod.namespace.to_string()),
                name: Some(pod.name.to_string()),
                uid: Some(pod.uid.to_string()),
                ..ObjectReference::default()
            }),
            type_: Some("Warning".to_owned()),
            action: Some("Diagnose".to_owned()),
            reason: Some(DIAGNOSED_REASON.to_owned()),
            note: Some(note.to_owned()),
            event_time: Some(MicroTime(now)),
            reporting_controller: Some(REPORTER.to_owned()),
            reporting_instance: Some(REPORTER.to_owned()),
            ..Event::default()
        }
    }
}
