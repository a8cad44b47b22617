//! What the protocol leaves to each program.

use super::opencode;
use crate::confinement::AgentFolders;
use crate::{Environment, SessionId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Program {
    Opencode,
    Codex,
    Gemini,
    Other,
}

impl Program {
    /// Looks at each word, since the program may be started through another, such as `npx`.
    pub fn of(command: &[String]) -> Self {
        let known = |word: &String| match word.rsplit('/').next()?.split(['@', '.']).next()? {
            "opencode" | "opencode-ai" => Some(Self::Opencode),
            "codex-acp" => Some(Self::Codex),
            "gemini" | "gemini-cli" => Some(Self::Gemini),
            _ => None,
        };
        command.iter().find_map(known).unwrap_or(Self::Other)
    }

    /// Makes it ask as much as it can be made to.
    pub fn environment(self, given: &Environment, only_reads: bool) -> Environment {
        match self {
            Self::Opencode => opencode::environment(given),
            // In its default mode a model decides what the client is asked.
            Self::Codex => {
                let mode = given.get("INITIAL_AGENT_MODE").unwrap_or("workspace-write");
                let mode = if only_reads { "read-only" } else { mode };
                given.clone().with([("INITIAL_AGENT_MODE", mode), ("NO_BROWSER", "1")])
            }
            Self::Gemini => given.clone().with([("NO_BROWSER", "1")]),
            Self::Other => given.clone(),
        }
    }

    pub fn folders(self, environment: &Environment) -> AgentFolders {
        match self {
            Self::Opencode => opencode::folders(environment),
            Self::Codex => AgentFolders::one(
                environment.folder("CODEX_HOME", ".codex"),
                "config.toml hooks.json AGENTS.md .env rules/ prompts/",
            ),
            Self::Gemini => AgentFolders::one(
                environment.folder("GEMINI_CLI_HOME", "").map(|home| home.join(".gemini")),
                "settings.json trustedFolders.json GEMINI.md .env commands/ extensions/ policies/",
            ),
            Self::Other => AgentFolders::default(),
        }
    }

    pub fn how_to_sign_in(self) -> &'static str {
        match self {
            Self::Opencode => "run `opencode auth login`",
            Self::Codex => "run `codex login`",
            Self::Gemini => "run `gemini` and sign in",
            Self::Other => "run it in a terminal and sign in",
        }
    }
}

pub(crate) fn interactive_command(command: &[String], session: &SessionId) -> Option<Vec<String>> {
    let mut words = command.to_vec();
    words.retain(|word| !matches!(&**word, "acp" | "--acp" | "--experimental-acp"));
    match Program::of(command) {
        Program::Opencode => words.push("--session".into()),
        Program::Gemini => words.push("--resume".into()),
        Program::Codex => words = vec!["codex".into(), "resume".into()],
        Program::Other => return None,
    }
    words.push(session.to_string());
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_known_program_has_its_way_to_continue_in_a_terminal() {
        for (command, expected) in [
            ("/opt/opencode acp", Some("/opt/opencode --session s1")),
            ("npx @google/gemini-cli@1 --acp", Some("npx @google/gemini-cli@1 --resume s1")),
            ("codex-acp", Some("codex resume s1")),
            ("/home/opencode/goose acp", None),
        ] {
            let command: Vec<_> = command.split(' ').map(String::from).collect();
            let words = interactive_command(&command, &"s1".parse().unwrap());
            assert_eq!(words.map(|words| words.join(" ")).as_deref(), expected);
        }
    }
}
