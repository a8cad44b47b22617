//! What needs no permission without a sandbox. Claude Code applies this by itself; for other agents we do.

use std::path::{Path, PathBuf};

use super::among;
use super::paths::{fits, resolve};
use super::shell::{self, Command, Word};
use crate::TurnSpec;
use crate::turn::ToolCall;

/// Git that changes only the worktree and its branch.
pub(crate) const LOCAL_GIT: [&str; 7] = ["add", "commit", "mv", "reset", "restore", "revert", "rm"];

const READING_GIT: &str = "status diff log show rev-parse ls-files blame";
const READERS: &str = "cat cd diff echo false find grep head ls pwd rg sleep tail test true wc";
const EDITORS: &str = "cp mkdir mv rm touch";
/// How the options begin with which those would run a program, write a file or follow links.
const RISKY_OPTIONS: &str =
    "-exec -ok -delete -fprint -fls -follow --pre --hostname-bin --follow --deref --ou --ext";
/// Short options that follow links, wherever they stand in a group like `-nR`.
const RISKY_LETTERS: [char; 2] = ['L', 'R'];
/// What git or an agent program would obey.
const SETTINGS: &str = ".git .claude .codex .gemini .opencode opencode.json opencode.jsonc";

/// One entry of [`TurnSpec::allow`].
pub(crate) enum Rule {
    /// The text between its wildcards.
    Shell(Vec<String>),
    Tool {
        name: String,
        scope: Option<String>,
    },
}

impl Rule {
    /// Whether it is in Claude Code's form: `Tool`, `Tool(...)` or `mcp__server__tool`.
    pub fn names_a_tool(entry: &str) -> bool {
        let (tool, _) = split_call(entry);
        tool.starts_with("mcp__")
            || tool.starts_with(|c: char| c.is_ascii_uppercase())
                && tool.chars().all(|c| c.is_ascii_alphanumeric())
    }

    /// The entry for this command and no other.
    pub fn for_exactly(command: &str) -> Option<String> {
        let command = command.trim();
        match command {
            _ if command.is_empty() || command.contains(['*', '\n']) => None,
            _ if !Self::names_a_tool(command) => Some(command.to_owned()),
            _ => (!command.contains(['(', '\\'])).then(|| format!("Bash({command})")),
        }
    }

    fn parse(entry: &str) -> Self {
        match split_call(entry) {
            _ if !Self::names_a_tool(entry) => Self::shell(entry),
            ("Bash", Some(pattern)) => {
                let pattern = pattern.replace(r"\(", "(").replace(r"\)", ")").replace(r"\\", r"\");
                Self::shell(
                    &pattern
                        .strip_suffix(":*")
                        .map_or(pattern.clone(), |start| format!("{start} *")),
                )
            }
            (name, scope) => Self::Tool { name: name.to_owned(), scope: scope.map(String::from) },
        }
    }

    fn shell(pattern: &str) -> Self {
        let marked = pattern.replace(r"\*", "\0");
        Self::Shell(marked.split('*').map(|piece| piece.replace('\0', "*")).collect())
    }

    fn covers_tool(&self, call: &ToolCall) -> bool {
        let Self::Tool { name, scope } = self else { return false };
        let server = name.trim_end_matches("__*");
        let is_server = server.strip_prefix("mcp__").is_some_and(|rest| !rest.contains("__"));
        match scope.as_deref().map(|scope| scope.strip_prefix("domain:")) {
            None => {
                *name == call.tool || is_server && call.tool.starts_with(&format!("{server}__"))
            }
            Some(domain) => {
                *name == call.tool && domain.is_some() && call.host().as_deref() == domain
            }
        }
    }

    /// `source` is one simple command, so no wildcard spans an operator.
    fn covers_command(&self, source: &str) -> bool {
        let Self::Shell(pieces) = self else { return false };
        // `npm test *` covers `npm test` too.
        fits(pieces, source) || pieces.len() > 1 && fits(pieces, &format!("{source} "))
    }
}

fn split_call(entry: &str) -> (&str, Option<&str>) {
    let call = entry.strip_suffix(')').and_then(|call| call.split_once('('));
    call.map_or((entry, None), |(tool, scope)| (tool, Some(scope)))
}

pub(crate) struct Allowance {
    worktree: PathBuf,
    rules: Vec<Rule>,
}

impl Allowance {
    pub fn for_turn(spec: &TurnSpec) -> Self {
        let own_tools = spec.tools.iter().map(|tools| format!("mcp__{}", tools.name));
        let allow: Vec<_> = spec.allow.iter().cloned().chain(own_tools).collect();
        Self::new(&spec.folder, &spec.commands, &allow)
    }

