//! Every code of every stage. A test writes docs/findings.md from it.

use std::{fmt::Write, fs};

use itertools::Itertools;
use regex::Regex;
use walkdir::WalkDir;

use crate::{diagnosis::Analysis, findings::Code, plan, workloads};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/findings.md");
const OPENING: &str = "# Findings

<!-- Written from the rules by `UPDATE_DOCS=1 cargo test --lib page_of_findings`. -->

Each entry of `findings` and `ruledOut` has one of these codes. A code keeps its meaning, and more may be added. The
finding that states the [cause](causes.md) is listed only where the summary does not hold it whole.

A WorkloadDiagnosis at the stage Scheduling also has the findings of its pod's SchedulingDiagnosis. Where other pods of
the workload are held for another reason, a finding has that [cause](workloads.md) as its code.
";

type Section = (&'static str, Vec<Code>);

fn registry() -> Vec<(&'static str, Vec<Section>)> {
    vec![("SchedulingDiagnosis", Analysis::codes()), ("WorkloadDiagnosis", workloads::codes()), ("Plan", plan::codes())]
}

fn sections() -> impl Iterator<Item = Section> {
    registry().into_iter().flat_map(|(_, sections)| sections)
}

#[test]
fn no_two_rules_of_a_stage_declare_one_code() {
    for (title, codes) in sections() {
        assert_eq!(codes.iter().map(|code| code.name).duplicates().collect_vec(), [""; 0], "{title}");
    }
}

#[test]
fn every_code_in_the_source_is_declared_by_a_rule() {
    let declared = sections().flat_map(|(_, codes)| codes).map(|code| code.name).collect_vec();
    let declaration = Regex::new(r#"Code \{\s+name: "(\w+)""#).unwrap();
    for file in WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).into_iter().map(Result::unwrap) {
        let source = fs::read_to_string(file.path()).unwrap_or_default();
        for found in declaration.captures_iter(&source) {
            assert!(declared.contains(&&found[1]), "no rule lists {} of {}", &found[1], file.path().display());
        }
    }
}

#[test]
fn the_page_of_findings_is_written_from_the_rules() {
    let mut page = OPENING.to_owned();
    for (resource, sections) in registry() {
        write!(page, "\n## {resource}\n").unwrap();
        for (title, codes) in sections {
            write!(page, "\n### {title}\n\n| Code | Meaning |\n|---|---|\n").unwrap();
            for code in codes.iter().sorted_by_key(|code| code.name) {
                writeln!(page, "| `{}` | {} |", code.name, code.meaning).unwrap();
            }
        }
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, &page).unwrap();
    }
    let stored = fs::read_to_string(PAGE).unwrap();
    assert!(stored == page, "docs/findings.md is out of date: run this test with UPDATE_DOCS=1");
}
