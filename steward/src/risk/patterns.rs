//! The regular expressions of the risk check. They match text in lower case.

use nightdesk_mobile_schema::Risk;

/// `~` stands for a few words within the sentence, and `@name` for an entry of [`PLACEHOLDERS`].
pub(super) const RISK_PATTERNS: &[(Risk, &[&str])] = &[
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

pub(super) const PLACEHOLDERS: &[(&str, &str)] = &[
    // The places where an imperative verb can start.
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

/// A prohibition like "do not push", up to the point where an instruction may follow it.
pub(super) const PROHIBITION: &str = r"\b(do not|don't|never|must not|without) (?<verb>\w+)([^,]|, (n?or|and not) )*?([,:] |,|$| and | but | then | instead| until | unless | before | run )";
/// With these verbs, a match of [`PROHIBITION`] forbids nothing, as in "don't forget to deploy".
pub(super) const NON_PROHIBITING_VERBS: [&str; 13] = [
    "forget", "hesitate", "fail", "wait", "waiting", "stop", "skip", "ask", "asking", "delay",
    "just", "only", "mind",
];
