//! Jira's rich text: any JSON gives a text that is in proportion to it.
#![no_main]

#[path = "../connectors/src/jira/adf.rs"]
mod adf;

libfuzzer_sys::fuzz_target!(|json: &str| {
    if let Ok(document) = serde_json::from_str(json) {
        assert!(adf::text(document).len() <= 64 * json.len());
    }
});
