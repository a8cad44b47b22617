use std::path::Path;

use nightdesk_rules::{Duration, Problems, Tracker};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Config, SettingsFormat, patched};

fn parse_as(format: SettingsFormat, text: &str) -> Result<Config, Problems> {
    let config = Config::parse(text, Path::new("/nowhere/config.toml"), format)?;
    Ok(Config { system_zone: None, ..config })
}

fn parse(text: &str) -> Result<Config, Problems> {
    parse_as(SettingsFormat::default(), text)
}

fn places(result: Result<Config, Problems>) -> Vec<String> {
    let mut places: Vec<String> =
        result.unwrap_err().0.into_iter().map(|problem| problem.at).collect();
    places.sort();
    places
}

#[test]
fn every_key_is_optional() {
    assert_eq!(parse("").unwrap(), Config::default());
    assert_eq!(parse("\u{feff}\r\n[limits]\r\n[runners]\r\n").unwrap(), Config::default());
}

#[test]
fn all_problems_are_reported_with_their_places() {
    let text = "listen = 'localhost'\ntimezone = 'Europe/Berlim'\nhistory_days = 3\n\
                [limits]\ntask_per_day = 5\nquiet_hours = '22-7'\n[projects.'my app']\n";
    let expected = [
        "history_days",
        "limits.quiet_hours",
        "limits.task_per_day",
        "listen",
        "projects.my app",
        "projects.my app.path",
        "timezone",
    ];
    assert_eq!(places(parse(text)), expected);
    let report = parse(text).unwrap_err().to_string();
    assert!(report.contains("`Europe/Berlin`") && report.contains("`tasks_per_day`"), "{report}");
}

#[test]
fn only_loopback_may_be_polled_quickly() {
    let quick = |api_url| parse(&format!("poll_interval = '1s'\n[github]\napi_url = '{api_url}'"));
    assert_eq!(places(quick("https://api.github.com")), ["poll_interval"]);
    assert_eq!(
        quick("http://127.0.0.1:1").unwrap().poll_interval(Tracker::Github),
        Duration::seconds(1)
    );
}

#[test]
fn jira_has_a_site_and_other_trackers_do_not() {
    assert_eq!(places(parse("[jira]\ntoken_env = 'T'")), ["jira.url"]);
    assert_eq!(places(parse("[gitlab]\nemail = 'me@example.com'")), ["gitlab.email"]);
}

#[test]
fn an_extension_s_keys_are_checked_and_get_their_defaults() {
    #[derive(Default, Serialize, Deserialize, JsonSchema)]
    #[serde(default)]
    struct Keys {
        size: u32,
    }
    let format = SettingsFormat::of::<Keys, Keys>();
    let config = parse_as(format, "size = 3\n[projects.app]\npath = 'app'").unwrap();
    assert_eq!(
        (&config.extension["size"], &config.projects["app"].extension["size"]),
        (&json!(3), &json!(0))
    );
    assert_eq!(config.projects["app"].path, Path::new("/nowhere/app"));
    assert_eq!(
        places(parse_as(format, "[projects.app]\npath = 'app'\nsize = 'big'")),
        ["projects.app.size"]
    );
    assert_eq!(places(parse("size = 3")), ["size"]);
}

#[test]
fn an_edit_keeps_comments() {
    let patch = json!({
        "listen": null,
        "limits": {"tasks_per_day": 5},
        "projects": {"a.b": {"path": "/x \"y\""}},
    });
    let text = "listen = '127.0.0.1:1'\n[limits]\n# few\ntasks_per_day = 2 # really\n";
    let edited = patched(text, patch.as_object().unwrap()).unwrap();
    assert!(edited.contains("# few\ntasks_per_day = 5 # really\n"), "{edited}");
    let config = parse(&edited).unwrap();
    assert_eq!(config.listen, Config::default().listen);
    assert_eq!(config.projects["a.b"].path, Path::new("/x \"y\""));
    assert!(patched("# hello\n", patch.as_object().unwrap()).unwrap().starts_with("# hello\n"));
}
