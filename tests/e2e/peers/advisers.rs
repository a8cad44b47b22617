//! The real agent programs as advisers.

use crate::daemon::advisers::stories;
use crate::fakes::model::ModelApi;

/// Each story, with the `[steward]` keys and the runners that `$runners` gives.
macro_rules! stories {
    ($module:ident, $runners:expr, $($story:ident),+) => {
        mod $module {$(
            #[test]
            #[ignore = "needs the peers: run tests/peers/run"]
            fn $story() {
                let model = super::ModelApi::start();
                super::stories::$story(&$runners(&model));
            }
        )+}
    };
}

pub fn both(model: &ModelApi) -> String {
    format!("{}\n{}", super::claude::runner(model), super::opencode::runner(model))
}

stories!(
    claude_code,
    crate::peers::claude::runner,
    a_plan_learns_from_the_answers,
    a_plan_is_held_to_its_limits,
    a_playbook_only_proposes_and_clears_up_after_itself
);
stories!(
    opencode,
    |model| format!("runner = 'opencode'\n{}", crate::peers::opencode::runner(model)),
    a_plan_is_held_to_its_limits,
    a_playbook_only_proposes_and_clears_up_after_itself
);
stories!(together, super::both, a_panel_disagrees_twice_and_is_decided);
