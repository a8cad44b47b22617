//! What a model is told about writing rules.

pub(super) const INSTRUCTIONS: &str = "Nightdesk starts coding agents, runs commands and notifies \
    the person when something happens: a ticket, a time, an event from a script. When they ask for \
    \"when X happens, do Y\" or for something recurring, write a rule: list_triggers, recent_events, \
    test_automation, then set_automation. You can save rules, but only the person can switch one on.";

pub(super) fn automate(wish: Option<&str>) -> String {
    // Some clients cut a prompt's argument at the first space.
    let wish = match wish.map(str::trim).filter(|wish| wish.contains(char::is_whitespace)) {
        Some(wish) => format!("What I want: {wish}"),
        None => "If I have not said what should happen and when, ask me.".into(),
    };
    format!(
        "Write a Nightdesk rule for me. {wish}\n\n\
         1. Read list_triggers, and list_automations in case a rule for this exists.\n\
         2. Look at recent_events of the type, to see what its fields really hold.\n\
         3. Write the narrowest rule that does the job. Give a task a `dedupe_key`, and a rule that \
         may fire often a `throttle`. Where I should decide, use `inbox.propose`.\n\
         4. Run test_automation, and once more with since = \"7d\". Mend the rule until it acts on \
         the events that I mean and on no others.\n\
         5. Save it with set_automation.\n\
         6. Tell me in a few lines what it does, how often it would have run, and that it is off \
         until I switch it on."
    )
}
