//! The loaded cluster, described by a folder so that a later run can attach to it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use testbed::ControlPlane;
use testbed::objects::{new_namespace, text};

use crate::client::Client;
use crate::fleet::PENDING_NAMESPACE;
use crate::load;
use crate::process::Process;

const DESCRIPTION_FILE: &str = "cluster.json";

#[derive(Serialize, Deserialize)]
struct Description {
    nodes: usize,
    /// A `PATH` with the Kubernetes programs.
    search_path: PathBuf,
}

pub struct Cluster {
    pub api: Client,
    pub folder: PathBuf,
    pub nodes: usize,
    search_path: PathBuf,
}

impl Cluster {
    /// The cluster lasts as long as the control plane that is returned with it.
    pub fn start(nodes: usize, server_flags: &[String]) -> (ControlPlane, Self) {
        // These make loading and deleting faster, and change nothing that the scheduler or podfit reads.
        let mut flags = vec![
            "--enable-priority-and-fairness=false",
            "--disable-admission-plugins=LimitRanger,ResourceQuota,PodSecurity",
            "--disable-admission-plugins=TaintNodesByCondition,ServiceAccount,StorageObjectInUseProtection",
            "--delete-collection-workers=16",
            "--request-timeout=10m",
        ];
        flags.extend(server_flags.iter().map(String::as_str));
        let plane = ControlPlane::start_with(&flags);
        let kubeconfig = fs::read(plane.install_chart(&[])).expect("a kubeconfig");
        let mut kubeconfig: Value = serde_json::from_slice(&kubeconfig).expect("a kubeconfig in JSON");
        // As from inside a pod.
        kubeconfig["clusters"][0]["cluster"]["disable-compression"] = true.into();
        plane.write_file("podfit.kubeconfig", &kubeconfig.to_string());
        plane.create(&new_namespace(PENDING_NAMESPACE));
        let search_path = plane.run("sh", &["-c", r#"printf %s "$PATH""#]).into();
        let description = serde_json::to_string(&Description { nodes, search_path }).expect("plain data");
        plane.write_file(DESCRIPTION_FILE, &description);
        let cluster = Self::attach(plane.folder());
        load::fill(&cluster.api, nodes);
        (plane, cluster)
    }

    pub fn attach(folder: &Path) -> Self {
        let read = |name| {
            let missing = |error| panic!("{} does not hold a kept cluster: {error}", folder.display());
            fs::read_to_string(folder.join(name)).unwrap_or_else(missing)
        };
        let Description { nodes, search_path } = serde_json::from_str(&read(DESCRIPTION_FILE)).expect("a description");
        let admin: Value = serde_json::from_str(&read("admin.kubeconfig")).expect("a kubeconfig in JSON");
        let (url, token) = (&admin["clusters"][0]["cluster"]["server"], &admin["users"][0]["user"]["token"]);
        Self { api: Client::new(text(url), text(token)), folder: folder.into(), nodes, search_path }
    }

    /// Runs a program with the kubeconfig `<user>.kubeconfig`. Its output goes to `<program>.log`.
    pub fn spawn(&self, program: &Path, user: &str, arguments: &[&str]) -> Process {
        let mut command = Command::new(program);
        command.args(arguments).env("PATH", &self.search_path);
        // As in podfit's image. The Kubernetes programs do not use glibc's allocator.
        command.env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");
        command.env("KUBECONFIG", self.folder.join(format!("{user}.kubeconfig")));
        let log = self.folder.join(program.file_name().expect("a program's name")).with_extension("log");
        Process::spawn(&mut command, log)
    }

    pub fn write_file(&self, name: &str, content: &str) -> PathBuf {
        let path = self.folder.join(name);
        fs::write(&path, content).expect("the cluster's folder is writable");
        path
    }
}
