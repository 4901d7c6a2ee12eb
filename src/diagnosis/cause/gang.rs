//! Judging a gang as a whole. That one member fits proves nothing: none is bound until the minimum has a place.

use std::sync::Arc;

use foldhash::HashSet;

use crate::{
    api::Cause,
    cluster::{Access, Gang, GangRef, Minimum},
    diagnosis::{context::AnalysisContext, filter_results::FilterResults},
    k8s::{Pod, Str},
    limits::GANG_STEPS,
    scheduler::{Blocker, Filters, Steps, Uncertainty},
    simulation::Fork,
};

pub struct GangShortfall {
    pub gang: GangRef,
    pub lack: Lack,
}

pub enum Lack {
    /// The object that should state the minimum does not exist.
    Group,
    Members {
        existing: usize,
        minimum: usize,
    },
    /// `fitting` counts the members that have a node already.
    Room {
        fitting: usize,
        minimum: usize,
        left_out: LeftOut,
    },
}

/// A member that finds no node once the others have theirs.
pub struct LeftOut {
    pub pod: Arc<Pod>,
    pub fits_alone: bool,
    /// The closest node, and what keeps the member off it.
    pub closest: Option<(Str, Blocker)>,
}

impl GangShortfall {
    /// `alone` is the pod's cause as a single pod. One that more room would not mend says more than the gang does.
    pub fn of(cx: &AnalysisContext<'_>, alone: Cause) -> Option<Self> {
        if cx.pod.is_hypothetical() {
            return None;
        }
        let gang = cx.cluster.gang_of(cx.pod)?;
        let lack = match gang.minimum {
            Minimum::Unknown => return None,
            Minimum::GroupMissing => Lack::Group,
            Minimum::Of(minimum) if gang.is_incomplete() => Lack::Members { existing: gang.members(), minimum },
            Minimum::Of(minimum) if matches!(alone, Cause::None | Cause::NodesFull) => {
                lack_of_room(cx, &gang, minimum)?
            }
            Minimum::Of(_) => return None,
        };
        Some(Self { gang: gang.reference, lack })
    }

    pub fn cause(&self) -> Cause {
        if matches!(self.lack, Lack::Room { .. }) { Cause::GangDoesNotFit } else { Cause::GangIncomplete }
    }
}

/// A pod that fits may still wait for its gang, if the object that states the minimum was not read.
pub fn unread_minimum(cx: &AnalysisContext<'_>) -> Option<Uncertainty> {
    let gang = GangRef::of(cx.pod).filter(|gang| gang.is_deliberate() && !cx.pod.is_hypothetical())?;
    let kind = gang.system.terms().kind?;
    let access = cx.cluster.coverage.lack(kind, &cx.pod.metadata.namespace)?.clone();
    (access != Access::NotServed).then_some(Uncertainty::Unread { kind, access })
}

/// Places the members one after another, with no other pod competing. `None` if that is enough, or shows nothing.
fn lack_of_room(cx: &AnalysisContext<'_>, gang: &Gang<'_>, minimum: usize) -> Option<Lack> {
    let needed = gang.needed().filter(|needed| *needed > 0)?;
    let mut fork = Fork::new(cx.cluster);
    let steps = Steps::new(GANG_STEPS);
    let tried: Vec<_> = gang.waiting.iter().copied().filter(|member| fork.is_tried(member)).collect();
    if tried.len() < needed {
        return None;
    }
    let members: HashSet<_> = tried.iter().map(|member| member.metadata.key()).collect();
    cx.cluster.waiting.keys().filter(|key| !members.contains(key)).for_each(|key| fork.hold(key.clone()));
    fork.settle(&steps);
    let left: Vec<_> =
        tried.iter().filter(|member| fork.cluster.waiting.contains_key(&member.metadata.key())).collect();
    let fitting = gang.placed + tried.len() - left.len();
    if fitting >= minimum || steps.are_spent() {
        return None;
    }
    let pod = **left.first()?;

    let before = Filters::pre_filter(cx.cluster, pod);
    let after = Filters::pre_filter(&fork.cluster, pod);
    let node = FilterResults::of(&after).nodes().next();
    let closest = node.and_then(|node| Some((node.name.clone(), after.blockers_on(node).into_iter().next()?)));
    if matches!(closest, Some((_, Blocker::Unknown(..)))) {
        return None;
    }
    let fits_alone = cx.cluster.nodes.iter().any(|node| before.fits(node));
    Some(Lack::Room { fitting, minimum, left_out: LeftOut { pod: Arc::clone(pod), fits_alone, closest } })
}
