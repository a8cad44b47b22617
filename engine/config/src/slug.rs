//! Converts a title into part of a branch or folder name.

const MAX_LENGTH: usize = 40;

/// Up to 40 lower-case ASCII letters and digits with single dashes between words; never empty.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = String::new();
    for word in words {
        if !slug.is_empty() {
            if slug.len() + 1 + word.len() > MAX_LENGTH {
                break;
            }
            slug.push('-');
        }
        slug.push_str(word);
    }
    slug.truncate(MAX_LENGTH);
    if slug.is_empty() { "task".to_owned() } else { slug.to_ascii_lowercase() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_title_becomes_a_plain_name() {
        for (title, expected) in [
            ("Fix the Login page", "fix-the-login-page"),
            ("--force \"it\" `id` $(id)\n../../x.lock", "force-it-id-id-x-lock"),
            ("/etc/passwd", "etc-passwd"),
            ("修正 🎉", "task"),
            ("", "task"),
            (&"word ".repeat(50), "word-word-word-word-word-word-word-word"),
            (&"x".repeat(50), &"x".repeat(40)),
        ] {
            assert_eq!(slug(title), expected);
        }
    }
}
