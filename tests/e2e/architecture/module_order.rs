//! A top-level module of `nightdesk-core` uses only those that `lib.rs` declares before it. So
//! there can be no circle among them.

use std::collections::{BTreeSet, HashMap};

use super::assert_no_violations;
use super::source::{self, Module};

fn violations(modules: &[Module]) -> Vec<String> {
    let (root, modules) = modules.split_first().unwrap();
    let mut order: Vec<&str> = modules.iter().map(Module::top_level).collect();
    order.dedup();
    let position = |name: &str| order.iter().position(|declared| *declared == name);
    let exports = root_exports(root);

    let mut violations = Vec::new();
    for module in modules {
        let Module { file, .. } = module;
        let user = module.top_level();
        for name in root_names_used(module) {
            let used = exports.get(name).copied().unwrap_or(name);
            if position(used).is_none() {
                violations.push(format!("{file}: `crate::{name}` must name a module or an export"));
            } else if position(used) > position(user) {
                violations.push(format!(
                    "{file}: `{user}` uses `{used}`, which lib.rs declares after it. \
                     Emit a domain event, or move the shared code to an earlier module"
                ));
            }
        }
    }
    violations
}

/// For each name that the crate's root imports, the module that it comes from.
fn root_exports(root: &Module) -> HashMap<&str, &str> {
    let mut exports = HashMap::new();
    for statement in root.tokens.split(|token| token == ";") {
        let after_use = statement.iter().skip_while(|token| *token != "use").skip(1);
        let mut words = after_use.filter(|token| !["crate", "self", ":"].contains(&token.as_str()));
        let Some(module) = words.next() else { continue };
        let words: Vec<&str> = words.map(String::as_str).chain([","]).collect();
        for pair in words.windows(2) {
            if [",", "}"].contains(&pair[1]) {
                exports.insert(pair[0], module.as_str());
            }
        }
    }
    exports
}

/// The first segment of every path that starts at the crate's root, through `crate` or `super`.
fn root_names_used(module: &Module) -> BTreeSet<&str> {
    let tokens: Vec<&str> = module.tokens.iter().map(String::as_str).collect();
    let mut names = BTreeSet::new();
    for start in 0..tokens.len() {
        match &tokens[start..] {
            ["crate", ":", ":", rest @ ..] => follow(rest, 0, &mut names),
            rest @ ["super", ":", ":", ..] => follow(rest, module.path.len(), &mut names),
            _ => {}
        }
    }
    names
}

/// Follows a path, or a group of paths, that starts `depth` modules below the crate's root.
fn follow<'a>(tokens: &[&'a str], depth: usize, names: &mut BTreeSet<&'a str>) {
    match tokens {
        ["super", ":", ":", rest @ ..] => follow(rest, depth.saturating_sub(1), names),
        ["{", ..] => {
            let mut nesting = 0;
            for (index, token) in tokens.iter().enumerate() {
                match *token {
                    "{" => nesting += 1,
                    "}" if nesting == 1 => return,
                    "}" => nesting -= 1,
                    _ => {}
                }
                if nesting == 1 && ["{", ","].contains(token) {
                    follow(&tokens[index + 1..], depth, names);
                }
            }
        }
        [name, ..] if depth == 0 && *name != "}" => {
            names.insert(name);
        }
        _ => {}
    }
}

#[test]
fn core_has_no_circle_of_modules() {
    assert_no_violations(&violations(&source::load(&["engine/core"])));
}

/// Checks a crate in which `high` uses `low`, and `low` has this code.
fn check_example(low: &str) -> Vec<String> {
    let root = "mod base; mod low; mod high; pub use base::Id; pub use high::{Old as New, Thing};";
    let files =
        [("lib.rs", root), ("base.rs", ""), ("low/mod.rs", low), ("high.rs", "use crate::low;")];
    violations(&source::example("core", &files))
}

#[test]
fn a_circle_is_refused_however_its_path_is_written() {
    for code in [
        "use crate::high::Thing;",
        "use crate::{base::{A, B}, high::{self, Thing},};",
        "fn f() { println!(\"{}\", crate::high::NAME) }",
        "use super::high;",
        "mod inner { use super::super::{base, high}; }",
        "mod inner { use super::{Sibling, super::high}; }",
        "use crate::Thing;",
        "use crate::{Id, New};",
        "use super::*;",
    ] {
        assert_eq!(check_example(code).len(), 1, "{code}");
    }
}

#[test]
fn earlier_modules_comments_and_tests_may_be_used() {
    for code in [
        "use crate::{Id, base::{A, high},};",
        "mod high {} mod inner { use super::high; }",
        "/// See [`crate::high`].\npub(crate) fn f() {}",
        "#[cfg(test)] mod tests { use crate::high; }",
    ] {
        assert_no_violations(&check_example(code));
    }
}
