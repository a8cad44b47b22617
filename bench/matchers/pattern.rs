//! Translates a rule's conditions to a quamina pattern.

use serde_json::{Value, json};

pub fn pattern(rule: &Value) -> String {
    let mut pattern = json!({});
    for (path, test) in rule["when"].as_object().into_iter().flatten() {
        let keys = path.split('.').skip(1).map(|key| key.trim_end_matches("[*]"));
        *keys.fold(&mut pattern, |parent, key| &mut parent[key]) = match test {
            Value::Array(_) => test.clone(),
            _ if test.get("not").is_some() => json!([{"anything-but": [test["not"]]}]),
            _ => json!([test]),
        };
    }
    pattern.to_string()
}
