//! Amounts as people write them.

use super::text::counted;
use crate::cluster::{CPU, Resource};

const BYTE_UNITS: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// `1500Mi` is still read at a glance.
const MAX_EXACT_DIGITS: usize = 4;

/// Exact where that is short, and otherwise rounded: `1.4Gi`.
pub fn amount(resource: &Resource, amount: i64) -> String {
    let exact = exact(resource, amount);
    if !resource.is_bytes() || exact.matches(|c: char| c.is_ascii_digit()).count() <= MAX_EXACT_DIGITS {
        return exact;
    }
    let power = (amount.unsigned_abs().max(1).ilog(1024) as usize).clamp(1, BYTE_UNITS.len());
    let scaled = amount as f64 / 1024_f64.powi(power as i32);
    let digits = format!("{scaled:.*}", usize::from(scaled.abs() < 100.0));
    format!("{}{}", digits.trim_end_matches(".0"), BYTE_UNITS[power - 1])
}

pub fn exact(resource: &Resource, amount: i64) -> String {
    resource.quantity(amount).to_string()
}

/// An amount that is set against `other`. Two that differ are never rounded to the same text.
pub fn against(resource: &Resource, own: i64, other: i64) -> String {
    let rounded = amount(resource, own);
    if own != other && rounded == amount(resource, other) { exact(resource, own) } else { rounded }
}

pub fn noun(resource: &Resource) -> &str {
    match resource.name() {
        CPU => "CPU",
        _ if resource.is_pod_slots() => "pod slots",
        name => name,
    }
}

/// `110Gi memory`.
pub fn amount_of(resource: &Resource, of: i64) -> String {
    if resource.is_pod_slots() {
        counted(of, "pod slot")
    } else {
        format!("{} {}", amount(resource, of), noun(resource))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::MEMORY;

    #[test]
    fn rounds_only_what_is_long() {
        let memory = Resource::named(MEMORY);
        for (bytes, text) in
            [(1_474_812 << 10, "1.4Gi"), (1500 << 20, "1500Mi"), (128_000_000, "128M"), (123_456_789, "118Mi")]
        {
            assert_eq!(amount(&memory, bytes), text);
        }
        assert_eq!(amount(&Resource::named(CPU), 15_890), "15890m");
    }

    #[test]
    fn a_near_miss_is_shown_exactly() {
        let (memory, gibibyte) = (Resource::named(MEMORY), 1 << 30);
        assert_eq!(against(&memory, gibibyte + 1024, gibibyte), "1048577Ki");
    }
}
