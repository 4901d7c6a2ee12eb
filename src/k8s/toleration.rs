//! Tolerations, and the taints that they cover.

use super::{Str, Taint};

lean! {
    pub struct Toleration {
        pub key: Str,
        pub operator: Str,
        pub value: Str,
        pub effect: Str,
        pub toleration_seconds: Option<i64>,
    }
}

impl Toleration {
    /// The narrowest toleration that covers the taint.
    pub fn of(taint: &Taint) -> Self {
        Self {
            key: taint.key.clone(),
            operator: Str::new_static("Equal"),
            value: taint.value.clone(),
            effect: taint.effect.clone(),
            toleration_seconds: None,
        }
    }

    pub fn covers(&self, taint: &Taint) -> bool {
        let plain = |text: &Str| text.parse::<i64>().ok().filter(|number| number.to_string() == text.as_str());
        let values = || plain(&taint.value).zip(plain(&self.value));
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && match self.operator.as_str() {
                "" | "Equal" => self.value == taint.value,
                "Exists" => true,
                "Gt" => values().is_some_and(|(taint, own)| taint > own),
                "Lt" => values().is_some_and(|(taint, own)| taint < own),
                _ => false,
            }
    }
}
