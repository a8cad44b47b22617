//! The command line on another host than the daemon: it has an address and a token, and no home.

use serde_json::json;

use super::{Desk, Ran};
use crate::desk::Desk as Host;

struct Afar {
    host: Host,
    here: Desk,
}

impl Afar {
    fn new(settings: &str) -> Self {
        Self { host: Host::binary(settings), here: Desk::new() }
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        let client = self.host.client();
        let mut command = self.here.command(arguments);
        command.env("NIGHTDESK_URL", client.url).env("NIGHTDESK_TOKEN", client.token);
        // An empty folder, so that no program of the machine's is found.
        command.env("PATH", self.here.0.path()).output().unwrap().into()
    }
}

#[test]
fn a_file_from_here_becomes_a_rule_there_and_no_home_is_made() {
    let afar = Afar::new("");
    afar.here.write("r.json", Host::whole_rule(json!({})).to_string());
    afar.run(&["rule", "add", "r.json", "--enable"]).text();
    afar.run(&["emit", "custom.go"]).text();
    afar.host.await_outcomes(&["ran"]);
    assert!(afar.run(&["board"]).text().contains("card r"));
    for command in
        "status project rule inbox task runs events push spend runner devices settings pair"
            .split(' ')
    {
        assert!(!afar.run(&[command]).text().is_empty(), "{command}");
    }
    assert!(!afar.here.0.path().join("home").exists());
}

#[test]
fn a_projects_path_is_the_daemons() {
    let afar = Afar::new("[projects]");
    assert!(afar.run(&["project", "add", "."]).failure(1).contains("on the daemon's host"));
    let report = afar.run(&["init", "--project", "~/../app", "--json"]).json();
    assert_eq!(report["project"]["path"], json!(afar.host.path("app")));
}

#[test]
fn a_conversation_is_not_attached_from_afar() {
    let said = Afar::new("").run(&["task", "attach", "1"]).failure(1);
    assert!(said.contains("on the daemon's host"), "{said}");
}

#[test]
fn an_agent_is_not_handed_the_persons_token() {
    let afar = Afar::new("");
    let client = afar.host.client();
    let printed = afar.run(&["mcp", "install", "--print"]).text();
    assert!(printed.contains(&client.url) && !printed.contains(client.token.trim()), "{printed}");
    let ran = afar.run(&["mcp", "install"]);
    assert!(ran.status == 1 && ran.stderr.contains("`agent-token`"), "{ran:?}");
}
