//! The flags that say which cluster to read and how to print the answer, for the commands that answer once.

use std::path::PathBuf;

use super::{Error, block_on, progress, tell};
use crate::{
    api::SchedulingDiagnosis,
    cluster::Access,
    k8s::{Key, Kind, Str},
    render,
    sources::{
        LoadedCluster,
        client::{Connection, DEFAULT_AUTOSCALER_STATUS, parse_key},
        files,
        live::Lister,
    },
};

#[derive(clap::Args)]
pub struct Source {
    /// The namespace [default: the context's, or all with -f]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Look in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Read a saved cluster instead: the output of podfit snapshot or kubectl get -o yaml
    #[arg(short, long, value_name = "FILE|DIR|-")]
    pub filename: Vec<PathBuf>,
    /// The ConfigMap in which cluster-autoscaler writes its status
    #[arg(long, value_name = "NAMESPACE/NAME", default_value = DEFAULT_AUTOSCALER_STATUS, value_parser = parse_key)]
    autoscaler_status: Key,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Yaml,
}

/// The cluster, and how it was come by.
pub struct Input {
    pub loaded: LoadedCluster,
    /// The namespace of manifests that name none.
    pub home: Str,
    /// The namespace that was asked about. `None` for all.
    pub namespace: Option<Str>,
    /// The controller's diagnoses, for a user who may not read enough.
    pub stored: Vec<SchedulingDiagnosis>,
}

impl Source {
    pub fn read(&self, connection: &Connection, wants_stored: bool) -> Result<Input, Error> {
        if self.filename.is_empty() { block_on(self.read_cluster(connection, wants_stored)) } else { self.read_files() }
    }

    async fn read_cluster(&self, connection: &Connection, wants_stored: bool) -> Result<Input, Error> {
        let server = connection.connect().await?;
        let home = self.namespace.as_deref().unwrap_or(server.client.default_namespace());
        let lister = Lister {
            server: &server,
            namespace: home,
            autoscaler_status: &self.autoscaler_status,
            progress: progress::of_cluster(),
        };
        let (loaded, failures) = lister.read_cluster().await?;
        tell(&render::failures(&failures));
        let is_limited = |kind: &Kind| !matches!(loaded.cluster.coverage.of(*kind), Access::Whole | Access::NotServed);
        let is_needed = wants_stored && Kind::ALL.iter().any(is_limited);
        let stored = if is_needed { lister.stored_diagnoses().await } else { Vec::new() };
        Ok(Input { loaded, home: home.into(), namespace: (!self.all_namespaces).then(|| home.into()), stored })
    }

    fn read_files(&self) -> Result<Input, Error> {
        let home = self.namespace.as_deref().unwrap_or("default");
        let loaded = files::read_cluster(&self.filename, home, &progress::of_files())?;
        let namespace = self.namespace.as_ref().filter(|_| !self.all_namespaces).map(Str::new);
        Ok(Input { loaded, home: home.into(), namespace, stored: Vec::new() })
    }
}
