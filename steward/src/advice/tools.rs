//! Tools as plain data, and calling one. A tool is a type: its doc comments are what the model reads.

use futures_util::future::BoxFuture;
use nightdesk_engine::extension::{AdviserTurn, Result, RunRecord, Tx};
use nightdesk_engine::{Engine, Error};
use nightdesk_mobile_schema::RunId;
use nightdesk_rules::{Problem, Problems, Shape, shorten, suggest};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

type Answering = BoxFuture<'static, Result<String>>;

pub struct Tool {
    pub name: &'static str,
    pub description: String,
    /// A JSON Schema without references or nulls, which every client accepts.
    pub arguments: Map<String, Value>,
    pub only_reads: bool,
    prepare: fn(Session, Value) -> Result<Answering, Problems>,
}

pub(crate) trait Call: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    const ONLY_READS: bool = false;

    /// An error is a refusal, which the model reads and which fails nothing.
    fn call(self, session: Session) -> impl Future<Output = Result<String>> + Send;
}

/// What a tool is called in.
#[derive(Clone)]
pub(crate) struct Session {
    pub engine: Engine,
    pub turn: AdviserTurn,
    pub run: RunId,
    /// Whether outsiders' text is kept from the model until it asks.
    pub withholds: bool,
}

impl Tool {
    pub(crate) fn of<C: Call>() -> Self {
        let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
        let generator = settings.with_transform(RecursiveTransform(plain)).into_generator();
        let mut arguments =
            generator.into_root_schema_for::<C>().as_object().cloned().unwrap_or_default();
        let description = arguments.remove("description");
        arguments.retain(|key, _| !matches!(key.as_str(), "$schema" | "title"));
        arguments.entry("properties").or_insert(Map::new().into());
        Self {
            name: C::NAME,
            description: description
                .as_ref()
                .and_then(Value::as_str)
                .unwrap_or_default()
                .replace('\n', " "),
            arguments,
            only_reads: C::ONLY_READS,
            prepare: |session, mut arguments| {
                let problems = Shape::of::<C>().check(&mut arguments);
                if !problems.is_empty() {
                    return Err(Problems(problems));
                }
                let call = C::deserialize(arguments).map_err(|error| {
                    Problem::new("", error.to_string(), "see the tool's schema")
                })?;
                Ok(Box::pin(call.call(session)))
            },
        }
    }
}

/// A key that may be null may as well be left out.
fn plain(schema: &mut Schema) {
    schema.remove("format");
    schema.remove("default");
    if let Some(kinds) = schema.get_mut("type").filter(|kinds| kinds.is_array()) {
        *kinds = kinds[0].take();
    }
    if let Some(choices) = schema.get_mut("enum").and_then(Value::as_array_mut) {
        choices.retain(|choice| !choice.is_null());
    }
}

impl Session {
    /// Changes something, unless the turn has been stopped. A refusal undoes all of it.
    pub async fn write<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Tx<'_>, &RunRecord) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (turn, run) = (self.turn, self.run);
        self.engine
            .write(move |tx| {
                turn.check_is_under_way(tx.db)?;
                job(tx, &tx.run(run)?)
            })
            .await
    }

    /// To be called before the model is given outsiders' text.
    pub async fn note_outsiders(&self) -> Result<()> {
        self.write(|tx, run| tx.run(run.id)?.note_outsiders(tx)).await
    }

    /// Where proposals can start unasked, a doubted memory would hold back all that come later.
    pub async fn check_may_remember(&self) -> Result<()> {
        match self.write(|_, run| Ok(run.is_from_outside())).await? && self.withholds {
            true => Err(Error::forbidden(
                "you have read outsiders' text, so your memory stays as it is",
                "tell the person instead",
            )),
            false => Ok(()),
        }
    }
}

/// Gives what the model is told, as an error if the call did nothing.
pub async fn call(
    engine: &Engine,
    turn: AdviserTurn,
    name: &str,
    arguments: Value,
) -> Result<String, String> {
    let (name, tools) = (shorten(name, 60), crate::tools(turn.purpose));
    let select = "SELECT run, withholds FROM advice WHERE task = ?";
    let found =
        engine.read(move |db| db.row(select, &[&turn.task], |row| Ok((row.get(0)?, row.get(1)?))));
    let (run, withholds) =
        found.await.map_err(|error| error.to_string())?.ok_or("your turn is over")?;
    let prepared = match tools.iter().find(|tool| tool.name == name) {
        Some(tool) => {
            (tool.prepare)(Session { engine: engine.clone(), turn, run, withholds }, arguments)
        }
        None => Err(Problem::new(
            "",
            "there is no such tool",
            suggest(&name, tools.iter().map(|tool| tool.name)),
        )
        .into()),
    };
    let mistake = prepared.as_ref().err().map(|problems| shorten(&problems.to_string(), 500));
    let note =
        "UPDATE advice SET calls = calls + 1, mistakes = json_patch(mistakes, json_object(?, ?))
                WHERE task = ? RETURNING calls";
    let noted = engine.write(move |tx| {
        turn.check_may_call(tx.db, tx.db.count(note, &[&name, &mistake, &turn.task])?)
    });
    noted.await.map_err(|error| format!("Refused: {error}"))?;
    let answering = prepared.map_err(|problems| {
        format!("Nothing was done. Call it again, with this mended:\n{problems}")
    })?;
    answering.await.map_err(|error| format!("Refused: {error}"))
}
