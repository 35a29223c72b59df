//! The hub's addresses and bodies, as the server serves them and the designer shows them.

use serde_json::{Map, Value, json};

use super::{Topic, topic::api_name};
use crate::field::ValueType;

/// Where the API of Informatica Cloud Integration Hub starts.
pub const COMPATIBLE: &str = "/dih-pub-repo-service/api/v1";
/// Where Weft's own API starts.
pub const OWN: &str = "/hub";

/// What the compatible API adds to each row.
pub const INSTANCE_DATE: &str = "DIH__PUBLICATION_INSTANCE_DATE";
pub const INSTANCE_ID: &str = "DIH__PUBLICATION_INSTANCE_ID";

/// The most events that one call consumes.
pub const MOST_EVENTS: usize = 2000;

/// A name as a part of a URL's path.
pub fn in_path(name: &str) -> String {
    url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20")
}

/// A publish of one row for each table.
pub fn sample_body(topic: &Topic) -> Value {
    let tables = topic.tables.iter().map(|table| {
        let row = table.columns.iter().map(|column| (api_name(&column.name), sample_value(column.kind)));
        (api_name(&table.name), json!([row.collect::<Map<_, _>>()]))
    });
    tables.collect()
}

fn sample_value(kind: ValueType) -> Value {
    match kind {
        ValueType::Text => json!("text"),
        ValueType::Integer => json!(1),
        ValueType::Decimal | ValueType::Float => json!(12.5),
        ValueType::Boolean => json!(true),
        ValueType::Date => json!("2025-04-03"),
        ValueType::Time => json!("10:30:00"),
        ValueType::Timestamp => json!("2025-04-03 10:30:00.000"),
        ValueType::ZonedTimestamp => json!("2025-04-03T10:30:00Z"),
        ValueType::Binary => json!("V2VmdA=="),
        ValueType::Json => json!({ "key": "value" }),
    }
}
