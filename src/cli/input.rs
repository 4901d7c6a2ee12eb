//! What a command is asked about: the cluster, a release, a namespace and a name.

use std::{collections::BTreeSet, path::PathBuf};

use super::{Error, block_on, output::tell, progress};
use crate::{
    cluster::{Access, Cluster},
    diagnosis::similar,
    explainer::{Selection, Subject},
    k8s::{Key, Kind, Str},
    render,
    simulation::Release,
    sources::{
        LoadedCluster,
        client::{Connection, DEFAULT_AUTOSCALER_STATUS, parse_key},
        files,
        live::{Lister, StoredDiagnoses},
        manifests::{self, Validation},
        mirror::Mirror,
    },
    text::Audience,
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
    filename: Vec<PathBuf>,
    /// The ConfigMap in which cluster-autoscaler writes its status
    #[arg(long, value_name = "NAMESPACE/NAME", default_value = DEFAULT_AUTOSCALER_STATUS, value_parser = parse_key)]
    autoscaler_status: Key,
}

#[derive(clap::Args)]
pub struct ValidationFlag {
    /// What an unknown field in --what-if does, as in kubectl: it is an error, a warning, or dropped in silence
    #[arg(long, value_name = "MODE", default_value = "strict", default_missing_value = "strict", num_args = 0..=1, require_equals = true)]
    validate: Validation,
}

/// The cluster, and how it was come by.
pub struct Input {
    pub loaded: LoadedCluster,
    /// The namespace of manifests that name none.
    pub home: Str,
    /// The namespace that was asked about. `None` for all.
    pub namespace: Option<Str>,
    /// The controller's diagnoses, for a user who may not read enough.
    pub stored: StoredDiagnoses,
}

impl Source {
    pub fn names_namespace(&self) -> bool {
        self.namespace.is_some()
    }

    fn is_live(&self) -> bool {
        self.filename.is_empty()
    }

    pub fn check_standard_input(&self, manifests: &[PathBuf]) -> Result<(), Error> {
        match self.filename.iter().chain(manifests).filter(|path| files::is_standard_input(path)).count() {
            0 | 1 => Ok(()),
            _ => Err(Error::Usage("standard input can be read only once; give - to one -f or one --what-if".into())),
        }
    }

    pub fn read(&self, connection: &Connection, wants_stored: bool) -> Result<Input, Error> {
        let mut input =
            if self.is_live() { block_on(self.read_cluster(connection, wants_stored)) } else { self.read_files() }?;
        input.loaded.cluster.profiles = connection.scheduler_config.clone().unwrap_or_default();
        Ok(input)
    }

    pub async fn watch(&self, connection: &Connection, needed: &[Kind]) -> Result<Mirror, Error> {
        Ok(Mirror::start(connection, self.namespace.as_deref(), &self.autoscaler_status, needed).await?)
    }

    /// `None` for all.
    pub fn asked_namespace(&self, home: &str) -> Option<Str> {
        (!self.all_namespaces).then(|| home.into())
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
        let stored = if is_needed { lister.stored_diagnoses().await } else { StoredDiagnoses::default() };
        Ok(Input { loaded, home: home.into(), namespace: self.asked_namespace(home), stored })
    }

    fn read_files(&self) -> Result<Input, Error> {
        let home = self.namespace.as_deref().unwrap_or("default");
        let (loaded, passed_over) = files::read_saved(&self.filename, home, &progress::of_files())?;
        tell(&render::warnings(passed_over));
        let namespace = self.namespace.as_deref().and_then(|named| self.asked_namespace(named));
        Ok(Input { loaded, home: home.into(), namespace, stored: StoredDiagnoses::default() })
    }
}

/// kubectl takes `deploy web` as well as `deploy/web`.
pub fn parse_subject(first: Option<&str>, second: Option<&str>) -> Result<Option<Subject>, Error> {
    let typed = match (first, second) {
        (None, _) => return Ok(None),
        (Some(whole), None) => whole.to_owned(),
        (Some(kind), Some(name)) if !kind.contains('/') && !name.contains('/') => format!("{kind}/{name}"),
        _ => return Err(Error::Usage("name one pod or workload at a time, or choose several with -l".into())),
    };
    typed.parse().map(Some).map_err(|fault| Error::Usage(format!("{typed:?}: {fault}")))
}

pub fn audience(redact: bool) -> Audience {
    if redact { Audience::Tenant } else { Audience::Operator }
}

pub fn check_subject(cluster: &Cluster, selection: &Selection, audience: Audience) -> Result<(), Error> {
    selection.check(cluster).map_err(|missing| Error::Usage(render::not_found(&missing, audience)))
}

/// `None` if there are no paths.
pub fn read_release(paths: &[PathBuf], home: &str, flag: &ValidationFlag) -> Result<Option<Release>, Error> {
    if paths.is_empty() {
        return Ok(None);
    }
    let manifests = manifests::read(paths, home, flag.validate, &progress::of_files())?;
    tell(&render::warnings(manifests.warnings));
    let mut release = Release::new(manifests.objects, manifests.custom)?;
    release.not_judged = manifests.not_judged.into_iter().map(|(kind, name)| (kind.into(), name.into())).collect();
    Ok(Some(release))
}

/// Nothing waits in a namespace that does not exist, which must not pass for good news.
pub fn check_namespace(cluster: &Cluster, namespace: Option<&Str>) -> Result<(), Error> {
    let Some(namespace) = namespace else { return Ok(()) };
    let mut known: BTreeSet<&Str> = cluster.namespaces.iter().map(|each| &each.metadata.name).collect();
    known.extend(cluster.placed.namespaces());
    known.extend(cluster.waiting.keys().map(|key| &key.namespace));
    for store in cluster.workloads.values() {
        known.extend(store.iter().map(|workload| &workload.metadata.namespace));
    }
    if known.contains(namespace) {
        return Ok(());
    }
    let problem = match cluster.coverage.of(Kind::Namespace) {
        Access::Whole => "there is no namespace",
        Access::NotInFile => "the input has nothing of namespace",
        _ => return Ok(()),
    };
    let meant = similar::closest(namespace, known).map(|meant| format!(" Did you mean {meant}?")).unwrap_or_default();
    Err(Error::Usage(format!("{problem} {:?}.{meant}", namespace.as_str())))
}

/// Without all nodes and pods, any forecast would be a guess. One that could not be decoded makes it `Unknown`.
pub fn check_coverage(cluster: &Cluster, what: &str) -> Result<(), Error> {
    for kind in [Kind::Node, Kind::Pod] {
        let plural = kind.api().plural;
        let problem = match cluster.coverage.of(kind) {
            Access::Whole | Access::Damaged => continue,
            Access::NotInFile => {
                format!(
                    "the input has no {plural}. Add the output of `kubectl get {plural} -A -o yaml`, or use `podfit snapshot`"
                )
            }
            _ => format!("{what} needs all {plural}, and they could not be listed in the whole cluster"),
        };
        return Err(Error::Usage(problem));
    }
    Ok(())
}
