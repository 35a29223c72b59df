//! Text to a syntax tree, in Weft's dialect of SQL.

use std::{any::TypeId, collections::HashSet, ops::Range};

use datafusion::{
    common::{Column, SchemaError},
    error::DataFusionError,
    sql::sqlparser::{
        ast,
        dialect::{Dialect, GenericDialect},
        keywords::Keyword,
        parser::{Parser, ParserError},
        tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer},
    },
};
use weft_model::{
    Diagnostic,
    diagnostic::{Fix, closest},
    expression::quote_name,
    field::position_of,
};

use super::{Parameters, Tables, base_state};
use crate::explain;

/// How deeply brackets and calls may nest.
const MAX_DEPTH: usize = 100;

#[derive(Debug)]
struct Weft;

macro_rules! supports {
    ($($feature:ident),* $(,)?) => {$(
        fn $feature(&self) -> bool {
            true
        }
    )*};
}

impl Dialect for Weft {
    // The parser ties some ordinary syntax to this dialect by its type.
    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '"'
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_'
    }

    /// By default, `x -> 'a' = 1` would mean `x -> ('a' = 1)`, and `'n' || 1 + 2` would mean `('n' || 1) + 2`.
    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        match parser.peek_token_ref().token {
            Token::CustomBinaryOperator(_) | Token::LongArrow => Some(Ok(50)),
            Token::StringConcat => Some(Ok(25)),
            _ => None,
        }
    }

    supports! {
        supports_dictionary_syntax,
        supports_filter_during_aggregation,
        supports_group_by_expr,
        supports_lambda_functions,
        supports_projection_trailing_commas,
        supports_select_wildcard_except,
        supports_select_wildcard_exclude,
        supports_select_wildcard_replace,
        supports_window_function_null_treatment_arg,
    }
}

pub struct Tokens<'a> {
    text: &'a str,
    tokens: Vec<TokenWithSpan>,
    /// The tokens whose case has been mended, so that mending comes to an end.
    mended: HashSet<usize>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, parameters: &Parameters) -> Result<Self, Diagnostic> {
        let mut tokens = Tokenizer::new(&Weft, text).tokenize_with_location().map_err(|error| {
            let start = offset(text, error.location);
            Diagnostic::error(error.message.to_lowercase()).in_span(start.map(|start| start..text.len()))
        })?;
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        tell_arrows_apart(&mut tokens);
        for TokenWithSpan { token, span } in &mut tokens {
            match token {
                Token::Placeholder(name) => {
                    parameters.get(&name[1..]).map_err(|problem| problem.in_span(bytes_of(text, *span)))?;
                }
                // An exponent makes it a decimal. DataFusion would take it as an unsigned integer.
                Token::Number(digits, _) if digits.parse::<u64>().is_ok_and(|n| n > i64::MAX as u64) => *digits += "e0",
                _ => {}
            }
        }
        Ok(Self { text, tokens, mended: HashSet::new() })
    }

    pub fn expression(&self) -> Result<ast::Expr, Diagnostic> {
        self.parse(|parser| parser.parse_expr())
    }

    pub fn query(&self) -> Result<Box<ast::Query>, Diagnostic> {
        let opens_query = |token: &TokenWithSpan| match &token.token {
            Token::Word(word) => matches!(word.keyword, Keyword::SELECT | Keyword::WITH | Keyword::VALUES),
            other => *other == Token::LParen,
        };
        if !self.tokens.first().is_some_and(opens_query) {
            return Err(Diagnostic::error("only a SELECT can be run here").advise("Start with SELECT or WITH."));
        }
        self.parse(|parser| parser.parse_query().inspect(|_| _ = parser.consume_token(&Token::SemiColon)))
    }

    fn parse<T>(&self, parse: impl Fn(&mut Parser) -> Result<T, ParserError>) -> Result<T, Diagnostic> {
        let mut parser =
            Parser::new(&Weft).with_recursion_limit(MAX_DEPTH).with_tokens_with_locations(self.tokens.clone());
        let parsed = parse(&mut parser).and_then(|syntax| match parser.peek_token() {
            end if end.token == Token::EOF => Ok(syntax),
            more => parser.expected("an operator or the end", more),
        });
        parsed.map_err(|error| self.syntax_error(error))
    }

    fn syntax_error(&self, error: ParserError) -> Diagnostic {
        let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error else {
            return Diagnostic::error(format!("brackets and calls nest more than {MAX_DEPTH} deep"));
        };
        let found = self.tokens.iter().find(|token| message.ends_with(&token.span.start.to_string()));
        let span = found.or(self.tokens.last()).and_then(|token| bytes_of(self.text, token.span));
        let cause = message.split(" at Line: ").next().unwrap_or_default();
        let cause = cause.replace("Expected:", "expected").replace("found: EOF", "but the text ends here");
        Diagnostic::error(cause.replace("found:", "but found"))
            .advise("Text goes in 'single quotes', and a name with spaces in \"double quotes\".")
            .in_span(span)
    }

    /// Respells a name that was not found, if exactly one name in scope matches it but for its case.
    pub fn mend_case(&mut self, error: &DataFusionError, tables: &Tables) -> bool {
        let Some((missing, in_scope)) = missing_field(error) else { return false };
        let table_of = |column: &Column| column.relation.as_ref().map(|table| table.table().to_owned());
        let table = table_of(missing).map(|table| table.to_lowercase());
        let mut candidates: Vec<&Column> = in_scope.iter().collect();
        candidates.retain(|column| table.is_none() || table_of(column).map(|table| table.to_lowercase()) == table);
        // DataFusion does not list the fields of an enclosing query, which a subquery may name with their table.
        let fields = tables.values().flat_map(|table| table.schema().fields().to_vec());
        let outer: Vec<Column> = fields.map(|field| Column::new(missing.relation.clone(), field.name())).collect();
        if candidates.is_empty() {
            candidates.extend(&outer);
        }
        candidates.sort_by_key(|column| &column.name);
        candidates.dedup_by_key(|column| &column.name);
        let Some(meant) = position_of(&missing.name, candidates.iter().map(|column| &*column.name)) else {
            return false;
        };
        let meant = candidates[meant];
        let respellings =
            [(missing.name.clone(), meant.name.clone())].into_iter().chain(table_of(missing).zip(table_of(meant)));
        let mended_before = self.mended.len();
        for (typed, meant) in respellings.filter(|(typed, meant)| typed != meant) {
            for index in self.spellings_of(&typed, missing) {
                if self.mended.insert(index) {
                    self.tokens[index].token = Token::make_word(&meant, Some('"'));
                }
            }
        }
        self.mended.len() > mended_before
    }

    /// The tokens that spell this name where the column stands, or anywhere if DataFusion lost its place.
    fn spellings_of(&self, name: &str, column: &Column) -> Vec<usize> {
        let place = column.spans().first().map(span_of);
        let is_there = |span: Span| place.is_none_or(|place| place.start <= span.start && span.end <= place.end);
        let spells = |token: &TokenWithSpan| matches!(&token.token, Token::Word(word) if word.value == name);
        (0..self.tokens.len())
            .filter(|index| spells(&self.tokens[*index]) && is_there(self.tokens[*index].span))
            .collect()
    }

    pub fn explain(&self, error: DataFusionError) -> Diagnostic {
        let Some((missing, in_scope)) = missing_field(&error) else {
            let span = error.diagnostic().and_then(|diagnostic| diagnostic.span);
            return explain::datafusion(error).in_span(span.and_then(|span| bytes_of(self.text, span_of(span))));
        };
        let token = self.spellings_of(&missing.name, missing).pop();
        let span = token.and_then(|index| bytes_of(self.text, self.tokens[index].span));
        let meant = closest(&missing.name, in_scope.iter().map(|column| &*column.name)).filter(|_| span.is_some());
        let fix = meant.map(|name| Fix::Replace(quote_name(name)));
        let mut problem = explain::datafusion(error).in_span(span);
        problem.fix = fix;
        problem
    }
}

