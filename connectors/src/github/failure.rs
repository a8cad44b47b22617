//! What GitHub's error answers mean.

use nightdesk_rules::Time;
use serde_json::Value;

use crate::http::Answer;
use crate::source::{Failure, Reset};
use crate::trackers::api::Api;

const NEW_TOKEN: &str = "run `nightdesk connect github` with a new personal access token";
pub(super) const CHECK_ADDRESS: &str =
    "check `[github] api_url`; on Enterprise Server it is like `https://HOST/api/v3`";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Asked {
    User,
    Search,
    /// Anything below one repository.
    Resource,
    /// To open, change or merge a pull request.
    Change,
}

pub(super) fn classify(api: &Api, answer: &Answer, asked: Asked) -> Failure {
    let said = messages(&answer.body);
    if let Some(reset) = rate_limit(answer, &said) {
        return Failure::RateLimited(reset);
    }
    let why = |fix: &str| api.why(answer, &said, fix);
    match (answer.status.as_u16(), asked) {
        (401, _) => Failure::SignedOut(why(NEW_TOKEN)),
        (403, _) if said.contains("login attempts") => {
            Failure::SignedOut(why("stop whatever sends a bad token for this account, and wait"))
        }
        // Without GitHub's own message, the refusal comes from a proxy on the way.
        (403 | 404, _) if said.is_empty() => api.unavailable(answer, &said),
        (403, Asked::User) => Failure::SignedOut(why(NEW_TOKEN)),
        (403, _) if answer.header("x-github-sso").is_some() => {
            Failure::BadQuery(why("authorise the token for the organisation's single sign-on"))
        }
        (403 | 404, Asked::Change) => Failure::BadQuery(why(
            "let the token write the repository's contents and pull requests",
        )),
        (405 | 409 | 422, Asked::Change) => Failure::BadQuery(why("look at the branch on GitHub")),
        (403, _) | (404 | 410 | 422 | 451, Asked::Resource) => {
            Failure::BadQuery(why(&match answer.header("x-accepted-github-permissions") {
                Some(needed) => format!("give the token `{}`", api.server.quote(needed)),
                None => "let the token read the repository's issues and pull requests".into(),
            }))
        }
        (422, Asked::Search) => Failure::BadQuery(why(
            "mend the query, and check that the token can see each repository that it names",
        )),
        _ => api.unavailable(answer, &said),
    }
}

/// GitHub throttles with 403 as well as 429, and sends a reset time with every answer.
fn rate_limit(answer: &Answer, said: &str) -> Option<Reset> {
    let used_up = answer.header("x-ratelimit-remaining") == Some("0");
    let limited = match answer.status.as_u16() {
        429 => true,
        403 => used_up || answer.retry_after().is_some() || said.contains("rate limit"),
        _ => false,
    };
    let reset = answer.header("x-ratelimit-reset").and_then(|seconds| seconds.parse::<i64>().ok());
    limited.then(|| match (answer.retry_after(), reset) {
        (Some(wait), _) => Reset::After(wait),
        (None, Some(seconds)) if used_up => {
            Reset::At(Time::from_millis(seconds.saturating_mul(1000)))
        }
        (None, _) => Reset::Unknown,
    })
}

/// The `message` of an error, and those of its `errors`.
fn messages(body: &[u8]) -> String {
    let error: Value = serde_json::from_slice(body).unwrap_or_default();
    let details = error["errors"].as_array().into_iter().flatten();
    let all = [&error].into_iter().chain(details).filter_map(|error| error["message"].as_str());
    all.collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use nightdesk_rules::Duration;
    use serde_json::json;

    use super::*;
    use crate::github::client::Client;
    use crate::http::Server;

    fn meaning(status: u16, headers: &[(&str, &str)], message: &str, asked: Asked) -> Failure {
        let headers = headers.iter().map(|(k, v)| (k.parse().unwrap(), v.parse().unwrap()));
        let answer = Answer {
            status: status.try_into().unwrap(),
            headers: headers.collect(),
            body: json!({"message": message}).to_string().into(),
        };
        let server = Server::new("https://git.example".parse().unwrap(), None).unwrap();
        classify(&Client::new(server).api, &answer, asked)
    }

    #[test]
    fn each_kind_of_rate_limit_gives_its_own_wait() {
        let reset = ("x-ratelimit-reset", "1800000000");
        let (none_left, some_left) =
            (("x-ratelimit-remaining", "0"), ("x-ratelimit-remaining", "9"));
        let secondary = "You have exceeded a secondary rate limit.";
        let at = Reset::At(Time::from_millis(1_800_000_000_000));
        let after = Reset::After(Duration::seconds(90));
        for (status, headers, message, wait) in [
            (403, &[none_left, reset][..], "API rate limit exceeded", at),
            (429, &[none_left, reset], "", at),
            (403, &[none_left, reset, ("retry-after", "90")], secondary, after),
            (403, &[some_left, reset], secondary, Reset::Unknown),
            (429, &[], "", Reset::Unknown),
        ] {
            assert_eq!(
                meaning(status, headers, message, Asked::Search),
                Failure::RateLimited(wait)
            );
        }
    }

    #[test]
    fn other_refusals_are_told_apart() {
        let needs = [("x-accepted-github-permissions", "issues=read")];
        let hidden = "Resource not accessible by personal access token";
        let failure = meaning(403, &needs, hidden, Asked::Search);
        assert!(matches!(failure, Failure::BadQuery(why) if why.fix.contains("`issues=read`")));
        assert!(matches!(meaning(403, &[], hidden, Asked::User), Failure::SignedOut(_)));
        let locked = "Maximum number of login attempts exceeded.";
        assert!(matches!(meaning(403, &[], locked, Asked::Search), Failure::SignedOut(_)));
        assert!(matches!(meaning(403, &[], "", Asked::User), Failure::Unavailable(_)));
        let failure = meaning(404, &[], "Not Found", Asked::User);
        assert!(matches!(failure, Failure::Unavailable(why) if why.fix.contains("/api/v3")));
    }
}
