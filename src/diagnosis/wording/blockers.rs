//! A blocker, as a clause that can follow the name of its node.

use super::{
    Formatter,
    amounts::{against, amount, noun},
    names::{port, shown},
    text::counted,
    uncertainties,
};
use crate::{
    k8s::{NODE_NAME_FIELD, TaintPurpose},
    scheduler::{Blocker, ClaimProblem, DeviceProblem, NoVolume, Shortage},
};

impl Formatter<'_> {
    pub fn blocker(&self, blocker: &Blocker) -> String {
        match blocker {
            Blocker::Cordoned => "cordoned".to_owned(),
            Blocker::Taint(taint, purpose) => {
                let taint = self.taint(taint);
                match purpose {
                    TaintPurpose::Deliberate => format!("{taint} is not tolerated"),
                    TaintPurpose::Cordon => format!("cordoned, with {taint}"),
                    TaintPurpose::Health => format!("unhealthy, with {taint}"),
                    TaintPurpose::Startup => format!("not fully started, with {taint}"),
                    TaintPurpose::Removal => format!("being removed, with {taint}"),
                }
            }
            Blocker::Selector(None) => "no term of the node affinity can match any node".to_owned(),
            Blocker::Selector(Some((wanted, _))) if wanted.key == NODE_NAME_FIELD => {
                format!("the pod wants {}", self.requirement(wanted))
            }
            Blocker::Selector(Some((wanted, actual))) => {
                let actual = actual.as_ref().map_or("no such label", |value| shown(self.word(value)));
                format!("the pod wants {}, the node has {actual}", self.requirement(wanted))
            }
            Blocker::Port { port: held, holder } => format!("{} is held by {}", port(held), self.other_pod(holder)),
            Blocker::Resource(short) => shortage(short),
            Blocker::DiskInUse { volume, holder } => {
                format!("the disk of volume {volume} is in use by {}", self.other_pod(holder))
            }
            Blocker::ClaimInUse { claim, holder } => {
                format!("claim {claim} is ReadWriteOncePod, and in use by {}", self.other_pod(holder))
            }
            Blocker::VolumeLimit { driver, limit, attached, wanted } => {
                format!(
                    "{driver} attaches at most {}: the node has {attached}, and the pod needs {wanted} more",
                    counted(*limit, "volume")
                )
            }
            Blocker::VolumeElsewhere { claim, .. } => {
                format!("the volume of claim {claim} cannot be reached from here")
            }
            Blocker::NoVolume { claim, class, size, why } => {
                let claim = size.map_or_else(|| format!("claim {claim}"), |size| format!("claim {claim} ({size})"));
                match why {
                    NoVolume::NoneSuits => format!("no free volume suits {claim}, and class {class} provisions none"),
                    NoVolume::OutsideAllowedTopology => format!("class {class} may not provision {claim} here"),
                    NoVolume::NoCapacity { largest: None } => format!("class {class} has no storage here for {claim}"),
                    NoVolume::NoCapacity { largest: Some(largest) } => {
                        format!("class {class} has at most {largest} here for {claim}")
                    }
                    NoVolume::PromisedTo(node) => format!("{claim} is being provisioned for {}", self.node(node)),
                }
            }
            Blocker::Claim { claim, problem, .. } => self.claim_problem(claim, problem),
            Blocker::SpreadLabelMissing { key, .. } => {
                format!("the node lacks the label {key}, which the pod spreads by")
            }
            Blocker::Skew { key, domain, count, fewest, max_skew, .. } => format!(
                "{} has {} against a minimum of {fewest}, and maxSkew is {max_skew}",
                self.domain(key, domain),
                counted(*count, "matching pod")
            ),
            Blocker::Affinity { key, domain: None, .. } => {
                format!("the node lacks the label {key}, which the pod affinity goes by")
            }
            Blocker::Affinity { key, .. } => {
                format!("no pod that the pod affinity asks for is {}", self.beside(key))
            }
            Blocker::AntiAffinity { key, holder, .. } => {
                format!("the pod's anti-affinity forbids sharing a {} with {}", self.scope(key), self.other_pod(holder))
            }
            Blocker::Repelled { key, holder } => {
                format!("the anti-affinity of {} keeps this pod out of its {}", self.other_pod(holder), self.scope(key))
            }
            Blocker::Devices { claim, problem } => device_problem(claim, problem),
            Blocker::Unknown(_, uncertainty) => format!("not judged: {}", uncertainties::lack(uncertainty)),
        }
    }

    fn claim_problem(&self, claim: &str, problem: &ClaimProblem) -> String {
        let what = match problem {
            ClaimProblem::Missing => format!("does not exist in namespace {}", self.pod.metadata.namespace),
            ClaimProblem::EphemeralNotCreated => "has not been made yet from the pod's ephemeral volume".to_owned(),
            ClaimProblem::NotOwned => {
                "has the name of the pod's ephemeral volume, but belongs to something else".to_owned()
            }
            ClaimProblem::Lost { volume } => {
                format!("is bound to {}, which no longer exists", self.group("volume", volume))
            }
            ClaimProblem::Deleting => "is being deleted".to_owned(),
            ClaimProblem::NoClass => "is not bound, and has no storage class to provision it".to_owned(),
            ClaimProblem::ClassMissing { class } => format!("asks for storage class {class}, which does not exist"),
            ClaimProblem::HalfBound { volume } => {
                format!("names {}, but is not bound to it", self.group("volume", volume))
            }
            ClaimProblem::Unbound { class } => format!("has no volume yet from storage class {class}"),
        };
        format!("volume claim {claim} {what}")
    }
}

