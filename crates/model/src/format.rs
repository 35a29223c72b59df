//! File formats, and the options for reading and writing them. An option that is left out is worked out from the file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::is_default;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[schemars(title = "CSV")]
    Csv,
    #[schemars(title = "JSON")]
    Json,
    #[schemars(title = "JSON Lines")]
    Jsonl,
    #[schemars(title = "XML")]
    Xml,
    #[schemars(title = "Excel")]
    Excel,
    #[schemars(title = "Fixed width")]
    FixedWidth,
    #[schemars(title = "Parquet")]
    Parquet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
}

const EXTENSIONS: &[(Format, &[&str])] = &[
    (Format::Csv, &["csv", "tsv", "tab", "psv", "txt"]),
    (Format::Json, &["json", "geojson"]),
    (Format::Jsonl, &["jsonl", "ndjson"]),
    (Format::Xml, &["xml", "gpx", "kml", "rss", "atom", "svg", "xhtml", "xbrl", "wsdl", "xsd", "osm", "tcx"]),
    (Format::Excel, &["xlsx", "xlsm", "xls", "xlsb", "ods"]),
    (Format::FixedWidth, &["fwf", "prn"]),
    (Format::Parquet, &["parquet", "pq"]),
];

/// A file name's extension in lower case, looking past `.gz` or `.zst`, and that compression.
pub fn extension_of(name: &str) -> (String, Option<Compression>) {
    let name = name.to_lowercase();
    let (name, compression) = match name.rsplit_once('.') {
        Some((stem, "gz")) => (stem, Some(Compression::Gzip)),
        Some((stem, "zst")) => (stem, Some(Compression::Zstd)),
        _ => (&*name, None),
    };
    (name.rsplit_once('.').map_or("", |(_, extension)| extension).into(), compression)
}

impl Format {
    pub fn of_extension(extension: &str) -> Option<Self> {
        EXTENSIONS.iter().find(|(_, known)| known.contains(&extension)).map(|(format, _)| *format)
    }

    /// The usual end of its files' names.
    pub fn extension(self) -> &'static str {
        EXTENSIONS.iter().find(|(format, _)| *format == self).map_or("", |(_, known)| known[0])
    }

    /// The format that a file's name promises.
    pub fn of_file(name: &str) -> Option<Self> {
        Self::of_extension(&extension_of(name).0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DecimalMark {
    #[schemars(title = "Point (12.50)")]
    Point,
    #[schemars(title = "Comma (12,50)")]
    Comma,
}

// `x-formats` names the formats to which an option applies, so that a form shows only those.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// By default, the file's extension tells.
    #[serde(skip_serializing_if = "is_default")]
    pub format: Option<Format>,
    /// The path of the list whose items are the rows, such as `orders.lines`. Its ancestors' fields repeat on each row.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["json", "jsonl", "xml", "parquet"], "x-control" = "records"))]
    pub records: Option<String>,
    /// A regular expression. Nodes whose names match it become rows that carry the name.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["json", "jsonl", "xml"]))]
    pub name_pattern: Option<String>,
    /// By default, the first sheet that is not empty.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["excel"], "x-control" = "sheet"))]
    pub sheet: Option<String>,
    /// Cells such as `B3:F90`, or the name of a table or range.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["excel"]))]
    pub range: Option<String>,
    /// Whether the table starts with a row of names.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["csv", "excel", "fixed_width"]))]
    pub header: Option<bool>,
    /// How many rows stand above the table.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["csv", "excel", "fixed_width"]))]
    pub skip_rows: Option<u32>,
    /// The character between values, or `tab`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["csv"]))]
    pub separator: Option<String>,
    /// The width of each column, in characters.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["fixed_width"]))]
    pub widths: Vec<u32>,
    /// Settles numbers such as 1,250.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["csv", "xml", "excel", "fixed_width"]))]
    pub decimal_mark: Option<DecimalMark>,
    /// Settles dates such as 03/04/2025, for example `DD/MM/YYYY`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["csv", "xml", "excel", "fixed_width"]))]
    pub date_format: Option<String>,
    /// Such as `utf-8` or `windows-1252`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["csv", "json", "jsonl", "xml", "fixed_width"]))]
    pub encoding: Option<String>,
}

impl ReadOptions {
    /// These options, with `others` in the place of those that are left out.
    pub fn or(self, others: Self) -> Self {
        Self {
            format: self.format.or(others.format),
            records: self.records.or(others.records),
            name_pattern: self.name_pattern.or(others.name_pattern),
            sheet: self.sheet.or(others.sheet),
            range: self.range.or(others.range),
            header: self.header.or(others.header),
            skip_rows: self.skip_rows.or(others.skip_rows),
            separator: self.separator.or(others.separator),
            widths: if self.widths.is_empty() { others.widths } else { self.widths },
            decimal_mark: self.decimal_mark.or(others.decimal_mark),
            date_format: self.date_format.or(others.date_format),
            encoding: self.encoding.or(others.encoding),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WriteOptions {
    /// By default, the file's extension tells.
    #[serde(skip_serializing_if = "is_default")]
    pub format: Option<Format>,
    /// Write the one row as the whole document, with no list around it.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Each row is a document", extend("x-formats" = ["json", "xml"]))]
    pub document: bool,
    /// Spread the document over indented lines.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["json", "xml"]))]
    pub indent: bool,
    /// The outermost element's name.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["xml"]))]
    pub root_element: Option<String>,
    /// The name of each row's element.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["xml"]))]
    pub row_element: Option<String>,
    /// Whether to start with a row of names. By default, yes.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["csv", "excel", "fixed_width"]))]
    pub header: Option<bool>,
    /// The character between values, or `tab`. By default, a comma.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["csv"]))]
    pub separator: Option<String>,
    /// The width of each column, in characters.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["fixed_width"]))]
    pub widths: Vec<u32>,
    /// By default, a point.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["csv", "fixed_width"]))]
    pub decimal_mark: Option<DecimalMark>,
    /// For example `DD/MM/YYYY`. By default, dates are written in ISO form.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["csv", "xml", "excel", "fixed_width"]))]
    pub date_format: Option<String>,
    /// By default, `utf-8`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["csv", "xml", "fixed_width"]))]
    pub encoding: Option<String>,
    /// Start with a byte-order mark, by which Excel knows UTF-8.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Byte-order mark", extend("x-formats" = ["csv"]))]
    pub byte_order_mark: bool,
}

/// A fact about where a row came from, added as a field of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Property {
    FileName,
    FilePath,
    FileFolder,
    FileSize,
    FileModified,
    /// The file's place among those that the mask matches, from 1.
    FileNumber,
    /// The name of the row's element or key.
    NodeName,
    /// The row's place in its list, from 1.
    NodePosition,
}
