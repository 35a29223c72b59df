//! Stored rows as a reply holds them.

use std::{io::Write, sync::Arc};

use chrono::NaiveDateTime;
use weft_model::{
    Topic,
    field::ValueType,
    hub::{
        Table,
        protocol::{INSTANCE_DATE, INSTANCE_ID},
        topic::api_name,
    },
};

use crate::{Fault, Hub, Published, content::Rows, moment};

const INFORMATICA_TIME: &str = "%Y-%m-%d %H:%M:%S%.3f";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// Names as they are, and timestamps in ISO form.
    Own,
    /// Underscores for spaces, a space within timestamps, and each row's event.
    Compatible,
}

/// Writes one list for each of the topic's tables, and gives the number of rows.
pub fn write_tables(
    hub: &Arc<Hub>,
    topic: &Topic,
    events: &[Published],
    style: Style,
    out: &mut impl Write,
) -> Result<u64, Fault> {
    let mut count = 0;
    out.write_all(b"{")?;
    for (index, table) in topic.tables.iter().enumerate() {
        write!(out, "{}{}[", if index == 0 { "" } else { "," }, key(&table.name, style))?;
        count += write_rows(Rows::new(hub, table, events), table, style, out)?;
        out.write_all(b"]")?;
    }
    out.write_all(b"}")?;
    Ok(count)
}

fn write_rows(mut rows: Rows, table: &Table, style: Style, out: &mut impl Write) -> Result<u64, Fault> {
    let keys: Vec<String> = table.columns.iter().map(|column| key(&column.name, style)).collect();
    let (mut count, mut line, mut stamp) = (0, String::new(), (0, String::new()));
    while let Some((event, values)) = rows.read()? {
        line.clear();
        line.push_str(if count == 0 { "{" } else { ",{" });
        for ((json, key), column) in values.into_iter().zip(&keys).zip(&table.columns) {
            let has_other_spelling = style == Style::Compatible && column.kind == ValueType::Timestamp;
            let respelled = has_other_spelling.then(|| informatica_timestamp(json)).flatten();
            line.extend([key, respelled.as_deref().unwrap_or(if json.is_empty() { "null" } else { json }), ","]);
        }
        if style == Style::Compatible {
            if stamp.0 != event.id {
                let date = moment(event.at).format(INFORMATICA_TIME);
                stamp = (event.id, format!(r#""{INSTANCE_DATE}":"{date}","{INSTANCE_ID}":{},"#, event.id));
            }
            line.push_str(&stamp.1);
        }
        line.truncate(line.trim_end_matches(',').len());
        line.push('}');
        out.write_all(line.as_bytes())?;
        count += 1;
    }
    Ok(count)
}

fn key(name: &str, style: Style) -> String {
    format!("{}:", serde_json::Value::from(if style == Style::Compatible { api_name(name) } else { name.into() }))
}

/// With three places, or with six where the value needs them.
fn informatica_timestamp(json: &str) -> Option<String> {
    let timestamp: NaiveDateTime = json.trim_matches('"').parse().ok()?;
    let is_coarse = timestamp.and_utc().timestamp_subsec_micros().is_multiple_of(1000);
    Some(format!("\"{}\"", timestamp.format(if is_coarse { INFORMATICA_TIME } else { "%Y-%m-%d %H:%M:%S%.6f" })))
}
