//! What has become of a node's agent or a controller, and what to do about it.

use crate::{
    cluster::{Agent, AgentState},
    text::{Formatter, Text, public, text},
};

impl Formatter<'_> {
    /// `DaemonSet kube-system/cilium is not running (CrashLoopBackOff)`.
    pub fn agent(&self, agent: &Agent<'_>) -> Text {
        self.owner(&agent.owner).then(&self.agent_state(agent))
    }

    /// A clause that follows its name.
    pub fn agent_state(&self, agent: &Agent<'_>) -> Text {
        match &agent.state {
            AgentState::Running => "runs".into(),
            AgentState::Failing(pod) => {
                let waiting = pod.detail.as_ref().and_then(|detail| detail.waiting.as_ref());
                text!(self, "is not running{}", waiting.map(|(_, why)| text!(self, " ({})", public(&why.reason))))
            }
            AgentState::Unscheduled => "is itself unscheduled".into(),
            AgentState::Untolerated(taint) => text!(self, "does not tolerate {}", self.taint(taint)),
            AgentState::Unselected(wanted) if self.may_name_requirement(wanted) => {
                text!(self, "runs only on nodes with {}", self.requirement(wanted))
            }
            AgentState::Unselected(_) => "does not select the node".into(),
            AgentState::Absent => "has no pod".into(),
        }
    }

    pub fn agent_advice(&self, agent: &Agent<'_>) -> Text {
        let f = self;
        let name = self.owner(&agent.owner);
        match &agent.state {
            _ if !f.may_see_into(&agent.owner.key.namespace) => {
                "Ask the cluster's operator to get the add-on that the finding describes running.".into()
            }
            AgentState::Running => text!(f, "Read the log of {}.", name),
            AgentState::Failing(pod) if agent.owner.key == pod.key() => {
                text!(f, "Get {} running: read its events and its log.", f.other_pod(pod))
            }
            AgentState::Failing(pod) => {
                text!(f, "Get {} running: read the events and the log of {}.", name, f.other_pod(pod))
            }
            AgentState::Unscheduled => text!(f, "Get {} scheduled first. Its own diagnosis says how.", name),
            AgentState::Untolerated(taint) => text!(f, "Give {} a toleration for {}.", name, f.taint(taint)),
            AgentState::Unselected(wanted) => {
                text!(f, "Give the node {}, or correct the selector of {}.", f.requirement(wanted), name)
            }
            AgentState::Absent => text!(f, "Find out from the spec and the events of {} why it has no pod.", name),
        }
    }
}
