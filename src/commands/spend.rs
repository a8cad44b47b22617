use nightdesk_mobile_schema::{Cost, Spend, SpendFilter};
use nightdesk_rules::RuleId;

use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::{Cell, Output, Table, View, cell, dollars};

/// Show what agents have cost, by day and by rule
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nightdesk spend
  nightdesk spend --days 30 --rule ticket")]
pub struct Command {
    /// How many days, today among them [default: 7]
    #[arg(long, value_name = "N")]
    days: Option<u32>,
    /// Only this rule's agents
    #[arg(long, value_name = "ID")]
    rule: Option<RuleId>,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let filter = SpendFilter { days: self.days, rule: self.rule.map(|rule| rule.to_string()) };
        out.show(&Daemon::find()?.get_with(&[&"spend"], &filter)?, draw)
    }
}

fn amount(cost: Cost) -> Cell {
    cell(dollars(cost).unwrap_or_else(|| "nothing".into()))
}

fn draw(view: &mut View, spend: &Spend) {
    view.table(Table::new(
        ["DAY", "COST"],
        spend.days.iter().map(|day| [cell(&day.date), amount(day.cost)]),
    ));
    if !spend.rules.is_empty() {
        view.gap();
        view.table(Table::new(
            ["RULE", "COST"],
            spend.rules.iter().map(|one| [cell(&one.rule), amount(one.cost)]),
        ));
    }
    view.gap();
    view.hint(match spend.daily_budget_usd {
        Some(budget) => {
            format!("These are the agent programs' estimates. The daily budget is ${budget}.")
        }
        None => "These are the agent programs' estimates. `limits.daily_budget_usd` sets a budget."
            .into(),
    });
}
