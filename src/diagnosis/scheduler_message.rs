//! The scheduler's message, read only to cross-check it. Reasons that no default plugin gives are kept verbatim.

use crate::{
    cluster::{PODS, Resource},
    k8s::Str,
    scheduler::{Blocker, Plugin, Reason},
};

/// One reason in the message of the scheduler or of cluster-autoscaler.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reported {
    Reason(Reason),
    Insufficient(Resource),
    /// A default plugin's reason that comes from the scheduler's own state.
    Internal,
    Foreign(Str),
}

/// How many nodes gave each reason.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally(Vec<(Reported, usize)>);

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    NoNodes,
    /// The whole pod was refused before any node was tried.
    Rejected(Reported),
    Counted {
        nodes: Option<usize>,
        reasons: Tally,
    },
}

/// Given for nodes that were never examined, or beside a more specific reason.
const NO_REASON: [&str; 3] = ["satisfy plugin", "filtered out by the prefilter", "match pod affinity/anti-affinity"];
/// A fragment of each wording that a default plugin has had since Kubernetes 1.20. The first to match wins.
const WORDINGS: &[(Reason, &[&str])] = &[
    (Reason::Cordoned, &["were unschedulable"]),
    (Reason::UntoleratedTaint, &["had untolerated taint", "node(s) had taint"]),
    (Reason::SelectorMismatch, &["match Pod's node affinity", "affinity terms conflict", "the requested node name"]),
    (Reason::AddedAffinityMismatch, &["scheduler-enforced node affinity"]),
    (Reason::FeatureNotDeclared, &["match Pod's required features", "requires DRAOptionalNodeOperations"]),
    (Reason::CsiDriverMissing, &["CSI driver is not installed"]),
    (Reason::InsufficientResource, &["cannot fit resource"]),
    (Reason::DevicesUnavailable, &["invalid resource pools", "schedule extended resource claim", "node-allocatable"]),
    (Reason::HostPortConflict, &["have free ports"]),
    (Reason::DiskInUse, &["had no available disk"]),
    (Reason::ClaimInUse, &["ReadWriteOncePod access mode"]),
    (Reason::VolumeLimitReached, &["exceed max volume count"]),
    (Reason::VolumeNodeConflict, &["volume node affinity conflict", "PersistentVolume's node affinity"]),
    (Reason::VolumeZoneConflict, &["no available volume zone"]),
    (Reason::NoVolumeAvailable, &["find available persistent volumes"]),
    (Reason::InsufficientStorage, &["have enough free storage"]),
    (Reason::ClaimUnbound, &["pod has unbound"]),
    (
        Reason::DeviceClaimMissing,
        &["device class ", "find ResourceClaim", "resourceclaim \"", "ResourceClaim not created"],
    ),
    (
        Reason::ClaimMissing,
        &["persistentvolumeclaim \"", "persistentvolume \"", "non-existent pv", "(pod is not owner)"],
    ),
    (Reason::SpreadLabelMissing, &["spread constraints (missing required label)"]),
    (Reason::SpreadSkew, &["match pod topology spread constraints"]),
    (Reason::ExistingPodAntiAffinity, &["existing pods anti-affinity"]),
    (Reason::PodAntiAffinity, &["match pod anti-affinity rules"]),
    (Reason::PodAffinityUnmet, &["match pod affinity rules"]),
    (Reason::DevicesUnavailable, &["cannot allocate all claims", "resourceclaim not available on the node"]),
];
const INTERNAL: [&str; 2] = ["timed out trying to allocate devices", "in the process of being allocated"];
/// What follows the reasons.
const POST_FILTER: [&str; 6] = [
    ". preemption: ",
    ". no new claims to deallocate",
    ". still not schedulable",
    ". deallocation of ResourceClaim",
    ". deletion of ResourceClaim",
    ". not found",
];

impl Reported {
    pub fn of(blocker: &Blocker) -> Self {
        match blocker {
            Blocker::Taint(..) => Self::Reason(Reason::UntoleratedTaint),
            _ if let Some(shortage) = blocker.shortage() => Self::Insufficient(shortage.resource.clone()),
            _ => Self::Reason(blocker.reason()),
        }
    }

