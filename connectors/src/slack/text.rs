//! Slack's markup into readable text, and plain text into what Slack shows unchanged.

use std::collections::HashMap;

/// Slack cuts a post at 40,000 without a word.
const LONGEST_POST: usize = 39_000;

/// A person or a channel that a text names by id alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Named<'a> {
    Person(&'a str),
    Channel(&'a str),
}

enum Piece<'a> {
    Plain(&'a str),
    /// What stands between `<` and `>`: a target, and perhaps a label.
    Entity(&'a str, Option<&'a str>),
}

fn pieces(mut rest: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, opened)) = rest.split_once('<')
        && let Some((inside, after)) = opened.split_once('>')
    {
        let (target, label) = inside.split_once('|').unwrap_or((inside, ""));
        let label = Some(label).filter(|label| !label.is_empty());
        pieces.extend([Piece::Plain(before), Piece::Entity(target, label)]);
        rest = after;
    }
    pieces.push(Piece::Plain(rest));
    pieces
}

/// What must be looked up to make `markup` readable.
pub(super) fn names_in(markup: &str) -> Vec<Named<'_>> {
    let named = pieces(markup).into_iter().filter_map(|piece| match piece {
        Piece::Entity(target, None) if target.starts_with('#') => {
            target.strip_prefix('#').map(Named::Channel)
        }
        Piece::Entity(target, _) => target.strip_prefix('@').map(Named::Person),
        Piece::Plain(_) => None,
    });
    named.collect()
}

/// An id that `names` lacks stands for itself.
pub(super) fn readable(markup: &str, names: &HashMap<Named<'_>, String>) -> String {
    let entity = |target: &str, label: Option<String>| {
        let name =
            |named, id: &str| names.get(&named).cloned().or(label.clone()).unwrap_or(id.into());
        if let Some(id) = target.strip_prefix('@') {
            format!("@{}", name(Named::Person(id), id))
        } else if let Some(id) = target.strip_prefix('#') {
            format!("#{}", name(Named::Channel(id), id))
        } else if let Some(special) = target.strip_prefix('!') {
            match (special.strip_prefix("subteam^"), label) {
                (Some(_), Some(label)) => label,
                (Some(id), None) => format!("@{id}"),
                (None, Some(label)) if special.starts_with("date^") => label,
                (None, _) => format!("@{special}"),
            }
        } else {
            let url = unescape(target);
            match label.filter(|label| *label != url) {
                Some(label) if url.strip_prefix("mailto:") == Some(&label) => label,
                Some(label) => format!("{label} ({url})"),
                None => url,
            }
        }
    };
    let texts = pieces(markup).into_iter().map(|piece| match piece {
        Piece::Plain(text) => unescape(text),
        Piece::Entity(target, label) => entity(target, label.map(unescape)),
    });
    texts.collect()
}

fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// `text` with no way left to mention or link, and whether all of it fitted.
pub(super) fn for_posting(text: &str) -> (String, bool) {
    let mut escaped = escape(text);
    if escaped.len() <= LONGEST_POST {
        return (escaped, true);
    }
    escaped.truncate(escaped.floor_char_boundary(LONGEST_POST));
    if let Some(opened) = escaped.rfind('&').filter(|at| !escaped[*at..].contains(';')) {
        escaped.truncate(opened);
    }
    (escaped + "…", false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_becomes_what_a_person_sees() {
        let names =
            [(Named::Person("U1"), "a &amp; b".into()), (Named::Channel("C1"), "ops".into())];
        for (markup, text) in [
            ("<@U1>, <@W9> <@U9|old>", "@a &amp; b, @W9 @old"),
            ("<#C1> <#C1|> <#C2|dev> <#C3>", "#ops #ops #dev #C3"),
            ("<!subteam^S1|@oncall> <!subteam^S1> <!here|here>", "@oncall @S1 @here"),
            ("<!date^1790000000^{date}|Sep 21>", "Sep 21"),
            ("<https://x.example?a=1&amp;b=2|a|b>", "a|b (https://x.example?a=1&b=2)"),
            (
                "<https://x.example> <mailto:a@x.example|a@x.example>",
                "https://x.example a@x.example",
            ),
            ("&lt;@U1&gt; &amp;lt; *ü* :eyes: <> 1 < 2", "<@U1> &lt; *ü* :eyes:  1 < 2"),
        ] {
            assert_eq!(readable(markup, &names.clone().into()), text);
        }
        assert_eq!(
            names_in("<#C2|dev> <#C1|> <@U1|x>"),
            [Named::Channel("C1"), Named::Person("U1")]
        );
    }

    #[test]
    fn a_long_post_is_cut_between_characters_and_escapes() {
        for filler in ["<", "&", "ü", "a<"] {
            let (text, is_whole) = for_posting(&format!("x{}", filler.repeat(40_000)));
            assert!(!is_whole && text.len() < 40_000 && text.ends_with('…'));
            assert_eq!(escape(&unescape(&text)), text);
        }
    }
}
