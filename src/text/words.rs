//! Words that are put together once, before it is known who will read them.

use super::{Audience, Formatter, Text};
use crate::k8s::Pod;

const MAX_MESSAGE_BYTES: usize = 900;

/// One thing, as it is said to each audience.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Words {
    operator: Text,
    tenant: Text,
}

/// A formatter for each audience of one pod.
pub struct Readers<'a> {
    operator: Formatter<'a>,
    tenant: Formatter<'a>,
}

impl Words {
    pub fn to(&self, reader: &Formatter<'_>) -> &Text {
        if reader.is_redacted() { &self.tenant } else { &self.operator }
    }

    pub fn then(&self, next: &Self) -> Self {
        Self { operator: self.operator.then(&next.operator), tenant: self.tenant.then(&next.tenant) }
    }
}

/// For an answer that is made for one audience, and read by no other.
impl From<Text> for Words {
    fn from(text: Text) -> Self {
        let line = text.clipped(MAX_MESSAGE_BYTES);
        Self { operator: line.clone(), tenant: line }
    }
}

impl From<&'static str> for Words {
    fn from(text: &'static str) -> Self {
        Text::from(text).into()
    }
}

impl<'a> Readers<'a> {
    pub fn of(pod: &'a Pod) -> Self {
        Self {
            operator: Formatter::for_pod(pod, Audience::Operator),
            tenant: Formatter::for_pod(pod, Audience::Tenant),
        }
    }

    /// For what is about no pod. The cluster as a whole has the empty name.
    pub fn of_namespace(namespace: &'a str) -> Self {
        let for_audience = |audience| Formatter::new(namespace, audience);
        Self { operator: for_audience(Audience::Operator), tenant: for_audience(Audience::Tenant) }
    }

    pub fn of_cluster() -> Self {
        Self::of_namespace("")
    }

    pub fn words(&self, say: impl Fn(&Formatter<'_>) -> Text) -> Words {
        Words { operator: say(&self.operator), tenant: say(&self.tenant) }
    }

    pub fn sentence(&self, say: impl Fn(&Formatter<'_>) -> Text) -> Words {
        self.words(|reader| say(reader).sentence())
    }
}
