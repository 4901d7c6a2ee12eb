//! Every sentence that podfit says about a pod.
//!
//! Evidence becomes words through a [`Formatter`], which decides name by name what its audience may see. So redaction
//! never has to search finished text.

mod advice;
mod amounts;
mod autoscaler;
mod blockers;
mod commands;
mod findings;
mod names;
mod phrases;
mod remedies;
mod ruled_out;
mod summary;
mod text;
mod uncertainties;

use foldhash::HashSet;

pub use self::amounts::{against, amount};
pub(super) use self::text::clipped;
pub use crate::text::Audience;
use crate::{cluster::Cluster, k8s::Pod};

pub(super) struct Formatter<'a> {
    cluster: &'a Cluster,
    pod: &'a Pod,
    /// For a tenant: the node names, labels and taints that the pod mentions.
    mentioned: Option<HashSet<&'a str>>,
}

impl<'a> Formatter<'a> {
    pub fn new(cluster: &'a Cluster, pod: &'a Pod, audience: Audience) -> Self {
        Self { cluster, pod, mentioned: (audience == Audience::Tenant).then(|| names::mentioned_by(pod)) }
    }
}