    pub fn new(worktree: &Path, commands: &[String], allow: &[String]) -> Self {
        let mut rules = Vec::from(LOCAL_GIT.map(|verb| Rule::shell(&format!("git {verb} *"))));
        for command in commands.iter().map(|line| line.trim()).filter(|line| !line.is_empty()) {
            rules.push(Rule::Shell(vec![command.to_owned()]));
            rules.push(Rule::Shell(vec![format!("{command} "), String::new()]));
        }
        rules.extend(allow.iter().map(|entry| Rule::parse(entry.trim())));
        Self { worktree: resolve(worktree), rules }
    }

    pub fn covers(&self, call: &ToolCall) -> bool {
        let all_inside =
            |paths: Vec<&str>| paths.iter().all(|path| self.holds(&self.worktree, path));
        let by_itself = match &*call.tool {
            "Bash" => call.input["command"].as_str().is_some_and(|text| {
                self.covers_shell(
                    text,
                    self.worktree.join(call.input["cwd"].as_str().unwrap_or("")),
                )
            }),
            "Read" | "Edit" | "Delete" => {
                let paths = call.texts("file_path");
                !paths.is_empty() && all_inside(paths)
            }
            "Grep" | "Glob" => all_inside(call.texts("path")),
            "TodoWrite" => true,
            _ => false,
        };
        by_itself || self.rules.iter().any(|rule| rule.covers_tool(call))
    }

    fn covers_shell(&self, text: &str, mut folder: PathBuf) -> bool {
        let is_whole =
            |rule: &Rule| matches!(rule, Rule::Shell(pieces) if *pieces == [text.trim()]);
        if !self.holds_folder(&folder) {
            return false;
        } else if self.rules.iter().any(is_whole) {
            return true;
        }
        let Some(commands) = shell::parse(text) else { return false };
        let mut folders = vec![folder.clone()];
        commands.iter().all(|command| {
            // A `cd` may fail, so what follows must be harmless in either folder.
            let passes = folders.iter().all(|folder| self.covers_command(command, folder));
            if let [program, target] = &command.words[..]
                && program.text == "cd"
            {
                folder.push(&target.text);
                folders.push(folder.clone());
            }
            passes
        })
    }

    fn covers_command(&self, command: &Command, folder: &Path) -> bool {
        let stays = |file: &Word| {
            file.text == "/dev/null" || !file.pattern && self.holds(folder, &file.text)
        };
        command.files.iter().all(stays)
            && (self.rules.iter().any(|rule| rule.covers_command(&command.source))
                || self.is_harmless(&command.words, folder))
    }

    fn is_harmless(&self, words: &[Word], folder: &Path) -> bool {
        let [program, arguments @ ..] = words else { return false };
        let known = match (&*program.text, arguments) {
            ("git", [verb, rest @ ..]) if verb.text == "branch" => {
                rest.iter().all(|word| among("--show-current --list -a -r -v", &word.text))
            }
            ("git", [verb, ..]) => among(READING_GIT, &verb.text),
            ("cd", _) => matches!(arguments, [target] if !target.text.starts_with('-')),
            (name, _) => among(READERS, name) || among(EDITORS, name),
        };
        let stays = |Word { text, pattern, .. }: &Word| match text {
            // What a wildcard matches may be a link, or look like an option.
            _ if *pattern => false,
            _ if text.starts_with('-') => {
                !text.contains('/')
                    && !text.contains("..")
                    && (text.starts_with("--") || !text.contains(RISKY_LETTERS))
                    && !RISKY_OPTIONS.split(' ').any(|risky| text.starts_with(risky))
            }
            _ => self.holds(folder, text),
        };
        known && arguments.iter().all(stays)
    }

    pub fn holds_folder(&self, folder: &Path) -> bool {
        self.holds(folder, "")
    }

    /// Whether a path is an ordinary part of the worktree.
    fn holds(&self, folder: &Path, path: &str) -> bool {
        let real = resolve(&folder.join(path));
        let is_setting =
            |part: &std::ffi::OsStr| among(SETTINGS, &part.to_string_lossy().to_lowercase());
        !path.starts_with('~')
            && real.strip_prefix(&self.worktree).is_ok_and(|inner| !inner.iter().any(is_setting))
    }
}
