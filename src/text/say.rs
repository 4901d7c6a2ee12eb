//! The type of finished words, and what may go into them.

use std::{fmt, ops::Deref};

use itertools::Itertools;

use super::Formatter;
use crate::{
    cluster::{Resource, Version},
    k8s::{Quantity, Str},
};

const ELLIPSIS: &str = "...";
const MAX_SENTENCE_BYTES: usize = 700;

/// Words that their audience may read, and that a terminal can print.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(pub(super) String);

/// Like `format!`, with a [`Formatter`] first. Each argument must be [`Say`], and none can be captured by name.
macro_rules! text {
    ($formatter:expr, $pattern:literal $(, $argument:expr)* $(,)?) => {{
        let _formatter: &$crate::text::Formatter<'_> = &$formatter;
        $crate::text::Text::from_macro(format!(concat!($pattern) $(, $crate::text::Say::say(&$argument, _formatter))*))
    }};
}
pub(crate) use text;

/// What can be an argument of [`text!`]. A `String` or a borrowed `&str` cannot, since nothing says whose it is.
pub trait Say {
    fn say(&self, formatter: &Formatter<'_>) -> Text;
}

/// A name from the reader's own namespace, or from the spec of its own pod.
pub fn own(name: impl AsRef<str>) -> Text {
    Text(printable(name.as_ref()))
}

/// A name that every tenant may know: a class, a driver, a kind, a resource or the reason of a condition.
pub fn public(name: impl AsRef<str>) -> Text {
    own(name)
}

/// Control characters, and those that break a line, reorder it or cannot be seen.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// Control characters become spaces, and the other unprintable ones are spelled out.
pub fn printable(raw: &str) -> String {
    let mut shown = String::with_capacity(raw.len());
    for c in raw.chars() {
        match c {
            _ if c.is_control() => shown.push(' '),
            _ if is_unprintable(c) => shown.extend(c.escape_unicode()),
            _ => shown.push(c),
        }
    }
    shown
}

impl Text {
    /// For [`text!`] alone.
    pub fn from_macro(words: String) -> Self {
        Self(words)
    }

    /// Bounds the text and gives it a capital, so it must not begin with a name.
    pub fn sentence(&self) -> Self {
        let mut line = self.clipped(MAX_SENTENCE_BYTES);
        if let Some(first) = line.0.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        line
    }

    /// One line of at most `bytes` bytes.
    pub fn clipped(&self, bytes: usize) -> Self {
        Self(clipped(&self.0, bytes))
    }

    /// As many of its first sentences as fit whole. `None` if not even one does.
    pub fn sentences_within(&self, bytes: usize) -> Option<Self> {
        let is_outside_quotes = |end: &usize| self.0[..*end].matches('"').count().is_multiple_of(2);
        let ends = self.0.match_indices(". ").map(|(at, _)| at + 1).filter(is_outside_quotes).chain([self.0.len()]);
        ends.take_while(|end| *end <= bytes).last().map(|end| Self(self.0[..end].to_owned()))
    }

    /// This and the next, with a space between them if both say something.
    pub fn then(&self, next: &Self) -> Self {
        Self(format!("{self} {next}").trim().to_owned())
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.0
    }
}

impl From<&Resource> for Text {
    fn from(resource: &Resource) -> Self {
        public(resource.name())
    }
}

/// A bare name may be anybody's.
impl Say for Str {
    fn say(&self, formatter: &Formatter<'_>) -> Text {
        formatter.word(self)
    }
}

impl Say for Text {
    fn say(&self, _: &Formatter<'_>) -> Text {
        self.clone()
    }
}

impl Say for Resource {
    fn say(&self, _: &Formatter<'_>) -> Text {
        self.into()
    }
}

impl<T: Say> Say for &T {
    fn say(&self, formatter: &Formatter<'_>) -> Text {
        T::say(self, formatter)
    }
}

/// An absent part says nothing.
impl<T: Say> Say for Option<T> {
    fn say(&self, formatter: &Formatter<'_>) -> Text {
        self.as_ref().map(|part| part.say(formatter)).unwrap_or_default()
    }
}

macro_rules! said_as_they_are {
    ($($type:ty),*) => {$(
        impl From<$type> for Text {
            fn from(plain: $type) -> Self {
                Self(plain.to_string())
            }
        }

        impl Say for $type {
            fn say(&self, _: &Formatter<'_>) -> Text {
                (*self).into()
            }
        }
    )*};
}
said_as_they_are!(&'static str, i32, i64, u32, u64, usize, Quantity, Version);

/// One printable line of at most `bytes` bytes.
pub fn clipped(text: &str, bytes: usize) -> String {
    let mut line = printable(text).split(' ').filter(|word| !word.is_empty()).join(" ");
    if line.len() > bytes {
        line.truncate(line.floor_char_boundary(bytes.saturating_sub(ELLIPSIS.len())));
        line.push_str(ELLIPSIS);
    }
    line
}

/// The same for an error, whose cause stands at its end: it loses its middle.
pub fn abridged(text: &str, bytes: usize) -> String {
    let line = clipped(text, usize::MAX);
    if line.len() <= bytes {
        return line;
    }
    let kept = bytes.saturating_sub(ELLIPSIS.len() + 2);
    let start = line.floor_char_boundary(kept * 3 / 7);
    let end = line.ceil_char_boundary(line.len() - (kept - start));
    format!("{} {ELLIPSIS} {}", line[..start].trim_end(), line[end..].trim_start())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Audience;

    #[test]
    fn a_bare_name_is_hidden_from_a_tenant() {
        let said = |audience| text!(Formatter::new("shop", audience), "{} {} {}", Str::new("n0"), own("web"), 3);
        assert_eq!(&*said(Audience::Operator), "n0 web 3");
        assert_eq!(&*said(Audience::Tenant), "(hidden) web 3");
    }

    #[test]
    fn nothing_in_a_name_breaks_or_reorders_the_line() {
        assert_eq!(&*own("a\u{2028}b\u{202e}c\nd"), r"a\u{2028}b\u{202e}c d");
    }

    #[test]
    fn a_text_is_shortened_by_whole_sentences() {
        let text = Text::from(r#"One. It says "a. b". Three."#);
        let within = |bytes| text.sentences_within(bytes).map(String::from);
        assert_eq!(within(3), None);
        assert_eq!(within(19).as_deref(), Some("One."));
        assert_eq!(within(20).as_deref(), Some(r#"One. It says "a. b"."#));
        assert_eq!(within(99).as_deref(), Some(&*text));
    }
}
