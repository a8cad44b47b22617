//! Whether two titles mean the same.

use std::collections::BTreeSet;

/// The share of all words in either title that both must have.
const MIN_SHARED_WORDS: f64 = 0.75;
const IGNORED_WORDS: [&str; 10] = ["", "a", "an", "the", "to", "of", "in", "on", "for", "and"];

/// Titles that differ in a number are never similar, since they are about different things.
pub(crate) fn are_similar_titles(left: &str, right: &str) -> bool {
    if left.trim() == right.trim() {
        return true;
    }
    let left = words(left);
    let right = words(right);
    if left.symmetric_difference(&right).any(|word| word.contains(|c: char| c.is_ascii_digit())) {
        return false;
    }
    let shared = left.intersection(&right).count();
    let total = left.union(&right).count();
    total > 0 && shared as f64 >= MIN_SHARED_WORDS * total as f64
}

/// In lower case, and without a plural `s`.
fn words(title: &str) -> BTreeSet<String> {
    let title = title.to_lowercase();
    let words =
        title.split(|c: char| !c.is_alphanumeric()).filter(|word| !IGNORED_WORDS.contains(word));
    words.map(|word| word.strip_suffix('s').unwrap_or(word).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::are_similar_titles;

    #[test]
    fn small_words_are_ignored_but_numbers_are_not() {
        assert!(are_similar_titles("Fix the flaky login test", "fix flaky login tests."));
        assert!(are_similar_titles("Fix the flaky login test", "Fix the flaky login test again"));
        assert!(are_similar_titles("🔥", "🔥") && !are_similar_titles("🔥", "🧹"));
        assert!(!are_similar_titles("Fix the flaky login test", "Fix the flaky export test"));
        assert!(!are_similar_titles(
            "Fix the red checks of pull request 12 in app",
            "Fix the red checks of pull request 13 in app"
        ));
    }
}
