//! The SQL of a Query or Execute step. What a `${...}` gives is bound or quoted, and never becomes SQL.

use std::ops::Range;

use arrow::{array::RecordBatch, datatypes::SchemaRef};
use weft_connectors::database::{Dialect, Statement, Value};
use weft_model::{
    Diagnostic,
    expression::{Piece, pieces},
};

use super::convert::bound;
use crate::{
    execution::Context,
    expression::{Compiled, Template},
};

pub struct Script(Vec<Part>);

enum Part {
    Code(String),
    Comment(String),
    Semicolon,
    Value(Compiled),
    /// Quoted text that embeds something, which is bound as a whole.
    Text(Template),
    Name(Template),
}

impl Script {
    pub fn new(text: &str, schema: &SchemaRef, context: &Context, setting: &str) -> Result<Self, Diagnostic> {
        let embedded =
            |piece| if let Piece::Embedded(span) = piece { Some(span.start - 2..span.end + 1) } else { None };
        let scanner = Scanner { text, holes: pieces(text).into_iter().filter_map(embedded).collect(), schema, context };
        let (mut parts, mut at) = (Vec::new(), 0);
        while at < text.len() {
            let (part, end) = scanner.part_at(at).map_err(|problem| problem.in_setting(setting))?;
            match (parts.last_mut(), part) {
                (Some(Part::Code(code)), Part::Code(more)) => *code += &more,
                (_, part) => parts.push(part),
            }
            at = end;
        }
        if parts.split(|part| matches!(part, Part::Semicolon)).any(ends_transaction) {
            let problem = Diagnostic::error("a statement cannot end the run's transaction");
            return Err(problem.advise("Take it out. To commit early, draw an after link.").in_setting(setting));
        }
        Ok(Self(parts))
    }

    /// For a batch of one row. There is one statement, unless `splits` asks for them apart.
    pub fn statements(
        &self,
        row: &RecordBatch,
        dialect: &dyn Dialect,
        splits: bool,
    ) -> Result<Vec<Statement>, Diagnostic> {
        let splits = splits && self.0.iter().any(|part| matches!(part, Part::Value(_) | Part::Text(_)));
        let stretches = self.0.split(|part| splits && matches!(part, Part::Semicolon));
        let rendered =
            |template: &Template| template.render(row, String::push_str).map(|texts| texts.value(0).to_owned());
        let statement = |parts: &[Part]| {
            let mut statement = Statement::default();
            for part in parts {
                let value = match part {
                    Part::Value(value) => Some(bound(&value.evaluate(row)?, 0)?),
                    Part::Text(text) => Some(Value::Text(rendered(text)?.into())),
                    _ => None,
                };
                statement.values.extend(value);
                statement.text += &match part {
                    Part::Code(text) | Part::Comment(text) => text.clone(),
                    Part::Semicolon => ";".into(),
                    Part::Name(name) => dialect.quote(&rendered(name)?),
                    Part::Value(_) | Part::Text(_) => dialect.placeholder(statement.values.len()),
                };
            }
            Ok(statement)
        };
        stretches.filter(|parts| !parts.iter().all(Part::is_blank)).map(statement).collect()
    }

    /// For a statement that gives rows, which a driver may put within one of its own.
    pub fn without_last_semicolon(mut self) -> Self {
        let ends_block =
            self.0.iter().rev().skip_while(|part| part.is_blank()).any(|part| matches!(part, Part::Semicolon));
        while !ends_block && self.0.pop_if(|part| part.is_blank()).is_some() {}
        self
    }
}

impl Part {
    fn is_blank(&self) -> bool {
        matches!(self, Self::Comment(_) | Self::Semicolon) || matches!(self, Self::Code(code) if code.trim().is_empty())
    }
}

fn ends_transaction(statement: &[Part]) -> bool {
    let Some(Part::Code(code)) = statement.iter().find(|part| !part.is_blank()) else { return false };
    let words: Vec<String> = code.split_whitespace().take(3).map(str::to_lowercase).collect();
    words[0] == "commit" || (words[0] == "rollback" && !words.iter().any(|word| word == "to"))
}

struct Scanner<'a> {
    text: &'a str,
    /// Each `${...}`, with its marks.
    holes: Vec<Range<usize>>,
    schema: &'a SchemaRef,
    context: &'a Context,
}

