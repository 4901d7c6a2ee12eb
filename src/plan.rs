//! One set of actions for every pod that waits, now or after a release, a drain or an outage. Pure.

mod actions;
mod change;
mod forecast;
mod notes;
mod pools;
mod report;

use jiff::Timestamp;

pub use self::change::{Change, Target, UnknownNodes};
use self::{actions::Actions, forecast::Forecast};
use crate::{api::Plan, cluster::Cluster, explainer::TooMuchWork, k8s::Str, text::Text};

pub struct Answer {
    pub plan: Plan,
    /// Whether a gate must refuse: before any action, a pod waits or an eviction is blocked.
    pub fails: bool,
    pub warnings: Vec<Text>,
}

/// Pods that wait already count if they are in `namespace`. Those that the change strands count wherever they are.
pub fn make(
    cluster: &Cluster,
    change: &Change,
    namespace: Option<&Str>,
    now: Timestamp,
) -> Result<Answer, TooMuchWork> {
    let forecast = Forecast::of(cluster, change, namespace, now)?;
    let actions = Actions::choose(&forecast);
    Ok(Answer { plan: report::plan(&forecast, &actions), fails: forecast.fails(), warnings: forecast.warnings.clone() })
}
