//! Kubernetes quantities, exactly: no value passes through floating point.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const NANOS_PER_MILLI: i128 = 1_000_000;
const NANOS_PER_UNIT: i128 = 1_000_000_000;
/// Kubernetes counts in 64 bits, so larger values are capped as it caps them.
const MAX_NANOS: i128 = i64::MAX as i128 * NANOS_PER_UNIT;
const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// An amount such as `500m` or `110Gi`, rounded away from zero to a billionth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
// An i128's own alignment of 16 would pad every blocker and request that holds one.
#[repr(Rust, packed(8))]
pub struct Quantity {
    nanos: i128,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a quantity; write it like 500m, 2 or 512Mi")]
pub struct BadQuantity(String);

impl Quantity {
    pub fn from_units(units: i64) -> Self {
        Self { nanos: i128::from(units) * NANOS_PER_UNIT }
    }

    pub fn from_millis(millis: i64) -> Self {
        Self { nanos: i128::from(millis) * NANOS_PER_MILLI }
    }

    /// Whole units, rounded up.
    pub fn units(self) -> i64 {
        self.count_of(NANOS_PER_UNIT)
    }

    /// Thousandths, rounded up.
    pub fn millis(self) -> i64 {
        self.count_of(NANOS_PER_MILLI)
    }

    pub fn is_whole(self) -> bool {
        self.nanos % NANOS_PER_UNIT == 0
    }

    /// The API server stores resource lists to a thousandth.
    pub fn as_stored(self) -> Self {
        Self::capped(divide_up(self.nanos, NANOS_PER_MILLI) * NANOS_PER_MILLI)
    }

    pub fn plus(self, other: Self) -> Self {
        Self::capped(self.nanos + other.nanos)
    }

    pub fn minus(self, other: Self) -> Self {
        Self::capped(self.nanos - other.nanos)
    }

    pub fn times(self, count: usize) -> Self {
        Self::capped(self.nanos.saturating_mul(count as i128))
    }

    fn capped(nanos: i128) -> Self {
        Self { nanos: nanos.clamp(-MAX_NANOS, MAX_NANOS) }
    }

    fn count_of(self, nanos: i128) -> i64 {
        let count = divide_up(self.nanos, nanos);
        i64::try_from(count).unwrap_or(if count < 0 { i64::MIN } else { i64::MAX })
    }
}

fn divide_up(value: i128, by: i128) -> i128 {
    value.div_euclid(by) + i128::from(value.rem_euclid(by) != 0)
}

/// The powers of two and of ten that a suffix stands for.
fn scale_of(suffix: &str) -> Option<(u32, i64)> {
    if let Some((_, twos)) = BINARY_SUFFIXES.iter().zip(1..).find(|(known, _)| **known == suffix) {
        return Some((twos * 10, 0));
    }
    if let Some((_, tens)) = DECIMAL_SUFFIXES.iter().zip(-3..).find(|(known, _)| **known == suffix) {
        return Some((0, tens * 3));
    }
    let exponent: i32 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
    Some((0, exponent.into()))
}

impl FromStr for Quantity {
    type Err = BadQuantity;

    fn from_str(text: &str) -> Result<Self, BadQuantity> {
        let bad = || BadQuantity(text.chars().take(64).collect());
        let trimmed = text.trim();
        let unsigned = trimmed.strip_prefix(['+', '-']).unwrap_or(trimmed);
        let number_ends = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(number_ends);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if whole.len() + fraction.len() == 0 || fraction.contains('.') {
            return Err(bad());
        }
        let (twos, tens) = scale_of(suffix).ok_or_else(bad)?;

        // Digits above the billionths' place make the value; those below it only round it up.
        let digits: Vec<i128> = whole.bytes().chain(fraction.bytes()).map(|digit| i128::from(digit - b'0')).collect();
        let places = whole.len() as i64 + tens + 9;
        let (above, below) = digits.split_at(places.clamp(0, digits.len() as i64) as usize);
        let padding = |zeros: i64| std::iter::repeat_n(&0, zeros.clamp(0, 40) as usize);
        let factor = 1_i128 << twos;
        let nanos = (above.iter().chain(padding(places - digits.len() as i64)))
            .fold(0_i128, |sum, digit| sum.saturating_mul(10).saturating_add(*digit));
        let rest = below.iter().rev().chain(padding(-places)).fold(0, |sum, digit| divide_up(sum + digit * factor, 10));
        let nanos = nanos.saturating_mul(factor).saturating_add(rest);
        Ok(Self::capped(if trimmed.starts_with('-') { -nanos } else { nanos }))
    }
}

/// The shortest exact spelling. A count of thousandths or of units that has run into the limit of 64 bits, less what a
/// node may offer, has lost its digits, and is given as a lower bound.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count_in = |size: i128| self.nanos / size;
        let is_at_limit = |size| (i128::from(i64::MAX - (1 << 52))..=i128::from(i64::MAX)).contains(&count_in(size));
        match () {
            () if is_at_limit(NANOS_PER_MILLI) => f.write_str("over 9P"),
            () if is_at_limit(NANOS_PER_UNIT) => f.write_str("over 9E"),
            () => Exact { nanos: self.nanos }.fmt(f),
        }
    }
}

