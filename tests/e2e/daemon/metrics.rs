//! `/metrics`.

use serde_json::json;

use crate::desk::Desk;

#[test]
fn metrics_count_only_committed_work() {
    let desk = Desk::with_clock("[hooks.ci]\nsecret_env = 'UNSET'");
    desk.rule(json!({"throttle": {"max": 1, "per": "1h"}}));
    desk.save(json!({"id": "off"}));
    desk.go(2);
    let event = json!({"id": "twice", "source": "s", "type": "custom.go"});
    desk.post("/v1/events", json!([event, event]));
    desk.refused("POST", "/v1/events", json!([event, {}]), (422, "invalid_event"));

    let metrics = desk.device("monitor").text("/metrics");
    for line in [
        "# TYPE nightdesk_events_total counter",
        r#"nightdesk_events_total{result="stored"} 3"#,
        r#"nightdesk_events_total{result="repeat"} 1"#,
        r#"nightdesk_runs_total{outcome="ran"} 1"#,
        r#"nightdesk_runs_total{outcome="blocked"} 2"#,
        r#"nightdesk_runs_total{outcome="failed"} 0"#,
        r#"nightdesk_inbox_items{kind="blocked"} 1"#,
        r#"nightdesk_rules{state="off"} 1"#,
        "nightdesk_start_time_seconds 1799056800",
        "nightdesk_enabled 1",
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in\n{metrics}");
    }
    let manual = include_str!("../../../docs/health.md");
    for name in
        metrics.lines().filter_map(|line| line.strip_prefix("# TYPE nightdesk_")?.split(' ').next())
    {
        assert!(manual.contains(&format!("`{name}")), "docs/health.md does not name {name}");
    }
}
