//! Fuzzes Jira's rich text: the size of the plain text is proportional to the size of the JSON.
#![no_main]

#[path = "../connectors/src/jira/adf.rs"]
mod adf;

libfuzzer_sys::fuzz_target!(|json: &str| {
    if let Ok(document) = serde_json::from_str(json) {
        assert!(adf::text(document).len() <= 64 * json.len());
    }
});
