//! Lines for a terminal. All text passes through here, and loses whatever a terminal would take for an instruction.

use anstyle::{AnsiColor, Style};
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm, core::display_width};

use crate::text::is_unprintable;

const WIDTH: usize = 80;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const QUIET: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const WARY: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const COMMAND: Style = AnsiColor::Cyan.on_default();

#[derive(Default)]
pub struct Page(String);

impl Page {
    /// One line, however long.
    pub fn line(&mut self, spans: &[(Style, &str)]) {
        for (style, text) in spans.iter().filter(|(_, text)| !text.is_empty()) {
            self.0.push_str(&format!("{style}{}{style:#}", harmless(text)));
        }
        self.0.push('\n');
    }

    /// Wrapped text. `lead` starts its first line, and the others are indented as far.
    pub fn paragraph(&mut self, style: Style, lead: &str, text: &str) {
        self.beside(&[(PLAIN, lead)], style, text);
    }

    /// A paragraph whose lead has styles of its own.
    pub fn beside(&mut self, lead: &[(Style, &str)], style: Style, text: &str) {
        let text = harmless(text);
        let indent = " ".repeat(lead.iter().map(|(_, span)| display_width(span)).sum());
        // Names are copied from the screen, so they are broken only if longer than a line.
        let options = Options::new(WIDTH.saturating_sub(indent.len()))
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation)
            .wrap_algorithm(WrapAlgorithm::FirstFit);
        for (number, line) in textwrap::wrap(&text, options).iter().filter(|line| !line.is_empty()).enumerate() {
            let indent = [(PLAIN, indent.as_str())];
            self.line(&[if number == 0 { lead } else { &indent }, &[(style, line)]].concat());
        }
    }

    /// Two texts on one line if they fit it, and else one below the other.
    pub fn pair(&mut self, indent: &str, first: (Style, &str), second: (Style, &str)) {
        if !second.1.is_empty() && [indent, first.1, "  ", second.1].map(display_width).iter().sum::<usize>() <= WIDTH {
            self.line(&[(PLAIN, indent), first, (PLAIN, "  "), second]);
        } else {
            self.paragraph(first.0, indent, first.1);
            self.paragraph(second.0, indent, second.1);
        }
    }

    pub fn heading(&mut self, title: &str, legend: &str) {
        self.gap();
        self.pair("", (STRONG, title), (QUIET, legend));
    }

    /// An empty line, unless the page is empty or ends with one.
    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }
}

impl From<Page> for String {
    fn from(page: Page) -> Self {
        page.0
    }
}

fn harmless(text: &str) -> String {
    let replacement = |mark: char| if mark.is_whitespace() { ' ' } else { char::REPLACEMENT_CHARACTER };
    text.chars().map(|mark| if is_unprintable(mark) { replacement(mark) } else { mark }).collect()
}
