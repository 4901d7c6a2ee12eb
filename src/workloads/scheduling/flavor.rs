//! A selector that Kueue added on admission is corrected in the ResourceFlavor, not in the job.

use super::{Rule, Unscheduled};
use crate::{
    api::{Action, Cause, WorkloadCause},
    findings::{Advice, Code},
    k8s::{Key, Labels, Pod, Requirement, ResourceFlavor, annotation},
    text::{listed, pod_label, public, text},
    workloads::{Context, Recorder},
};

pub const RULE: Rule = Rule { codes: &[SELECTOR_FROM_FLAVOR], detect };

const SELECTOR_FROM_FLAVOR: Code =
    Code { name: "SelectorFromFlavor", meaning: "The selector that no node matches comes from Kueue's flavor" };

fn detect(cx: &Unscheduled<'_>, out: &mut Recorder<'_>) {
    if out.found.cause != WorkloadCause::Pod(Cause::NoMatchingNode) {
        return;
    }
    let Some(flavor) = flavor_without_nodes(cx, cx.pod) else { return };
    let (f, name) = (&cx.f, public(&flavor.metadata.name));
    let labels = listed(flavor.spec.node_labels.iter().map(|(key, value)| pod_label(&Requirement::equals(key, value))));
    let advice = Advice::new(
        Action::FixQueue,
        text!(f, "Correct the nodeLabels of ResourceFlavor {}, or add such nodes.", name),
    )
    .cost("A changed flavor does not reach a job that is admitted, so submit this one again.");
    out.found.remedies.retain(|remedy| remedy.action != Action::FixSelector);
    out.remedy_after(0, advice).finding(
        SELECTOR_FROM_FLAVOR,
        text!(f, "Kueue added {} to the selector, from ResourceFlavor {}. No node matches it.", labels, name),
    );
}

fn flavor_without_nodes<'a>(cx: &Context<'a>, pod: &Pod) -> Option<&'a ResourceFlavor> {
    let kueue = &cx.cluster.kueue;
    let queued =
        kueue.workloads.get(&Key::new(cx.namespace, pod.metadata.annotations.get(annotation::KUEUE_WORKLOAD)?))?;
    let names =
        queued.status.admission.as_ref()?.pod_set_assignments.iter().flat_map(|assigned| assigned.flavors.values());
    names.filter_map(|name| kueue.flavors.named(name)).find(|flavor| {
        let are_in =
            |labels: &Labels| flavor.spec.node_labels.iter().all(|(key, value)| labels.get(key) == Some(value));
        are_in(&pod.spec.node_selector) && !cx.cluster.nodes.iter().any(|node| are_in(node.labels()))
    })
}