    pub fn read(text: &str) -> Option<Self> {
        let short = if text == "Too many pods" { Some(PODS) } else { text.strip_prefix("Insufficient ") };
        if let Some(resource) = short.filter(|name| !name.contains(' ')) {
            return Some(Self::Insufficient(Resource::named(resource)));
        }
        let has_any = |fragments: &[&str]| fragments.iter().any(|fragment| text.contains(fragment));
        match WORDINGS.iter().find(|(_, fragments)| has_any(fragments)) {
            _ if has_any(&NO_REASON) => None,
            Some((reason, _)) => Some(Self::Reason(*reason)),
            None if has_any(&INTERNAL) => Some(Self::Internal),
            None => Some(Self::Foreign(text.into())),
        }
    }
}

impl Tally {
    pub fn add(&mut self, reported: Reported, nodes: usize) {
        match self.0.binary_search_by(|(known, _)| known.cmp(&reported)) {
            Ok(position) => self.0[position].1 = self.0[position].1.saturating_add(nodes),
            Err(position) => self.0.insert(position, (reported, nodes)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Reported, usize)> {
        self.0.iter()
    }

    pub fn of<'t>(counted: impl IntoIterator<Item = (usize, &'t str)>) -> Self {
        let mut tally = Self::default();
        for (nodes, text) in counted {
            if let Some(reported) = Reported::read(text) {
                tally.add(reported, nodes);
            }
        }
        tally
    }
}

/// Splits `1 this, 20 that`. A reason may itself hold commas, so only a comma before a count separates.
pub fn counted_items(list: &str) -> Vec<(usize, &str)> {
    let counted = |item| {
        let (count, text) = str::split_once(item, ' ')?;
        Some((count.parse().ok()?, text))
    };
    let commas = list.match_indices(", ").map(|(at, _)| at).filter(|at| counted(&list[at + 2..]).is_some());
    let mut items = Vec::new();
    let mut start = 0;
    for end in commas.chain([list.len()]) {
        items.extend(counted(&list[start..end]));
        start = end + 2;
    }
    items
}

/// The scheduler reports the first plugin to refuse a node, and of most plugins only the first reason.
pub fn as_reported(blockers: &[Blocker]) -> impl Iterator<Item = Reported> {
    let first = blockers.first().map(Blocker::plugin);
    let of_first = blockers.iter().enumerate().take_while(move |(_, blocker)| Some(blocker.plugin()) == first);
    let is_reported = move |(position, blocker): &(usize, &Blocker)| {
        let is_new_reason =
            || first == Some(Plugin::VolumeBinding) && blockers[position - 1].reason() != blocker.reason();
        *position == 0 || blocker.shortage().is_some() || is_new_reason()
    };
    of_first.filter(is_reported).map(|(_, blocker)| Reported::of(blocker))
}

impl Message {
    pub fn read(message: &str) -> Self {
        if message.starts_with("no nodes available to schedule pods") {
            return Self::NoNodes;
        }
        let framed = message.strip_prefix("0/").and_then(|rest| rest.split_once(" nodes are available:"));
        let (nodes, body) = framed.map_or((None, message), |(nodes, body)| (nodes.parse().ok(), body));
        let end = POST_FILTER.iter().filter_map(|marker| body.find(marker)).min().unwrap_or(body.len());
        let body = body[..end].trim().trim_end_matches('.');
        let items = counted_items(body);
        if body.is_empty() || (framed.is_some() && body.starts_with(|c: char| c.is_ascii_digit())) {
            Self::Counted { nodes, reasons: Tally::of(items) }
        } else if framed.is_none() && body.contains(" nodes are ") {
            Self::Rejected(Reported::Foreign(body.into()))
        } else {
            Self::Rejected(Reported::read(body).unwrap_or(Reported::Reason(Reason::SelectorMismatch)))
        }
    }

