//! The sandbox on macOS.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::places::{Access, Places, widest_first};

pub(super) const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// How its own errors begin, and what usually helps.
pub(super) const COMPLAINT: (&str, &str) =
    ("sandbox-exec: ", "Seatbelt does not start inside another sandbox");

/// Of the rules that match, the last one counts.
const ALWAYS: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath "/dev"))
(deny appleevent-send lsopen job-creation)
(deny signal)
(allow signal (target same-sandbox))
(deny network-outbound (remote unix-socket (path-regex #"^/private/tmp/")))
"#;

pub(super) fn arguments(places: &Places) -> Vec<OsString> {
    vec!["-p".into(), profile(places.clone()).into(), "--".into()]
}

fn profile(mut places: Places) -> String {
    widest_first(&mut places);
    let rule = |(path, access): &(PathBuf, Access)| {
        let within = format!("(subpath {})", quoted(path));
        match access {
            Access::Read => format!("(deny file-write* {within})\n"),
            Access::Write | Access::Private => format!("(allow file-write* {within})\n"),
            Access::Locks => format!(
                "(deny file-write* {within})\n(allow file-write* (literal {}))\n",
                quoted(&path.join("packed-refs.lock"))
            ),
            Access::Hidden => format!(
                "(deny file-read* file-write* {within})\n\
                 (deny network-outbound (remote unix-socket {within}))\n"
            ),
        }
    };
    places.iter().map(rule).fold(ALWAYS.to_owned(), |profile, rule| profile + &rule)
}

fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrower_places_come_later_and_paths_stay_text() {
        let places = [
            ("/w/app/.git", Access::Read),
            ("/w/app", Access::Write),
            ("/r/.git/objects", Access::Write),
            ("/r/.git", Access::Locks),
            (r#"/a") (allow default) \"#, Access::Hidden),
        ];
        let profile = profile(places.map(|(path, access)| (path.into(), access)).into());
        let rules = r#"(deny file-read* file-write* (subpath "/a\") (allow default) \\"))
(deny network-outbound (remote unix-socket (subpath "/a\") (allow default) \\")))
(allow file-write* (subpath "/w/app"))
(deny file-write* (subpath "/r/.git"))
(allow file-write* (literal "/r/.git/packed-refs.lock"))
(deny file-write* (subpath "/w/app/.git"))
(allow file-write* (subpath "/r/.git/objects"))
"#;
        assert_eq!(profile.strip_prefix(ALWAYS), Some(rules));
    }
}
