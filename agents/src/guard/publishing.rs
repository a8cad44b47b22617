//! Which uses of git and of the trackers' own programs publish work or hand out a credential.

use super::shell::Word;
use super::{Objection, Verdict, among};

/// Names separated by spaces.
const GIT_PUSHES: &str = "push send-pack http-push remote-http remote-https remote-ext send-email";
/// Git's options that take the next word as their value.
const GIT_VALUED: &str = "-C -c --git-dir --work-tree --namespace --config-env --attr-source";
/// Its commands that have commands of their own, or run other programs.
const GIT_FAMILIES: &str = "subtree lfs svn p4";
const GIT_RUNNERS: &str = "rebase submodule bisect filter-branch difftool config";
/// Endings of the names of MCP tools.
const PUBLISHING_TOOLS: &str = "git_push push_files create_or_update_file create_pull_request \
    merge_pull_request create_merge_request merge_merge_request";

fn refuse_if(publishes: bool) -> Verdict {
    if publishes { Err(Objection::Publishes) } else { Ok(()) }
}

pub(super) fn check_tool(tool: &str) -> Verdict {
    refuse_if(PUBLISHING_TOOLS.split_whitespace().any(|ending| tool.ends_with(ending)))
}

/// Judges `words` if the first is such a program. Gives the shell text that it would go on to run.
pub(super) fn check_program(words: &[Word]) -> Result<Vec<String>, Objection> {
    let [program, arguments @ ..] = words else { return Ok(Vec::new()) };
    match program.program() {
        "git" => return git(arguments),
        "gh" | "glab" | "hub" => tracker(arguments)?,
        name if let Some(verb) = name.strip_prefix("git-") => git_verb(verb, arguments)?,
        _ if program.computed => {
            refuse_if(arguments.first().is_some_and(|one| one.text == "push"))?
        }
        _ => {}
    }
    Ok(Vec::new())
}

fn git(mut arguments: &[Word]) -> Result<Vec<String>, Objection> {
    let mut scripts = Vec::new();
    while let [word, rest @ ..] = arguments {
        arguments = rest;
        if among(GIT_VALUED, &word.text) {
            let setting = rest.first().and_then(|setting| setting.text.split_once('='));
            scripts.extend(setting.map(|(key, value)| setting_as_script(key, value)));
            arguments = rest.get(1..).unwrap_or_default();
        } else if word.computed && !word.text.starts_with('-') {
            return Err(Objection::Obscure);
        } else if !word.text.starts_with('-') {
            git_verb(&word.text, rest)?;
            if among(GIT_RUNNERS, &word.text) {
                scripts.extend(scripts_among(rest));
            }
            break;
        }
    }
    Ok(scripts)
}

fn git_verb(verb: &str, arguments: &[Word]) -> Verdict {
    if verb == "credential" || verb.starts_with("credential-") {
        return Err(Objection::Credentials);
    }
    let pushing = |word: &Word| among("push dcommit submit", &word.text);
    refuse_if(among(GIT_PUSHES, verb) || among(GIT_FAMILIES, verb) && arguments.iter().any(pushing))
}

fn setting_as_script(key: &str, value: &str) -> String {
    match value.strip_prefix('!') {
        None if key.to_lowercase().starts_with("alias.") => format!("git {value}"),
        script => script.unwrap_or(value).to_owned(),
    }
}

/// Each argument may be shell text, a setting's value, or a part of one command.
fn scripts_among(arguments: &[Word]) -> Vec<String> {
    let texts: Vec<&str> = arguments.iter().map(|word| &*word.text).collect();
    let each = texts.iter().enumerate().map(|(index, text)| {
        let key = index.checked_sub(1).map_or("", |before| texts[before]);
        setting_as_script(key, text.strip_prefix("--exec=").unwrap_or(text))
    });
    each.chain([texts.join(" ")]).collect()
}

fn tracker(arguments: &[Word]) -> Verdict {
    let texts: Vec<&str> = arguments.iter().map(|word| &*word.text).collect();
    let is_value = |index: usize| index > 0 && among("-R --repo", texts[index - 1]);
    let mut names = (0..texts.len()).filter(|&at| !texts[at].starts_with('-') && !is_value(at));
    let mut name = || names.next().map_or("", |at| texts[at]);
    let has = |options: &str| texts.iter().any(|text| among(options, text));
    match (name(), name()) {
        ("auth", "status") if !has("-t --show-token") => Ok(()),
        ("auth", _) => Err(Objection::Credentials),
        ("config", _) if has("token oauth_token") => Err(Objection::Credentials),
        ("pr" | "mr", verb) => {
            refuse_if(among("create new merge accept ready update-branch rebase revert", verb))
        }
        ("repo" | "release", verb) => refuse_if(among("create new sync fork delete upload", verb)),
        ("alias", verb) => refuse_if(verb != "list"),
        ("api", "graphql") => refuse_if(texts.iter().any(|text| text.contains("mutation"))),
        ("api", _) => {
            let sending = ["-X", "--method", "-f", "-F", "--field", "--raw-field", "--input"];
            let sends = texts.iter().any(|text| sending.iter().any(|one| text.starts_with(one)));
            refuse_if(sends && !has("GET -XGET --method=GET"))
        }
        (verb, _) => refuse_if(among("push pull-request", verb)),
    }
}
