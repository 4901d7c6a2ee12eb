//! The commands and samples of the README and the docs, on the demo's cluster.

use std::{fs, os::unix::fs::symlink, path::Path};

use regex::Regex;
use testbed::{ControlPlane, PATIENCE, poll};

use crate::{
    bad_day,
    program::{Outcome, PODFIT, in_project},
};

/// They need a container engine or a backup system. `scripts/test-image.sh` builds and runs the image.
const NOT_RUN: [&str; 3] = ["docker ", "kind ", "velero "];
/// So that the cluster stays as it is, and nothing is compiled.
const STAND_INS: [(&str, &str); 4] = [
    ("kubectl delete ", "kubectl delete --dry-run=server --ignore-not-found "),
    ("kubectl create clusterrolebinding ", "kubectl create clusterrolebinding --dry-run=server "),
    ("helm install ", "helm template "),
    ("cargo run -- ", "podfit "),
];

#[test]
fn every_command_runs_and_every_sample_is_what_podfit_prints() {
    let plane = ControlPlane::start();
    let _running = bad_day::begin(&plane, PODFIT.as_ref());
    lay_out_files(&plane);
    let pages = fs::read_dir(in_project("docs")).unwrap().map(|page| page.unwrap().path());
    let fence = Regex::new(r"(?ms)^```(\w*)\n(.*?)^```$").unwrap();
    for page in pages.chain([in_project("README.md")]) {
        for (_, [language, block]) in fence.captures_iter(&fs::read_to_string(&page).unwrap()).map(|it| it.extract()) {
            match language {
                // These need controllers and a kubelet, so `wait.rs` runs them.
                "sh" if page.ends_with("deploys.md") => {}
                "sh" => block.replace("\\\n", " ").lines().for_each(|line| check_command(&plane, line.trim())),
                "console" => check_sample(&plane, block),
                "json" => check_file(&plane, "snapshot.json", block, "podfit explain -f snapshot.json"),
                "yaml" if block.starts_with("resources:") => {
                    check_file(&plane, "overlay/kustomization.yaml", block, "kubectl kustomize overlay");
                }
                "yaml" if block.starts_with("- when:") => {
                    let table = fs::read_to_string(in_project("src/findings/errors/table.yaml")).unwrap();
                    assert!(table.contains(block.lines().next().unwrap()), "no error is like this:\n{block}");
                }
                "yaml" => check_file(&plane, "values.yaml", block, "helm template charts/podfit -f values.yaml"),
                "rust" => {
                    let source = fs::read_to_string(in_project("src/diagnosis/rules/host_ports.rs")).unwrap();
                    assert!(source.contains(block.split('"').nth(3).unwrap()), "no rule is like this:\n{block}");
                }
                other => panic!("{} has a block of {other:?}, which nothing checks", page.display()),
            }
        }
    }
}

/// Those that the commands name.
fn lay_out_files(plane: &ControlPlane) {
    let folder = plane.folder();
    ["bin", "overlay", "chart/templates"].iter().for_each(|path| fs::create_dir_all(folder.join(path)).unwrap());
    let links = [("examples", "examples"), ("charts", "charts"), ("integrations", "integrations"), ("", "podfit")];
    links.iter().for_each(|(target, link)| symlink(in_project(target), folder.join(link)).unwrap());
    ["bin/podfit", "bin/kubectl-podfit"].iter().for_each(|link| symlink(PODFIT, folder.join(link)).unwrap());

    plane.kubectl(&["create", "namespace", "argocd"]);
    plane.kubectl(&["-n", "argocd", "create", "configmap", "argocd-cm"]);

    let example = |name| fs::read_to_string(in_project("examples").join(name)).unwrap();
    plane.write_file("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    plane.write_file("chart/templates/release.yaml", &example("release.yaml"));
    plane.write_file("dump.yaml", &example("cluster.yaml").replacen("memory: 105Gi", "memory: 105GB", 1));
    plane.write_file("cluster.json", &plane.run(PODFIT, &["snapshot"]));
    plane.write_file("scheduler.yaml", "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration");
}

fn shell(plane: &ControlPlane, line: &str) -> Outcome {
    let script = format!("set -o pipefail; PATH=$PWD/bin:$PATH; {line}");
    plane.command("bash").args(["-c", &script]).current_dir(plane.folder()).output().unwrap().into()
}

fn check_command(plane: &ControlPlane, line: &str) {
    let line = STAND_INS.iter().fold(line.to_owned(), |line, (real, stand_in)| line.replace(real, stand_in));
    if line.contains("cargo ") {
        return check_cargo_targets(&line);
    }
    if NOT_RUN.iter().chain(&["for ", "done"]).any(|start| line.starts_with(start)) {
        return;
    }
    let Outcome { status, stderr, .. } = shell(plane, &line);
    let is_verdict = status == 1 && (line.contains("--exit-code") || line.contains("| grep"));
    assert!((status == 0 || is_verdict) && !stderr.to_lowercase().contains("error"), "{line}: {status}\n{stderr}");
}

fn check_cargo_targets(line: &str) {
    for (_, [kind, name]) in
        Regex::new(r"--(example|bench|test) (\S+)").unwrap().captures_iter(line).map(|it| it.extract())
    {
        let path = in_project(&format!("{kind}s/{name}").replace("benchs", "benches"));
        assert!(path.exists() || path.with_extension("rs").exists(), "{line}");
    }
}

fn check_file(plane: &ControlPlane, path: impl AsRef<Path>, content: &str, command: &str) {
    fs::write(plane.folder().join(path), content).unwrap();
    check_command(plane, command);
}

/// A line of three dots stands for any lines, and a time of day for any time.
fn check_sample(plane: &ControlPlane, block: &str) {
    let (command, sample) = block.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
    let pattern = regex::escape(sample).replace("\\.\\.\\.\n", "(?s:.*)");
    let pattern = Regex::new(r"\d\d:\d\d").unwrap().replace_all(&pattern, r"\d\d:\d\d").into_owned();
    let (pattern, mut printed) = (Regex::new(&format!("^{pattern}$")).unwrap(), String::new());
    // Some waits count only once they have lasted `--settle`.
    let matched = poll(PATIENCE, || {
        let Outcome { stdout, stderr, .. } = shell(plane, command);
        printed = stdout + &stderr;
        pattern.is_match(&printed).then_some(())
    });
    assert!(matched.is_some(), "`{command}` prints:\n{printed}");
}
