//! Amounts and times as people write them.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use super::{Text, counted};
use crate::cluster::{CPU, Resource};

const BYTE_UNITS: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// `1500Mi` is still read at a glance.
const MAX_EXACT_DIGITS: usize = 4;
/// In such a sum, parts of a core say nothing. More than that is a typo, which is shown as it is.
const MILLICORES_OF_MANY_NODES: Range<i64> = 1_000_000..1_000_000_000;

/// Exact where that is short, and otherwise rounded: `1.4Gi`.
pub fn amount(resource: &Resource, amount: i64) -> Text {
    let is_many_cores = resource.is(CPU) && MILLICORES_OF_MANY_NODES.contains(&amount);
    let exact = exact(resource, if is_many_cores { amount / 1000 * 1000 } else { amount });
    if !resource.is_bytes() || exact.matches(|c: char| c.is_ascii_digit()).count() <= MAX_EXACT_DIGITS {
        return exact;
    }
    let power = (amount.unsigned_abs().max(1).ilog(1024) as usize).clamp(1, BYTE_UNITS.len());
    let scaled = amount as f64 / 1024_f64.powi(power as i32);
    let digits = format!("{scaled:.*}", usize::from(scaled.abs() < 100.0));
    Text(format!("{}{}", digits.trim_end_matches(".0"), BYTE_UNITS[power - 1]))
}

pub fn exact(resource: &Resource, amount: i64) -> Text {
    resource.quantity(amount).into()
}

/// An amount that is set against `other`. Two that differ are never rounded to the same text.
pub fn against(resource: &Resource, own: i64, other: i64) -> Text {
    let rounded = amount(resource, own);
    if own != other && rounded == amount(resource, other) { exact(resource, own) } else { rounded }
}

pub fn noun(resource: &Resource) -> Text {
    match resource.name() {
        CPU => "CPU".into(),
        _ if resource.is_pod_slots() => "pod slots".into(),
        _ => resource.into(),
    }
}

/// `110Gi memory`.
pub fn amount_of(resource: &Resource, of: i64) -> Text {
    if resource.is_pod_slots() { counted(of, "pod slot") } else { amount(resource, of).then(&noun(resource)) }
}

/// An amount that stands alone in its clause. `4` becomes `4 CPU`, while `500m` and `2Gi` speak for themselves.
pub fn with_unit(resource: &Resource, amount: Text) -> Text {
    if amount.bytes().all(|byte| byte.is_ascii_digit()) { amount.then(&noun(resource)) } else { amount }
}

/// `08:09 UTC`.
pub fn clock(time: Timestamp) -> Text {
    Text(time.strftime("%H:%M UTC").to_string())
}

/// `40 seconds`, `12 minutes`, `3 days`.
pub fn span(duration: SignedDuration) -> Text {
    match duration.as_secs().max(0) {
        seconds @ ..120 => counted(seconds, "second"),
        seconds @ ..7200 => counted(seconds / 60, "minute"),
        seconds @ ..172_800 => counted(seconds / 3600, "hour"),
        seconds => counted(seconds / 86_400, "day"),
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
            assert_eq!(&*amount(&memory, bytes), text);
        }
        assert_eq!(&*amount(&Resource::named(CPU), 15_890), "15890m");
        assert_eq!(&*amount(&Resource::named(CPU), 30_056_420), "30056");
    }

    #[test]
    fn a_near_miss_is_shown_exactly() {
        let (memory, gibibyte) = (Resource::named(MEMORY), 1 << 30);
        assert_eq!(&*against(&memory, gibibyte + 1024, gibibyte), "1048577Ki");
    }
}
