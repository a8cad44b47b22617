//! Fuzzes Slack's markup: any input can be read, and posted text reads back unchanged.
#![no_main]

#[path = "../connectors/src/slack/text.rs"]
mod text;

libfuzzer_sys::fuzz_target!(|markup: &str| {
    let names = text::names_in(markup).into_iter().map(|id| (id, "name".into())).collect();
    text::readable(markup, &names);
    let (posted, is_whole) = text::for_posting(markup);
    assert!(!posted.contains(['<', '>']));
    assert!(!is_whole || text::readable(&posted, &names) == markup);
});
