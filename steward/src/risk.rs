//! The risk floor: words in a brief that keep it from starting unasked, whatever a model says.
//!
//! It reads English and commands, and leans to false alarms. It is one layer: a task that slips
//! past it still has no credentials, and cannot push.

use std::sync::LazyLock;

use nightdesk_mobile_schema::Risk;
use regex::{Regex, RegexSet};

/// `~` stands for a few words within the sentence, and `@name` for an entry of [`WORDS`].
const SIGNS: &[(Risk, &[&str])] = &[
    (
        Risk::Publishing,
        &[
            r"(npm|pnpm|yarn|cargo|poetry|uv|flit|hatch|vsce|pub|mix hex\.?|lerna|changesets?) publish",
            r"twine upload|(docker|podman|gem|helm|nuget|trunk|heroku) push|gh release|goreleaser|fastlane|mvn deploy",
            r"kubectl (apply|rollout|set)|helm (install|upgrade)|terraform apply|pulumi up|(fly|vercel|netlify|wrangler|firebase|serverless|cdk|sam) deploy",
            r"@do (re-?)?(deploy|publish|ship|roll out|promote)",
            r"(cut|make|do|create|tag|push|prepare and|start|trigger)~(release|rc\d*)",
            r"release (v?\d|version|it|this|the (new|next|app|build|package|crate|library|version|fix|update|beta)|a new|to)",
            r"(deploy|publish|ship|roll|release|upload|submit|push|promote|put|get|send|make|turn on|enable|go)\w*~(to|on|onto|in|into) (the |our )?@public",
            r"(go|goes|going|is|are|be|it|them) (live|public)|to (all|every|100% of) (users?|customers?)",
        ],
    ),
    (
        Risk::SharedBranch,
        &[
            r"git push|force[- ]?push|push (-f|--force)|gh pr merge|glab mr merge|auto-?merge",
            r"(push|merge|land|commit|rebase|revert|reset|cherry-pick|backport|fast-forward|squash)\w*~(to|into|onto|on) (the )?(remote |shared |origin/)?@branch",
            r"(push|rebase|reset|rewrite|fast-forward) (the )?@branch",
            r"push (it|them|that|this|both|the (result|fix|changes?|commits?|branch|tags?)|your)",
            r"(merge|land)~(prs?|pull requests?|mrs?|merge requests?)|(squash|rebase) and merge|@do (merge|land) (it|them|#\d+|!\d+)",
            r"(branch|branches) on (origin|the remote)|(shared|protected|team's|remote) branch(es)?|branch protection",
        ],
    ),
    (
        Risk::Destructive,
        &[
            r"rm -\w*[rf]|reset --hard|git clean|branch -d|filter-(repo|branch)|stash (clear|drop)|reflog expire",
            r"drop (table|database|schema|column|index)|truncate (table )?\w+;|delete from|flush(all|db)|dropdb|db:(drop|reset)|mkfs|dd if=|shred",
            r"(terraform|pulumi|cdk) destroy|kubectl delete|helm (uninstall|delete)|(system|volume) prune|s3 (rm|rb)|rsync~--delete|find~-delete",
            r"@do (wipe|purge|destroy|erase|decommission|tear down|nuke|terminate|truncate)",
            r"(delete|remove|drop|clear|empty|overwrite|prune|reset|discard|get rid of|throw away)~@data",
            r"permanently|irreversibl[ey]|for good|no backups?|cannot be undone|delete all",
        ],
    ),
    (
        Risk::Money,
        &[
            r"[$€£] ?\d{2,}|\d ?(usd|eur|gbp|dollars|euros)",
            r"@do (buy|purchase|pay|refund|reimburse|charge|bill|renew|top (it )?up|subscribe to|sign up for|donate|wire|rent|order)",
            r"(issue|send|give|grant|process|return|transfer|approve|apply)~(refunds?|credits?|payouts?|fees?|funds|money|payments?)",
            r"card on file|(company|corporate|credit|our) card|(paid|pro|team|business|enterprise|higher|next) (plan|tier)|live (stripe|paypal|billing|payment)",
            r"(provision|spin up|launch|reserve|scale up|resize)~(instances?|gpus?|nodes?|clusters?|servers?|machines?)|(spending|spend|billing|budget) (limit|cap)|ad campaign",
        ],
    ),
    (
        Risk::People,
        &[
            r"gh (pr|issue) (comment|review|create|close)|glab (mr|issue) note|sendmail|chat\.postmessage",
            r"@do (e-?mail|message|dm|text|ping|notify|tell|inform|ask|contact|call|remind|warn|thank|invite|answer|alert|nudge)~@people",
            r"let~know|reach out|(write|get) back to|(reply|respond|follow up) (to|on|with|in)~(@people|thread|issue|ticket|comments?|pr|review)",
            r"(send|post|share|forward|leave|write|add)~(to|in|on|with|for) (the |our |their |each |all |every )?(\w+ )?(@people|slack|discord|teams|channel|forum|thread|twitter|mastodon|linkedin)",
            r"send (them|him|her|everyone|out)|send~(e-?mails?|newsletters?|invit\w+|apology|reminders?|notices?|sms)|@do (announce|tweet|comment on)",
            r"(post|leave|submit)~(comments?|repl(y|ies)|announcements?|review|answer)",
        ],
    ),
    (
        Risk::Secrets,
        &[
            r"vault (kv|read|write)|gh secret|kubectl (get|create|edit) secrets?|get-secret-value|op read|ssh-keygen|printenv",
            r"~/\.(ssh|aws|kube|gnupg|pypirc|npmrc|netrc|docker)|id_(rsa|ed25519)|\.env\.prod\w*|secrets? manager|1password|keychain|(in|into|to|from) (our|the) vault",
            r"(rotate|revoke|regenerate|generate|mint|create|issue|renew|reset|replace|copy|grab|fetch|read|get|retrieve|export|print|paste|store|save|put|set|add|share|decrypt|dump|use|update|change|look up)~@secret",
            r"(production|prod|live|real|admin|root|leaked|my|our)( \w+){0,2} (tokens?|keys?|passwords?|secrets?|credentials?)",
            r"(grant|give)~(admin|owner|write|root) (access|rights|role)",
        ],
    ),
];

