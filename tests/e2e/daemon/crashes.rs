//! The real binary under SIGKILL.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};

use super::tasks::{bash, relay};
use crate::desk::{Client, Desk, assert_says, column, eventually, text};
use crate::fakes::model::script;

fn event(n: u64) -> Value {
    json!({"id": n.to_string(), "source": "load", "type": "custom.go", "data": {"n": n, "odd": n % 2 == 1}})
}

/// What the senders know: the next event, and which were acknowledged or went unanswered.
#[derive(Default)]
struct Load {
    next: u64,
    acknowledged: BTreeSet<u64>,
    unanswered: Vec<u64>,
}

fn send_until_it_dies(client: &Client, load: &Mutex<Load>) {
    loop {
        let n = {
            let mut load = load.lock().unwrap();
            load.next += 1;
            load.next
        };
        match client.try_send("POST", "/v1/events", event(n).to_string()) {
            Ok((202, _)) => load.lock().unwrap().acknowledged.insert(n),
            Ok(other) => panic!("{other:?}"),
            Err(_) => return load.lock().unwrap().unanswered.push(n),
        };
    }
}

#[test]
fn twenty_kills_under_load_lose_nothing_and_double_nothing() {
    let mut desk = Desk::binary("");
    let card = json!([{"type": "board.add", "title": "${rule} ${n}"}]);
    desk.rule(json!({"id": "all", "actions": card}));
    desk.rule(json!({"id": "odd", "when": {"odd": true}, "actions": card}));
    let (load, mut random) = (Mutex::new(Load::default()), fastrand::Rng::with_seed(20));
    for _ in 0..20 {
        let (client, before) = (desk.client(), load.lock().unwrap().acknowledged.len());
        std::thread::scope(|threads| {
            for _ in 0..8 {
                threads.spawn(|| send_until_it_dies(&client, &load));
            }
            eventually("the load is on", || {
                (load.lock().unwrap().acknowledged.len() > before + 10).then_some(())
            });
            std::thread::sleep(Duration::from_micros(random.u64(0..100_000)));
            desk.kill();
        });
        desk.start();
    }

    let Load { mut acknowledged, unanswered, .. } = load.into_inner().unwrap();
    let runs = || {
        desk.runs()
            .iter()
            .map(|run| format!("{} {}", text(&run["rule"]), text(&run["event"])))
            .collect::<Vec<_>>()
    };
    let due = |events: &BTreeSet<u64>| -> BTreeSet<String> {
        let odd = events.iter().filter(|n| *n % 2 == 1).map(|n| format!("odd {n}"));
        events.iter().map(|n| format!("all {n}")).chain(odd).collect()
    };
    assert!(due(&acknowledged).is_subset(&runs().into_iter().collect()));

    // A sender that got no answer sends again, whether or not the first try was stored.
    desk.post("/v1/events", unanswered.iter().copied().map(event).collect());
    acknowledged.extend(unanswered);
    let expected = Vec::from_iter(due(&acknowledged));
    for mut found in [runs(), desk.cards()] {
        found.sort();
        assert_eq!(found, expected);
    }
    desk.stop();
    let database = rusqlite::Connection::open(desk.path("home/nightdesk.db")).unwrap();
    assert_eq!(
        database.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(),
        "ok"
    );
}

#[test]
fn a_command_that_may_have_happened_waits_for_a_person() {
    for end in [Desk::kill, Desk::stop] {
        let mut desk = Desk::binary("");
        let shell =
            "echo ran >> ../times; test -e ../pid || { sleep 600 & echo $! > ../pid; wait; }";
        let step =
            json!({"type": "run", "shell": shell, "in": "checkout", "continue_on_failure": true});
        desk.rule(json!({"actions": [step, {"type": "board.add", "title": "after"}]}));
        desk.go(1);
        let child = desk.await_file("pid");
        end(&mut desk);
        desk.start();

        assert!(!Desk::is_alive(&child));
        assert_eq!(desk.outcomes(), ["failed interrupted"]);
        assert_eq!((desk.await_file("times").as_str(), desk.cards().len()), ("ran\n", 0));
        desk.answer(&desk.item("failed"), "accept", Value::Null);
        desk.await_outcomes(&["ran"]);
        assert_eq!((desk.await_file("times").as_str(), desk.cards().len()), ("ran\nran\n", 1));
    }
}

