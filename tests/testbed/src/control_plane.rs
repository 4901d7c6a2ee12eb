//! etcd and kube-apiserver, with the scheduler and the controller manager on request.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::api::Api;
use crate::binaries;
use crate::objects::{merged, text};
use crate::process::{Process, Supervisor, free_port};
use crate::wait::wait_for;

/// These three rely on a kubelet or a controller to undo or supply something, and none runs here.
const FEWER_PLUGINS: &str =
    "--disable-admission-plugins=TaintNodesByCondition,ServiceAccount,StorageObjectInUseProtection";

/// A running control plane, which is also an [`Api`] client for it. Dropping it stops all that it started.
pub struct ControlPlane {
    api: Api,
    binaries: PathBuf,
    api_server_flags: Vec<String>,
    api_server: Mutex<Option<Process>>,
    _etcd: Process,
    supervisor: Supervisor,
}

impl Deref for ControlPlane {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl ControlPlane {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// As [`Self::start`], with more flags for kube-apiserver. `--disable-admission-plugins` replaces the usual list.
    pub fn start_with(extra_flags: &[&str]) -> Self {
        let binaries = binaries::folder();
        let supervisor = Supervisor::new();
        let folder = supervisor.folder();
        let etcd_url = format!("http://127.0.0.1:{}", free_port());
        let etcd = supervisor.spawn(Command::new(binaries.join("etcd")).args(etcd_flags(folder, &etcd_url)));

        let (port, token) = (free_port(), format!("{:032x}", fastrand::u128(..)));
        fs::write(folder.join("tokens.csv"), format!("{token},admin,admin,system:masters\n")).expect("a token file");
        let mut api_server_flags = api_server_flags(folder, &etcd_url, port);
        if !extra_flags.iter().any(|flag| flag.starts_with("--disable-admission-plugins=")) {
            api_server_flags.push(FEWER_PLUGINS.into());
        }
        api_server_flags.extend(extra_flags.iter().map(|&flag| flag.to_owned()));
        let api = Api::new(format!("https://127.0.0.1:{port}"), token.clone());
        let plane = Self { api, binaries, api_server_flags, api_server: Mutex::default(), _etcd: etcd, supervisor };
        plane.start_api_server();
        plane.kubeconfig_for("admin", &token, "default");
        plane
    }

    /// Kills the API server. Its data stays in etcd.
    pub fn stop_api_server(&self) {
        self.api_server.lock().expect("no earlier panic").take();
    }

    /// Starts the API server on its usual port, and waits until it is ready.
    pub fn start_api_server(&self) {
        let mut server = self.spawn(self.command("kube-apiserver").args(&self.api_server_flags));
        wait_for("the API server", || {
            assert!(server.exit_status().is_none(), "kube-apiserver ended:\n{}", server.last_words());
            let paths = ["/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system"];
            paths.iter().all(|path| self.try_request("GET", path, None).is_ok()).then_some(())
        });
        *self.api_server.lock().expect("no earlier panic") = Some(server);
    }

    /// The server's minor version: 34 for 1.34.3.
    pub fn minor_version(&self) -> u32 {
        let version = self.request("GET", "/version", None);
        text(&version["minor"]).trim_end_matches('+').parse().expect("a numeric minor version")
    }

    /// A scratch folder that is removed with the control plane.
    pub fn folder(&self) -> &Path {
        self.supervisor.folder()
    }

    /// The folder of the servers, `kubectl` and `helm`.
    pub fn binaries(&self) -> &Path {
        &self.binaries
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder().join("admin.kubeconfig")
    }

    /// Writes a kubeconfig whose user and context are called `name`.
    pub fn kubeconfig_for(&self, name: &str, token: &str, namespace: &str) -> PathBuf {
        let authority = self.folder().join("certs/apiserver.crt");
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": name,
            "clusters": [{"name": "testbed", "cluster": {"server": self.url(), "certificate-authority": authority}}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": name, "context": {"cluster": "testbed", "user": name, "namespace": namespace}}],
        });
        self.write_file(&format!("{name}.kubeconfig"), &config.to_string())
    }

    /// A token for a service account that exists, good for a week.
    pub fn token_for(&self, namespace: &str, account: &str) -> String {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        let granted = self.request("POST", &path, Some(&json!({"spec": {"expirationSeconds": 7 * 24 * 3600}})));
        text(&granted["status"]["token"]).to_owned()
    }

    /// Writes a file into the scratch folder.
    pub fn write_file(&self, name: &str, content: &str) -> PathBuf {
        let path = self.folder().join(name);
        fs::write(&path, content).expect("the scratch folder is writable");
        path
    }

