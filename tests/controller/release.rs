//! The steps of scripts/release.sh that need no compiler and no container engine.

use std::fs;

use serde_json::Value;
use testbed::ControlPlane;
use testbed::objects::{items, text};

use crate::chart::{copy, documents, pod_spec};

pub fn a_release_has_archives_a_chart_and_a_krew_manifest(plane: &ControlPlane) {
    let [scripts, ..] = ["scripts", "charts", "Cargo.toml", "LICENSE"].map(|path| copy(plane, path));
    let (dist, version) = (plane.folder().join("dist"), env!("CARGO_PKG_VERSION"));
    fs::create_dir(&dist).expect("a folder");
    fs::write(dist.join("podfit"), "a binary").expect("a file");
    fs::write(dist.join(format!("podfit-{version}-windows-arm64.tar.gz")), "from another machine").expect("a file");
    let release = |tag: &str| {
        let mut command = plane.command(format!("{scripts}/release.sh"));
        command.args(["archive", "chart", "krew"]).env("IMAGE", "registry.example/podfit").env("TAG", tag);
        command.output().expect("the script starts")
    };
    assert!(String::from_utf8_lossy(&release("v0.0.1").stderr).contains("The tag is v0.0.1"));
    let outcome = release(&format!("v{version}"));
    assert!(outcome.status.success(), "{}", String::from_utf8_lossy(&outcome.stderr));

    let manifest: Value = documents(&fs::read_to_string(dist.join("podfit.yaml")).expect("the manifest")).remove(0);
    let [own, foreign] = items(&manifest["spec"]["platforms"]) else { panic!("{manifest:#}") };
    assert_eq!(foreign["selector"]["matchLabels"], serde_json::json!({"os": "windows", "arch": "arm64"}));
    let archive = dist.join(text(&own["uri"]).rsplit('/').next().expect("a name")).display().to_string();
    assert!(plane.run("sha256sum", &[&archive]).starts_with(&format!("{} ", text(&own["sha256"]))));
    assert_eq!(plane.run("tar", &["-xzOf", &archive, text(&own["bin"])]), "a binary");

    let objects = documents(&plane.helm(&["template", &dist.join(format!("podfit-{version}.tgz")).to_string_lossy()]));
    assert_eq!(pod_spec(&objects)["containers"][0]["image"], format!("registry.example/podfit:{version}"));
}
