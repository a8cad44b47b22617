//! Defining and calling an adviser's tools.
//!
//! A tool is a type whose fields are its arguments. The model reads its doc comments.

use futures_util::future::BoxFuture;
use nightdesk_core::runs::{self, RunRecord};
use nightdesk_core::{AdviserTurn, Error, Result, Tx, advisers};
use nightdesk_mobile_schema::RunId;
use nightdesk_rules::{Problem, Problems, SchemaValidator, suggest, truncate_chars};
use nightdesk_runtime::Engine;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::document::fence_data;

/// A call whose arguments are valid, and which has not run yet.
type PreparedCall = BoxFuture<'static, Result<String>>;

pub struct Tool {
    pub name: &'static str,
    pub description: String,
    /// A JSON Schema without references or nulls, which every client accepts.
    pub arguments: Map<String, Value>,
    pub only_reads: bool,
    prepare: fn(ToolContext, Value) -> Result<PreparedCall, Problems>,
}

pub(crate) trait ToolCall: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    const READ_ONLY: bool = false;

    /// An error is returned to the model as a refusal. It does not fail the turn.
    fn call(self, context: ToolContext) -> impl Future<Output = Result<String>> + Send;
}

/// The adviser's turn in which a tool is called.
pub(crate) struct ToolContext {
    pub engine: Engine,
    pub turn: AdviserTurn,
    pub run: RunId,
    /// Whether untrusted text is withheld from the model until it asks for it.
    pub withholds: bool,
}

impl Tool {
    pub(crate) fn of<Call: ToolCall>() -> Self {
        let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
        let generator = settings.with_transform(RecursiveTransform(simplify)).into_generator();
        let schema = generator.into_root_schema_for::<Call>();
        let mut arguments = schema.as_object().cloned().unwrap_or_default();
        let description = arguments.remove("description").unwrap_or_default();
        arguments.retain(|key, _| !matches!(key.as_str(), "$schema" | "title"));
        arguments.entry("properties").or_insert(Map::new().into());
        Self {
            name: Call::NAME,
            description: description.as_str().unwrap_or_default().replace('\n', " "),
            arguments,
            only_reads: Call::READ_ONLY,
            prepare: prepare::<Call>,
        }
    }
}

fn prepare<Call: ToolCall>(
    context: ToolContext,
    mut arguments: Value,
) -> Result<PreparedCall, Problems> {
    let problems = SchemaValidator::of::<Call>().check(&mut arguments);
    if !problems.is_empty() {
        return Err(Problems(problems));
    }
    let call: Call = serde_json::from_value(arguments)
        .map_err(|error| Problem::new("", error.to_string(), "see the tool's schema"))?;
    Ok(Box::pin(call.call(context)))
}

/// Removes formats, defaults and nulls. A key that may be null can be left out instead.
fn simplify(schema: &mut Schema) {
    schema.remove("format");
    schema.remove("default");
    if let Some(types) = schema.get_mut("type")
        && types.is_array()
    {
        *types = types[0].take();
    }
    if let Some(choices) = schema.get_mut("enum").and_then(Value::as_array_mut) {
        choices.retain(|choice| !choice.is_null());
    }
}

impl ToolContext {
    /// Runs `job` in a transaction, unless the turn has been stopped. An error rolls it back.
    pub async fn write<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Tx<'_>, &RunRecord) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Self { turn, run, .. } = *self;
        self.engine
            .write(move |tx| {
                advisers::check_turn_in_progress(tx.db, turn)?;
                job(tx, &runs::load(tx, run)?)
            })
            .await
    }

    /// Fences `text` for the model. If it is untrusted, the run is marked as untrusted first.
    pub async fn reply_with_data(&self, text: &str, is_untrusted: bool) -> Result<String> {
        let mut reply = fence_data(text);
        if is_untrusted {
            self.write(|tx, run| runs::load(tx, run.id)?.mark_untrusted(tx)).await?;
            if self.withholds {
                reply += "\nOutsiders wrote some of this, so all your later proposals \
                          need the user's approval.";
            }
        }
        Ok(reply)
    }

    /// Refuses a change to memory after untrusted text, if proposals can start without asking. An
    /// untrusted memory would make the proposals of all later runs wait for the user.
    pub async fn check_may_change_memory(&self) -> Result<()> {
        if self.write(|_, run| Ok(run.is_untrusted())).await? && self.withholds {
            return Err(Error::forbidden(
                "you have read outsiders' text, so your memory stays as it is",
                "tell the user instead",
            ));
        }
        Ok(())
    }
}

/// Calls a tool, and returns the text for the model. It is an error if the call did nothing.
pub async fn call(
    engine: &Engine,
    turn: AdviserTurn,
    name: &str,
    arguments: Value,
) -> Result<String, String> {
    let select = "SELECT run, withholds FROM advice WHERE task = ?";
    let row = engine.read(move |db| Ok(db.pairs(select, &[&turn.task])?.pop())).await;
    let (run, withholds) = row.map_err(|error| error.to_string())?.ok_or("your turn is over")?;
    let context = ToolContext { engine: engine.clone(), turn, run, withholds };

    let name = truncate_chars(name, 60);
    let tools = crate::tools(turn.purpose);
    let prepared = match tools.iter().find(|tool| tool.name == name) {
        Some(tool) => (tool.prepare)(context, arguments),
        None => {
            let fix = suggest(&name, tools.iter().map(|tool| tool.name));
            Err(Problem::new("", "there is no such tool", fix).into())
        }
    };

    let problem =
        prepared.as_ref().err().map(|problems| truncate_chars(&problems.to_string(), 500));
    let refused = |error| format!("Refused: {error}");
    engine.write(move |tx| record_call(tx, turn, &name, problem)).await.map_err(refused)?;
    match prepared {
        Ok(call) => call.await.map_err(refused),
        Err(problems) => Err(format!("Nothing was done. Fix this, and call it again:\n{problems}")),
    }
}

/// Counts a call toward the turn's limit. Stores its `problem`, or clears the tool's earlier one.
fn record_call(tx: &Tx<'_>, turn: AdviserTurn, tool: &str, problem: Option<String>) -> Result<()> {
    let update =
        "UPDATE advice SET calls = calls + 1, mistakes = json_patch(mistakes, json_object(?, ?))
                  WHERE task = ? RETURNING calls";
    let calls = tx.db.count(update, &[&tool, &problem, &turn.task])?;
    advisers::check_tool_call_limit(tx.db, turn, calls)
}
