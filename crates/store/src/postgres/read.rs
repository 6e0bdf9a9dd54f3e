//! Loading and listing records.

use askbridge_core::{Ask, AskId, Entry, Place, Timestamp};
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::bigint;
use super::pool::{LONG_TIME_LIMIT, Pool, TIME_LIMIT};
use crate::json::decode;
use crate::{Alias, Cursor, Event, Gap, Key, Query, Record, StoreError, Stored, Version, names};

pub async fn load(pool: &Pool, key: &Key) -> Result<Option<Stored<Record>>, StoreError> {
    let time_limit = match key {
        Key::Upload(_) | Key::Content { .. } => LONG_TIME_LIMIT,
        _ => TIME_LIMIT,
    };
    let sql = "SELECT version, body FROM records WHERE name = $1";
    let rows = pool
        .run_within(time_limit, sql, &[&names::record(key)])
        .await?;
    rows.first().map(stored).transpose()
}

pub async fn find(pool: &Pool, alias: &Alias) -> Result<Option<AskId>, StoreError> {
    let sql = "SELECT ask FROM aliases WHERE name = $1";
    let rows = pool.run(sql, &[&names::alias(alias)]).await?;
    let id = rows.first().map(|row| row.try_get(0)).transpose()?;
    Ok(id.and_then(AskId::parse))
}

/// Each combination of filters is a statement of its own, so that it gets the index that suits it.
pub async fn list(pool: &Pool, query: &Query) -> Result<Vec<Stored<Ask>>, StoreError> {
    let digest = |name: &String| names::digest(&[name]);
    let agent = query.agent.as_ref().map(digest);
    let context = query.context.as_ref().map(digest);
    let bindings = query
        .bindings
        .as_ref()
        .map(|all| all.iter().map(digest).collect::<Vec<_>>());
    let after = query.after.as_ref().map(AskId::as_str);
    let (beyond, order) = if query.oldest_first {
        ("name > ?", "ASC")
    } else {
        ("name < ?", "DESC")
    };
    let mut sql = match query.status {
        Some(status) => format!("status = '{}'", status.name()),
        None => "status IS NOT NULL AND status NOT IN ('notifying', 'notified')".to_owned(),
    };
    let limit = bigint(query.limit);
    let mut params: Vec<&(dyn ToSql + Sync)> = vec![&limit];
    let filters: [(&str, bool, &(dyn ToSql + Sync)); 4] = [
        ("agent = ?", agent.is_some(), &agent),
        ("context = ?", context.is_some(), &context),
        ("binding = ANY (?)", bindings.is_some(), &bindings),
        (beyond, after.is_some(), &after),
    ];
    for (test, _, value) in filters.into_iter().filter(|(_, is_given, _)| *is_given) {
        params.push(value);
        sql += &format!(" AND {}", test.replace('?', &format!("${}", params.len())));
    }
    let sql =
        format!("SELECT version, body FROM records WHERE {sql} ORDER BY name {order} LIMIT $1");
    asks(&pool.run(&sql, &params).await?)
}

pub async fn list_at(
    pool: &Pool,
    connection: &str,
    place: &Place,
    settled_since: Timestamp,
    limit: usize,
) -> Result<Vec<Stored<Ask>>, StoreError> {
    let sql = "
        SELECT version, body FROM (
            (SELECT ask, settled_at FROM places WHERE place = $1 AND settled_at IS NULL
             ORDER BY ask LIMIT $3)
            UNION ALL
            (SELECT ask, settled_at FROM places WHERE place = $1 AND settled_at >= $2
             ORDER BY settled_at DESC, ask DESC LIMIT $3)
        ) AS here JOIN records ON name = ask
        ORDER BY settled_at DESC NULLS FIRST, CASE WHEN settled_at IS NULL THEN ask END, ask DESC";
    let place = names::place(connection, place);
    asks(
        &pool
            .run(sql, &[&place, &settled_since.millis(), &bigint(limit)])
            .await?,
    )
}

pub async fn history(pool: &Pool, ask: &AskId) -> Result<Vec<Entry>, StoreError> {
    let sql = "SELECT body FROM history WHERE ask = $1 ORDER BY number";
    pool.run(sql, &[&ask.as_str()])
        .await?
        .iter()
        .map(body)
        .collect()
}

pub async fn events(
    pool: &Pool,
    after: Option<&Cursor>,
    limit: usize,
) -> Result<Vec<(Cursor, Event)>, StoreError> {
    let after = bigint(after.and_then(Cursor::number).unwrap_or(0));
    let sql = "SELECT number, body FROM events WHERE number > $1 ORDER BY number LIMIT $2";
    let event = |row: &Row| Ok((Cursor::at(unsigned(row, "number")?), body(row)?));
    pool.run(sql, &[&after, &bigint(limit)])
        .await?
        .iter()
        .map(event)
        .collect()
}

pub async fn gap(pool: &Pool, cursor: &Cursor) -> Result<Option<Gap>, StoreError> {
    let Some(number) = cursor.number() else {
        return Ok(Some(Gap::Unknown));
    };
    let sql = "SELECT number, EXISTS (SELECT FROM events WHERE number = $1) AS is_kept
               FROM last_purged_event";
    let rows = pool.run(sql, &[&bigint(number)]).await?;
    let Some(row) = rows.first() else {
        return Ok(Some(Gap::Unknown));
    };
    Ok(Gap::at(
        number,
        unsigned(row, "number")?,
        row.try_get("is_kept")?,
    ))
}

pub fn body<T: serde::de::DeserializeOwned>(row: &Row) -> Result<T, StoreError> {
    decode(row.try_get::<_, &str>("body")?.as_bytes())
}

pub fn unsigned(row: &Row, column: &str) -> Result<u64, StoreError> {
    Ok(row.try_get::<_, i64>(column)?.unsigned_abs())
}

fn stored(row: &Row) -> Result<Stored<Record>, StoreError> {
    Ok(Stored {
        version: Version(unsigned(row, "version")?),
        value: body(row)?,
    })
}

fn asks(rows: &[Row]) -> Result<Vec<Stored<Ask>>, StoreError> {
    let ask = |row: &Row| stored(row).map(Stored::into_ask).transpose();
    rows.iter().filter_map(ask).collect()
}
