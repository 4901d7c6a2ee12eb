//! Kueue does not look at nodes, so it may admit a job whose pods none of them can ever hold.

use super::{Queued, Rule};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    cluster::{NodeInfo, requests_of},
    findings::{Advice, Code},
    k8s::{Pod, ResourceFlavor, TaintPurpose},
    text::{Text, amount, amount_of, public, text},
    workloads::{Context, Recorder},
};

pub const RULE: Rule = Rule { codes: &[NO_NODE_FITS], detect };

const NO_NODE_FITS: Code =
    Code { name: "NoNodeFits", meaning: "Once admitted, the pods would fit no node that exists" };

/// The pod as Kueue lets it start in this flavor.
pub fn pod_in_flavor(pod: &Pod, flavor: &ResourceFlavor) -> Pod {
    let mut pod = pod.clone();
    pod.spec.node_selector.extend(flavor.spec.node_labels.iter().map(|(key, value)| (key.clone(), value.clone())));
    pod.spec.tolerations.extend(flavor.spec.tolerations.iter().cloned());
    pod
}

fn detect(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    let first_fault = cx.demands_on_nodes().iter().find_map(|demand| {
        let faults =
            demand.offers.iter().map(|offer| fault(cx, &pod_in_flavor(&demand.pod, offer.flavor), offer.flavor));
        faults.collect::<Option<Vec<_>>>()?.into_iter().next()
    });
    let Some((fault, advice)) = first_fault else { return };
    let finding = text!(cx.f, "Once admitted, its pods would fit no node that exists, even an empty one: {}.", fault);
    if out.found.cause == WorkloadCause::Requeued {
        out.outlook(Outlook::NeedsChange).found.remedies.clear();
    }
    out.finding(NO_NODE_FITS, finding).remedy(advice);
}

/// `None` if some node of the flavor could hold the pod.
fn fault(cx: &Context<'_>, pod: &Pod, flavor: &ResourceFlavor) -> Option<(Text, Advice)> {
    let (f, spec) = (&cx.f, &pod.spec);
    let requests = requests_of(spec);
    let is_meant = |node: &&NodeInfo| {
        let mut taints = node.taints.iter().filter(|(_, purpose)| *purpose == TaintPurpose::Deliberate);
        spec.selects(node.labels(), &node.name) && taints.all(|(taint, _)| spec.tolerates(taint))
    };
    let meant = || cx.cluster.nodes.iter().filter(is_meant);
    if meant().any(|node| requests.iter().all(|(resource, requested)| requested <= node.room(&resource))) {
        return None;
    }
    let short = requests.iter().find_map(|(resource, requested)| {
        let largest = meant().map(|node| node.room(&resource)).max()?;
        (largest < requested).then_some((resource, requested, largest))
    });
    let name = public(&flavor.metadata.name);
    let Some((resource, requested, largest)) = short else {
        let fault = text!(f, "none of flavor {} suits their selector, tolerations and requests", name);
        let advice = text!(f, "Make sure that flavor {} has such nodes, or that an autoscaler adds them.", name);
        return Some((fault, Advice::new(Action::ProvideMatchingNode, advice)));
    };
    let (requested, largest) = (amount_of(&resource, requested), amount(&resource, largest));
    let fault = text!(f, "each needs {}, and the largest node of flavor {} has {}", requested, name, largest);
    let advice =
        text!(f, "Give flavor {} nodes with {}, or split the job into pods of at most {}.", name, requested, largest);
    Some((fault, Advice::new(Action::UseLargerNodes, advice)))
}
