//! Reads a cluster into the model: from files, or from its API server, once or by watches.

pub mod client;
mod decode;
mod documents;
pub mod files;
mod limits;
pub mod live;
pub mod manifests;
pub mod mirror;
mod saved;
pub mod scheduler_config;
pub mod snapshot;
mod template_digest;
mod values;
pub mod watch;

use jiff::Timestamp;

pub use self::{decode::Entry, documents::Fault};
use crate::cluster::Cluster;

/// A cluster at one moment.
pub struct LoadedCluster {
    pub cluster: Cluster,
    pub now: Timestamp,
}

impl LoadedCluster {
    /// Reads one stream of what kubectl or `podfit snapshot` printed.
    pub fn of_stream(input: impl std::io::Read + Send) -> Result<Self, Fault> {
        let mut saved = saved::Saved::default();
        let origin = decode::Origin { namespace: "default", ..Default::default() };
        decode::read(input, origin, None, &mut |entry| saved.add(entry))?;
        Ok(saved.finish())
    }
}
