//! Short, stable names for long texts. They are stored, so the function must not change.

use sha2::{Digest, Sha256};

/// The first 64 bits of the text's SHA-256, in hex.
pub(crate) fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

/// `text` if it is short and plain, and otherwise its digest.
pub(crate) fn id_part(text: &str, most_bytes: usize) -> String {
    let fits = text.len() <= most_bytes && !text.contains(char::is_control);
    if fits { text.to_owned() } else { digest(text) }
}
