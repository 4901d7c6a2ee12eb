//! What a rule proposes. The search for remedies completes and proves it, and knows no rule.

pub use crate::findings::{Advice, Rank};
use crate::{
    api::Action,
    cluster::{Resource, requests_of},
    k8s::{Key, Pod, Requirement, Str},
    simulation::{Cut, Edit},
};

/// Like pods share a search only if their suggestions are equal, so even a field that nothing reads has an effect.
#[derive(Clone, Debug, PartialEq)]
pub enum Suggestion {
    /// Edits of the pod's spec, to be made together. With no `nodes`, they are tried on the closest.
    Edits {
        action: Action,
        rank: Rank,
        edits: Vec<Edit>,
        nodes: Vec<Str>,
    },
    /// Every remedy must make this edit too, since nothing would place the pod without it.
    Prerequisite(Edit),
    /// The pod's selector comes from a RuntimeClass, so it is corrected there.
    RuntimeClassSelector {
        class: Str,
        from: Requirement,
        to: Requirement,
        nodes: Vec<Str>,
    },
    /// Let the rollout of the pod's Deployment stop an old pod first. `old` would free the room.
    StopOldPodFirst {
        old: Key,
    },
    Uncordon {
        node: Str,
    },
    /// The node has room. Give up whichever of the pod's rules keep it off.
    RelaxFor {
        node: Str,
    },
    Veto(Veto),
}

impl Suggestion {
    /// Edits that correct a mistake, to be tried on the closest nodes.
    pub fn correction(action: Action, edits: Vec<Edit>) -> Self {
        Self::Edits { action, rank: Rank::CorrectMistake, edits, nodes: Vec::new() }
    }

    pub fn as_veto(&self) -> Option<&Veto> {
        if let Self::Veto(veto) = self { Some(veto) } else { None }
    }
}

/// What the simulation would accept, and no operator should do.
#[derive(Clone, Debug, PartialEq)]
pub enum Veto {
    /// No remedy has this action, as its own or in one of its steps. It holds for other rules' advice too.
    Action(Action),
    /// As [`Self::Action`], but a rule's advice may still have it.
    Simulated(Action),
    /// Never evict, preempt or shrink this pod.
    Disturb(Key),
    /// Never copy or enlarge these nodes. Sorted.
    Copy(Vec<Str>),
    /// A webhook or an autoscaler sets the pod's request of this resource again, so an edit of it is not verified.
    SetAgain(Resource),
}

/// The edit that makes the cuts, and the pod after it.
pub fn edit_of_requests(pod: &Pod, resource: &Resource, cuts: Vec<Cut>, is_typo: bool) -> (Edit, Pod) {
    let mut after = pod.clone();
    for cut in &cuts {
        cut.apply(&mut after.spec, resource);
    }
    let (from, to) = (requests_of(&pod.spec).get(resource), requests_of(&after.spec).get(resource));
    (Edit::Requests { resource: resource.clone(), from, to, cuts, is_typo }, after)
}
