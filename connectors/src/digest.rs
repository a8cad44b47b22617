//! Short, stable names for long texts. They are stored, so the function must not change.

use sha2::{Digest, Sha256};

/// The first 64 bits of the text's SHA-256, in hex.
pub(crate) fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}