struct Exact {
    nanos: i128,
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.nanos == 0 {
            return f.write_str("0");
        }
        let binary = BINARY_SUFFIXES.iter().zip(1..).map(|(suffix, n)| (suffix, NANOS_PER_UNIT << (10 * n)));
        let decimal = DECIMAL_SUFFIXES.iter().zip(0..).map(|(suffix, n)| (suffix, 1000_i128.pow(n)));
        let is_exact = |(_, size): &(_, i128)| self.nanos % size == 0;
        let exact = binary.take_while(is_exact).chain(decimal.take_while(is_exact));
        let (suffix, size) = exact.max_by_key(|(_, size)| *size).unwrap_or((&"n", 1));
        write!(f, "{}{suffix}", self.nanos / size)
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Exact { nanos: self.nanos })
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrNumber)
    }
}

struct TextOrNumber;

impl de::Visitor<'_> for TextOrNumber {
    type Value = Quantity;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a quantity such as 500m, 2 or 512Mi")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Quantity, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Quantity, E> {
        Ok(Quantity::from_units(number))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Quantity, E> {
        self.visit_str(&number.to_string())
    }

    // The shortest text that reads back as this float is what the user typed.
    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Quantity, E> {
        self.visit_str(&number.to_string())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn parsed(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn reads_every_notation() {
        for (text, millis) in [
            ("500m", 500),
            ("0.1", 100),
            (".5", 500),
            ("5.", 5000),
            ("+2", 2000),
            ("-1.5", -1500),
            ("1e3", 1_000_000),
            ("1E-3", 1),
            ("12k", 12_000_000),
            ("1.5Ki", 1_536_000),
            ("0.1Ki", 102_400),
            ("100n", 1),
            ("1e-2000000000", 1),
            ("0e2000000000", 0),
        ] {
            assert_eq!(parsed(text).millis(), millis, "{text}");
        }
        assert_eq!(parsed("1E").units(), 1_000_000_000_000_000_000);
        assert_eq!(parsed("400m").units(), 1);
        assert_eq!(parsed("99999Ei").units(), i64::MAX);
        assert_eq!(parsed("1e2000000000").units(), i64::MAX);
        assert_eq!(parsed("0.0000000000001Gi"), parsed("107375n"));
    }

    #[test]
    fn refuses_what_kubernetes_refuses() {
        for text in ["", "Gi", "1GB", "1gi", "1K", "1 Gi", "1.2.3", "1e", "1e1.5", "--1", "1,5", "."] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }

    #[test]
    fn prints_the_shortest_exact_form() {
        for (text, printed) in [("1474812Ki", "1474812Ki"), ("2048Mi", "2Gi"), ("128M", "128M"), ("4.5", "4500m")] {
            assert_eq!(parsed(text).to_string(), printed);
        }
    }

    #[test]
    fn a_count_that_overflowed_is_printed_as_a_bound_and_stored_exactly() {
        let cores = Quantity::from_millis(parsed("1e30").millis());
        assert_eq!(
            [cores, cores.minus(parsed("64")), parsed("99Ei")].map(|amount| amount.to_string()),
            ["over 9P", "over 9P", "over 9E"]
        );
        assert_eq!(serde_json::to_value(cores).unwrap(), "9223372036854775807m");
        assert_eq!(parsed("7Ei").to_string(), "7Ei");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn printing_then_parsing_changes_nothing(nanos in -MAX_NANOS..MAX_NANOS, zeros in 0..27_u32) {
            let quantity = Quantity { nanos: nanos - nanos % 10_i128.pow(zeros) };
            prop_assert_eq!(Exact { nanos: quantity.nanos }.to_string().parse(), Ok(quantity));
        }

        #[test]
        fn binary_fractions_are_exact(thousandths in 0..8_000_000_i128, suffix in 0..4_usize) {
            let text = format!("{}.{:03}{}", thousandths / 1000, thousandths % 1000, BINARY_SUFFIXES[suffix]);
            prop_assert_eq!(parsed(&text), Quantity { nanos: (thousandths * NANOS_PER_MILLI) << (10 * (suffix + 1)) });
        }

        #[test]
        fn any_text_parses_or_is_refused(text in "[-+]?[0-9.]{0,50}([eE][-+]?[0-9]{0,12}|\\PC{0,2})") {
            if let Ok(quantity) = text.parse::<Quantity>() {
                prop_assert_eq!(Exact { nanos: quantity.nanos }.to_string().parse(), Ok(quantity));
            }
        }
    }
}
