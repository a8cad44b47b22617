//! Pages of a table, newest first.

use nightdesk_mobile_schema::{Page, Paging};
use nightdesk_rules::Invalid;

use super::sql::{Db, Param, Row};
use crate::error::Result;

/// A query whose first column is the rising number that its rows are ordered by.
pub struct Listing<'a> {
    select: &'a str,
    order: &'static str,
    conditions: Vec<&'static str>,
    params: Vec<&'a dyn Param>,
}

impl<'a> Listing<'a> {
    pub fn new(select: &'a str, order: &'static str) -> Self {
        Self { select, order, conditions: Vec::new(), params: Vec::new() }
    }

    pub fn only(mut self, condition: &'static str) -> Self {
        self.conditions.push(condition);
        self
    }

    /// Adds a condition with one `?`.
    pub fn with(mut self, condition: &'static str, param: &'a dyn Param) -> Self {
        self.params.push(param);
        self.only(condition)
    }

    /// Adds a condition with two.
    pub(crate) fn with_both(mut self, condition: &'static str, params: [&'a dyn Param; 2]) -> Self {
        self.params.extend(params);
        self.only(condition)
    }

    pub fn with_any(self, condition: &'static str, param: &'a Option<impl Param>) -> Self {
        match param {
            Some(param) => self.with(condition, param),
            None => self,
        }
    }

    pub fn page<T>(
        &self,
        db: Db<'_>,
        paging: &Paging,
        mut read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Page<T>> {
        self.page_of_some(db, paging, Paging::LARGEST_LIMIT + 1, |row| read(row).map(Some))
    }

    /// A page of the rows that `read` keeps. It looks at `most_rows` rows at most, so a page may
    /// be short, or empty, and still have a `next`.
    pub fn page_of_some<T>(
        &self,
        db: Db<'_>,
        paging: &Paging,
        most_rows: u32,
        mut read: impl FnMut(&Row<'_>) -> Result<Option<T>>,
    ) -> Result<Page<T>> {
        let (limit, before) = bounds(paging)?;
        let Self { select, order, .. } = self;
        let conditions: String = self.conditions.iter().map(|one| format!("{one} AND ")).collect();
        let sql = format!("{select} WHERE {conditions}{order} < ? ORDER BY {order} DESC");
        let params = [self.params.as_slice(), &[&before]].concat();

        let mut page = Page { items: Vec::new(), next: None };
        let (mut looked_at, mut last) = (0, before);
        db.visit(&sql, &params, |row| {
            if page.items.len() == limit as usize || looked_at == most_rows {
                page.next = Some(last.to_string());
                return Ok(false);
            }
            (looked_at, last) = (looked_at + 1, row.get(0)?);
            page.items.extend(read(row)?);
            Ok(true)
        })?;
        Ok(page)
    }
}

fn bounds(paging: &Paging) -> Result<(u32, i64), Invalid> {
    let limit = paging.limit.unwrap_or(Paging::DEFAULT_LIMIT);
    if !(1..=Paging::LARGEST_LIMIT).contains(&limit) {
        let fix = format!("use 1 to {}, and follow `next`", Paging::LARGEST_LIMIT);
        return Err(Invalid::new(format!("`limit` cannot be {limit}"), fix));
    }
    let before = paging.cursor.as_deref().map_or(Ok(i64::MAX), str::parse);
    let fix = "pass the `next` of the page before";
    Ok((limit, before.map_err(|_| Invalid::new("`cursor` is not one of ours", fix))?))
}
