//! Guessing a project's `setup` and `test` commands from the files in its top folder.
//!
//! Every command here is fixed text. No text from a repository becomes part of a command.

use std::path::Path;

use nightdesk_mobile_schema::SuggestedCommands;
use serde_json::Value;

use crate::Project;

const MAX_MANIFEST_BYTES: u64 = 1 << 20;

/// A file that identifies a tool, with that tool's setup command and test command.
const SIMPLE_TOOLS: [(&str, &str, &str); 4] = [
    ("Cargo.toml", "cargo fetch", "cargo test"),
    ("go.mod", "go mod download", "go test ./..."),
    ("Gemfile", "bundle config set path ~/.bundle && bundle install", "bundle exec rake"),
    ("mix.exs", "mix local.hex --force && mix deps.get", "mix test"),
];

/// One language's commands.
struct Tool {
    setup: String,
    test: Option<String>,
}

/// Suggests only the commands that the project does not have yet.
pub fn for_project(project: &Project) -> SuggestedCommands {
    let known = project.with_repository_commands();
    let found = for_folder(&project.path);
    SuggestedCommands {
        setup: if known.setup.is_some() { None } else { found.setup },
        test: if known.commands.contains_key("test") { None } else { found.test },
    }
}

fn for_folder(folder: &Path) -> SuggestedCommands {
    let mut tools = Vec::new();
    for (file, setup, test) in SIMPLE_TOOLS {
        if folder.join(file).is_file() {
            tools.push(Tool { setup: setup.into(), test: Some(test.into()) });
        }
    }
    tools.extend(javascript(folder));
    tools.extend(python(folder));
    let join =
        |commands: Vec<&str>| if commands.is_empty() { None } else { Some(commands.join(" && ")) };
    let mut test = join(tools.iter().filter_map(|tool| tool.test.as_deref()).collect());
    if test.is_none() && read(folder, "Makefile").lines().any(|line| line.starts_with("test:")) {
        test = Some("make test".into());
    }
    SuggestedCommands { setup: join(tools.iter().map(|tool| &*tool.setup).collect()), test }
}

fn javascript(folder: &Path) -> Option<Tool> {
    let manifest: Value = serde_json::from_str(&read(folder, "package.json")).ok()?;
    let has = |file: &str| folder.join(file).is_file();
    // An ignored lock file is not in a worktree.
    let ignores_lock =
        read(folder, ".gitignore").lines().any(|line| line.trim().ends_with("package-lock.json"));
    let (program, install) = if has("pnpm-lock.yaml") {
        ("pnpm", "install --frozen-lockfile")
    } else if has("yarn.lock") {
        ("yarn", "install --frozen-lockfile")
    } else if has("bun.lock") || has("bun.lockb") {
        ("bun", "install --frozen-lockfile")
    } else if has("package-lock.json") && !ignores_lock || has("npm-shrinkwrap.json") {
        ("npm", "ci")
    } else {
        // A new lock file would count as the task's change.
        ("npm", "install --no-package-lock")
    };
    // `npm init` writes a placeholder script that prints this.
    let has_tests = manifest["scripts"]["test"]
        .as_str()
        .is_some_and(|line| !line.contains("no test specified"));
    let test = if program == "bun" { "bun run test".to_owned() } else { format!("{program} test") };
    Some(Tool { setup: format!("{program} {install}"), test: has_tests.then_some(test) })
}

fn python(folder: &Path) -> Option<Tool> {
    let has = |file: &str| folder.join(file).is_file();
    let tool =
        |setup: &str, test: &str| Some(Tool { setup: setup.into(), test: Some(test.into()) });
    if has("uv.lock") {
        return tool("uv sync --frozen", "uv run --no-sync pytest");
    }
    if has("poetry.lock") || read(folder, "pyproject.toml").contains("[tool.poetry]") {
        return tool("poetry install", "poetry run pytest");
    }
    let requirement_files = [
        "requirements.txt",
        "requirements-dev.txt",
        "requirements-test.txt",
        "requirements/tests.txt",
    ];
    let mut packages: Vec<String> = requirement_files
        .iter()
        .filter(|file| has(file))
        .map(|file| format!("-r {file}"))
        .collect();
    let manifest =
        read(folder, "pyproject.toml").parse::<toml_edit::DocumentMut>().unwrap_or_default();
    if manifest.contains_key("project") || has("setup.py") {
        let extras =
            manifest.get("project").and_then(|project| project.get("optional-dependencies"));
        let extra = ["test", "tests", "dev"]
            .into_iter()
            .find(|name| extras.and_then(|extras| extras.get(name)).is_some());
        packages.push(match extra {
            Some(extra) => format!("-e '.[{extra}]'"),
            None => "-e .".into(),
        });
    }
    if packages.is_empty() {
        return None;
    }
    // Python before 3.13 does not hide a new environment from git.
    let setup = format!(
        "python3 -m venv .venv && echo '*' > .venv/.gitignore && .venv/bin/pip install {} pytest",
        packages.join(" ")
    );
    tool(&setup, ".venv/bin/python -m pytest")
}

/// Returns an empty string if the file is missing, unreadable or too large.
fn read(folder: &Path, name: &str) -> String {
    let file = folder.join(name);
    if !file.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_MANIFEST_BYTES) {
        return String::new();
    }
    std::fs::read_to_string(file).unwrap_or_default().trim_start_matches('\u{feff}').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_suggested_from_the_files_of_a_project() {
        let npm = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"$(anything)\"}}\r\n");
        let extras = ("pyproject.toml", "[project.optional-dependencies]\ntests = []");
        for (files, setup, test) in [
            (&[("Cargo.toml", "")][..], Some("cargo fetch"), Some("cargo test")),
            (&[npm, ("package-lock.json", "")], Some("npm ci"), Some("npm test")),
            (
                &[npm, ("pnpm-lock.yaml", ""), ("go.mod", "")],
                Some("go mod download && pnpm install --frozen-lockfile"),
                Some("go test ./... && pnpm test"),
            ),
            (
                &[("package.json", "{}"), ("Makefile", "all:\ntest: all")],
                Some("npm install --no-package-lock"),
                Some("make test"),
            ),
            (
                &[extras],
                Some("pip install -e '.[tests]' pytest"),
                Some(".venv/bin/python -m pytest"),
            ),
            (
                &[npm, ("package-lock.json", ""), (".gitignore", "/package-lock.json\r\n")],
                Some("npm install --no-package-lock"),
                Some("npm test"),
            ),
            (
                &[("pyproject.toml", "[tool.poetry]")],
                Some("poetry install"),
                Some("poetry run pytest"),
            ),
            (&[("README.md", ""), ("package.json", "broken")], None, None),
        ] {
            let folder = tempfile::tempdir().unwrap();
            for (name, text) in files {
                std::fs::write(folder.path().join(name), text).unwrap();
            }
            let found = for_folder(folder.path());
            assert_eq!((found.setup.is_some(), found.test.as_deref()), (setup.is_some(), test));
            assert!(
                found.setup.unwrap_or_default().ends_with(setup.unwrap_or_default()),
                "{files:?}"
            );
        }
    }
}
