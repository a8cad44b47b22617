use std::fmt;
use std::str::FromStr;

use nightdesk_engine::Config;
use nightdesk_mobile_schema::{Code, Settings};
use nightdesk_rules::Shape;
use serde_json::{Value, json};
use toml_edit::Key;

use crate::daemon::Daemon;
use crate::failure::{Failure, Result};
use crate::terminal::{Output, View};

/// Show and change the settings in config.toml
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  nightdesk settings set limits.quiet_hours 22:00-07:00
  nightdesk settings set limits.enabled false
  nightdesk settings set runners.claude.command '["/opt/claude/bin/claude"]'
  nightdesk settings unset limits.quiet_hours"#)]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the settings in force, defaults included (the default)
    List,
    /// Change one setting; it takes effect at once
    Set {
        /// A dotted key, like `limits.tasks_per_day`
        key: DottedKey,
        /// A TOML value, or else text
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Put one setting back to its default
    Unset {
        /// A dotted key, like `limits.quiet_hours`
        key: DottedKey,
    },
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        let (key, value) = match self.verb.unwrap_or(Verb::List) {
            Verb::List => return out.show(&daemon.get(&[&"settings"])?, draw),
            Verb::Set { key, value } => (key, read_value(&value)),
            Verb::Unset { key } => {
                let in_force: Settings = daemon.get(&[&"settings"])?;
                // A file with a problem may hold any key, and removing that one mends it.
                if in_force.problem.is_none() {
                    check_known(&key)?;
                }
                (key, Value::Null)
            }
        };
        let patch = key.patch(value);
        let changed = daemon.patch(&[&"settings"], &patch).map_err(with_quoting_advice)?;
        out.show(&changed, |view, changed| draw_changed(view, &key, changed))
    }
}

fn draw_changed(view: &mut View, key: &DottedKey, changed: &Settings) {
    match key.value_in(&changed.settings) {
        Value::Null => view.line(format!("{key} is not set.")),
        value => draw_value(view, key, value),
    }
}

/// To a merge patch, removing what is not there is no error, so the daemon would pass a typo.
fn check_known(key: &DottedKey) -> Result {
    let mut problems = Shape::of::<Config>().check(&mut key.patch(Value::Null));
    problems.retain(|problem| problem.message.ends_with("is not a key here"));
    if problems.is_empty() {
        return Ok(());
    }
    let detail = format!("there is no setting `{key}`");
    Err(Failure::Broken { code: Code::InvalidSettings, detail, problems })
}

/// The daemon advises double quotes, which a shell would take off again.
fn with_quoting_advice(failure: Failure) -> Failure {
    match &failure {
        Failure::Refused(refusal) if refusal.detail.contains("put it in double quotes") => {
            failure.noting(r#"In a shell, put single quotes around those: '"7"'."#)
        }
        _ => failure,
    }
}

fn read_value(text: &str) -> Value {
    match text.parse::<toml::Value>() {
        // No setting is a date or a time, and JSON has no `inf` or `nan`.
        Ok(toml::Value::Datetime(_)) | Err(_) => text.into(),
        Ok(toml::Value::Float(number)) if !number.is_finite() => text.into(),
        Ok(value) => json!(value),
    }
}

fn draw(view: &mut View, settings: &Settings) {
    view.hint(format!("# {}", settings.path));
    draw_value(view, &DottedKey(Vec::new()), &settings.settings);
    if let Some(problem) = &settings.problem {
        view.gap();
        view.warning(format!("these are the last good settings, not the file's:\n{problem}"));
    }
}

/// One line for each setting, in the form that `set` takes.
fn draw_value(view: &mut View, key: &DottedKey, value: &Value) {
    match value {
        Value::Null => {}
        Value::Object(table) => {
            for (name, inner) in table {
                let names = key.0.iter().chain([name]).cloned().collect();
                draw_value(view, &DottedKey(names), inner);
            }
        }
        _ => view.line(format!("{key} = {value}")),
    }
}

#[derive(Clone)]
struct DottedKey(Vec<String>);

impl DottedKey {
    fn value_in<'a>(&self, settings: &'a Value) -> &'a Value {
        self.0.iter().fold(settings, |table, name| &table[name])
    }

    fn patch(&self, value: Value) -> Value {
        self.0.iter().rev().fold(value, |inner, name| json!({ name: inner }))
    }
}

impl FromStr for DottedKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let fix = r#"write it like `limits.enabled`, or `projects."my.app".path`, and the value after a space"#;
        let names = Key::parse(text).map_err(|_| fix)?;
        Ok(Self(names.iter().map(|name| name.get().to_owned()).collect()))
    }
}

impl fmt::Display for DottedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.0.iter().map(|name| Key::new(name).to_string()).collect();
        f.write_str(&names.join("."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_toml_or_else_text() {
        let typed =
            ["5", "false", "[\"a\"]", "{A = 'b'}", "'7'", "60s", "22:00-07:00", "09:00", "inf"];
        assert_eq!(
            Value::from_iter(typed.map(read_value)),
            json!([5, false, ["a"], {"A": "b"}, "7", "60s", "22:00-07:00", "09:00", "inf"])
        );
    }

    #[test]
    fn a_name_with_a_dot_is_quoted() {
        let key: DottedKey = r#"projects."my.app".path"#.parse().unwrap();
        assert_eq!(key.0, ["projects", "my.app", "path"]);
        assert_eq!(key.to_string(), r#"projects."my.app".path"#);
    }
}
