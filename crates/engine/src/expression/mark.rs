//! Marks the constructs in a syntax tree that Weft plans itself.
//!
//! DataFusion lets a planner see operand types only for binary operators. So each such construct becomes a custom
//! operator, whose name is the index of its [`Mark`].

use std::{collections::HashSet, mem, ops::ControlFlow, ops::Range};

use arrow::datatypes::DataType;
use datafusion::sql::sqlparser::ast::{
    self, AccessExpr, BinaryOperator, CastKind, ExactNumberInfo, Expr, FunctionArg, FunctionArgExpr, FunctionArguments,
    Ident, ObjectName, SelectItem, SetExpr, Spanned, Subscript, TableFactor, UnaryOperator, Value, VisitMut,
    VisitorMut,
};
use weft_formats::types::MAX_DIGITS;
use weft_model::{Diagnostic, diagnostic::Fix, field::ValueType};

use super::{Parameters, Tables, arithmetic::Operation, lists::ListTotal, parse::bytes_of};

#[derive(Clone, Debug)]
pub enum Mark {
    /// DataFusion's own construct, whose operands must agree in type.
    Align,
    Arithmetic(Operation),
    Power,
    Concatenate,
    Parameter(String),
    /// `left.right`, `left[right]` or `left -> right`
    Reach,
    /// `left ->> right`
    ReachText,
    /// The right operand is a date format, or null.
    Cast {
        to: CastType,
        lenient: bool,
    },
    ToJson,
    FormatDate,
    TruncateDate,
    Now,
    Today,
    OverList(ListTotal),
    /// The operand of `sum`, in a type that cannot overflow.
    Summand,
    /// The result of `sum`, back in an ordinary type.
    Sum,
}

#[derive(Clone, Copy, Debug)]
pub enum CastType {
    Named(ValueType),
    Decimal(u8, i8),
}

#[derive(Debug)]
pub struct Marks {
    pub text: String,
    pub parameters: Parameters,
    pub marks: Vec<(Mark, Option<Range<usize>>)>,
}

struct Marker<'a> {
    found: Marks,
    tables: &'a Tables,
    /// The tables, their aliases and the WITH names of a query, in lower case.
    relations: HashSet<String>,
    /// How many queries enclose the node. Outside any, `sum` and its like work on a list.
    depth: usize,
}

impl Marks {
    pub fn of(
        syntax: &mut impl VisitMut,
        text: &str,
        tables: &Tables,
        parameters: &Parameters,
    ) -> Result<Self, Diagnostic> {
        let mut relations = Relations::default();
        let _ = syntax.visit(&mut relations);
        let found = Self { text: text.into(), parameters: parameters.clone(), marks: Vec::new() };
        let mut marker = Marker { found, tables, relations: relations.0, depth: 0 };
        syntax.visit(&mut marker).break_value().map_or(Ok(marker.found), Err)
    }
}

#[derive(Default)]
struct Relations(HashSet<String>);

impl VisitorMut for Relations {
    type Break = ();

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<()> {
        let name = match table {
            TableFactor::Table { name, alias: None, .. } => name.0.last().and_then(|part| part.as_ident()),
            TableFactor::Table { alias, .. }
            | TableFactor::Derived { alias, .. }
            | TableFactor::UNNEST { alias, .. }
            | TableFactor::NestedJoin { alias, .. } => alias.as_ref().map(|alias| &alias.name),
            _ => None,
        };
        self.0.extend(name.map(|name| name.value.to_lowercase()));
        ControlFlow::Continue(())
    }
}

impl VisitorMut for Marker<'_> {
    type Break = Diagnostic;

    fn pre_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<Diagnostic> {
        self.depth += 1;
        self.name_results(&mut query.body);
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut ast::Query) -> ControlFlow<Diagnostic> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, node: &mut Expr) -> ControlFlow<Diagnostic> {
        if self.depth == 0 && matches!(node, Expr::Subquery(_) | Expr::InSubquery { .. } | Expr::Exists { .. }) {
            return ControlFlow::Break(
                Diagnostic::error("an expression cannot hold a query").advise("Use an SQL step."),
            );
        }
        let Expr::BinaryOp { left, op: BinaryOperator::BitwiseXor, right } = &*node else {
            return ControlFlow::Continue(());
        };
        let instead = format!("power({left}, {right})");
        let mut problem = Diagnostic::error("`^` does not raise to a power").advise(format!("Write `{instead}`."));
        let is_word = |side: &Expr| matches!(side, Expr::Identifier(_) | Expr::CompoundIdentifier(_) | Expr::Value(_));
        problem.fix = (is_word(left) && is_word(right)).then_some(Fix::Replace(instead));
        ControlFlow::Break(problem.in_span(bytes_of(&self.found.text, node.span())))
    }

    fn post_visit_expr(&mut self, node: &mut Expr) -> ControlFlow<Diagnostic> {
        *node = self.mark_node(mem::replace(node, null()));
        ControlFlow::Continue(())
    }
}

