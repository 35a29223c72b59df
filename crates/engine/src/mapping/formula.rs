//! A mapping's expression. Each path, and each total over a list, becomes a column, and the rest is an ordinary
//! expression on those columns.

use std::ops::Range;

use arrow::datatypes::DataType;
use weft_formats::types::TEXT;
use weft_model::{
    Diagnostic,
    diagnostic::{Fix, closest, unknown},
    expression::{Token, TokenKind, paths, quote_name, tokens},
    mapping::Loop,
};

use super::{
    nodes::{Compiler, Place},
    plan::{Node, Work},
    scope::{Reference, Scope, Slot},
};
use crate::{
    expression::Compiled,
    values::{field, schema_of},
};

const TOTALS: &[&str] = &["sum", "avg", "count", "min", "max"];

/// A stretch of the text that a column stands for.
struct Operand {
    span: Range<usize>,
    node: Node,
}

/// A call whose argument the mapping works out itself.
struct Call<'a> {
    name: String,
    whole: Range<usize>,
    argument: Range<usize>,
    tokens: &'a [Token],
}

impl Compiler<'_> {
    pub fn formula(&mut self, text: &str, place: &Place) -> Result<Node, Diagnostic> {
        let mut operands = self.operands(text, place)?;
        match &operands[..] {
            [only] if text[only.span.clone()] == *text.trim() => Ok(operands.remove(0).node),
            _ => self.compile(text, operands, place, Compiled::new),
        }
    }

    pub fn condition(&mut self, text: &str, place: &Place) -> Result<Node, Diagnostic> {
        let operands = self.operands(text, place)?;
        self.compile(text, operands, place, Compiled::condition)
    }

    fn compile(
        &self,
        text: &str,
        operands: Vec<Operand>,
        place: &Place,
        compile: CompileText,
    ) -> Result<Node, Diagnostic> {
        let (mut rewritten, mut names, mut moves, mut end) = (String::new(), Vec::<String>::new(), Vec::new(), 0);
        for Operand { span, .. } in &operands {
            let name = format!("operand {}", names.len());
            rewritten += &text[end..span.start];
            let start = rewritten.len();
            rewritten += &quote_name(&name);
            moves.push((start..rewritten.len(), span.clone()));
            names.push(name);
            end = span.end;
        }
        rewritten += &text[end..];
        let schema =
            schema_of(names.iter().zip(&operands).map(|(name, operand)| field(name, operand.node.data_type.clone())));
        let compiled = compile(&rewritten, &schema, self.parameters)
            .map_err(|problem| self.retell(problem, text, &rewritten, &moves, &place.scope))?;
        let operands = operands.into_iter().map(|operand| operand.node).collect();
        Ok(Node { data_type: compiled.data_type.clone(), work: Work::Formula { compiled, operands, schema } })
    }

    /// Tells a problem in terms of the text as it was written.
    fn retell(
        &self,
        mut problem: Diagnostic,
        text: &str,
        rewritten: &str,
        moves: &[(Range<usize>, Range<usize>)],
        scope: &Scope,
    ) -> Diagnostic {
        let back = |offset: usize| match moves.iter().rfind(|(new, _)| new.start <= offset) {
            Some((new, old)) if offset < new.end => old.start,
            Some((new, old)) => old.end + offset - new.end,
            None => offset,
        };
        let span = problem.place.span.take().map(|span| back(span.start)..back(span.end));
        if let Some(span) = span.clone().filter(|_| problem.cause.starts_with("there is no field")) {
            let (typed, known) = (weft_model::expression::unquote(&text[span]), self.scopes.names_in(scope));
            problem = unknown("source or field", &typed, known.iter().map(String::as_str));
            problem.fix =
                closest(&typed, known.iter().map(String::as_str)).map(|meant| Fix::Replace(quote_name(meant)));
        }
        let respell = |told: &mut String| {
            moves.iter().for_each(|(new, old)| *told = told.replace(&rewritten[new.clone()], &text[old.clone()]))
        };
        problem.advice.iter_mut().for_each(respell);
        if let Some(Fix::Replace(fix)) = &mut problem.fix {
            respell(fix);
        }
        problem.in_span(span)
    }

    /// In the order of the text.
    fn operands(&mut self, text: &str, place: &Place) -> Result<Vec<Operand>, Diagnostic> {
        let all = tokens(text);
        let mut calls = calls_in(text, &all).into_iter().peekable();
        let mut written = paths(text).into_iter().peekable();
        let mut operands = Vec::<Operand>::new();
        loop {
            let done = operands.last().map_or(0, |operand| operand.span.end);
            let next_path = written.peek().map_or(usize::MAX, |path| path.span().start);
            if let Some(call) = calls.next_if(|call| call.whole.start < next_path) {
                if call.whole.start >= done {
                    operands
                        .extend(self.call(&call, text, place).map_err(|problem| problem.in_span(Some(call.whole)))?);
                }
            } else if let Some(path) = written.next() {
                if path.span().start >= done {
                    let found = self.path(&path.names, place).map_err(|problem| problem.in_span(Some(path.span())))?;
                    operands.extend(
                        found.map(|(node, used)| Operand { span: path.span().start..path.spans[used - 1].end, node }),
                    );
                }
            } else {
                return Ok(operands);
            }
        }
    }

    /// The column for a path, and how many of its names that covers.
    fn path(&mut self, names: &[String], place: &Place) -> Result<Option<(Node, usize)>, Diagnostic> {
        let Some(reference) = self.scopes.resolve(Some(&place.scope), names)? else {
            return self.sibling(names, place);
        };
        let Some(owner) = reference.owner else {
            let source = &self.scopes.sources[reference.source].0;
            return Err(Diagnostic::error(format!("`{source}` has many rows, and nothing here says which")).advise(
                format!("Make a list loop over `{source}`, look it up by a key, or total it with sum() or count()."),
            ));
        };
        let within = reference.path[self.scopes.binding(owner).path.len()..].to_vec();
        let slot = self.scopes.demand(place.scope.level, owner, Slot::Own(within));
        Ok(Some((Node::new(Work::Slot(slot), self.scopes.slot_type(place.scope.level, slot)), reference.written)))
    }

    fn call(&mut self, call: &Call, text: &str, place: &Place) -> Result<Option<Operand>, Diagnostic> {
        let (scope, argument) = (&place.scope, &text[call.argument.clone()]);
        let (slot, data_type) = match &*call.name {
            "row_number" => {
                let counter = place.counter.ok_or_else(|| Diagnostic::error("the items are not numbered yet here"))?;
                (self.scopes.demand(scope.level, counter, Slot::Position), DataType::Int64)
            }
            // The other `position` finds text in text.
            "position" if call.tokens.iter().any(|token| text[token.span.clone()].eq_ignore_ascii_case("in")) => {
                return Ok(None);
            }
            "position" => {
                let looped = self.looped(argument, scope)?;
                (self.scopes.demand(scope.level, looped, Slot::Position), DataType::Int64)
            }
            "key" => {
                let looped = self.looped(argument, scope)?;
                (self.scopes.demand_key(scope.level, looped), TEXT)
            }
            _ => return self.total(call, text, place),
        };
        Ok(Some(Operand { span: call.whole.clone(), node: Node::new(Work::Slot(slot), data_type) }))
    }

    /// The level that loops over a path, or the innermost one.
    fn looped(&self, path: &str, scope: &Scope) -> Result<usize, Diagnostic> {
        let found = match path.trim() {
            "" => scope.visible.last().copied(),
            path => {
                let reference = self.reference(path, Some(scope))?;
                reference.owner.filter(|owner| self.scopes.binding(*owner).path == reference.path)
            }
        };
        found.ok_or_else(|| {
            Diagnostic::error("no list here loops over this")
                .advise("Name a source or list that an enclosing list loops over.")
        })
    }

    /// The argument of `sum` and its like, as a list: its value for each item of the deepest list that it names.
    fn total(&mut self, call: &Call, text: &str, place: &Place) -> Result<Option<Operand>, Diagnostic> {
        let spelled = |token: &Token| text[token.span.clone()].to_lowercase();
        // Such an argument says for itself what it does with the list.
        if call.tokens.iter().any(|token| {
            spelled(token) == "[" || (token.kind == TokenKind::Function && spelled(token).starts_with("array_"))
        }) {
            return Ok(None);
        }
        let distinct = call.tokens.first().filter(|token| spelled(token) == "distinct");
        let start = distinct.map_or(call.argument.start, |token| token.span.end);
        let argument = &text[start..call.argument.end];
        let mut references = Vec::new();
        for path in paths(argument) {
            match self.scopes.resolve(Some(&place.scope), &path.names)? {
                Some(reference) => references.push(reference),
                None if place.has_sibling(&path.names[0]) => return Ok(None),
                None => {}
            }
        }
        let (mut ops, mut inner) = (Vec::new(), Place { counter: None, siblings: &[], ..place.clone() });
        if argument.trim() == "*" {
            self.enter_members(&mut inner.scope, &mut ops)?;
        }
        references
            .sort_by_key(|reference| (reference.owner.is_some(), std::cmp::Reverse(reference.lists.last().copied())));
        if let Some(each) =
            references.iter().find_map(|reference| self.implied_loop(reference, place).transpose()).transpose()?
        {
            self.enter(&each, &mut inner, &mut ops, None)?;
        }
        let value =
            self.formula(if argument.trim() == "*" { "true" } else { argument }, &inner).map_err(|mut problem| {
                problem.place.span = problem.place.span.take().map(|span| start + span.start..start + span.end);
                problem
            })?;
        let mut node = Node::list(ops, value);
        if distinct.is_some() {
            node = self.apply("array_distinct(value)", node)?;
        }
        Ok(Some(Operand { span: call.argument.clone(), node }))
    }

    /// The loop that a total over this path stands for, if the path has more than one value here.
    fn implied_loop(&self, reference: &Reference, place: &Place) -> Result<Option<Loop>, Diagnostic> {
        let deepest = reference.lists.last().copied().unwrap_or(0);
        let over = |end: usize| Loop {
            over: self.scopes.spell(reference.source, &reference.path[..end]).as_str().into(),
            ..Loop::default()
        };
        let Some(owner) = reference.owner else {
            let is_over_source =
                |each: &&Loop| self.reference(&each.over, None).is_ok_and(|other| other.source == reference.source);
            return match place.sibling_loops().into_iter().filter(|each| !each.link.is_empty()).find(is_over_source) {
                Some(each) => Ok(Some(Loop { over: each.over.clone(), link: each.link.clone(), ..Loop::default() })),
                None if place.scope.visible.is_empty() => Ok(Some(over(deepest))),
                None => Err(Diagnostic::error(format!(
                    "nothing links `{}` to this item",
                    self.scopes.sources[reference.source].0
                ))
                .advise("Add a list over it, with a link, beside this field.")),
            };
        };
        let bound = self.scopes.binding(owner).path.len();
        let is_grouped = place.scope.group.as_ref().is_some_and(|group| group.grouped.contains(&owner));
        Ok((deepest > bound || is_grouped).then(|| over(deepest.max(bound))))
    }

    /// An expression on one column, which it knows as `value`.
    pub fn apply(&self, text: &str, value: Node) -> Result<Node, Diagnostic> {
        let schema = schema_of([field("value", value.data_type.clone())]);
        let compiled = Compiled::new(text, &schema, self.parameters)?;
        Ok(Node {
            data_type: compiled.data_type.clone(),
            work: Work::Formula { compiled, operands: vec![value], schema },
        })
    }

    /// A setting that must be nothing but a path into a source.
    pub fn reference(&self, text: &str, scope: Option<&Scope>) -> Result<Reference, Diagnostic> {
        let path = paths(text).into_iter().find(|path| text[path.span()] == *text.trim());
        let path =
            path.ok_or_else(|| Diagnostic::error("this must be a source or a path in one, such as `orders.lines`"))?;
        let sources = self.scopes.sources.iter().map(|(name, _)| &**name);
        let reference =
            self.scopes.resolve(scope, &path.names)?.ok_or_else(|| unknown("source", &path.names[0], sources))?;
        if reference.written < path.names.len() {
            let problem = Diagnostic::error(format!(
                "`{}` has no known fields to loop over",
                self.scopes.spell(reference.source, &reference.path)
            ));
            return Err(problem.advise("Give the source a structure, or a name pattern."));
        }
        Ok(reference)
    }
}

type CompileText =
    fn(&str, &arrow::datatypes::SchemaRef, &crate::expression::Parameters) -> Result<Compiled, Diagnostic>;

fn calls_in<'a>(text: &str, all: &'a [Token]) -> Vec<Call<'a>> {
    let call_at = |index: usize| {
        let name = text[all[index].span.clone()].to_lowercase();
        if all[index].kind != TokenKind::Function
            || !(TOTALS.contains(&&*name) || ["row_number", "position", "key"].contains(&&*name))
        {
            return None;
        }
        let mut depth = 0;
        let length = all[index + 1..].iter().position(|token| {
            depth += i32::from(&text[token.span.clone()] == "(") - i32::from(&text[token.span.clone()] == ")");
            depth == 0
        })?;
        let (open, close) = (&all[index + 1], &all[index + 1 + length]);
        let tokens = all.get(index + 2..index + 1 + length)?;
        Some(Call {
            name,
            whole: all[index].span.start..close.span.end,
            argument: open.span.end..close.span.start,
            tokens,
        })
    };
    (0..all.len()).filter_map(call_at).collect()
}
