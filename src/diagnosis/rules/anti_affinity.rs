//! Whose anti-affinity closes the nodes: the pod's own, or that of a pod which is there.

use crate::{
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
    },
    scheduler::Blocker,
    text::{selected_by, text},
};

pub const RULE: Rule = Rule { codes: &[WHOSE_RULE], detect };

const WHOSE_RULE: Code = Code {
    name: "WhoseRule",
    meaning: "The anti-affinity term that closes the nodes, and the workload that it belongs to",
};

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    match cx.deciding() {
        Some(Blocker::AntiAffinity { term, key, .. }) => {
            let terms = &cx.pod.spec.affinity.pod_anti_affinity.required;
            let selector = terms.get(*term).and_then(|term| term.label_selector.as_ref());
            out.add(WHOSE_RULE, |f| {
                text!(f, "The rule is the pod's own: never {} as {}.", f.beside(key), selected_by(selector))
            });
        }
        Some(Blocker::Repelled { key, holder }) => {
            let terms = holder.shared.spec.affinity.pod_anti_affinity.required.iter();
            let terms = terms.filter(|term| term.topology_key == *key);
            let selector =
                terms.flat_map(|term| &term.label_selector).find(|each| each.matches(&cx.pod.metadata.labels));
            let owner = cx.cluster.workload_of(&holder.to_pod());
            out.add(WHOSE_RULE, |f| {
                let whom =
                    if f.may_see_into(&owner.key.namespace) { selected_by(selector) } else { "pods like this".into() };
                let owner = f.owner(&owner);
                text!(f, "The rule is not this pod's. It belongs to {}: never {} as {}.", owner, f.beside(key), whom)
            });
        }
        _ => {}
    }
}
