//! The command line of one turn, and what it lets the agent do without asking.

use serde_json::json;

use crate::TurnSpec;
use crate::guard::{LOCAL_GIT, Rule};
use crate::turn::TOKEN_VARIABLE;
use nightdesk_workspace::{Session, ToolServer};

const ALWAYS: [&str; 7] = [
    "--print",
    "--verbose",
    // Shows that the model is at work during a long reply.
    "--include-partial-messages",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--permission-prompt-tool=stdio",
    // These would outlive the turn, or leave the task's worktree.
    "--disallowedTools=CronCreate,ScheduleWakeup,EnterWorktree",
];

/// Every value is joined to its option with `=`, so none can be taken for an option itself.
pub(super) fn for_turn(spec: &TurnSpec) -> Vec<String> {
    let mut arguments: Vec<String> = spec.command.iter().skip(1).cloned().collect();
    arguments.extend(ALWAYS.map(String::from));
    // The repository's rules and skills come only together with its hooks and MCP servers, which
    // must not run outside a sandbox.
    let sources = if spec.is_free() { "user,project,local" } else { "user" };
    arguments.push(format!("--setting-sources={sources}"));
    arguments.extend(match &spec.only_reads {
        Some(folders) => only_reading(folders),
        None => vec!["--permission-mode=acceptEdits".into()],
    });
    arguments.push(match &spec.session {
        Session::New(id) => format!("--session-id={id}"),
        Session::Resume(id) => format!("--resume={id}"),
    });
    arguments.extend(spec.model.iter().map(|model| format!("--model={model}")));
    arguments.extend(spec.effort.iter().map(|effort| format!("--effort={effort}")));
    // As JSON, because `--allowedTools` splits its value at commas and spaces.
    let mut allow = allow_rules(&spec.commands, &spec.allow);
    if let Some(ToolServer { name, url, .. }) = &spec.tools {
        let headers = json!({"Authorization": format!("Bearer ${{{TOKEN_VARIABLE}}}")});
        let mut server = json!({"type": "http", "url": url, "headers": headers});
        if spec.only_reads.is_some() {
            // It has no ToolSearch with which to load them later.
            server["alwaysLoad"] = true.into();
        }
        arguments.push(format!("--mcp-config={}", json!({"mcpServers": {name: server}})));
        allow.push(format!("mcp__{name}"));
    }
    let mut settings = json!({ "permissions": { "allow": allow } });
    if spec.sandbox.is_some() {
        // Its own sandbox cannot start inside ours, and the preflight asks a host that is closed.
        settings["sandbox"] = json!({"enabled": false});
        settings["skipWebFetchPreflight"] = true.into();
    }
    arguments.push(format!("--settings={settings}"));
    arguments
}

/// Takes away every other tool and server. The guard does not rely on this.
fn only_reading(folders: &[std::path::PathBuf]) -> Vec<String> {
    let tools = if folders.is_empty() { "--tools=" } else { "--tools=Read,Grep,Glob" };
    let fixed = [tools, "--permission-mode=dontAsk", "--strict-mcp-config"].map(String::from);
    let folders = folders.iter().map(|folder| format!("--add-dir={}", folder.display()));
    fixed.into_iter().chain(folders).collect()
}

fn allow_rules(commands: &[String], patterns: &[String]) -> Vec<String> {
    let mut rules = Vec::from(LOCAL_GIT.map(|verb| shell_rule(&format!("git {verb} *"))));
    for command in non_blank(commands) {
        let literal = command.replace('*', r"\*");
        // A line such as `a && b` is only ever matched whole, by the first of these.
        rules.extend([shell_rule(&literal), shell_rule(&format!("{literal} *"))]);
    }
    for pattern in non_blank(patterns) {
        rules.push(if Rule::names_a_tool(pattern) {
            pattern.to_owned()
        } else {
            shell_rule(pattern)
        });
    }
    rules
}

/// A blank line would become a rule that allows every command.
fn non_blank(lines: &[String]) -> impl Iterator<Item = &str> {
    lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty())
}

fn shell_rule(pattern: &str) -> String {
    format!("Bash({})", pattern.replace('\\', r"\\").replace('(', r"\(").replace(')', r"\)"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(command: &str, pattern: &str) -> Vec<String> {
        allow_rules(&[command.into()], &[pattern.into()]).split_off(LOCAL_GIT.len())
    }

    #[test]
    fn patterns_are_shell_commands_unless_they_are_rules() {
        for rule in ["WebFetch", "Bash(npm test *)", "mcp__x__y", "WebFetch(domain:example.com)"] {
            assert_eq!(rules("", rule), [rule]);
        }
        assert_eq!(rules("", "npm test *"), ["Bash(npm test *)"]);
        assert_eq!(rules("", "CI=1 make"), ["Bash(CI=1 make)"]);
        assert_eq!(rules("", "Rscript -e f(1)"), [r"Bash(Rscript -e f\(1\))"]);
    }

    #[test]
    fn a_star_in_a_project_command_is_no_wildcard() {
        assert_eq!(rules("node t/*", ""), [r"Bash(node t/\\*)", r"Bash(node t/\\* *)"]);
    }

    #[test]
    fn blank_lines_allow_nothing() {
        assert_eq!(rules(" ", "\n"), [""; 0]);
    }
}
