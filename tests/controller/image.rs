//! The container image, run as the rendered Deployment would run it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use testbed::objects::{items, node, pod, reference, text};
use testbed::{ControlPlane, PATIENCE, free_port, poll, wait_for};

fn podman(arguments: &[&str]) -> String {
    let output = Command::new("podman").args(arguments).output().expect("podman runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

#[test]
#[ignore = "needs podman and the image; run scripts/test-image.sh"]
fn the_image_is_small_and_writes_a_diagnosis_without_root_or_a_writable_disk() {
    let plane = ControlPlane::start();
    plane.install_chart(&[]);
    let deployment = plane.get(&reference("apps/v1", "Deployment", "podfit-system", "podfit")).expect("the Deployment");
    let container = &deployment["spec"]["template"]["spec"]["containers"][0];
    let image = text(&container["image"]);
    let bytes: u64 = podman(&["image", "inspect", "--format={{.Size}}", image]).parse().expect("a size");
    println!("{image} is {:.1} MB", bytes as f64 / 1e6);
    assert!(bytes < 25_000_000);
    assert_eq!(podman(&["image", "inspect", "--format={{.Config.User}}", image]), "65532:65532");

    let account = plane.folder().join("serviceaccount");
    fs::create_dir(&account).expect("a folder");
    fs::set_permissions(&account, Permissions::from_mode(0o755)).expect("our own folder");
    let authority = fs::read_to_string(plane.folder().join("certs/apiserver.crt")).expect("the server's certificate");
    let token = plane.token_for("podfit-system", "podfit");
    for (file, content) in [("ca.crt", &*authority), ("token", &token), ("namespace", "podfit-system")] {
        let path = plane.write_file(&format!("serviceaccount/{file}"), content);
        fs::set_permissions(path, Permissions::from_mode(0o644)).expect("our own file");
    }

    // The container shares this host's network, so it must not listen on every address.
    let listen = format!("127.0.0.1:{}", free_port());
    let arguments = items(&container["args"]).iter().map(|argument| text(argument).replace(":8080", &listen));
    let (_, port) = plane.url().rsplit_once(':').expect("a port");
    let name = format!("podfit-test-{port}");
    let mut run = Command::new("podman");
    run.args(["run", "--rm", "--name", &name, "--pull=never", "--network=host"])
        .args(["--read-only", "--read-only-tmpfs=false", "--cap-drop=ALL", "--security-opt=no-new-privileges"])
        .args(["--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"])
        // A container outlives its client, so this ends it if the test is interrupted.
        .arg(format!("--timeout={}", 2 * PATIENCE.as_secs()))
        .arg(format!("--volume={}:/var/run/secrets/kubernetes.io/serviceaccount:ro", account.display()))
        .args(["--env=KUBERNETES_SERVICE_HOST=127.0.0.1", &format!("--env=KUBERNETES_SERVICE_PORT={port}"), image])
        .args(arguments);
    let mut process = plane.spawn(&mut run);

    plane.create(&node("worker", "1", "4Gi"));
    let waiting = plane.create(&pod("default", "web", "16", "1Gi"));
    let diagnosis = poll(PATIENCE, || {
        assert!(process.exit_status().is_none(), "the container ended:\n{}", process.last_words());
        plane.diagnosis_of(&waiting)
    });
    podman(&["stop", &name]);
    assert_eq!(diagnosis.unwrap_or_default()["status"]["cause"], "RequestTooLarge", "{}", process.last_words());
    assert!(wait_for("the container to stop", || process.exit_status()).success(), "it did not end on SIGTERM");
}
