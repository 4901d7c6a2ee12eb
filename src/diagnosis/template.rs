//! The template that a pod was made from, to tell what admission did to it.

use crate::{
    cluster::Owner,
    diagnosis::context::AnalysisContext,
    k8s::{Kind, PodSpec},
    text::{Formatter, Text},
};

pub struct Origin<'a> {
    owner: Owner,
    pub spec: &'a PodSpec,
    /// The template has changed since, so a difference need not be admission's doing.
    pub may_be_newer: bool,
}

impl Origin<'_> {
    /// Like Jobs share an analysis, so it names none of them.
    pub fn owner(&self, f: &Formatter<'_>) -> Text {
        if self.owner.known_kind() == Some(Kind::Job) { "its Job".into() } else { f.owner(&self.owner) }
    }
}

pub fn origin<'a>(cx: &AnalysisContext<'a>) -> Option<Origin<'a>> {
    let owner = cx.cluster.owners_of(cx.pod).into_iter().next()?;
    let workload = cx.cluster.workload(&owner)?;
    let revision = cx.pod.metadata.labels.get("controller-revision-hash");
    let current = &workload.status.update_revision;
    // These leave a pod that waits as it is. The others replace it, or cannot change.
    let may_be_newer = match owner.kind.as_str() {
        "StatefulSet" => revision.is_some_and(|own| own != current),
        "DaemonSet" => workload.spec.update_strategy.r#type == "OnDelete",
        _ => false,
    };
    Some(Origin { owner, spec: &workload.template()?.spec, may_be_newer })
}
