//! Tries one remedy after another on the same cluster, with the real scheduler as the judge.

use serde_json::{Value, json};

use crate::objects::{items, merged, node, pod};
use crate::process::Process;
use crate::replay::Placement;
use crate::stage::{Checkpoint, Stage};
use crate::wait::wait_for;

/// A scheduler must not judge from a stale cache. A new one cannot, but is slow to start. So one is kept for pods that
/// depend only on nodes and other pods, the two kinds on which it can be shown to have caught up.
pub struct Rehearsal<'s, 'a> {
    stage: &'s mut Stage<'a>,
    start: Checkpoint,
    scheduler: Option<Process>,
}

impl<'s, 'a> Rehearsal<'s, 'a> {
    /// No other scheduler may be running, and no unscheduled pod be on the stage.
    pub fn new(stage: &'s mut Stage<'a>) -> Self {
        Self { start: stage.checkpoint(), stage, scheduler: None }
    }

    /// What the scheduler does with `subject` after the remedy's steps. The cluster is then put back.
    pub fn replay(&mut self, subject: &Value, remedy: &Value) -> Placement {
        let has_claims = ["volumes", "resourceClaims"].iter().any(|list| !items(&subject["spec"][list]).is_empty());
        if has_claims {
            self.scheduler = None;
        }
        let subject = self.stage.apply_steps(subject, items(&remedy["steps"]));
        match self.scheduler {
            Some(_) => self.await_scheduler_caught_up(),
            None => self.scheduler = Some(self.stage.plane.start_scheduler()),
        }
        let placement = self.stage.submit(&subject);
        // In any other case it is still at work, and would disturb the next replay.
        if placement != Placement::Bound {
            self.scheduler = None;
        }
        self.stage.roll_back(&self.start);
        placement
    }

    /// Each kind reaches the scheduler in order, so binding a new pod to a new node shows that it has seen all earlier
    /// changes to both. The node is then full, and has none of the labels that rules look at.
    fn await_scheduler_caught_up(&mut self) {
        let name = format!("barrier-{:x}", fastrand::u64(..));
        let (own_label, one_slot) = (json!({"example.com/barrier": name}), json!({"pods": "1"}));
        let mut barrier =
            merged(node(&name, "1", "1Gi"), &json!({"status": {"capacity": one_slot, "allocatable": one_slot}}));
        barrier["metadata"]["labels"] = own_label.clone();
        self.stage.add(&barrier);
        let spec = json!({"nodeSelector": own_label, "priorityClassName": "system-node-critical"});
        let occupant = self.stage.add(&merged(pod("kube-system", &name, "0", "0"), &json!({"spec": spec})));
        wait_for("the scheduler to catch up", || {
            self.stage.plane.get(&occupant).filter(|pod| pod["spec"]["nodeName"].is_string())
        });
    }
}
