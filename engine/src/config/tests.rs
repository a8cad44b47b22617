use nightdesk_rules::Tracker;
use serde_json::json;

use super::*;

fn parse(text: &str) -> Result<Config, String> {
    Config::parse(text, Path::new("/nowhere/config.toml")).map_err(|problems| problems.to_string())
}

#[test]
fn every_key_is_optional() {
    assert_eq!(parse("").unwrap(), Config::default());
    assert_eq!(parse("\u{feff}\r\n[limits]\r\n[runners]\r\n").unwrap(), Config::default());
}

#[test]
fn every_problem_has_a_place_and_a_fix() {
    let report = parse(
        "listen = 'localhost'\ntimezone = 'Europe/Berlim'\nhistory_days = 3\n\
         [limits]\ntask_per_day = 5\nquiet_hours = '22-7'\n[projects.'my app']\n",
    );
    let report = report.unwrap_err();
    let places: Vec<_> = report.lines().map(|line| line.split_once(": ").unwrap().0).collect();
    let expected = "timezone history_days limits.task_per_day limits.quiet_hours \
                    projects.my app.path listen projects.my app";
    assert_eq!(places.join(" "), expected);
    assert!(report.contains("did you mean `Europe/Berlin`?"), "{report}");
    assert!(report.contains("did you mean `tasks_per_day`?"), "{report}");
}

#[test]
fn only_loopback_may_be_polled_quickly() {
    let quick = |api_url| parse(&format!("poll_interval = '1s'\n[github]\napi_url = '{api_url}'"));
    assert!(quick("https://api.github.com").unwrap_err().contains("use 30s or more"));
    let interval = quick("http://127.0.0.1:1").unwrap().poll_interval(Tracker::Github);
    assert_eq!(interval, Duration::seconds(1));
}

#[test]
fn the_default_query_is_scoped_by_a_remote_on_the_tracker() {
    let config =
        parse("[projects.app]\npath = 'app'\nremote = 'git@github.com:acme/app.git'").unwrap();
    assert_eq!(config.projects["app"].path, Path::new("/nowhere/app"));
    assert_eq!(config.policy().projects["app"].repositories[&Tracker::Github], "acme/app");
}

#[test]
fn jira_has_a_site_and_other_trackers_do_not() {
    assert!(parse("[jira]\ntoken_env = 'T'").unwrap_err().starts_with("jira.url: it is missing"));
    assert!(parse("[gitlab]\nemail = 'me@example.com'").unwrap_err().starts_with("gitlab.email"));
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
