//! Finds the servers and tools, and installs them on first use.

use std::env;
use std::fs::{self, File};
use std::io::{ErrorKind, stderr};
use std::path::{Path, PathBuf};
use std::process::Command;

const DEFAULT_VERSION: &str = "1.34.3";
const PROGRAMS: [&str; 6] = ["etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl", "helm"];
const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];

/// The folder that holds every program in `PROGRAMS`.
pub fn folder() -> PathBuf {
    if let Some(folder) = env::var_os("PODFIT_TEST_BIN").map(PathBuf::from) {
        let missing = missing_from(&folder);
        assert!(missing.is_empty(), "PODFIT_TEST_BIN is {}, which lacks {}", folder.display(), missing.join(", "));
        return folder;
    }
    let version = env::var("PODFIT_TEST_KUBERNETES").unwrap_or_else(|_| DEFAULT_VERSION.into());
    let cache = cache_folder();
    fs::create_dir_all(&cache).expect("the cache folder can be made");
    // Tests run side by side: one installs while the others wait.
    let lock = File::create(cache.join(format!("{version}.lock"))).expect("the cache folder is writable");
    lock.lock().expect("the cache folder supports file locks");
    let prefix = cache.join(&version);
    if !missing_from(&prefix.join("bin")).is_empty() {
        install(&version, &prefix);
    }
    prefix.join("bin")
}

fn cache_folder() -> PathBuf {
    let chosen = env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    chosen.unwrap_or_else(|| env::home_dir().expect("HOME is set").join(".cache")).join("podfit")
}

fn missing_from(folder: &Path) -> Vec<&'static str> {
    PROGRAMS.into_iter().filter(|program| !folder.join(program).exists()).collect()
}

fn install(version: &str, prefix: &Path) {
    if prefix.exists() {
        fs::remove_dir_all(prefix).expect("an interrupted installation can be removed");
    }
    eprintln!("Installing Kubernetes {version}, etcd and helm from conda-forge into {} (once)", prefix.display());
    for installer in INSTALLERS {
        let outcome = Command::new(installer)
            .args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"])
            .arg(prefix)
            .args([&format!("kubernetes-server={version}"), "kubernetes-client", "etcd", "kubernetes-helm"])
            .stdout(stderr())
            .status();
        match outcome {
            Ok(status) if status.success() => return,
            Ok(status) => panic!("{installer} could not install Kubernetes {version} ({status})"),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => panic!("{installer} did not start: {error}"),
        }
    }
    panic!(
        "A control plane needs {}. Install one of {} to have them fetched, or set PODFIT_TEST_BIN to their folder.",
        PROGRAMS.join(", "),
        INSTALLERS.join(", ")
    );
}
