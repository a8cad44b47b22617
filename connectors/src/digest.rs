//! Short, stable hashes of long texts. The hashes are stored, so the algorithm must not change.

use sha2::{Digest, Sha256};

/// The first 64 bits of the text's SHA-256, in hex.
pub(crate) fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

/// Returns `text` if it fits in `max_bytes` and has no control characters, otherwise its digest.
pub(crate) fn id_part(text: &str, max_bytes: usize) -> String {
    let fits = text.len() <= max_bytes && !text.contains(char::is_control);
    if fits { text.to_owned() } else { digest(text) }
}
