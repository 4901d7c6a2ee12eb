//! The launcher keeps its own promises.

use std::net::TcpStream;

use testbed::objects::{node, pod};
use testbed::{ControlPlane, wait_for};

#[test]
fn schedules_survives_a_restart_and_leaves_nothing_behind() {
    let plane = ControlPlane::start();
    plane.create(&node("a", "1", "1Gi"));
    plane.stop_api_server();
    assert_eq!(plane.try_request("GET", "/readyz", None).unwrap_err().status, 0);
    plane.start_api_server();

    let mut scheduler = plane.start_scheduler();
    let web = plane.create(&pod("default", "web", "100m", "64Mi"));
    wait_for("the pod to be placed", || plane.get(&web).filter(|pod| pod["spec"]["nodeName"] == "a"));
    assert_eq!(plane.kubectl(&["get", "pods", "-o", "name"]).trim(), "pod/web");

    let (folder, address) = (plane.folder().to_owned(), plane.url().replace("https://", ""));
    drop(plane);
    wait_for("the scheduler to end with its control plane", || scheduler.exit_status());
    assert!(!folder.exists());
    assert!(TcpStream::connect(address).is_err());
}
