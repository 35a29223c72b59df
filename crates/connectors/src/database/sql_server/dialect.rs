use weft_model::{catalogue::Column, field::ValueType};

use crate::database::{Agreement, Dialect, Target, Test, Transaction, Value, sql, usual_agreement};

pub struct TransactSql;

impl Dialect for TransactSql {
    fn placeholder(&self, number: usize) -> String {
        format!("@P{number}")
    }

    fn quote(&self, name: &str) -> String {
        format!("[{}]", name.replace(']', "]]"))
    }

    fn column_type(&self, column: &Column, is_key: bool) -> String {
        match column.kind {
            _ if column.is_identity => "bigint IDENTITY",
            ValueType::Text if is_key => "nvarchar(450) COLLATE Latin1_General_100_BIN2",
            ValueType::Text | ValueType::Json => "nvarchar(max)",
            ValueType::Integer => "bigint",
            ValueType::Decimal => return format!("decimal(38,{})", column.scale.unwrap_or(0)),
            ValueType::Float => "float",
            ValueType::Boolean => "bit",
            ValueType::Date => "date",
            ValueType::Time => "time(6)",
            ValueType::Timestamp => "datetime2(6)",
            ValueType::ZonedTimestamp => "datetimeoffset(6)",
            ValueType::Binary if is_key => "varbinary(900)",
            ValueType::Binary => "varbinary(max)",
        }
        .into()
    }

    /// The library gives money as a float, and cannot read the last three.
    fn read_column(&self, column: &Column) -> String {
        let name = self.quote(&column.name);
        match base_type(column) {
            "money" | "smallmoney" => format!("CAST({name} AS decimal(19,4)) AS {name}"),
            "sql_variant" | "hierarchyid" | "geography" | "geometry" => {
                format!("CAST({name} AS nvarchar(max)) AS {name}")
            }
            _ => name,
        }
    }

    /// A null is sent as text, which does not become binary by itself. A datetime counts in 1/300 seconds, and so
    /// equals no other type's milliseconds.
    fn bound(&self, column: &Column, placeholder: String) -> String {
        match (column.kind, base_type(column)) {
            (ValueType::Binary, _) => format!("CONVERT(varbinary(max), {placeholder})"),
            (_, "datetime") => format!("CAST({placeholder} AS datetime)"),
            _ => placeholder,
        }
    }

    fn compared(&self, column: &Column, value: Option<&Value>) -> String {
        let name = self.quote(&column.name);
        let is_uuid = |value: &Value| uuid::Uuid::try_parse(&value.to_string()).is_ok();
        match base_type(column) {
            "uniqueidentifier" if value.is_some_and(|value| !is_uuid(value)) => format!("CAST({name} AS nvarchar(36))"),
            "text" | "ntext" | "xml" => format!("CAST({name} AS nvarchar(max))"),
            _ => name,
        }
    }

    fn agreement(&self, test: &Test) -> Agreement {
        let is_finer = test.column.scale == Some(7) && test.column.kind != ValueType::Decimal;
        match base_type(test.column) {
            "uniqueidentifier" | "datetime" | "sql_variant" | "hierarchyid" | "geography" | "geometry" => {
                Agreement::Differs
            }
            _ if is_finer => Agreement::Differs,
            _ => usual_agreement(test),
        }
    }

    fn limited(&self, select: String, rows: u64) -> String {
        select.replacen("SELECT", &format!("SELECT TOP ({rows})"), 1)
    }

    fn transaction(&self, action: Transaction) -> Option<&'static str> {
        match action {
            Transaction::Begin | Transaction::BeginReading => Some("BEGIN TRANSACTION"),
            Transaction::Commit => Some("COMMIT TRANSACTION"),
            Transaction::Rollback => Some("IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION"),
            Transaction::Mark => Some("SAVE TRANSACTION weft"),
            Transaction::Keep => None,
            Transaction::Undo => Some("ROLLBACK TRANSACTION weft"),
        }
    }
}

/// `varchar` for `varchar(40) COLLATE …`.
pub fn base_type(column: &Column) -> &str {
    column.native.split(['(', ' ']).next().unwrap_or_default()
}

/// The collation of a column whose code page may lack some characters.
pub fn narrow_collation(column: &Column) -> Option<&str> {
    ["char", "varchar", "text"].contains(&base_type(column)).then_some(column.native.split_once(" COLLATE ")?.1)
}

/// The setting ends with the call that makes it.
pub fn insertion(target: &Target, rows: usize) -> String {
    let insert = sql::insert(&TransactSql, target, rows);
    match target.columns.iter().any(|column| column.is_identity) {
        true => format!("SET IDENTITY_INSERT {} ON; {insert}", TransactSql.table(&target.table.id)),
        false => insert,
    }
}

/// A table with a trigger allows OUTPUT only into another table.
pub fn insertion_returning(target: &Target, identity: &Column) -> String {
    let output = format!("OUTPUT INSERTED.{} INTO @given", TransactSql.quote(&identity.name));
    let into = match sql::names(&TransactSql, &target.columns) {
        none if none.is_empty() => format!("INSERT INTO {} ", TransactSql.table(&target.table.id)),
        names => format!("INSERT INTO {} ({names}) ", TransactSql.table(&target.table.id)),
    };
    let insert = sql::insert(&TransactSql, target, 1).replacen(&into, &format!("{into}{output} "), 1);
    format!("DECLARE @given TABLE (id {}); {insert}; SELECT id FROM @given", identity.native)
}

#[cfg(test)]
mod tests {
    use weft_model::catalogue::{Table, TableId};

    use super::*;
    use crate::database::{Comparison, Selection};

    fn orders() -> Table {
        let column = |name: &str, kind, native: &str| Column {
            name: name.into(),
            kind,
            native: native.into(),
            is_identity: name == "id",
            ..Column::default()
        };
        let columns = vec![
            column("id", ValueType::Integer, "int"),
            column("to]tal", ValueType::Decimal, "money"),
            column("scan", ValueType::Binary, "varbinary(max)"),
        ];
        Table { id: TableId::parse("sales.o];rders"), columns, key: vec!["id".into()], ..Table::default() }
    }

    #[test]
    fn a_select_quotes_names_binds_values_and_reads_money_exactly() {
        let table = orders();
        let tests =
            vec![Test { column: &table.columns[0], comparison: Comparison::Greater, values: vec![Value::Integer(7)] }];
        let selection = Selection { table: &table, columns: vec![&table.columns[1]], tests, limit: Some(5) };
        assert_eq!(
            sql::select(&TransactSql, &selection).text,
            "SELECT TOP (5) CAST([to]]tal] AS decimal(19,4)) AS [to]]tal] FROM [sales].[o]];rders] \
             WHERE [id] > @P1 ORDER BY [sales].[o]];rders].[id]"
        );
    }

    #[test]
    fn an_insert_keeps_given_identities_and_returns_made_ones() {
        let table = orders();
        let target = |columns: &[Column]| Target { table: table.clone(), columns: columns.into(), keys: 0 };
        assert_eq!(
            insertion(&target(&table.columns[..1]), 2),
            "SET IDENTITY_INSERT [sales].[o]];rders] ON; INSERT INTO [sales].[o]];rders] ([id]) VALUES (@P1), (@P2)"
        );
        assert_eq!(
            insertion_returning(&target(&table.columns[2..]), &table.columns[0]),
            "DECLARE @given TABLE (id int); INSERT INTO [sales].[o]];rders] ([scan]) OUTPUT INSERTED.[id] INTO @given \
             VALUES (CONVERT(varbinary(max), @P1)); SELECT id FROM @given"
        );
    }
}
