//! Guessing a project's `setup` and `test` commands from the files in its top folder.
//!
//! Every command here is fixed text. Nothing that a repository says becomes a part of one.

use std::path::Path;

use nightdesk_mobile_schema::SuggestedCommands;
use serde_json::Value;

use crate::config::Project;

const MAX_MANIFEST_BYTES: u64 = 1 << 20;

/// A file, with the commands of the tool that it belongs to.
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

pub(super) fn for_project(project: &Project) -> SuggestedCommands {
    let known = project.with_own_commands();
    let found = for_folder(&project.path);
    SuggestedCommands {
        setup: if known.setup.is_some() { None } else { found.setup },
        test: if known.commands.contains_key("test") { None } else { found.test },
    }
}

fn for_folder(folder: &Path) -> SuggestedCommands {
    let simple = SIMPLE_TOOLS.iter().filter(|(file, ..)| folder.join(file).is_file());
    let simple =
        simple.map(|&(_, setup, test)| Tool { setup: setup.into(), test: Some(test.into()) });
    let tools: Vec<Tool> = simple.chain(javascript(folder)).chain(python(folder)).collect();
    let join = |commands: Vec<&str>| (!commands.is_empty()).then(|| commands.join(" && "));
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
    // `npm init` writes a script that only says this.
    let has_tests = manifest["scripts"]["test"]
        .as_str()
        .is_some_and(|line| !line.contains("no test specified"));
    let test = if program == "bun" { "bun run test".to_owned() } else { format!("{program} test") };
    Some(Tool { setup: format!("{program} {install}"), test: has_tests.then_some(test) })
}

fn python(folder: &Path) -> Option<Tool> {
    let has = |file: &&str| folder.join(file).is_file();
    let tool =
        |setup: &str, test: &str| Some(Tool { setup: setup.into(), test: Some(test.into()) });
    if has(&"uv.lock") {
        return tool("uv sync --frozen", "uv run --no-sync pytest");
    }
    if has(&"poetry.lock") || read(folder, "pyproject.toml").contains("[tool.poetry]") {
        return tool("poetry install", "poetry run pytest");
    }
    let lists = [
        "requirements.txt",
        "requirements-dev.txt",
        "requirements-test.txt",
        "requirements/tests.txt",
    ];
    let mut packages: Vec<String> =
        lists.iter().filter(|file| has(file)).map(|file| format!("-r {file}")).collect();
    let manifest =
        read(folder, "pyproject.toml").parse::<toml_edit::DocumentMut>().unwrap_or_default();
    if manifest.contains_key("project") || has(&"setup.py") {
        let extras =
            manifest.get("project").and_then(|project| project.get("optional-dependencies"));
        let extra = ["test", "tests", "dev"]
            .into_iter()
            .find(|name| extras.and_then(|all| all.get(name)).is_some());
        packages.push(extra.map_or("-e .".into(), |extra| format!("-e '.[{extra}]'")));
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

/// Empty unless it is a file of a sensible size.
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
    fn the_files_of_a_project_point_to_its_commands() {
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
            files
                .iter()
                .for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
            let found = for_folder(folder.path());
            assert_eq!((found.setup.is_some(), found.test.as_deref()), (setup.is_some(), test));
            assert!(
                found.setup.unwrap_or_default().ends_with(setup.unwrap_or_default()),
                "{files:?}"
            );
        }
    }
}