impl Scanner<'_> {
    /// The part that starts here, and where it ends.
    fn part_at(&self, at: usize) -> Result<(Part, usize), Diagnostic> {
        let (text, rest) = (self.text, &self.text[at..]);
        let through = |closing: &str, from: usize| {
            rest[from..].find(closing).map_or(text.len(), |found| at + from + found + closing.len())
        };
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        if let Some(hole) = self.hole_at(at) {
            return Ok((self.value(hole.start + 2..hole.end - 1)?, hole.end));
        }
        let first = rest.chars().next().unwrap_or_default();
        let end = match first {
            ';' => return Ok((Part::Semicolon, at + 1)),
            '\'' | '"' | '`' => return self.quoted(at, first),
            '-' | '/' if rest.starts_with("--") || rest.starts_with("/*") => {
                let end = through(if first == '-' { "\n" } else { "*/" }, 2);
                return Ok((Part::Comment(text[at..end].into()), end));
            }
            '$' if !text[..at].ends_with(is_word) => {
                let length = rest[1..].find(|letter| !is_word(letter)).map_or(rest.len(), |length| length + 1);
                if rest[length..].starts_with('$') {
                    let end = through(&rest[..=length], length + 1);
                    if let Some(hole) = self.holes.iter().find(|hole| (at..end).contains(&hole.start)) {
                        let problem = Diagnostic::error("no value can be bound within a body that is quoted with `$$`");
                        return Err(problem
                            .advise("Make it a procedure, and pass the value.")
                            .in_span(Some(hole.clone())));
                    }
                    end
                } else if self.context.parameters.has_exactly(&rest[1..length]) {
                    return Ok((self.value(at..at + length)?, at + length));
                } else {
                    at + length
                }
            }
            other => at + other.len_utf8(),
        };
        Ok((Part::Code(text[at..end].into()), end))
    }

    fn hole_at(&self, at: usize) -> Option<&Range<usize>> {
        self.holes.binary_search_by_key(&at, |hole| hole.start).ok().map(|place| &self.holes[place])
    }

    /// As in any text, a parameter wins over a field of its name.
    fn value(&self, span: Range<usize>) -> Result<Part, Diagnostic> {
        let (written, parameters) = (self.text[span.clone()].trim(), &self.context.parameters);
        let expression = if parameters.has_exactly(written) { format!("${written}") } else { written.into() };
        Compiled::new(&expression, self.schema, parameters)
            .map(Part::Value)
            .map_err(|problem| pointing_at(span, problem))
    }

    fn quoted(&self, start: usize, mark: char) -> Result<(Part, usize), Diagnostic> {
        let (mut inner, mut at, mut holes) = (String::new(), start + 1, Vec::new());
        while let Some(letter) = self.text[at..].chars().next() {
            let next = self.text[at + letter.len_utf8()..].chars().next();
            if let Some(hole) = self.hole_at(at) {
                inner += &self.text[hole.clone()];
                holes.push(hole.clone());
                at = hole.end;
            } else if next == Some(mark) && (letter == mark || (letter == '\\' && mark == '"')) {
                inner.push(mark);
                at += 2;
            } else {
                at += letter.len_utf8();
                if letter == mark {
                    break;
                }
                inner.push(letter);
            }
        }
        let template = || {
            Template::new(&inner, self.schema, &self.context.parameters)
                .map_err(|problem| pointing_at(start..at, problem))
        };
        let part = match (&holes[..], mark) {
            ([], _) => Part::Code(self.text[start..at].into()),
            ([hole], '\'') if hole.len() == inner.len() => self.value(hole.start + 2..hole.end - 1)?,
            (_, '\'') => Part::Text(template()?),
            // Systems disagree on whether that ends a text, so the name might be standing within one.
            _ if self.text[..start].contains("\\'") => {
                let problem =
                    Diagnostic::error("a name cannot be computed after `\\'`").advise("Write a quote as `''`.");
                return Err(problem.in_span(Some(start..at)));
            }
            _ => Part::Name(template()?),
        };
        Ok((part, at))
    }
}

fn pointing_at(span: Range<usize>, mut problem: Diagnostic) -> Diagnostic {
    (problem.place.span, problem.fix) = (Some(span), None);
    problem
}