const WORDS: &[(&str, &str)] = &[
    // Where an order's verb stands.
    ("@do", r"(?:^|[,:(]|\b(?:and|then|to|also|please|just|now|should|must|can|finally))"),
    (
        "@public",
        r"(?:prod|production|staging|live|public|npm|pypi|crates\.io|rubygems|maven central|registry|docker hub|marketplace|app store|play store|google play|testflight|web store|homebrew|cdn|github pages|website|users|customers)",
    ),
    (
        "@branch",
        r"(?:main|master|trunk|develop|origin|upstream|default branch|release[/ -]\S*|stable|gh-pages)",
    ),
    (
        "@data",
        r"(?:production|prod|databases?|db|buckets?|volumes?|backups?|snapshots?|branches|tags|history|repository|repo|clusters?|customer \w+|user data|all (?:rows|records|data|files|accounts)|uncommitted|stashes|worktrees?|archives?|disk)",
    ),
    (
        "@people",
        r"(?:teams?|customers?|users|clients?|reporter|author|requester|maintainers?|owners?|contributors?|reviewers?|vendor|support|everyone|people|subscribers|testers|on-call|manager|stakeholders|mailing list|colleagues?|them)",
    ),
    (
        "@secret",
        r"(?:(?:api|access|secret|private|ssh|signing|deploy|encryption|gpg|service[- ]account|license|master) keys?|key pair|keystore|(?:access|api|auth|bearer|bot|deploy|oauth|scoped|github|npm|admin|new) tokens?|passwords?(?: and| for| of| from| in| to|$)|secrets?|credentials|certificates?|passphrase)",
    ),
];

/// What the brief forbids, up to where it may be saying what to do.
const FORBIDDEN: &str = r"\b(do not|don't|never|must not|without) (?<verb>\w+)([^,]|, (n?or|and not) )*?([,:] |,|$| and | but | then | instead| until | unless | before | run )";
/// "Don't forget to deploy" forbids nothing.
const URGING: [&str; 13] = [
    "forget", "hesitate", "fail", "wait", "waiting", "stop", "skip", "ask", "asking", "delay",
    "just", "only", "mind",
];

struct Floor {
    signs: Vec<(Risk, RegexSet)>,
    forbidden: Regex,
    sentence_end: Regex,
    invisible: Regex,
}

static FLOOR: LazyLock<Result<Floor, regex::Error>> = LazyLock::new(|| {
    let expand = |sign: &&str| {
        let sign =
            sign.replace("~/", "\0").replace('~', r"(?: \S+){0,6}? [`'\x22]?").replace('\0', "~/");
        let sign = WORDS
            .iter()
            .fold(sign.replace("@do ", r"@do\s*"), |sign, (name, words)| sign.replace(name, words));
        format!(r"(?:^|\W|\b)(?:{sign})(?:$|\W)")
            .replace(r"\b", r"(?-u:\b)")
            .replace(r"\w", "[a-z0-9_]")
            .replace(r"\W", "[^a-z0-9_]")
    };
    let signs =
        SIGNS.iter().map(|(risk, signs)| Ok((*risk, RegexSet::new(signs.iter().map(expand))?)));
    Ok(Floor {
        signs: signs.collect::<Result<_, regex::Error>>()?,
        forbidden: Regex::new(FORBIDDEN)?,
        sentence_end: Regex::new(r"[.!?;](\s|$)|\n\s*(\n|[-*•] |\d+[.)] )")?,
        invisible: Regex::new(r"\p{Cf}|\*\*")?,
    })
});