impl Marker<'_> {
    fn mark(&mut self, mark: Mark, left: Expr, right: Expr) -> Expr {
        let span = bytes_of(&self.found.text, left.span().union(&right.span()));
        let op = BinaryOperator::Custom(self.found.marks.len().to_string());
        self.found.marks.push((mark, span));
        Expr::BinaryOp { left: Box::new(left), op, right: Box::new(right) }
    }

    fn mark_node(&mut self, node: Expr) -> Expr {
        match node {
            Expr::BinaryOp { left, op, right } => match binary_mark(&op) {
                Some(mark) => self.mark(mark, *left, *right),
                None => self.mark(Mark::Align, Expr::BinaryOp { left, op, right }, null()),
            },
            Expr::UnaryOp { op: UnaryOperator::Minus, expr }
                if !matches!(*expr, Expr::Value(_) | Expr::Interval(_)) =>
            {
                self.mark(Mark::Arithmetic(Operation::Subtract), Expr::value(Value::Number("0".into(), false)), *expr)
            }
            Expr::Value(ast::ValueWithSpan { value: Value::Placeholder(name), span }) => {
                self.mark(Mark::Parameter(name[1..].into()), Expr::Value(Value::Null.with_span(span)), null())
            }
            Expr::Cast { kind, expr, ref data_type, format: None, .. } if let Some(to) = cast_type(data_type) => {
                let lenient = matches!(kind, CastKind::TryCast | CastKind::SafeCast);
                self.mark(Mark::Cast { to, lenient }, *expr, null())
            }
            Expr::TypedString(typed) if let Some(to) = cast_type(&typed.data_type) => {
                self.mark(Mark::Cast { to, lenient: false }, Expr::Value(typed.value), null())
            }
            Expr::CompoundIdentifier(names) => {
                let mut chain = names.into_iter().map(Expr::Identifier);
                let root = chain.next().unwrap_or_else(null);
                self.mark_path(root, chain.map(AccessExpr::Dot).collect())
            }
            Expr::CompoundFieldAccess { root, access_chain } => self.mark_path(*root, access_chain),
            Expr::Function(call) => self.mark_call(call),
            Expr::Array(_)
            | Expr::Between { .. }
            | Expr::Case { .. }
            | Expr::ILike { .. }
            | Expr::InList { .. }
            | Expr::InSubquery { .. }
            | Expr::IsDistinctFrom(..)
            | Expr::IsNotDistinctFrom(..)
            | Expr::Like { .. }
            | Expr::Position { .. }
            | Expr::Substring { .. }
            | Expr::Trim { .. } => self.mark(Mark::Align, node, null()),
            other => other,
        }
    }

    /// Whether `first.second` is a table's field, and not a path into an object.
    fn is_qualified(&self, first: &Ident, second: &Ident) -> bool {
        let is_field = |name: &Ident| {
            let has_it =
                |fields: &arrow::datatypes::Fields| fields.iter().any(|f| f.name().eq_ignore_ascii_case(&name.value));
            self.tables.values().any(|table| has_it(table.schema().fields()))
        };
        self.relations.contains(&first.value.to_lowercase()) && (is_field(second) || !is_field(first))
    }

    fn mark_path(&mut self, mut root: Expr, mut chain: Vec<AccessExpr>) -> Expr {
        if let (Expr::Identifier(first), Some(AccessExpr::Dot(Expr::Identifier(second)))) = (&root, chain.first())
            && self.is_qualified(first, second)
        {
            root = Expr::CompoundIdentifier(vec![first.clone(), second.clone()]);
            chain.remove(0);
        }
        chain.into_iter().fold(root, |within, access| match access {
            AccessExpr::Dot(Expr::Identifier(name)) => {
                self.mark(Mark::Reach, within, Expr::Value(Value::SingleQuotedString(name.value).with_span(name.span)))
            }
            AccessExpr::Subscript(Subscript::Index { index }) => self.mark(Mark::Reach, within, index),
            other => {
                Expr::CompoundFieldAccess { root: Box::new(Expr::Nested(within.into())), access_chain: vec![other] }
            }
        })
    }

    fn mark_call(&mut self, mut call: ast::Function) -> Expr {
        let name = call.name.to_string().to_lowercase();
        call.name = ObjectName::from(vec![Ident::with_span(call.name.span(), &name)]);
        let operands: Vec<Expr> = operands_of(&mut call).map(|operand| operand.clone()).collect();
        let cast = |to| Mark::Cast { to: CastType::Named(to), lenient: false };
        let list_total = ListTotal::named(&name, self.depth == 0);
        let mark = match (&*name, operands.len()) {
            (_, 1) if let Some(total) = list_total => Mark::OverList(total),
            ("sum", 1) => return self.mark_sum(call),
            ("avg" | "mean", 1) => {
                let renamed = |name| ast::Function { name: ObjectName::from(vec![Ident::new(name)]), ..call.clone() };
                let sum = self.mark_sum(renamed("sum"));
                return self.mark(Mark::Arithmetic(Operation::Divide), sum, Expr::Function(renamed("count")));
            }
            ("to_date", 1 | 2) => cast(ValueType::Date),
            ("to_time", 1 | 2) => cast(ValueType::Time),
            ("to_timestamp", 1 | 2) => cast(ValueType::Timestamp),
            ("power" | "pow", 2) => Mark::Power,
            ("to_json", 1) => Mark::ToJson,
            ("to_char" | "date_format", 2) => Mark::FormatDate,
            ("date_trunc" | "datetrunc", 2) => Mark::TruncateDate,
            ("now" | "current_timestamp", 0) => Mark::Now,
            ("today" | "current_date", 0) => Mark::Today,
            _ => return self.mark(Mark::Align, Expr::Function(call), null()),
        };
        let mut operands = operands.into_iter();
        self.mark(mark, operands.next().unwrap_or_else(null), operands.next().unwrap_or_else(null))
    }

    fn mark_sum(&mut self, mut call: ast::Function) -> Expr {
        for operand in operands_of(&mut call) {
            *operand = self.mark(Mark::Summand, mem::replace(operand, null()), null());
        }
        self.mark(Mark::Sum, Expr::Function(call), null())
    }

    /// Names each unnamed result as it was written, before marks can show in its name.
    fn name_results(&self, body: &mut SetExpr) {
        match body {
            SetExpr::SetOperation { left, right, .. } => {
                [left, right].into_iter().for_each(|side| self.name_results(side))
            }
            SetExpr::Select(select) => {
                let mut taken = HashSet::new();
                for item in &mut select.projection {
                    let SelectItem::UnnamedExpr(expr) = item else { continue };
                    let name = match &*expr {
                        Expr::Identifier(_) => continue,
                        Expr::CompoundIdentifier(path) => match &path[..] {
                            [table, field] if self.is_qualified(table, field) => continue,
                            path => path.iter().map(|part| &*part.value).next_back().unwrap_or_default().into(),
                        },
                        other => other.to_string(),
                    };
                    let name = weft_model::field::free_name(&name, |name| taken.contains(name));
                    taken.insert(name.clone());
                    *item = SelectItem::ExprWithAlias {
                        expr: mem::replace(expr, null()),
                        alias: Ident::with_quote('"', name),
                    };
                }
            }
            _ => {}
        }
    }
}

