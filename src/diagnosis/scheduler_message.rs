//! The scheduler's message, read only to cross-check it. Reasons that no default plugin gives are kept verbatim.

use crate::{
    cluster::{PODS, Resource},
    k8s::Str,
    scheduler::Reason,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Said {
    Reason(Reason),
    Insufficient(Resource),
    /// A default plugin's reason that comes from the scheduler's own state.
    Internal,
    Foreign(Str),
}

/// How many nodes gave each reason.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally(Vec<(Said, usize)>);

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    NoNodes,
    /// The whole pod was refused before any node was tried.
    Rejected(Said),
    Counted {
        nodes: Option<usize>,
        reasons: Tally,
    },
}

/// A fragment of each wording that a default plugin has had. The first to match wins.
const WORDINGS: &[(Option<Reason>, &[&str])] = &[
    // Given for nodes that were never examined, or beside a more specific reason.
    (
        None,
        &[
            "satisfy plugin",
            "filtered out by the prefilter",
            "match pod affinity/anti-affinity",
            "MatchInterPodAffinity",
        ],
    ),
    (Some(Reason::Cordoned), &["were unschedulable", "NodeUnschedulable"]),
    (Some(Reason::UntoleratedTaint), &["had untolerated taint", "node(s) had taint", "PodToleratesNodeTaints"]),
    (
        Some(Reason::SelectorMismatch),
        &["match Pod's node affinity", "match node selector", "MatchNodeSelector", "pod affinity terms conflict"],
    ),
    (Some(Reason::SelectorMismatch), &["match the requested hostname", "match the requested node name", "HostName"]),
    (Some(Reason::AddedAffinityMismatch), &["scheduler-enforced node affinity"]),
    (Some(Reason::FeatureNotDeclared), &["match Pod's required features", "requires DRAOptionalNodeOperations"]),
    (Some(Reason::CsiDriverMissing), &["CSI driver is not installed"]),
    (Some(Reason::InsufficientResource), &["cannot fit resource"]),
    (
        Some(Reason::DevicesUnavailable),
        &["invalid resource pools", "schedule extended resource claim", "node-allocatable"],
    ),
    (Some(Reason::HostPortConflict), &["have free ports", "PodFitsHostPorts"]),
    (Some(Reason::DiskInUse), &["had no available disk", "NoDiskConflict"]),
    (Some(Reason::ClaimInUse), &["ReadWriteOncePod access mode"]),
    (Some(Reason::VolumeLimitReached), &["exceed max volume count", "MaxVolumeCount"]),
    (
        Some(Reason::VolumeNodeConflict),
        &[
            "volume node affinity conflict",
            "PersistentVolume's node affinity",
            "NoVolumeNodeConflict",
            "VolumeNodeAffinityConflict",
        ],
    ),
    (Some(Reason::VolumeZoneConflict), &["no available volume zone", "NoVolumeZoneConflict"]),
    (Some(Reason::NoVolumeAvailable), &["find available persistent volumes", "VolumeBindingNoMatch"]),
    (Some(Reason::InsufficientStorage), &["have enough free storage"]),
    (Some(Reason::ClaimUnbound), &["pod has unbound", "PersistentVolumeClaim is not bound"]),
    (
        Some(Reason::DeviceClaimMissing),
        &["device class ", "could not find ResourceClaim", "resourceclaim \"", "ResourceClaim not created"],
    ),
    (
        Some(Reason::ClaimMissing),
        &["persistentvolumeclaim \"", "persistentvolume \"", "non-existent pv", "(pod is not owner)"],
    ),
    (Some(Reason::SpreadLabelMissing), &["spread constraints (missing required label)"]),
    (Some(Reason::SpreadSkew), &["match pod topology spread constraints"]),
    (Some(Reason::ExistingPodAntiAffinity), &["existing pods anti-affinity", "ExistingPodsAntiAffinityRulesNotMatch"]),
    (Some(Reason::PodAntiAffinity), &["match pod anti-affinity rules", "PodAntiAffinityRulesNotMatch"]),
    (Some(Reason::PodAffinityUnmet), &["match pod affinity rules", "PodAffinityRulesNotMatch"]),
    (Some(Reason::DevicesUnavailable), &["cannot allocate all claims", "resourceclaim not available on the node"]),
    (
        Some(Reason::NodeUnhealthy),
        &[
            "node(s) were not ready",
            "out of disk space",
            "had memory pressure",
            "had disk pressure",
            "had pid pressure",
        ],
    ),
    (
        Some(Reason::NodeUnhealthy),
        &[
            "had unavailable network",
            "had unknown conditions",
            "NodeNotReady",
            "NodeOutOfDisk",
            "NodeUnder",
            "NodeNetworkUn",
            "NodeUnknownCond",
        ],
    ),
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

impl Said {
    pub fn read(text: &str) -> Option<Self> {
        let short = if text == "Too many pods" { Some(PODS) } else { text.strip_prefix("Insufficient ") };
        if let Some(resource) = short.filter(|name| !name.contains(' ')) {
            return Some(Self::Insufficient(Resource::named(resource)));
        }
        match WORDINGS.iter().find(|(_, fragments)| fragments.iter().any(|fragment| text.contains(fragment))) {
            Some((reason, _)) => reason.map(Self::Reason),
            None if INTERNAL.iter().any(|fragment| text.contains(fragment)) => Some(Self::Internal),
            None => Some(Self::Foreign(text.into())),
        }
    }
}

impl Tally {
    pub fn add(&mut self, said: Said, nodes: usize) {
        match self.0.binary_search_by(|(known, _)| known.cmp(&said)) {
            Ok(position) => self.0[position].1 = self.0[position].1.saturating_add(nodes),
            Err(position) => self.0.insert(position, (said, nodes)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Said, usize)> {
        self.0.iter()
    }

    fn of<'t>(counted: impl IntoIterator<Item = (usize, &'t str)>) -> Self {
        let mut tally = Self::default();
        for (nodes, text) in counted {
            if let Some(said) = Said::read(text) {
                tally.add(said, nodes);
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
    let mut start = 0;
    let items = commas.chain([list.len()]).map(|end| &list[std::mem::replace(&mut start, end + 2)..end]);
    items.filter_map(counted).collect()
}

impl Message {
    pub fn read(message: &str) -> Self {
        if message.starts_with("no nodes available to schedule pods") {
            return Self::NoNodes;
        }
        if let Some((_, list)) = message.split_once("predicates:") {
            let items = list.trim_matches([':', ' ', '.']).split(", ").filter_map(|item| {
                let (text, count) = item.strip_suffix(')')?.rsplit_once(" (")?;
                Some((count.parse().ok()?, text))
            });
            return Self::Counted { nodes: None, reasons: Tally::of(items) };
        }
        let framed = message.strip_prefix("0/").and_then(|rest| rest.split_once(" nodes are available:"));
        let (nodes, body) = framed.map_or((None, message), |(nodes, body)| (nodes.parse().ok(), body));
        let end = POST_FILTER.iter().filter_map(|marker| body.find(marker)).min().unwrap_or(body.len());
        let body = body[..end].trim().trim_end_matches('.');
        let items = counted_items(body);
        if body.is_empty() || (framed.is_some() && body.starts_with(|c: char| c.is_ascii_digit())) {
            Self::Counted { nodes, reasons: Tally::of(items) }
        } else if framed.is_none() && body.contains(" nodes are ") {
            Self::Rejected(Said::Foreign(body.into()))
        } else {
            Self::Rejected(Said::read(body).unwrap_or(Said::Reason(Reason::SelectorMismatch)))
        }
    }

    pub fn reasons(&self) -> Vec<&Said> {
        match self {
            Self::NoNodes => Vec::new(),
            Self::Rejected(said) => vec![said],
            Self::Counted { reasons, .. } => reasons.iter().map(|(said, _)| said).collect(),
        }
    }

    pub fn foreign_reasons(&self) -> Vec<Str> {
        self.reasons()
            .into_iter()
            .filter_map(|said| if let Said::Foreign(text) = said { Some(text.clone()) } else { None })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn counted(nodes: Option<usize>, reasons: &[(Said, usize)]) -> Message {
        let mut tally = Tally::default();
        reasons.iter().for_each(|(said, nodes)| tally.add(said.clone(), *nodes));
        Message::Counted { nodes, reasons: tally }
    }

    #[test]
    fn reads_the_same_facts_from_every_era() {
        let facts = [(Said::Reason(Reason::UntoleratedTaint), 1), (Said::Insufficient(Resource::named("a.io/gpu")), 2)];
        for message in [
            "0/3 nodes are available: 1 node(s) had untolerated taint(s), 2 Insufficient a.io/gpu. no new claims to \
             deallocate, preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.",
            "0/3 nodes are available: 1 node(s) had untolerated taint {a: b}, 2 Insufficient a.io/gpu. preemption: x..",
            "0/3 nodes are available: 1 node(s) had taint {a: b}, that the pod didn't tolerate, 2 Insufficient a.io/gpu.",
            "0/3 nodes are available: 1 PodToleratesNodeTaints, 2 Insufficient a.io/gpu.",
        ] {
            assert_eq!(Message::read(message), counted(Some(3), &facts), "{message}");
        }
        let oldest = "No nodes are available that match all of the following predicates:: Insufficient a.io/gpu (2), \
                      PodToleratesNodeTaints (1).";
        assert_eq!(Message::read(oldest), counted(None, &facts));
    }

    #[test]
    fn reads_a_rejection_of_the_whole_pod() {
        let message = r#"0/3 nodes are available: persistentvolumeclaim "data" not found. not found"#;
        assert_eq!(Message::read(message), Message::Rejected(Said::Reason(Reason::ClaimMissing)));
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
            assert_eq!(message, counted(Some(2), &[(Said::Reason(reason), 2)]));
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
            message in "(0/[0-9]{0,25} nodes are available:|predicates:)?(, |[0-9]{1,25} |\\. preemption: |\\(1\\)|\\PC){0,20}",
        ) {
            prop_assert!(Message::read(&message).foreign_reasons().iter().all(|reason| message.contains(reason.as_str())));
        }
    }
}
