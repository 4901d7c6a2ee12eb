//! What podfit writes: its three resources, the plan, and their codes. Released names and meanings never change.

#![expect(clippy::duplicated_attributes, reason = "printer columns of one type are not duplicates")]

mod codes;
mod parts;
mod plan;
mod pod;
mod risk;
mod workload;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use serde::Serialize;

pub use self::{codes::*, plan::*, pod::*, risk::*, workload::*};

/// The CustomResourceDefinitions.
pub fn definitions() -> [impl Serialize; 3] {
    [
        definition::<SchedulingDiagnosis>("The cause, the evidence and the remedies."),
        definition::<WorkloadDiagnosis>("The stage, the cause, the evidence and the remedies."),
        definition::<WorkloadRisk>("The checks that the workload fails, each with its cause and its remedies."),
    ]
}

/// It has no status subresource, so that one write makes a diagnosis.
fn definition<T: CustomResourceExt>(status_description: &str) -> CustomResourceDefinition {
    let mut definition = T::crd();
    definition.spec.names.categories = None;
    for version in &mut definition.spec.versions {
        version.subresources = None;
        let root = version.schema.iter_mut().flat_map(|schema| &mut schema.open_api_v3_schema);
        for status in root.flat_map(|root| &mut root.properties).flat_map(|fields| fields.get_mut("status")) {
            status.description = Some(status_description.to_owned());
        }
    }
    definition
}
