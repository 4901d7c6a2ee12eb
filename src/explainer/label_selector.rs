//! Label selectors as they are typed after kubectl's `-l`.

use crate::k8s::{LabelSelector, Operator, Requirement};

/// Reads `a=b`, `a==b`, `a!=b`, `a`, `!a`, `a in (b,c)` and `a notin (b,c)`, joined by commas.
pub fn parse_selector(text: &str) -> Result<LabelSelector, String> {
    if text.trim().is_empty() {
        return Ok(LabelSelector::default());
    }
    let mut is_in_list = false;
    let terms = text.split(|mark| {
        is_in_list = (is_in_list || mark == '(') && mark != ')';
        mark == ',' && !is_in_list
    });
    let requirement = |term: &str| {
        parse_requirement(term.trim())
            .ok_or_else(|| format!("{term:?} is not like app=web, app!=web, app or app in (a,b)"))
    };
    let match_expressions = terms.map(requirement).collect::<Result<_, _>>()?;
    Ok(LabelSelector { match_expressions, ..LabelSelector::default() })
}

fn parse_requirement(term: &str) -> Option<Requirement> {
    let (is_negated, term) = term.strip_prefix('!').map_or((false, term), |rest| (true, rest.trim_start()));
    let key_end = term.find(|mark: char| !mark.is_ascii_alphanumeric() && !"-_./".contains(mark)).unwrap_or(term.len());
    let (key, rest) = (&term[..key_end], term[key_end..].trim_start());
    let list = |word: &str| rest.strip_prefix(word)?.trim_start().strip_prefix('(')?.strip_suffix(')');
    let (operator, values) = match rest {
        "" => (if is_negated { Operator::DoesNotExist } else { Operator::Exists }, None),
        _ if is_negated => return None,
        _ => match rest.strip_prefix("==").or(rest.strip_prefix('=')).or(list("in")) {
            Some(values) => (Operator::In, Some(values)),
            None => (Operator::NotIn, Some(rest.strip_prefix("!=").or(list("notin"))?)),
        },
    };
    let values = values.into_iter().flat_map(|values| values.split(',')).map(|value| value.trim().into()).collect();
    Some(Requirement { key: key.into(), operator, values }).filter(|parsed| !key.is_empty() && parsed.is_well_formed())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::k8s::Labels;

    #[test]
    fn selectors_are_read_as_kubectl_reads_them() {
        let labels: Labels = [("app".into(), "web".into()), ("a.io/tier".into(), "".into())].into_iter().collect();
        for (text, matches) in [
            ("", true),
            ("app=web", true),
            ("app == web, a.io/tier", true),
            ("app!=web", false),
            ("other!=web", true),
            ("a.io/tier=", true),
            ("!app", false),
            ("app in (db, web),!other", true),
            ("app notin (db,web)", false),
        ] {
            assert_eq!(parse_selector(text).unwrap().matches(&labels), matches, "{text}");
        }
        for text in ["=web", "app:web", "app in (a", "!app=web", "app=a b", "app=web,"] {
            assert!(parse_selector(text).is_err(), "{text}");
        }
    }
}
