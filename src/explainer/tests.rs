//! What files cannot show, or the scenarios of `tests/wording` do not ask.

use serde_json::{Value, json};

use super::*;
use crate::{
    api,
    cluster::Access,
    k8s::{Kind, Object},
};

fn cluster_of(objects: impl IntoIterator<Item = (Kind, Value)>) -> Cluster {
    let mut cluster = Cluster::default();
    for kind in Kind::ALL {
        cluster.coverage.set(*kind, Access::Whole);
    }
    for (kind, object) in objects {
        cluster.apply(Object::decode(kind, object).unwrap());
    }
    cluster
}

fn explained(cluster: &Cluster) -> String {
    let explainer = Explainer {
        now: cluster.now,
        settle: SignedDuration::ZERO,
        audience: Audience::Operator,
        all_nodes: false,
        replicas_once: false,
    };
    serde_json::to_string(&explainer.diagnose(cluster, &Selection::default()).0).unwrap()
}

fn meta(name: &str) -> Value {
    json!({"namespace": "shop", "name": name, "uid": name})
}

#[test]
fn storage_classes_that_may_not_be_read_are_not_said_to_be_absent() {
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let mut cluster = cluster_of([
        (Kind::PersistentVolumeClaim, json!({"metadata": meta("data")})),
        (Kind::Pod, json!({"metadata": meta("db"), "spec": {"containers": [{"name": "main"}], "volumes": volumes}})),
    ]);
    for (access, is_said) in [(Access::Whole, true), (Access::Forbidden, false)] {
        cluster.coverage.set(Kind::StorageClass, access);
        let diagnoses = explained(&cluster);
        assert_eq!(diagnoses.contains("The cluster has no storage class"), is_said, "{diagnoses}");
    }
}

#[test]
fn a_driver_is_not_called_unregistered_by_a_file_that_holds_no_drivers() {
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let mut cluster = cluster_of([
        (Kind::StorageClass, json!({"metadata": {"name": "disk"}, "provisioner": "disk.csi.example.com"})),
        (Kind::PersistentVolumeClaim, json!({"metadata": meta("data"), "spec": {"storageClassName": "disk"}})),
        (Kind::Pod, json!({"metadata": meta("db"), "spec": {"containers": [{"name": "main"}], "volumes": volumes}})),
    ]);
    for (access, is_said) in [(Access::Whole, true), (Access::NotInFile, false)] {
        cluster.coverage.set(Kind::CSIDriver, access);
        let diagnoses = explained(&cluster);
        assert_eq!(diagnoses.contains("not registered as a CSI driver"), is_said, "{diagnoses}");
    }
}

#[test]
fn a_stored_diagnosis_serves_only_like_pods_of_its_own_namespace() {
    let diagnosis = |namespace: &str, pod: &str, cause: Cause| {
        let subject = api::Subject {
            pod_ref: api::PodRef { name: pod.into(), uid: pod.into() },
            workload_ref: Some(api::WorkloadRef { name: "web".into(), ..api::WorkloadRef::default() }),
        };
        let mut diagnosis = SchedulingDiagnosis::new(pod, subject);
        diagnosis.metadata.namespace = Some(namespace.into());
        diagnosis.status = Some(api::Status { cause: cause.to_string(), ..api::Status::default() });
        diagnosis
    };
    let mut own = [diagnosis("shop", "web-a", Cause::Undetermined), diagnosis("staging", "web-b", Cause::Undetermined)];
    adopt_stored(&mut own, &[diagnosis("shop", "web-c", Cause::NodesFull)], true);
    assert_eq!(own.map(|each| has_cause(&each, Cause::NodesFull)), [true, false]);

    let (mut own, mut unlike) =
        ([diagnosis("shop", "web-a", Cause::Undetermined)], diagnosis("shop", "web-c", Cause::NodesFull));
    unlike.status.as_mut().unwrap().requests.insert("cpu".into(), "8".into());
    assert!(adopt_stored(&mut own, &[unlike], true).is_none());
}
