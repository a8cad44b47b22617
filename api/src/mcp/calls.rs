//! What each tool does. Answers are cut to what a model needs, since they fill its context.

use nightdesk_engine::{Caller, Engine, Error, Written};
use nightdesk_mobile_schema::{
    BoardFilter, Column, DryRunRequest, EventFilter, NewCard, Paging, RuleFilter, SavedRule,
};
use nightdesk_rules::{EventType, Invalid, ProjectName, RuleId, Syntax, shorten, suggest};
use serde::Deserialize;
use serde_json::{Value, json};

use super::tools::{self, LIST_ENTRIES};

const TEXT_CHARS: usize = 1500;
const BACKTEST_DECISIONS: u32 = 5;

/// The arguments of every tool. Each takes only those in its schema.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    id: Option<RuleId>,
    rule: Option<Value>,
    event: Option<Value>,
    event_id: Option<String>,
    since: Option<String>,
    project: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    limit: Option<u32>,
    title: Option<String>,
    note: Option<String>,
    column: Option<Column>,
    key: Option<String>,
    url: Option<String>,
    channel: Option<String>,
    thread: Option<String>,
}

pub(super) async fn call(
    engine: &Engine,
    caller: &Caller,
    name: &str,
    arguments: Value,
) -> Result<Value, Error> {
    let call = Call { engine, caller, arguments: read(name, arguments)? };
    match name {
        "list_triggers" => Ok(engine.rule_guide(caller, engine.project_of(caller).await?)),
        "recent_events" => call.recent_events().await,
        "test_automation" => call.test().await,
        "set_automation" => call.set().await,
        "list_automations" => call.list().await,
        "get_automation" => call.get().await,
        "remove_automation" => {
            let id = needed("id", call.arguments.id)?;
            engine.remove_rule(id.clone(), caller).await.map(|()| json!({"removed": id}))
        }
        "board_add" => call.add_card().await,
        "board_list" => call.list_cards().await,
        "read_ticket" => Ok(json!(engine.read_ticket(call.arguments.key, caller).await?)),
        "read_thread" => {
            let Arguments { channel, thread, .. } = call.arguments;
            Ok(json!(engine.read_thread(channel, thread, caller).await?))
        }
        "read_check_log" => Ok(json!(engine.read_check_log(call.arguments.url, caller).await?)),
        _ => Err(Error::NotFound(format!("tool `{name}`"))),
    }
}

fn read(name: &str, arguments: Value) -> Result<Arguments, Invalid> {
    let tools = tools::all();
    let tool = tools.iter().find(|tool| tool.name == name).ok_or_else(|| {
        Invalid::new(
            format!("there is no tool `{}`", shorten(name, 60)),
            suggest(name, tools.iter().map(|tool| &*tool.name)),
        )
    })?;
    let takes = tool
        .input_schema
        .get("properties")
        .and_then(Value::as_object)
        .into_iter()
        .flat_map(|keys| keys.keys());
    let takes: Vec<&str> = takes.map(String::as_str).collect();
    let mut given =
        arguments.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    if let Some((key, _)) = given.find(|(key, _)| !takes.contains(&key.as_str())) {
        let fix = match takes.as_slice() {
            [] => "call it with no arguments".into(),
            _ if takes.contains(&"rule")
                && ["trigger", "actions", "id"].contains(&key.as_str()) =>
            {
                "put the whole rule under `rule`".into()
            }
            _ => suggest(key, takes.iter().copied()),
        };
        return Err(Invalid::new(format!("`{name}` takes no `{}`", shorten(key, 60)), fix));
    }
    serde_path_to_error::deserialize(arguments)
        .map_err(|error| Invalid::new(error.to_string(), "see the tool's schema"))
}

fn needed<T>(name: &str, argument: Option<T>) -> Result<T, Invalid> {
    argument.ok_or_else(|| Invalid::new(format!("`{name}` is missing"), "add it"))
}

/// Some clients send an object as its JSON text.
fn unquoted(value: Value) -> Result<Value, Error> {
    match value.as_str().filter(|text| text.trim_start().starts_with('{')) {
        Some(text) => Syntax::Json
            .parse(text)
            .map_err(|problem| Invalid::new(problem.to_string(), "send an object").into()),
        None => Ok(value),
    }
}

fn first(limit: u32) -> Paging {
    Paging { limit: Some(limit), cursor: None }
}

struct Call<'a> {
    engine: &'a Engine,
    caller: &'a Caller,
    arguments: Arguments,
}

