//! The way in which a placed pod fails, so that the pods of different workloads can be compared.

use crate::{
    cluster::PodInfo,
    k8s::ContainerStatus,
    limits::GRACE,
    workloads::{
        Context,
        running::{self, Fault},
    },
};

/// The innermost error stands at a message's end.
const WORDS_COMPARED: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symptom {
    /// The last plain words of what the kubelet or the runtime said.
    Error(String),
    Exit(i32),
    NotReady,
    NotStarted,
}

impl Symptom {
    /// `None` for a pod that does not fail, or only with its node.
    pub fn of(cx: &Context<'_>, pod: &PodInfo) -> Option<Self> {
        if cx.outages().of_node(&pod.node).is_some() {
            return None;
        }
        let detail = pod.detail.as_ref()?;
        match running::fault_of(cx, pod) {
            Some(Fault::Crashing(_)) => return Self::of_exit(pod, running::looping_container(cx, pod)?),
            Some(Fault::NotReady) => return Some(Self::NotReady),
            _ if !detail.is_pending => return None,
            _ => {}
        }
        if let Some(exit) = detail.containers.iter().find_map(|container| Self::of_exit(pod, container)) {
            return Some(exit);
        }
        let mut waits = detail.containers.iter().filter_map(|container| container.state.waiting.as_ref());
        let status = waits.find(|waiting| !waiting.message.is_empty() && !waiting.reason.ends_with("BackOff"));
        let event = cx.newest_event(pod, |event| event.reason.starts_with("Failed"));
        match status.map(|waiting| &waiting.message).or(event.map(|event| &event.message)) {
            Some(message) => Some(Self::Error(last_words(pod, message))),
            None => cx.has_lasted(detail.since, GRACE).then_some(Self::NotStarted),
        }
    }

    fn of_exit(pod: &PodInfo, container: &ContainerStatus) -> Option<Self> {
        let end = container.last_exit()?;
        Some(if end.never_started() { Self::Error(last_words(pod, &end.message)) } else { Self::Exit(end.exit_code) })
    }

    /// Whether two programs that fail so are likely to fail for one reason. Many exit with 1, each for its own.
    pub fn is_specific(&self) -> bool {
        matches!(self, Self::Error(_))
    }
}

/// Leaves out names, paths and ids, which differ from pod to pod.
fn last_words(pod: &PodInfo, message: &str) -> String {
    let is_own_name = |word: &str| {
        word == pod.shared.namespace || pod.shared.spec.all_containers().any(|container| container.name == word)
    };
    let words = message.split_whitespace().rev().map(|word| word.trim_end_matches([':', ',', '.', ';']));
    let plain = words.filter(|word| word.chars().all(char::is_alphabetic) && !is_own_name(word));
    plain.take(WORDS_COMPARED).collect::<Vec<_>>().join(" ")
}