fn null() -> Expr {
    Expr::value(Value::Null)
}

fn operands_of(call: &mut ast::Function) -> impl Iterator<Item = &mut Expr> {
    let arguments = match &mut call.args {
        FunctionArguments::List(list) => &mut list.args[..],
        _ => &mut [],
    };
    arguments.iter_mut().filter_map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(operand)) => Some(operand),
        _ => None,
    })
}

fn binary_mark(op: &BinaryOperator) -> Option<Mark> {
    Some(match op {
        BinaryOperator::Plus => Mark::Arithmetic(Operation::Add),
        BinaryOperator::Minus => Mark::Arithmetic(Operation::Subtract),
        BinaryOperator::Multiply => Mark::Arithmetic(Operation::Multiply),
        BinaryOperator::Divide => Mark::Arithmetic(Operation::Divide),
        BinaryOperator::Modulo => Mark::Arithmetic(Operation::Remainder),
        BinaryOperator::StringConcat => Mark::Concatenate,
        BinaryOperator::Custom(_) => Mark::Reach,
        BinaryOperator::LongArrow => Mark::ReachText,
        _ => return None,
    })
}

/// Weft's type for one of SQL's. Others, such as INTERVAL, are left to DataFusion.
fn cast_type(sql: &ast::DataType) -> Option<CastType> {
    if let ast::DataType::Decimal(size) | ast::DataType::Numeric(size) | ast::DataType::Dec(size) = sql {
        let (precision, scale) = match *size {
            ExactNumberInfo::None => return Some(CastType::Named(ValueType::Decimal)),
            ExactNumberInfo::Precision(precision) => (precision, 0),
            ExactNumberInfo::PrecisionAndScale(precision, scale) => (precision, scale),
        };
        let precision = precision.clamp(1, MAX_DIGITS.into());
        return Some(CastType::Decimal(precision as u8, scale.clamp(0, precision as i64) as i8));
    }
    let spelled = sql.to_string().to_lowercase();
    Some(CastType::Named(match spelled.split(['(', ' ']).next()? {
        "text" | "varchar" | "nvarchar" | "char" | "character" | "string" => ValueType::Text,
        "integer" | "int" | "bigint" | "smallint" | "tinyint" | "int4" | "int8" => ValueType::Integer,
        "float" | "double" | "real" | "float8" => ValueType::Float,
        "boolean" | "bool" => ValueType::Boolean,
        "date" => ValueType::Date,
        "time" => ValueType::Time,
        "timestamp" if spelled.ends_with("with time zone") => ValueType::ZonedTimestamp,
        "timestamptz" => ValueType::ZonedTimestamp,
        "timestamp" | "datetime" => ValueType::Timestamp,
        "binary" | "varbinary" | "bytea" | "blob" => ValueType::Binary,
        "json" | "jsonb" => ValueType::Json,
        _ => return None,
    }))
}

impl CastType {
    pub fn resolve(self, from: &DataType) -> DataType {
        match self {
            Self::Named(to) => crate::values::cast_target(from, to),
            Self::Decimal(precision, scale) => DataType::Decimal128(precision, scale),
        }
    }
}