    /// Runs a program in the background, at most for as long as the control plane.
    pub fn spawn(&self, command: &mut Command) -> Process {
        self.supervisor.spawn(command)
    }

    /// A command that sees this cluster as its administrator, and has `kubectl` and `helm` on its `PATH`.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths([self.binaries.clone()].into_iter().chain(std::env::split_paths(&inherited)));
        let mut command = Command::new(program.as_ref());
        command.env("PATH", path.expect("a valid PATH")).env("KUBECONFIG", self.kubeconfig());
        // Keeps the tools' caches and settings apart from the user's own.
        command.env("HOME", self.folder());
        command
    }

    /// Runs a program to its end as [`Self::command`] would, and returns its standard output. Panics if it fails.
    #[track_caller]
    pub fn run(&self, program: impl AsRef<Path>, arguments: &[&str]) -> String {
        let shown = program.as_ref().display().to_string();
        let output = self.command(program).args(arguments).output();
        let output = output.unwrap_or_else(|error| panic!("{shown} did not start: {error}"));
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{shown} {}: {}\n{complaint}", arguments.join(" "), output.status);
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str]) -> String {
        self.run("kubectl", arguments)
    }

    #[track_caller]
    pub fn helm(&self, arguments: &[&str]) -> String {
        self.run("helm", arguments)
    }

    /// Starts kube-scheduler with its default profile.
    pub fn start_scheduler(&self) -> Process {
        self.start_scheduler_with(&json!({}), None)
    }

    /// `settings` are fields of a `KubeSchedulerConfiguration`. With a port, anyone may read `/metrics` there by HTTPS.
    pub fn start_scheduler_with(&self, settings: &Value, metrics_port: Option<u16>) -> Process {
        let defaults = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": self.kubeconfig(), "qps": 2000, "burst": 4000},
            "leaderElection": {"leaderElect": false},
            "percentageOfNodesToScore": 100,
        });
        let file = format!("scheduler-{:x}.json", fastrand::u64(..));
        let config = self.write_file(&file, &merged(defaults, settings).to_string());
        self.spawn(self.command("kube-scheduler").args([
            format!("--config={}", config.display()),
            format!("--secure-port={}", metrics_port.unwrap_or(0)),
            "--bind-address=127.0.0.1".into(),
            "--authorization-always-allow-paths=/metrics".into(),
        ]))
    }

    /// Starts kube-controller-manager with only these controllers, such as `deployment` and `replicaset`.
    pub fn start_controller_manager(&self, controllers: &[&str]) -> Process {
        self.start_controller_manager_with(controllers, &[])
    }

    pub fn start_controller_manager_with(&self, controllers: &[&str], extra_flags: &[&str]) -> Process {
        self.spawn(self.command("kube-controller-manager").args(extra_flags).args([
            format!("--kubeconfig={}", self.kubeconfig().display()),
            format!("--controllers={}", controllers.join(",")),
            "--leader-elect=false".into(),
            "--secure-port=0".into(),
            "--kube-api-qps=500".into(),
            "--kube-api-burst=1000".into(),
        ]))
    }
}

fn etcd_flags(folder: &Path, client_url: &str) -> Vec<String> {
    let peer_url = format!("http://127.0.0.1:{}", free_port());
    vec![
        format!("--data-dir={}", folder.join("etcd").display()),
        format!("--listen-client-urls={client_url}"),
        format!("--advertise-client-urls={client_url}"),
        format!("--listen-peer-urls={peer_url}"),
        format!("--initial-advertise-peer-urls={peer_url}"),
        format!("--initial-cluster=default={peer_url}"),
        "--unsafe-no-fsync".into(),
        "--quota-backend-bytes=8000000000".into(),
    ]
}

fn api_server_flags(folder: &Path, etcd_url: &str, port: u16) -> Vec<String> {
    let folder = folder.display();
    vec![
        format!("--etcd-servers={etcd_url}"),
        format!("--secure-port={port}"),
        "--bind-address=127.0.0.1".into(),
        "--advertise-address=127.0.0.1".into(),
        "--endpoint-reconciler-type=none".into(),
        "--service-cluster-ip-range=10.96.0.0/16".into(),
        format!("--cert-dir={folder}/certs"),
        format!("--token-auth-file={folder}/tokens.csv"),
        "--authorization-mode=RBAC".into(),
        // The server makes this key for its own certificate, which saves needing a tool to make another.
        format!("--service-account-key-file={folder}/certs/apiserver.key"),
        format!("--service-account-signing-key-file={folder}/certs/apiserver.key"),
        "--service-account-issuer=https://kubernetes.default.svc".into(),
        // Some distributions enable it, so podfit's rights must be enough with it.
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement".into(),
    ]
}
