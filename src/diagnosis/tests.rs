//! The codes are wire text, and their page is written from the rules.

use std::{fmt::Write, fs};

use itertools::Itertools;
use strum::{VariantArray, VariantNames};

use super::{rule::Rule, ruled_out::RULED_OUT, rules::RULES};
use crate::{
    api::{Action, Cause},
    scheduler::{Plugin, Reason},
};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/findings.md");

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

#[test]
fn no_two_rules_declare_one_code() {
    assert_eq!(names(RULES).into_iter().duplicates().collect_vec(), [""; 0]);
}

#[test]
fn the_page_of_findings_is_written_from_the_rules() {
    let mut page = "# Findings\n\n<!-- Written from the rules by `UPDATE_DOCS=1 cargo test --lib page_of_findings`. -->\n\n\
        Each entry of a diagnosis's `findings` and `ruledOut` has one of these codes. A code keeps its meaning, and more may be\n\
        added. The finding that states the [cause](causes.md) is listed only where the summary does not hold it whole.\n"
        .to_owned();
    for (title, rules) in [("findings", RULES), ("ruledOut", &[RULED_OUT])] {
        write!(page, "\n## `{title}`\n\n| Code | Meaning |\n|---|---|\n").unwrap();
        for code in rules.iter().flat_map(|rule| rule.codes).sorted_by_key(|code| code.name) {
            writeln!(page, "| `{}` | {} |", code.name, code.meaning).unwrap();
        }
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, &page).unwrap();
    }
    assert!(
        fs::read_to_string(PAGE).unwrap() == page,
        "docs/findings.md is out of date: run this test with UPDATE_DOCS=1"
    );
}
