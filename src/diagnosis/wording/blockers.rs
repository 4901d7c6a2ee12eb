//! A blocker, as a clause that can follow the name of its node.

use super::{devices, uncertainties};
use crate::{
    k8s::{NODE_NAME_FIELD, TaintPurpose},
    scheduler::{Blocker, ClaimProblem, NoVolume, Shortage, Unmet},
    text::{Formatter, Text, against, amount, counted, noun, own, port, public, text},
};

impl Formatter<'_> {
    pub fn blocker(&self, blocker: &Blocker) -> Text {
        let f = self;
        match blocker {
            Blocker::Cordoned => "cordoned".into(),
            Blocker::Taint(taint, purpose) => {
                let taint = self.taint(taint);
                match purpose {
                    TaintPurpose::Deliberate => text!(f, "{} is not tolerated", taint),
                    TaintPurpose::Cordon => text!(f, "cordoned, with {}", taint),
                    TaintPurpose::Health => text!(f, "unhealthy, with {}", taint),
                    TaintPurpose::Startup => text!(f, "not fully started, with {}", taint),
                    TaintPurpose::Removal => text!(f, "being removed, with {}", taint),
                }
            }
            Blocker::Selector(unmet) => mismatch(f, "the pod", unmet),
            Blocker::AddedAffinity(unmet) => mismatch(f, "the scheduler's profile", unmet),
            Blocker::FeatureUndeclared(feature) => {
                text!(f, "the pod needs the feature {}, which the kubelet does not declare", <&str>::from(feature))
            }
            Blocker::DriverMissing { driver } => {
                text!(f, "the pod's volume needs CSI driver {}, which is not on the node", public(driver))
            }
            Blocker::ResourceWithDevices(short) if short.is_not_offered() => shortage(f, short),
            Blocker::ResourceWithDevices(short) => text!(f, "with its devices, {}", shortage(f, short)),
            Blocker::Port { port: held, holder } => text!(f, "{} is held by {}", port(held), self.other_pod(holder)),
            Blocker::Resource(short) => shortage(f, short),
            Blocker::DiskInUse { volume, holder } => {
                text!(f, "the disk of volume {} is in use by {}", own(volume), self.other_pod(holder))
            }
            Blocker::ClaimInUse { claim, holder } => {
                text!(f, "claim {} is ReadWriteOncePod, and in use by {}", own(claim), self.other_pod(holder))
            }
            Blocker::VolumeLimit { driver, limit, attached, wanted } => {
                text!(
                    f,
                    "{} attaches at most {}: the node has {}, and the pod needs {} more",
                    public(driver),
                    counted(*limit, "volume"),
                    attached,
                    wanted
                )
            }
            Blocker::VolumeElsewhere { claim, .. } => {
                text!(f, "the volume of claim {} cannot be reached from here", own(claim))
            }
            Blocker::NoVolume { claim, class, size, why } => {
                let claim = text!(f, "claim {}{}", own(claim), size.map(|size| text!(f, " ({})", size)));
                match why {
                    NoVolume::NoneSuits => {
                        text!(f, "no free volume suits {}, and class {} provisions none", claim, public(class))
                    }
                    NoVolume::OutsideAllowedTopology => {
                        text!(f, "class {} may not provision {} here", public(class), claim)
                    }
                    NoVolume::NoCapacity { largest: None } => {
                        text!(f, "class {} has no storage here for {}", public(class), claim)
                    }
                    NoVolume::NoCapacity { largest: Some(largest) } => {
                        text!(f, "class {} has at most {} here for {}", public(class), largest, claim)
                    }
                    NoVolume::PromisedTo(node) => text!(f, "{} is being provisioned for {}", claim, self.node(node)),
                }
            }
            Blocker::Claim { claim, problem, .. } => self.claim_problem(claim, problem),
            Blocker::SpreadLabelMissing { key, .. } => {
                text!(f, "the node lacks the label {}, which the pod spreads by", key)
            }
            Blocker::Skew { key, domain, count, fewest, max_skew, .. } => text!(
                f,
                "{} has {} against a minimum of {}, and maxSkew is {}",
                self.domain(key, domain),
                counted(*count, "matching pod"),
                fewest,
                max_skew
            ),
            Blocker::Affinity { key, domain: None, .. } => {
                text!(f, "the node lacks the label {}, which the pod affinity goes by", key)
            }
            Blocker::Affinity { key, .. } => {
                text!(f, "no pod that the pod affinity asks for is {}", self.beside(key))
            }
            Blocker::AntiAffinity { key, holder, .. } => {
                text!(
                    f,
                    "the pod's anti-affinity forbids sharing a {} with {}",
                    self.scope(key),
                    self.other_pod(holder)
                )
            }
            Blocker::Repelled { key, holder } => {
                text!(
                    f,
                    "the anti-affinity of {} keeps this pod out of its {}",
                    self.other_pod(holder),
                    self.scope(key)
                )
            }
            Blocker::Devices { claim, problem } => devices::problem(f, claim, problem),
            Blocker::Unknown(_, uncertainty) => text!(f, "not judged: {}", uncertainties::lack(f, uncertainty)),
        }
    }

    /// A few words for a blocker that comes from the node's kubelet, drivers or devices. Empty for any other.
    pub fn driver_headline(&self, blocker: &Blocker) -> Text {
        match blocker {
            Blocker::FeatureUndeclared(feature) => text!(self, "kubelets lack {}", <&str>::from(feature)),
            Blocker::DriverMissing { driver } => text!(self, "nodes lack CSI driver {}", public(driver)),
            Blocker::Devices { problem, .. } => devices::headline(self, problem),
            _ => Text::default(),
        }
    }

    fn claim_problem(&self, claim: &str, problem: &ClaimProblem) -> Text {
        let f = self;
        let what = match problem {
            ClaimProblem::Missing => text!(f, "does not exist in namespace {}", self.home()),
            ClaimProblem::EphemeralNotCreated => "has not been made yet from the pod's ephemeral volume".into(),
            ClaimProblem::NotOwned => {
                "has the name of the pod's ephemeral volume, but belongs to something else".into()
            }
            ClaimProblem::Lost { volume } => {
                text!(f, "is Lost: it is no longer bound to {}", self.group("volume", volume))
            }
            ClaimProblem::Deleting => "is being deleted".into(),
            ClaimProblem::NoClass => "is not bound, and has no storage class to provision it".into(),
            ClaimProblem::ClassMissing { class } => {
                text!(f, "asks for storage class {}, which does not exist", public(class))
            }
            ClaimProblem::HalfBound { volume } => {
                text!(f, "names {}, but is not bound to it", self.group("volume", volume))
            }
            ClaimProblem::Unbound { class } => text!(f, "has no volume yet from storage class {}", public(class)),
        };
        text!(f, "volume claim {} {}", own(claim), what)
    }
}

