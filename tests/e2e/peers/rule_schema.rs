//! The published JSON Schema, as an independent validator reads it.

use std::process::Command;

use nightdesk_config::files::{RuleReader, rule_files_in};
use serde_json::{Value, json};

use super::installed;
use crate::desk::{Desk, printed};

fn valid(rules: &[Value]) -> Vec<bool> {
    let program = "const [peers, schema, rules] = process.argv.slice(1);
        const Ajv = require(`${peers}/node_modules/ajv/dist/2020`);
        const validate = new Ajv({ strictTypes: false }).compile(require(schema));
        console.log(JSON.stringify(JSON.parse(rules).map((rule) => validate(rule))));";
    let mut node = Command::new("node");
    node.args(["-e", program])
        .arg(installed(""))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rule.schema.json"));
    serde_json::from_str(&printed(node.arg(json!(rules).to_string()).output().unwrap())).unwrap()
}

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn the_schema_accepts_every_example_and_refuses_typos() {
    let files = rule_files_in(concat!(env!("CARGO_MANIFEST_DIR"), "/examples").as_ref()).unwrap();
    let examples = files.iter().flat_map(|file| RuleReader::default().read(file, "").unwrap());
    let aliased = json!({"$schema": "x", "inboxOnDone": false, "actions": [{"type": "task.create", "prompt": "p", "dedupeKey": "k"}]});
    let good: Vec<_> =
        examples.map(|checked| checked.document).chain([Desk::full_rule(aliased)]).collect();
    assert_eq!(valid(&good), vec![true; good.len()]);

    let broken = [
        json!({"wen": {}}),
        json!({"trigger": {"type": "issue.creatd"}}),
        json!({"throttle": {"max": 1, "per": "1h", "kye": "k"}}),
        json!({"actions": [{"type": "push", "title": "t", "bdy": "b"}]}),
        json!({"actions": [{"type": "push"}]}),
    ];
    assert_eq!(valid(&broken.map(Desk::full_rule)), [false; 5]);
}
