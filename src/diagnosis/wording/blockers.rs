//! A blocker, as a clause that can follow the name of its node.

use super::uncertainties;
use crate::{
    k8s::{NODE_NAME_FIELD, TaintPurpose},
    scheduler::{Blocker, ClaimProblem, DeviceProblem, NoVolume, Shortage},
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
            Blocker::Selector(None) => "no term of the node affinity can match any node".into(),
            Blocker::Selector(Some((wanted, _))) if wanted.key == NODE_NAME_FIELD => {
                text!(f, "the pod wants {}", self.requirement(wanted))
            }
            Blocker::Selector(Some((wanted, actual))) => {
                let actual = actual.as_ref().map_or("no such label".into(), |value| self.word(value).or_empty_quotes());
                text!(f, "the pod wants {}, the node has {}", self.requirement(wanted), actual)
            }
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
                let claim = size.map_or_else(
                    || text!(f, "claim {}", own(claim)),
                    |size| text!(f, "claim {} ({})", own(claim), size),
                );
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
            Blocker::Devices { claim, problem } => device_problem(f, claim, problem),
            Blocker::Unknown(_, uncertainty) => text!(f, "not judged: {}", uncertainties::lack(f, uncertainty)),
            #[allow(unreachable_patterns)]
            _ => "blocked".into(),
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
                text!(f, "is bound to {}, which no longer exists", self.group("volume", volume))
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

fn device_problem(f: &Formatter<'_>, claim: &str, problem: &DeviceProblem) -> Text {
    let what = match problem {
        DeviceProblem::Missing => "does not exist".into(),
        DeviceProblem::NotCreated { template } => text!(f, "has not been made from template {}", own(template)),
        DeviceProblem::Deleting => "is being deleted".into(),
        DeviceProblem::NotOwned => "belongs to another pod".into(),
        DeviceProblem::ClassMissing { class } => {
            text!(f, "asks for device class {}, which does not exist", public(class))
        }
        DeviceProblem::AllocatedElsewhere => "already has its devices on another node".into(),
        DeviceProblem::Short { request, class, wanted, in_class, suitable, free } => {
            let offer = match () {
                _ if in_class < wanted => text!(f, "the node has {}", in_class),
                _ if suitable < wanted => text!(f, "{} of the node's {} pass its selectors", suitable, in_class),
                _ => text!(f, "{} of the node's {} suitable ones are free", free, suitable),
            };
            text!(
                f,
                "wants {} of class {} for {}, and {}",
                counted(*wanted, "device"),
                public(class),
                own(request),
                offer
            )
        }
        DeviceProblem::NotTogether => {
            "has requests and constraints that the node's devices cannot meet together".into()
        }
        DeviceProblem::SelectorFails { missing } => {
            text!(f, "has a selector that fails on a device without {}", own(missing))
        }
        DeviceProblem::TooMany { wanted } => text!(f, "wants {} devices, more than one claim can hold", wanted),
        DeviceProblem::AllUnderBrokenConstraint => "wants all devices, and they break its constraint".into(),
        #[allow(unreachable_patterns)]
        _ => "cannot be met".into(),
    };
    text!(f, "device claim {} {}", own(claim), what)
}
