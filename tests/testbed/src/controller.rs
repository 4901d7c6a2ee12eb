//! podfit on the control plane: its chart, its controller, and what that writes.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::control_plane::ControlPlane;
use crate::objects::{items, name, namespace, reference, text};
use crate::process::{Process, free_port};
use crate::wait::wait_for;

const RELEASE: &str = "podfit";
const NAMESPACE: &str = "podfit-system";

/// The top of the repository.
pub fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the test bed is in tests/testbed")
}

/// A running `podfit controller`. Dropping it kills it.
#[must_use = "dropping a controller kills it"]
pub struct Controller {
    pub process: Process,
    /// The loopback port of its health checks and metrics.
    pub port: u16,
}

impl Controller {
    /// The status and body of `/healthz`, `/readyz` or `/metrics`; `None` while it does not listen.
    pub fn http_get(&self, path: &str) -> Option<(u16, String)> {
        let request = ureq::get(format!("http://127.0.0.1:{}{path}", self.port));
        let mut response = request.config().proxy(None).http_status_as_error(false).build().call().ok()?;
        Some((response.status().as_u16(), response.body_mut().read_to_string().ok()?))
    }

    pub fn wait_until_ready(&mut self) {
        wait_for("podfit's controller to be ready", || {
            assert!(self.process.exit_status().is_none(), "the controller ended:\n{}", self.process.last_words());
            self.http_get("/readyz").filter(|(status, _)| *status == 200)
        });
    }
}

impl ControlPlane {
    /// Installs or upgrades the release `podfit` in `podfit-system`, and returns its service account's kubeconfig.
    pub fn install_chart(&self, helm_flags: &[&str]) -> PathBuf {
        let chart = project_root().join("charts/podfit").display().to_string();
        let install = ["upgrade", "--install", RELEASE, &chart, "--namespace", NAMESPACE, "--create-namespace"];
        self.helm(&[&install, helm_flags].concat());
        for kind in ["SchedulingDiagnosis", "WorkloadDiagnosis", "WorkloadRisk"] {
            wait_for(kind, || self.serves("podfit.dev/v1alpha1", kind).then_some(()));
        }
        self.kubeconfig_for(RELEASE, &self.token_for(NAMESPACE, RELEASE), NAMESPACE)
    }

    /// Runs `binary controller` with only the rights of the chart's service account, and waits until it is ready.
    /// Installs the chart unless that has been done.
    pub fn start_controller(&self, binary: impl AsRef<Path>, flags: &[&str]) -> Controller {
        let installed = self.folder().join(format!("{RELEASE}.kubeconfig"));
        let kubeconfig = if installed.exists() { installed } else { self.install_chart(&[]) };
        let mut controller = self.spawn_controller(binary, &kubeconfig, flags);
        controller.wait_until_ready();
        controller
    }

    /// Runs `binary controller` as any user, without waiting for it.
    pub fn spawn_controller(&self, binary: impl AsRef<Path>, kubeconfig: &Path, flags: &[&str]) -> Controller {
        let port = free_port();
        let mut command = self.command(binary);
        command
            .env("KUBECONFIG", kubeconfig)
            .args(["controller", "--listen", &format!("127.0.0.1:{port}")])
            .args(flags);
        Controller { process: self.spawn(&mut command), port }
    }

    /// The diagnoses that `binary explain` prints for these arguments, with no time allowed for settling.
    #[track_caller]
    pub fn explain(&self, binary: impl AsRef<Path>, arguments: &[&str]) -> Vec<Value> {
        let output = self.run(binary, &[&["explain", "--settle", "0s", "-o", "json"], arguments].concat());
        items(&serde_json::from_str::<Value>(&output).expect("explain prints JSON")["items"]).to_vec()
    }

    /// The pod's `SchedulingDiagnosis`, if it has one.
    pub fn diagnosis_of(&self, pod: &Value) -> Option<Value> {
        self.get(&reference("podfit.dev/v1alpha1", "SchedulingDiagnosis", namespace(pod), name(pod)))
    }

    /// podfit's events on a pod that the server has returned, in their `v1` form.
    pub fn events_of(&self, pod: &Value) -> Vec<Value> {
        let uid = text(&pod["metadata"]["uid"]);
        self.list_where("v1", "Event", &format!("fieldSelector=reason=SchedulingDiagnosed,involvedObject.uid={uid}"))
    }
}
