//! Amounts and times as people write them.

use jiff::{SignedDuration, Timestamp};

use super::{Text, counted};
use crate::cluster::{CPU, Resource};

const BYTE_UNITS: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// `1500Mi` is still read at a glance.
const MAX_EXACT_DIGITS: usize = 4;
/// From this many millicores on, CPU is rounded to tenths of a core, and from twice as many to whole cores.
const MANY_MILLICORES: i64 = 10_000;

/// Exact where that is short, and otherwise rounded: `1.4Gi`, `15.9`, `56`.
pub fn amount(resource: &Resource, amount: i64) -> Text {
    if resource.is(CPU) && amount >= MANY_MILLICORES && amount % 1000 != 0 {
        let cores = format!("{:.*}", usize::from(amount < 2 * MANY_MILLICORES), amount as f64 / 1000.0);
        return Text(cores.trim_end_matches(".0").to_owned());
    }
    let exact = exact(resource, amount);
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
    if amount.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') { amount.then(&noun(resource)) } else { amount }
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
        for (millicores, text) in
            [(7910, "7910m"), (15_890, "15.9"), (15_990, "16"), (55_750, "56"), (30_056_420, "30056")]
        {
            assert_eq!(&*amount(&Resource::named(CPU), millicores), text);
        }
    }

    #[test]
    fn a_near_miss_is_shown_exactly() {
        let (memory, gibibyte) = (Resource::named(MEMORY), 1 << 30);
        assert_eq!(&*against(&memory, gibibyte + 1024, gibibyte), "1048577Ki");
        assert_eq!(&*against(&Resource::named(CPU), 55_750, 56_000), "55750m");
    }
}