impl Call<'_> {
    fn named_project(&self) -> Result<Option<ProjectName>, Invalid> {
        self.arguments.project.as_deref().map(|name| self.engine.known_project(name)).transpose()
    }

    /// `None` stands for all projects.
    async fn project_to_list(&self) -> Result<Option<String>, Error> {
        let project = match self.arguments.project.as_deref() {
            Some("*") => None,
            Some(_) => self.named_project()?,
            None => self.engine.project_of(self.caller).await?,
        };
        self.caller.check_project(project.as_deref())?;
        Ok(project.map(|name| name.to_string()))
    }

    async fn recent_events(self) -> Result<Value, Error> {
        let Arguments { kind, limit, .. } = self.arguments;
        kind.as_deref().map(EventType::named).transpose()?;
        let paging = first(limit.unwrap_or(10).min(LIST_ENTRIES as u32));
        let events = self
            .engine
            .events(EventFilter { kind, source: None }, paging, self.caller)
            .await?
            .items;
        let note = events.is_empty().then_some(
            "None has come. test_automation still works: on an `event` that you make up, or for a \
             ticket rule on what its query finds now.",
        );
        Ok(trimmed(json!({"items": events, "note": note})))
    }

    async fn test(self) -> Result<Value, Error> {
        let project = self.named_project()?;
        let Arguments { rule, id, event, event_id, since, .. } = self.arguments;
        let rule = unquoted(needed("rule", rule.or(id.map(|id| json!(id))))?)?;
        let event = event.map(unquoted).transpose()?.or(event_id.map(Value::String));
        let limit = since.is_some().then_some(BACKTEST_DECISIONS);
        let mut dry_run = self
            .engine
            .dry_run(DryRunRequest { rule, event, since, limit }, project, self.caller)
            .await?;
        if let Some(backtest) = &mut dry_run.backtest {
            backtest.days.retain(|day| day.tally.events > 0);
            backtest.days.reverse();
            backtest.against.iter_mut().for_each(|against| {
                against
                    .examples
                    .drain(..against.examples.len().saturating_sub(BACKTEST_DECISIONS as usize));
            });
        }
        Ok(trimmed(json!(dry_run)))
    }

    async fn set(self) -> Result<Value, Error> {
        let project = self.named_project()?;
        let document = unquoted(needed("rule", self.arguments.rule)?)?;
        let known = document["id"].as_str().and_then(|id| id.parse().ok());
        let was_on = known.is_some_and(|id| self.engine.is_on(&id));
        let SavedRule {
            id,
            enabled,
            runnable,
            version,
            rule,
            description,
            warnings,
            next_fires,
            ..
        } = self.engine.save_rule(Written { document, id: None, project }, self.caller).await?;
        let stopped =
            if was_on { " The version that was on has STOPPED: tell the person so." } else { "" };
        let status = match (enabled, runnable) {
            (true, _) => "It stays on, since it can do no more than before.".to_owned(),
            (false, false) => format!(
                "It is saved and OFF, and CANNOT be switched on: mend what `warnings` say, and save it again.{stopped}"
            ),
            (false, true) => format!(
                "It is saved and OFF.{stopped} Do not say that it is active. Tell the person that they can switch \
         it on in their Nightdesk Inbox, or with `nightdesk rule enable {id} --version {version}`."
            ),
        };
        Ok(trimmed(json!({
            "id": id, "version": version, "enabled": enabled, "status": status, "project": rule["project"],
            "description": description, "warnings": warnings, "next_fires": next_fires,
        })))
    }

    async fn list(self) -> Result<Value, Error> {
        let (project, mut items) = (self.project_to_list().await?, Vec::new());
        let mut paging = first(Paging::LARGEST_LIMIT);
        loop {
            let page = self.engine.rules(RuleFilter::default(), paging.clone()).await?;
            items.extend(page.items.into_iter().filter(|saved| {
                match saved.rule["project"].as_str().filter(|its| *its != "auto") {
                    Some(its) => project.as_deref().is_none_or(|wanted| wanted == its),
                    None => self.caller.confined_to().is_none(),
                }
            }));
            paging.cursor = page.next;
            if paging.cursor.is_none() || items.len() >= Paging::LARGEST_LIMIT as usize {
                break;
            }
        }
        let brief = |saved: SavedRule| {
            trimmed(json!({
                "id": saved.id, "name": saved.rule["name"], "project": saved.rule["project"], "enabled": saved.enabled,
                "version": saved.version, "trigger": saved.description.trigger, "last_run": saved.last_run,
            }))
        };
        Ok(
            json!({"items": items.into_iter().map(brief).collect::<Value>(), "more": paging.cursor.is_some()}),
        )
    }

    async fn get(self) -> Result<Value, Error> {
        let saved = self.engine.rule(needed("id", self.arguments.id)?).await?;
        self.caller.check_project(saved.rule["project"].as_str())?;
        // The rule itself is never trimmed, since a rewrite starts from it.
        let mut answer = json!(saved);
        if self.caller.confined_to().is_none() {
            answer["why"] = trimmed(json!(self.engine.diagnose(saved.id).await?));
        }
        Ok(answer)
    }

    async fn add_card(self) -> Result<Value, Error> {
        let (project, Arguments { title, note, .. }) = (self.named_project()?, self.arguments);
        let card = NewCard { title: needed("title", title)?, note, project, column: None };
        Ok(json!(self.engine.add_card(card, self.caller).await?))
    }

    async fn list_cards(self) -> Result<Value, Error> {
        let Arguments { column, limit, .. } = self.arguments;
        let filter = BoardFilter { column, project: self.project_to_list().await? };
        let mut page = self.engine.board(filter, first(Paging::LARGEST_LIMIT)).await?;
        let most = limit.map_or(LIST_ENTRIES, |limit| limit as usize);
        let more = page.next.is_some() || page.items.len() > most;
        page.items.sort_by_key(|card| (card.column as u8, card.rank));
        page.items.truncate(most);
        Ok(trimmed(json!({"items": page.items, "more": more})))
    }
}

/// Without nulls, and with long texts and lists cut in a way that shows.
fn trimmed(value: Value) -> Value {
    match value {
        Value::String(text) => shorten(&text, TEXT_CHARS).into(),
        Value::Array(items) => {
            let more = items.len().checked_sub(LIST_ENTRIES).filter(|more| *more > 0);
            let kept = items.into_iter().take(LIST_ENTRIES).map(trimmed);
            kept.chain(more.map(|more| format!("… and {more} more").into())).collect()
        }
        Value::Object(keys) => keys
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key, trimmed(value)))
            .collect(),
        other => other,
    }
}