#[test]
fn a_command_that_had_not_begun_runs_after_the_restart() {
    let mut desk = Desk::binary("");
    let shell = "echo >> ../begun; test -e ../free || sleep 600";
    desk.rule(json!({"actions": [{"type": "run", "shell": shell, "in": "checkout"}]}));
    desk.go(10);
    eventually("eight have begun", || (desk.await_file("begun").len() == 8).then_some(()));
    desk.kill();
    std::fs::write(desk.path("free"), "").unwrap();
    desk.start();
    eventually("the other two have run", || {
        (desk.list("/v1/runs?outcome=ran").len() == 2).then_some(())
    });
    assert_eq!(
        (desk.await_file("begun").len(), column(&desk.inbox(), "count")),
        (10, vec![json!(8)])
    );
}

#[test]
fn a_turn_resumes_once_after_a_crash_and_any_number_of_times_after_a_stop() {
    let mut desk = Desk::binary("");
    relay(&desk);
    desk.emit(json!({"prompt": script(json!([bash("touch begun"), {"sleep": 600}]))}));
    let taken = |desk: &Desk, times| {
        eventually("the agent is at work", || {
            let calls = column(&desk.list("/v1/tasks/1/transcript"), "kind");
            (calls.iter().filter(|kind| *kind == "tool_result").count() == times).then_some(())
        });
    };
    for (times, end) in (1..).zip([Desk::stop, Desk::stop, Desk::kill, Desk::kill]) {
        taken(&desk, times);
        end(&mut desk);
        desk.start();
    }

    assert_eq!(desk.outcomes(), ["failed interrupted"]);
    assert_says(&desk.item("failed")["body"], "died twice");
    let launches = crate::fakes::agent::launches(&desk.path("user"));
    assert!(launches.iter().all(|launch| !Desk::is_alive(&launch["pid"].to_string())));
    assert!(launches[1..].iter().all(|launch| launch["argv"].to_string().contains("--resume")));
    assert!(desk.prompts()[3].starts_with("You were cut off"));
    assert_eq!(launches.len(), 4);
}

#[test]
fn a_follow_up_that_may_have_arrived_waits_for_a_person() {
    let mut desk = Desk::binary("");
    relay(&desk);
    desk.emit(json!({"key": "k", "prompt": "first"}));
    desk.await_tasks(&["idle"]);
    let deaf = json!(["sh", "-c", "echo > \"$HOME/started\"; sleep 600"]);
    desk.set(json!({"runners": {"claude": {"command": deaf}}}));
    desk.emit(json!({"key": "k", "prompt": "second"}));
    desk.await_file("user/started");
    desk.kill();
    desk.write_settings("");
    desk.start();

    assert_eq!(desk.outcomes(), ["ran", "failed interrupted"]);
    desk.answer(&desk.item("failed"), "accept", Value::Null);
    desk.await_tasks(&["idle"]);
    assert_eq!(desk.prompts(), ["first", "second"]);
}

#[test]
fn a_task_has_one_process_tree_however_often_it_resumes() {
    let mut desk = Desk::binary("");
    let pids = desk.path("pids");
    let line = format!("sleep 600 & a=$!; sleep 600 & echo $a $! >> {}; wait", pids.display());
    let mut stranger = std::process::Command::new("sleep").arg("600").spawn().unwrap();
    desk.post("/v1/tasks", json!({"project": "app", "prompt": script(json!([bash(&line)]))}));
    let ends: [fn(&mut Desk); 4] = [Desk::stop, Desk::stop, Desk::kill, Desk::stop];
    for (turns, end) in (1..).zip(ends) {
        desk.answer(&desk.item("permission"), "accept", Value::Null);
        let children = eventually("its children run", || {
            std::fs::read_to_string(&pids).ok().filter(|text| text.matches('\n').count() == turns)
        });
        let alive: Vec<_> = children.split_whitespace().map(Desk::is_alive).collect();
        assert_eq!(alive, [vec![false; turns * 2 - 2], vec![true; 2]].concat());
        end(&mut desk);
        desk.start();
    }
    assert!(stranger.try_wait().unwrap().is_none());
    stranger.kill().and_then(|()| stranger.wait()).unwrap();
}