fn shortage(shortage: &Shortage) -> String {
    let Shortage { resource, requested, free, allocatable, .. } = shortage;
    let asked = format!("{} {} requested", against(resource, *requested, *free), noun(resource));
    let all = amount(resource, *allocatable);
    match *free {
        _ if resource.is_pod_slots() => format!("all {all} pod slots are taken"),
        _ if shortage.is_not_offered() => format!("{asked}, and the node offers none"),
        ..0 => format!("{asked}, none free: {all} is overcommitted by {}", amount(resource, free.saturating_neg())),
        _ => format!("{asked}, {} free of {all}", against(resource, *free, *requested)),
    }
}

fn device_problem(claim: &str, problem: &DeviceProblem) -> String {
    let what = match problem {
        DeviceProblem::Missing => "does not exist".to_owned(),
        DeviceProblem::NotCreated { template } => format!("has not been made from template {template}"),
        DeviceProblem::Deleting => "is being deleted".to_owned(),
        DeviceProblem::NotOwned => "belongs to another pod".to_owned(),
        DeviceProblem::ClassMissing { class } => format!("asks for device class {class}, which does not exist"),
        DeviceProblem::AllocatedElsewhere => "already has its devices on another node".to_owned(),
        DeviceProblem::Short { request, class, wanted, in_class, suitable, free } => {
            let offer = match () {
                _ if in_class < wanted => format!("the node has {in_class}"),
                _ if suitable < wanted => format!("{suitable} of the node's {in_class} pass its selectors"),
                _ => format!("{free} of the node's {suitable} suitable ones are free"),
            };
            format!("wants {} of class {class} for {request}, and {offer}", counted(*wanted, "device"))
        }
        DeviceProblem::NotTogether => {
            "has requests and constraints that the node's devices cannot meet together".to_owned()
        }
        DeviceProblem::SelectorFails { missing } => format!("has a selector that fails on a device without {missing}"),
        DeviceProblem::TooMany { wanted } => format!("wants {wanted} devices, more than one claim can hold"),
        DeviceProblem::PoolInvalid => "meets a pool whose ResourceSlices list a device twice".to_owned(),
        DeviceProblem::PoolIncomplete => "wants all devices of a pool that is not fully published".to_owned(),
        DeviceProblem::AllUnderBrokenConstraint => "wants all devices, and they break its constraint".to_owned(),
    };
    format!("device claim {claim} {what}")
}
