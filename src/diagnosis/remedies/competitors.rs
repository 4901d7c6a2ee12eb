//! Which of the other waiting pods a search simulates, and how many steps it may take.

use itertools::Itertools;

use super::subject::Subject;
use crate::{
    diagnosis::AnalysisContext,
    k8s::Pod,
    limits::{
        KINDS_THAT_COMPETE, KINDS_WITH_ALL_STEPS, NODES_EXAMINED, STEPS_FOR_NODES, STEPS_FOR_OTHER_REMEDIES,
        WORKLOADS_THAT_COMPETE,
    },
    proof::{Crowd, is_meant_for},
    scheduler::Steps,
};

pub struct Competitors {
    /// Those that are not simulated.
    pub left_out: Crowd,
    /// Whether that is all of them.
    pub are_all_left_out: bool,
    kinds: usize,
}

impl Competitors {
    /// Where many kinds wait, takes those out of the subject's cluster that want other nodes, and if need be the rest.
    pub fn choose(cx: &AnalysisContext<'_>, subject: &mut Subject) -> Self {
        let (waiting, kinds) = (&cx.cluster.waiting, cx.cluster.waiting.kinds());
        let has_many_workloads = waiting.controllers().nth(WORKLOADS_THAT_COMPETE).is_some();
        if kinds <= KINDS_WITH_ALL_STEPS && !has_many_workloads {
            return Self { left_out: Crowd::default(), are_all_left_out: false, kinds };
        }
        let nodes = cx.results.distinct(|row| row.hardest.leaves_node_eligible()).take(NODES_EXAMINED).collect_vec();
        let shares_a_node = |pod: &Pod| nodes.iter().any(|node| is_meant_for(pod, node));
        let sharing =
            waiting.groups().filter(|(class, _)| waiting.alike(*class).next().is_some_and(|pod| shares_a_node(pod)));
        let mut simulated = sharing.take(KINDS_THAT_COMPETE + 1).map(|(_, pods)| pods).collect_vec();
        let rivals = simulated.iter().flat_map(|keys| keys.iter()).filter_map(|key| waiting.get(key));
        let mut controllers = rivals.filter_map(|pod| Some(&pod.metadata.controller()?.name)).unique();
        let are_all_left_out = simulated.len() > KINDS_THAT_COMPETE
            || (has_many_workloads && controllers.nth(WORKLOADS_THAT_COMPETE).is_some());
        if are_all_left_out {
            simulated.clear();
        }

        let gang =
            cx.cluster.gang_of(&subject.pod).into_iter().flat_map(|gang| gang.waiting).map(|pod| pod.metadata.key());
        let keys =
            simulated.iter().flat_map(|pods| pods.iter()).chain(&subject.keys).cloned().chain(gang).collect_vec();
        subject.cluster.waiting = subject.cluster.waiting.only(keys.iter());
        let left_out = Crowd::of(cx.cluster, |pod| !subject.cluster.waiting.contains_key(&pod.metadata.key()));
        Self { left_out, are_all_left_out, kinds: if are_all_left_out { KINDS_THAT_COMPETE } else { simulated.len() } }
    }

    pub fn share_steps(&self) -> bool {
        self.kinds > KINDS_WITH_ALL_STEPS
    }

    pub fn steps_for_nodes(&self) -> Steps {
        self.share(STEPS_FOR_NODES, KINDS_WITH_ALL_STEPS)
    }

    pub fn steps_for_the_rest(&self) -> Steps {
        self.share(STEPS_FOR_OTHER_REMEDIES, KINDS_WITH_ALL_STEPS / 2)
    }

    fn share(&self, steps: usize, kinds_with_all: usize) -> Steps {
        Steps::new(steps * kinds_with_all / self.kinds.max(kinds_with_all))
    }
}
