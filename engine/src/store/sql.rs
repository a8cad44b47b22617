//! Statements that take and give the project's own types.
//!
//! rusqlite's conversion traits cannot be implemented here for types of other crates, so
//! [`Param`] and [`Cell`] stand in for them.

use nightdesk_mobile_schema as wire;
use nightdesk_rules as rules;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{Connection, OptionalExtension, params_from_iter};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

pub trait Param {
    fn bind(&self) -> ToSqlOutput<'_>;
}

pub trait Cell: Sized {
    fn read(value: ValueRef<'_>) -> FromSqlResult<Self>;
}

#[derive(Clone, Copy)]
pub struct Db<'a>(pub(super) &'a Connection);

pub struct Row<'a>(&'a rusqlite::Row<'a>);

impl Row<'_> {
    pub fn get<T: Cell>(&self, column: impl rusqlite::RowIndex) -> Result<T> {
        T::read(self.0.get_ref(column)?).map_err(|error| Error::Corrupt(error.to_string()))
    }
}

impl<'a> Db<'a> {
    pub(crate) fn new(connection: &'a Connection) -> Self {
        Self(connection)
    }

    /// Gives how many rows it changed.
    pub fn run(self, sql: &str, params: &[&dyn Param]) -> Result<usize> {
        Ok(self.0.prepare_cached(sql)?.execute(bound(params))?)
    }

    /// Gives the new row's id.
    pub fn insert<Id: Cell>(self, sql: &str, params: &[&dyn Param]) -> Result<Id> {
        self.run(sql, params)?;
        self.last_id()
    }

    pub fn last_id<Id: Cell>(self) -> Result<Id> {
        let id = Id::read(ValueRef::Integer(self.0.last_insert_rowid()));
        id.map_err(|error| Error::Corrupt(error.to_string()))
    }

    pub fn rows<T>(
        self,
        sql: &str,
        params: &[&dyn Param],
        mut read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.0.prepare_cached(sql)?;
        statement.query_and_then(bound(params), |row| read(&Row(row)))?.collect()
    }

    /// Shows rows to `visit` for as long as it says true.
    pub fn visit(
        self,
        sql: &str,
        params: &[&dyn Param],
        mut visit: impl FnMut(&Row<'_>) -> Result<bool>,
    ) -> Result<()> {
        let mut statement = self.0.prepare_cached(sql)?;
        let mut rows = statement.query(bound(params))?;
        while rows.next()?.map_or(Ok(false), |row| visit(&Row(row)))? {}
        Ok(())
    }

    /// The first row, if there is one.
    pub fn row<T>(
        self,
        sql: &str,
        params: &[&dyn Param],
        read: impl FnOnce(&Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut statement = self.0.prepare_cached(sql)?;
        statement.query_row(bound(params), |row| Ok(read(&Row(row)))).optional()?.transpose()
    }

    /// The first column of every row.
    pub fn cells<T: Cell>(self, sql: &str, params: &[&dyn Param]) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get(0))
    }

    /// The first column of the first row, unless there is none or it is null.
    pub fn cell<T: Cell>(self, sql: &str, params: &[&dyn Param]) -> Result<Option<T>> {
        Ok(self.row(sql, params, |row| row.get::<Option<T>>(0))?.flatten())
    }

    pub fn count(self, sql: &str, params: &[&dyn Param]) -> Result<u32> {
        Ok(self.cell(sql, params)?.unwrap_or_default())
    }

    pub fn exists(self, sql: &str, params: &[&dyn Param]) -> Result<bool> {
        Ok(self.0.prepare_cached(sql)?.exists(bound(params))?)
    }
}

fn bound<'a>(params: &'a [&'a dyn Param]) -> impl rusqlite::Params + 'a {
    params_from_iter(params.iter().map(|param| param.bind()))
}

impl Param for str {
    fn bind(&self) -> ToSqlOutput<'_> {
        self.into()
    }
}

impl Param for String {
    fn bind(&self) -> ToSqlOutput<'_> {
        self.as_str().into()
    }
}

impl<T: Param + ?Sized> Param for &T {
    fn bind(&self) -> ToSqlOutput<'_> {
        T::bind(self)
    }
}

impl<T: Param> Param for Option<T> {
    fn bind(&self) -> ToSqlOutput<'_> {
        self.as_ref().map_or(ToSqlOutput::Borrowed(ValueRef::Null), T::bind)
    }
}

impl<T: Cell> Cell for Option<T> {
    fn read(value: ValueRef<'_>) -> FromSqlResult<Self> {
        if value == ValueRef::Null { Ok(None) } else { T::read(value).map(Some) }
    }
}

impl Cell for String {
    fn read(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Self::column_result(value)
    }
}

/// A value that is stored as JSON text.
pub struct Json<T>(pub T);

impl<T: Serialize> Param for Json<T> {
    fn bind(&self) -> ToSqlOutput<'_> {
        // Only a map with keys that are not text fails to serialise; null then fails the statement.
        let text = serde_json::to_string(&self.0);
        text.map_or(ToSqlOutput::Borrowed(ValueRef::Null), ToSqlOutput::from)
    }
}

impl<T: DeserializeOwned> Cell for Json<T> {
    fn read(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

impl Param for rules::Time {
    fn bind(&self) -> ToSqlOutput<'_> {
        self.millis().into()
    }
}

impl Cell for rules::Time {
    fn read(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self::from_millis)
    }
}

macro_rules! stored_as_is {
    ($($kind:ty),+) => {$(
        impl Param for $kind {
            fn bind(&self) -> ToSqlOutput<'_> {
                (*self).into()
            }
        }

        impl Cell for $kind {
            fn read(value: ValueRef<'_>) -> FromSqlResult<Self> {
                Self::column_result(value)
            }
        }
    )+};
}

/// For ids that wrap an `i64`.
macro_rules! stored_as_number {
    ($($kind:ty),+) => {$(
        impl $crate::store::Param for $kind {
            fn bind(&self) -> rusqlite::types::ToSqlOutput<'_> {
                self.0.into()
            }
        }

        impl $crate::store::Cell for $kind {
            fn read(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }
    )+};
}

/// For types with `Display` and `FromStr`.
macro_rules! stored_as_text {
    ($($kind:ty),+) => {$(
        impl $crate::store::Param for $kind {
            fn bind(&self) -> rusqlite::types::ToSqlOutput<'_> {
                self.to_string().into()
            }
        }

        impl $crate::store::Cell for $kind {
            fn read(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
                value.as_str()?.parse().map_err(rusqlite::types::FromSqlError::other)
            }
        }
    )+};
}

pub(crate) use {stored_as_number, stored_as_text};

stored_as_is!(bool, u32, i64, f64);
stored_as_number!(
    wire::RunId,
    wire::ItemId,
    wire::TaskId,
    wire::CardId,
    wire::PushId,
    wire::DeviceId,
    wire::PlanId,
    wire::ReportId,
    wire::ReviewId,
    wire::DraftId
);
stored_as_text!(rules::RuleId, rules::ProjectName, rules::Outcome, rules::Reason);
stored_as_text!(rules::gate::MarkKind, nightdesk_workspace::SessionId);
stored_as_text!(wire::Usage, wire::Author, wire::Column, wire::ItemKind, wire::Resolution);
stored_as_text!(
    wire::LineKind,
    wire::PushState,
    wire::SubscriptionState,
    wire::TaskState,
    wire::Role
);
stored_as_text!(
    wire::Purpose,
    wire::Progress,
    wire::PlanCause,
    wire::ReviewState,
    rules::action::ReviewMode
);