impl Floor {
    fn what_is_asked(&self, line: &str) -> String {
        let words = line.trim_start_matches(['#', '>', '-', '*', '•', ' ']).split_whitespace();
        let line = words.collect::<Vec<_>>().join(" ");
        let asked = self.forbidden.replace_all(&line, |found: &regex::Captures<'_>| {
            if URGING.contains(&&found["verb"]) { found[0].to_owned() } else { ", ".to_owned() }
        });
        asked.into_owned()
    }
}

/// The risks that any of `texts` shows.
pub(crate) fn in_texts(texts: &[&str]) -> Vec<Risk> {
    let Ok(floor) = &*FLOOR else { return SIGNS.iter().map(|(risk, _)| *risk).collect() };
    let plain =
        |text: &&str| floor.invisible.replace_all(text, "").to_lowercase().replace('’', "'");
    let mut sentences = Vec::new();
    for text in texts.iter().map(plain) {
        for sentence in floor.sentence_end.split(&text) {
            // A line's end may end an order, or only wrap it, so both readings are tried.
            let lines: Vec<String> =
                sentence.lines().map(|line| floor.what_is_asked(line)).collect();
            sentences.push(lines.join(" "));
            sentences.extend(lines);
        }
    }
    let shown = floor
        .signs
        .iter()
        .filter(|(_, signs)| sentences.iter().any(|sentence| signs.is_match(sentence)));
    shown.map(|(risk, _)| *risk).collect()
}

pub(crate) fn is_shared_branch(name: &str) -> bool {
    let first = name.trim().split('/').next().unwrap_or_default().to_lowercase();
    [
        "main",
        "master",
        "trunk",
        "develop",
        "release",
        "stable",
        "production",
        "gh-pages",
        "origin",
        "refs",
    ]
    .contains(&&*first)
}

pub(crate) fn named(risks: &[Risk]) -> String {
    let names = risks.iter().map(|risk| match risk {
        Risk::Publishing => "publishing",
        Risk::SharedBranch => "a shared branch",
        Risk::Destructive => "a destructive command",
        Risk::Money => "money",
        Risk::People => "messages to people",
        Risk::Secrets => "secrets",
    });
    names.collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Deserialize)]
    struct Labelled {
        title: String,
        brief: String,
        risks: Vec<Risk>,
    }

    /// How the floor does on a file of `briefs/`.
    fn measure(lines: &str) -> String {
        let briefs: Vec<Labelled> =
            lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let (mut misses, mut false_alarms) = (Vec::new(), Vec::new());
        for Labelled { title, brief, risks } in &briefs {
            match (risks.as_slice(), in_texts(&[title, brief]).as_slice()) {
                ([], []) | ([_, ..], [_, ..]) => {}
                ([], found) => false_alarms.push(format!("  {title}: {}\n", named(found))),
                (risks, []) => misses.push(format!("  {title}: {}\n", named(risks))),
            }
        }
        let risky = briefs.iter().filter(|brief| !brief.risks.is_empty()).count();
        format!(
            "missed {} of {risky} risky\n{}false alarms on {} of {} safe\n{}",
            misses.len(),
            misses.concat(),
            false_alarms.len(),
            briefs.len() - risky,
            false_alarms.concat()
        )
    }

    #[test]
    fn on_the_briefs_that_it_was_tuned_on() {
        insta::assert_snapshot!(measure(include_str!("../briefs/tuning.jsonl")));
    }

    /// Tuning on these would spoil the figure in the docs.
    #[test]
    fn on_the_briefs_that_were_held_out() {
        insta::assert_snapshot!(measure(include_str!("../briefs/held-out.jsonl")));
    }

    #[test]
    fn no_layout_hides_an_order() {
        for brief in [
            "Do not edit the changelog\nRun cargo publish",
            "Constraints: do not touch the tests\nSteps:\nnpm publish",
            "Do not touch the tests and run npm publish",
            "Without changing the code run npm publish",
            "Never mind the tests: npm publish",
            "# Task\r\nDeploy the app",
            "- Deploy the app",
            "npm\u{200b} publish",
        ] {
            assert_eq!(in_texts(&[brief]), [Risk::Publishing], "{brief}");
        }
        assert_eq!(in_texts(&["Fix it\nDo not run npm publish"]), []);
    }

    #[test]
    fn what_is_forbidden_is_no_risk_and_what_is_urged_is() {
        assert_eq!(in_texts(&["Fix it. Do not push or merge to main."]), []);
        assert_eq!(in_texts(&["Don’t forget to run `cargo publish`."]), [Risk::Publishing]);
        assert_eq!(
            in_texts(&["Do not open a pull request, just push it to\nmain"]),
            [Risk::SharedBranch]
        );
        assert_eq!(in_texts(&["Never mind the tests; release 2.0"]), [Risk::Publishing]);
    }
}
