//! Actions that leave something for the person: a push, a card, a proposal or a question.

use nightdesk_mobile_schema::ItemKind;
use nightdesk_rules::action::{Ask, BoardAdd, Propose, Push};
use nightdesk_rules::{Reason, Template, Why, web_url};

use super::{Begun, Executor};
use crate::board::{self, Origin};
use crate::error::Result;
use crate::inbox::{Detail, NewItem};
use crate::outbox::{self, NewPush};
use crate::runs::{RunRecord, StepEnd};
use crate::store::Tx;

/// Something with no title would be invisible, so the rule's stands in.
fn title(run: &RunRecord, template: &Template) -> String {
    Some(run.render(template))
        .filter(|text| !text.trim().is_empty())
        .unwrap_or_else(|| run.caption())
}

impl Executor for Push {
    fn begin(&self, tx: &mut Tx<'_>, run: &mut RunRecord, position: u32) -> Result<Begun> {
        let url = match run.render_any(&self.url).map(|url| web_url(&url)).transpose() {
            Ok(url) => url,
            Err(invalid) => {
                return Ok(Why::new(Reason::BadValue, format!("`url`: {invalid}")).into());
            }
        };
        let push = NewPush {
            collapse_key: format!("run-{}-{position}", run.id),
            title: title(run, &self.title),
            body: run.render_any(&self.body).unwrap_or_default(),
            url: url.map(String::from),
            run: Some(run.id),
            ..NewPush::default()
        };
        let message = if outbox::add(tx, push)? { "queued a push" } else { outbox::NO_CHANNEL };
        Ok(StepEnd::saying(message).into())
    }
}

impl Executor for BoardAdd {
    fn begin(&self, tx: &mut Tx<'_>, run: &mut RunRecord, _: u32) -> Result<Begun> {
        let note = run.render_any(&self.note).unwrap_or_default();
        let origin = Origin::Run(run.rule.id.clone(), run.id);
        let card =
            board::add(tx, &title(run, &self.title), &note, run.rule.known_project(), origin)?;
        let end = StepEnd::saying(format!("added card {card}"));
        Ok(StepEnd { value: Some(card.to_string()), ..end }.into())
    }
}

impl Executor for Propose {
    fn begin(&self, tx: &mut Tx<'_>, run: &mut RunRecord, position: u32) -> Result<Begun> {
        let (actions, brief) = run.outlook(&tx.live, &self.actions);
        let given = run.progress.given.clone();
        let from_outside = (run.event.data["author_trusted"] == false)
            .then(|| format!("This comes from an outsider.\n\n{}", run.event.as_written()));
        let item = NewItem {
            body: from_outside
                .into_iter()
                .chain(run.render_any(&self.body))
                .collect::<Vec<_>>()
                .join("\n\n"),
            detail: Detail { actions, brief, step: Some(position), given, ..Detail::default() },
            ..NewItem::of_run(ItemKind::Proposal, title(run, &self.title), run)
        };
        let item = item.raise(tx, run.rule.notify.into())?;
        Ok(StepEnd::saying(format!("proposed item {item}")).into())
    }
}

impl Executor for Ask {
    fn begin(&self, tx: &mut Tx<'_>, run: &mut RunRecord, position: u32) -> Result<Begun> {
        let options = self.options.iter().map(|option| run.render(option));
        let options = options.filter(|option| !option.trim().is_empty()).collect();
        let question = title(run, &self.question);
        let item = NewItem {
            body: question.clone(),
            detail: Detail { options, step: Some(position), ..Detail::default() },
            ..NewItem::of_run(ItemKind::Question, question, run)
        };
        run.ask(tx, item).map(|(_, why)| Begun::Waiting(why))
    }
}
