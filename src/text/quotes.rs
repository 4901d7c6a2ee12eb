//! What other components have said, word for word.

use super::{Formatter, Text, abridged, public, text, when};
use crate::k8s::Condition;

const MAX_QUOTE_BYTES: usize = 500;

impl Formatter<'_> {
    /// The message of a scheduler, an autoscaler or a node may name anything, so a tenant gets none of it.
    pub fn verbatim(&self, message: &str) -> Option<Text> {
        if self.is_redacted() { None } else { quotable(message) }
    }

    /// What a kubelet or a controller reported of an object in `namespace`. That namespace's tenant can read it there.
    pub fn reported(&self, namespace: &str, message: &str) -> Option<Text> {
        if self.may_see_into(namespace) { quotable(message) } else { None }
    }

    /// [`Self::verbatim`] as `: "message"`, to follow a clause.
    pub fn quote(&self, message: &str) -> Text {
        self.say(self.verbatim(message).map(|message| text!(self, ": \"{}\"", message)))
    }

    /// [`Self::reported`] as `: "message"`, to follow a clause.
    pub fn quote_reported(&self, namespace: &str, message: &str) -> Text {
        self.say(self.reported(namespace, message).map(|message| text!(self, ": \"{}\"", message)))
    }

    pub fn condition(&self, condition: &Condition) -> Text {
        let Condition { r#type, status, reason, message, .. } = condition;
        let reason = when(!reason.is_empty(), text!(self, " ({})", public(reason)));
        text!(self, "{}={}{}{}", public(r#type), public(status), reason, self.quote(message))
    }
}

fn quotable(message: &str) -> Option<Text> {
    (!message.trim().is_empty()).then(|| Text(abridged(message, MAX_QUOTE_BYTES)))
}