fn mismatch(f: &Formatter<'_>, who: &'static str, unmet: &Unmet) -> Text {
    match unmet {
        None => "no term of the node affinity can match any node".into(),
        Some((wanted, _)) if wanted.key == NODE_NAME_FIELD => text!(f, "{} wants {}", who, f.requirement(wanted)),
        Some((wanted, actual)) => {
            let actual = actual.as_ref().map_or("no such label".into(), |value| f.word(value).or_empty_quotes());
            text!(f, "{} wants {}, the node has {}", who, f.requirement(wanted), actual)
        }
    }
}

fn shortage(f: &Formatter<'_>, shortage: &Shortage) -> Text {
    let Shortage { resource, requested, free, allocatable, .. } = shortage;
    let asked = text!(f, "{} {} requested", against(resource, *requested, *free), noun(resource));
    let all = amount(resource, *allocatable);
    match *free {
        _ if resource.is_pod_slots() => text!(f, "all {} pod slots are taken", all),
        _ if shortage.is_not_offered() => text!(f, "{}, and the node offers none", asked),
        ..0 => {
            text!(f, "{}, none free: {} is overcommitted by {}", asked, all, amount(resource, free.saturating_neg()))
        }
        _ => text!(f, "{}, {} free of {}", asked, against(resource, *free, *requested), all),
    }
}