    pub fn reasons(&self) -> Vec<&Reported> {
        match self {
            Self::NoNodes => Vec::new(),
            Self::Rejected(reported) => vec![reported],
            Self::Counted { reasons, .. } => reasons.iter().map(|(reported, _)| reported).collect(),
        }
    }

    pub fn foreign_reasons(&self) -> Vec<Str> {
        self.reasons()
            .into_iter()
            .filter_map(|reported| if let Reported::Foreign(text) = reported { Some(text.clone()) } else { None })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn counted(nodes: Option<usize>, reasons: &[(Reported, usize)]) -> Message {
        let mut tally = Tally::default();
        reasons.iter().for_each(|(reported, nodes)| tally.add(reported.clone(), *nodes));
        Message::Counted { nodes, reasons: tally }
    }

    #[test]
    fn reads_the_same_facts_in_each_wording() {
        let facts =
            [(Reported::Reason(Reason::UntoleratedTaint), 1), (Reported::Insufficient(Resource::named("a.io/gpu")), 2)];
        for message in [
            "0/3 nodes are available: 1 node(s) had untolerated taint(s), 2 Insufficient a.io/gpu. no new claims to \
             deallocate, preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.",
            "0/3 nodes are available: 1 node(s) had untolerated taint {a: b}, 2 Insufficient a.io/gpu. preemption: x..",
            "0/3 nodes are available: 1 node(s) had taint {a: b}, that the pod didn't tolerate, 2 Insufficient a.io/gpu.",
        ] {
            assert_eq!(Message::read(message), counted(Some(3), &facts), "{message}");
        }
    }

    #[test]
    fn reads_a_rejection_of_the_whole_pod() {
        let message = r#"0/3 nodes are available: persistentvolumeclaim "data" not found. not found"#;
        assert_eq!(Message::read(message), Message::Rejected(Reported::Reason(Reason::ClaimMissing)));
    }

    #[test]
    fn the_reasons_of_newer_releases_are_not_foreign() {
        for (text, reason) in [
            ("node(s) didn't match Pod's required features", Reason::FeatureNotDeclared),
            ("ebs.csi.aws.com CSI driver is not installed on the node", Reason::CsiDriverMissing),
            ("node(s) didn't match scheduler-enforced node affinity", Reason::AddedAffinityMismatch),
            ("invalid resource pools were encountered", Reason::DevicesUnavailable),
            (
                "cannot schedule extended resource claim. deletion of ResourceClaim completed",
                Reason::DevicesUnavailable,
            ),
        ] {
            let message = Message::read(&format!("0/2 nodes are available: 2 {text}."));
            assert_eq!(message, counted(Some(2), &[(Reported::Reason(reason), 2)]));
        }
    }

    #[test]
    fn an_empty_message_gives_no_reason() {
        assert_eq!(Message::read(""), counted(None, &[]));
    }

    #[test]
    fn keeps_foreign_reasons_verbatim() {
        let message =
            Message::read("0/2 nodes are available: 1 Too many pods, 1 no licence, ask ops. preemption: none.");
        assert_eq!(message.foreign_reasons(), ["no licence, ask ops"]);
        let volcano = "0/2 nodes are unavailable: 2 node(s) had untolerated taint";
        assert_eq!(Message::read(volcano).foreign_reasons(), [volcano]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn counts_survive_any_foreign_text(items in prop::collection::vec((0..9999_usize, "é[a-z.]{0,9}(, [a-z]{1,5})?"), 1..5)) {
            let list: Vec<_> = items.iter().map(|(count, text)| format!("{count} {text}")).collect();
            let list = list.join(", ");
            let read: Vec<_> = counted_items(&list).into_iter().map(|(count, text)| (count, text.to_owned())).collect();
            prop_assert_eq!(read, items);
        }

        #[test]
        fn a_mangled_message_yields_only_its_own_words(
            message in "(0/[0-9]{0,25} nodes are available:)?(, |[0-9]{1,25} |\\. preemption: |\\(1\\)|\\PC){0,20}",
        ) {
            prop_assert!(Message::read(&message).foreign_reasons().iter().all(|reason| message.contains(reason.as_str())));
        }
    }
}
