//! Each table is written by one top-level module of one crate.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use super::assert_no_violations;
use super::source::{self, ENGINE_CRATES, Module};

const WRITE: &str = r#"(?ix)
    \b (?: (?: insert (?: \s+ or \s+ \w+ )? | replace ) \s+ into | delete \s+ from )
        \s+ "? (?: main\. )? ([\w{}]+)
  | \b update (?: \s+ or \s+ \w+ )? \s+ "? (?: main\. )? ([\w{}]+) "?
        (?: \s+ (?: as | indexed \s+ by ) \s+ \w+ )* \s+ set \b"#;

/// This file deletes from the table that a `Retention` names. The module that defines the
/// `Retention` counts as the writer.
const PRUNING_FILE: &str = "engine/core/src/sql/prune.rs";
const RETENTION: &str = r#" Retention \{ table : "(\w+)""#;

/// For each table, the modules that write it.
fn writers(modules: &[Module]) -> BTreeMap<String, BTreeSet<String>> {
    let write = Regex::new(WRITE).unwrap();
    let retention = Regex::new(RETENTION).unwrap();
    let mut writers = BTreeMap::<_, BTreeSet<_>>::new();
    for module in modules {
        if module.file == PRUNING_FILE || module.path.iter().any(|name| name == "migrations") {
            continue;
        }
        let mut tables = Vec::new();
        for text in module.strings() {
            for found in write.captures_iter(&text) {
                tables.push(found.get(1).or(found.get(2)).unwrap().as_str().to_lowercase());
            }
        }
        tables.extend(retention.captures_iter(&module.code()).map(|found| found[1].to_owned()));
        for table in tables {
            let writer = format!("{}::{}", module.folder, module.top_level());
            writers.entry(table).or_default().insert(writer);
        }
    }
    writers
}

fn violations(modules: &[Module]) -> Vec<String> {
    let mut violations = Vec::new();
    for (table, writers) in writers(modules) {
        if table.contains('{') {
            violations.push(format!("{writers:?} must name the table in place of `{table}`"));
        } else if writers.len() > 1 {
            violations.push(format!(
                "`{table}` is written by {writers:?}. Keep one writer, and call it from the others"
            ));
        }
    }
    violations
}

#[test]
fn each_table_has_one_writer() {
    let mut modules = source::load(&ENGINE_CRATES);
    modules.extend(source::load(&["steward"]));
    assert_no_violations(&violations(&modules));
    assert!(writers(&modules)["runs"].contains("engine/core::runs"));
}

/// Checks a crate in which `runs` writes its table, and `other` has this code.
fn check_example(other: &str) -> Vec<String> {
    let runs = r#"const A: &str = "INSERT INTO runs VALUES (1)";
        mod inner { const B: &str = "DELETE FROM runs"; }"#;
    let files = [("lib.rs", "mod runs; mod other;"), ("runs.rs", runs), ("other.rs", other)];
    violations(&source::example("core", &files))
}

#[test]
fn a_second_writer_is_refused() {
    for expression in [
        r#""INSERT OR IGNORE INTO runs (id) VALUES (?)""#,
        r#""REPLACE INTO runs VALUES (?)""#,
        r#""update runs set a = 1""#,
        r#"r"UPDATE OR FAIL runs AS r SET a = 1""#,
        "\"WITH old AS (SELECT 1) DELETE \\\n FROM runs\"",
        r#"format!("DELETE FROM {table}")"#,
        r#"Retention { table: "runs", created: "created" }"#,
    ] {
        assert_eq!(check_example(&format!("fn f() {{ {expression} }}")).len(), 1, "{expression}");
    }
}

#[test]
fn readers_migrations_and_tests_are_not_writers() {
    for code in [
        r#"const A: &str = "INSERT INTO a SELECT * FROM runs ON CONFLICT DO UPDATE SET b = 1";"#,
        r#"mod migrations { const A: &str = "DELETE FROM runs"; }"#,
        r#"#[cfg(test)] mod tests { const A: &str = "DELETE FROM runs"; }"#,
    ] {
        assert_no_violations(&check_example(code));
    }
}
