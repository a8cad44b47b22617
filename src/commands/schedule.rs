use jiff::tz::TimeZone;
use nightdesk_rules::{Fire, Schedule, Zone};

use super::arguments::TimeArgument;
use crate::failure::Result;
use crate::terminal::{Output, Table, cell, clock_time, now, relative_time};

/// Print when a schedule fires; needs no daemon
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nightdesk schedule 'weekdays 18:30'
  nightdesk schedule '30 2 * * *' --tz Europe/Berlin --from 2027-03-27 --count 3")]
pub struct Command {
    /// Five crontab fields in quotes, or words like `mon,thu 08:00` or `every 2 hours`
    #[arg(value_name = "EXPR", required = true)]
    words: Vec<String>,
    /// An IANA time zone [default: the system's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<Zone>,
    /// List the times after this time [default: now]
    #[arg(long, value_name = "TIME")]
    from: Option<TimeArgument>,
    /// How many times to list
    #[arg(long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100_000))]
    count: u32,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let schedule: Schedule = self.words.join(" ").parse()?;
        let zone = match self.tz {
            Some(zone) => zone.0,
            None => TimeZone::system(),
        };
        let from = match self.from {
            Some(from) => from.in_zone(&zone)?,
            None => now(),
        };
        let fires: Vec<Fire> =
            schedule.fires_after(from, &zone).take(self.count as usize).collect();
        out.show(&fires, |view, fires| {
            let rows = fires.iter().map(|fire| {
                let shifted = if fire.shifted {
                    "shifted: a clock change skips the scheduled time"
                } else {
                    ""
                };
                [cell(clock_time(fire.time, &zone)), cell(relative_time(fire.time)), cell(shifted)]
            });
            let never = format!("`{schedule}` does not fire after {}.", clock_time(from, &zone));
            view.list(Table::without_header(rows), &never);
        })
    }
}
