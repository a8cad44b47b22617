//! The steps that save a starter, try it and switch it on.

use nightdesk_mobile_schema::{
    DryRun, DryRunRequest, Enable, Page, Project, SavedRule, StarterChoice,
};
use nightdesk_rules::{Invalid, RuleId, Starter, Tracker};

use super::dialog::Dialog;
use crate::commands::rule::{draw, starters, test};
use crate::daemon::{ALL, Daemon};
use crate::failure::Result;

/// It starts no agent until the person accepts a proposal.
const GENTLEST: &str = "propose-ticket";

pub(super) struct Saved {
    /// The starter's rule, and then its companions'.
    pub rules: Vec<SavedRule>,
    /// Those that somebody has changed. It may have been an agent, so they are not switched on here.
    changed: Vec<RuleId>,
}

pub(super) fn save(
    dialog: Dialog,
    daemon: &Daemon,
    given: Option<&str>,
    project: Option<&Project>,
    tracker: Option<Tracker>,
) -> Result<Option<Saved>> {
    dialog.heading("First rule")?;
    let choice = StarterChoice { project: project.map(|one| one.name.to_string()), tracker };
    let all: Page<Starter> = daemon.list(&[&"starters"], &choice, ALL)?;
    if given.is_none() && dialog.is_attended() {
        let is_companion =
            |one: &Starter| all.items.iter().any(|other| other.companions.contains(&one.name));
        let offered = all.items.iter().filter(|one| !is_companion(one));
        dialog.draw(|view| view.table(starters::table(offered)))?;
    }
    let default = tracker.map(|_| GENTLEST);
    let saved = dialog.settle(given, "The one to begin with", default, |name| {
        let mut saved = Saved { rules: Vec::new(), changed: Vec::new() };
        for starter in starters::with_companions(&all.items, &[name.into()])? {
            saved.add(dialog, daemon, starter)?;
        }
        Ok(saved)
    })?;
    if saved.is_none() {
        dialog.left_out("`nightdesk rule starters` lists them later.")?;
    }
    Ok(saved)
}

impl Saved {
    fn add(&mut self, dialog: Dialog, daemon: &Daemon, starter: Starter) -> Result {
        let checked = starters::checked(starter.rule)?;
        let id = &checked.rule.id;
        let (rule, news) = match starters::saved(daemon, id)? {
            Some(rule) if rule.rule == checked.document => (rule, "is saved already"),
            Some(rule) => {
                self.changed.push(id.clone());
                (rule, "differs from the starter, and stays as it is")
            }
            None => (daemon.put(&[&"rules", id], &checked.document)?, "is saved, switched off"),
        };
        dialog.draw(|view| {
            view.line(format!("The rule {id} {news}."));
            draw::describe(view, &rule.description);
        })?;
        self.rules.push(rule);
        Ok(())
    }

    pub fn try_out(&self, dialog: Dialog, daemon: &Daemon) -> Result<Option<DryRun>> {
        let Some(first) = self.rules.first() else { return Ok(None) };
        dialog.heading("Dry run")?;
        let rule = first.id.to_string().into();
        let request = DryRunRequest { rule, event: None, since: None, limit: Some(1) };
        let dry_run = dialog.tolerate(daemon.post(&[&"dry-runs"], &request))?;
        if let Some(dry_run) = &dry_run {
            dialog.draw(|view| test::draw(view, dry_run, true))?;
        }
        Ok(dry_run)
    }

    pub fn offer_to_enable(
        &mut self,
        dialog: Dialog,
        daemon: &Daemon,
        is_asked_for: bool,
    ) -> Result {
        dialog.heading("Switch")?;
        let off: Vec<&RuleId> =
            self.rules.iter().filter(|rule| !rule.enabled).map(|rule| &rule.id).collect();
        let Some(first) = off.first() else { return dialog.say("It is on already.") };
        if let Some(id) = off.iter().find(|id| self.changed.contains(id)) {
            let fix = format!("read it and switch it on with `nightdesk rule enable {id}`");
            let stays_off = Invalid::new(format!("{id} is not the starter, so it stays off"), fix);
            return if is_asked_for { Err(stays_off.into()) } else { dialog.say(stays_off) };
        }
        let names = off.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
        if !(is_asked_for || dialog.confirm_in_words(&format!("Switch {names} on?"))?) {
            return dialog.left_out(&format!("`nightdesk rule enable {first}` does this later."));
        }
        for rule in self.rules.iter_mut().filter(|rule| !rule.enabled) {
            let this_version = Enable { version: Some(rule.version) };
            let switched = daemon.post(&[&"rules", &rule.id, &"enable"], &this_version);
            let Some(on) = dialog.tolerate(switched)? else { return Ok(()) };
            *rule = on;
            dialog.draw(|view| draw::switched(view, rule))?;
        }
        match self.rules.first().filter(|rule| rule.rule["trigger"]["type"] == "issue.created") {
            Some(SavedRule { id, .. }) => dialog.say(format!(
                "It fires for tickets that become yours from now on. \
                 `nightdesk rule run {id}` runs it on your newest."
            )),
            None => Ok(()),
        }
    }
}