fn missing_field(error: &DataFusionError) -> Option<(&Column, &[Column])> {
    let DataFusionError::SchemaError(error, _) = error.find_root() else { return None };
    let SchemaError::FieldNotFound { field, valid_fields } = &**error else { return None };
    Some((field, valid_fields))
}

/// `->` starts a lambda where a function takes one. Anywhere else it reaches into json.
fn tell_arrows_apart(tokens: &mut [TokenWithSpan]) {
    #[derive(Default)]
    struct Bracket {
        takes_lambda: bool,
        expects_arrow: bool,
    }

    let mut open: Vec<Bracket> = Vec::new();
    let mut after_higher_order = false;
    for TokenWithSpan { token, .. } in tokens {
        match (&*token, open.last_mut()) {
            (Token::LParen, _) => open.push(Bracket { takes_lambda: after_higher_order, expects_arrow: false }),
            (Token::LBracket | Token::LBrace, _) => open.push(Bracket::default()),
            (Token::RParen | Token::RBracket | Token::RBrace, _) => _ = open.pop(),
            (Token::Comma, Some(bracket)) => bracket.expects_arrow = bracket.takes_lambda,
            (Token::Arrow, Some(bracket)) if bracket.expects_arrow => bracket.expects_arrow = false,
            (Token::Arrow, _) => *token = Token::CustomBinaryOperator("->".into()),
            _ => {}
        }
        after_higher_order = matches!(token, Token::Word(word)
            if base_state().higher_order_functions().contains_key(&word.value.to_lowercase()));
    }
}

pub fn span_of(span: datafusion::common::Span) -> Span {
    Span::new(Location::new(span.start.line, span.start.column), Location::new(span.end.line, span.end.column))
}

pub fn bytes_of(text: &str, span: Span) -> Option<Range<usize>> {
    Some(offset(text, span.start)?..offset(text, span.end)?)
}

/// The parser counts lines and characters from 1.
fn offset(text: &str, location: Location) -> Option<usize> {
    let start: usize = text.split_inclusive('\n').take(location.line.checked_sub(1)? as usize).map(str::len).sum();
    let within: usize = text[start..].chars().take(location.column.checked_sub(1)? as usize).map(char::len_utf8).sum();
    Some(start + within)
}
