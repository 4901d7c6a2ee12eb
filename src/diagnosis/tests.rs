//! The codes are wire text.

use itertools::Itertools;
use strum::{VariantArray, VariantNames};

use super::{Analysis, rule::Rule, ruled_out::RULED_OUT, rules::RULES};
use crate::{
    api::{Action, Cause},
    findings::{Code, codes_of},
    scheduler::{Plugin, Reason},
};

impl Analysis {
    /// For the page of findings.
    pub fn codes() -> Vec<(&'static str, Vec<Code>)> {
        vec![("`findings`", codes_of(RULES)), ("`ruledOut`", codes_of(&[RULED_OUT]))]
    }
}

fn names(rules: &[Rule]) -> Vec<&'static str> {
    rules.iter().flat_map(|rule| rule.codes).map(|code| code.name).collect()
}

#[test]
fn every_released_code_keeps_its_name() {
    let plugins = [
        Plugin::NodeUnschedulable,
        Plugin::TaintToleration,
        Plugin::NodeAffinity,
        Plugin::NodePorts,
        Plugin::NodeResourcesFit,
        Plugin::VolumeRestrictions,
        Plugin::NodeVolumeLimits,
        Plugin::VolumeBinding,
        Plugin::VolumeZone,
        Plugin::PodTopologySpread,
        Plugin::InterPodAffinity,
        Plugin::DynamicResources,
    ];
    for (line, code) in include_str!("released_codes.txt").lines().filter_map(|line| line.split_once(' ')) {
        let current = match line {
            "cause" => Cause::VARIANTS.to_vec(),
            "action" => Action::VARIANTS.to_vec(),
            "reason" => Reason::VARIANTS.iter().map_into().collect(),
            "plugin" => plugins.iter().map_into().collect(),
            "ruledOut" => names(&[RULED_OUT]),
            _ => names(RULES),
        };
        assert!(current.contains(&code), "the {line} {code} is gone");
    }
}
