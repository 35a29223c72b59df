//! The spelling of expressions: their tokens, quoting, and `${...}` in text. What they mean is the engine's business.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A field or table, bare or in double quotes.
    Name,
    Function,
    Keyword,
    /// `$name`
    Parameter,
    Text,
    Number,
    Symbol,
    Comment,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Range<usize>,
}

/// Words that need quotes to be a field's name.
const KEYWORDS: &[&str] = &[
    "all",
    "and",
    "as",
    "asc",
    "between",
    "by",
    "case",
    "cast",
    "cross",
    "desc",
    "distinct",
    "else",
    "end",
    "except",
    "exists",
    "false",
    "from",
    "full",
    "group",
    "having",
    "ilike",
    "in",
    "inner",
    "intersect",
    "interval",
    "is",
    "join",
    "left",
    "like",
    "limit",
    "not",
    "null",
    "offset",
    "on",
    "or",
    "order",
    "outer",
    "over",
    "partition",
    "right",
    "select",
    "then",
    "true",
    "try_cast",
    "union",
    "using",
    "when",
    "where",
    "with",
];

const PAIRS: &[&str] = &["->>", "->", "<>", "!=", "<=", ">=", "||", "::"];

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_keyword(word: &str) -> bool {
    KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(word))
}

/// Splits any text, also a half-typed one. Only white space lies between tokens.
pub fn tokens(text: &str) -> Vec<Token> {
    let mut found = Vec::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let run =
            |skip: usize, holds: fn(char) -> bool| rest[skip..].find(|c| !holds(c)).map_or(rest.len(), |n| n + skip);
        let (kind, length) = match first {
            _ if first.is_whitespace() => {
                start += first.len_utf8();
                continue;
            }
            '\'' => (TokenKind::Text, quoted_length(rest)),
            '"' => (TokenKind::Name, quoted_length(rest)),
            '$' => (TokenKind::Parameter, run(1, is_word)),
            '0'..='9' => (TokenKind::Number, run(0, |c| c.is_ascii_alphanumeric() || c == '.')),
            '-' if rest.starts_with("--") => (TokenKind::Comment, run(0, |c| c != '\n')),
            '/' if rest.starts_with("/*") => (TokenKind::Comment, rest.find("*/").map_or(rest.len(), |end| end + 2)),
            _ if is_word(first) => {
                let (word, after) = rest.split_at(run(0, is_word));
                let kind = match (is_keyword(word), after.trim_start().starts_with('(')) {
                    (true, _) => TokenKind::Keyword,
                    (false, true) => TokenKind::Function,
                    (false, false) => TokenKind::Name,
                };
                (kind, word.len())
            }
            _ => {
                (TokenKind::Symbol, PAIRS.iter().find(|p| rest.starts_with(**p)).map_or(first.len_utf8(), |p| p.len()))
            }
        };
        found.push(Token { kind, span: start..start + length });
        start += length;
    }
    found
}

/// The length of the quoted text at the start, in which a doubled quote stands for itself.
fn quoted_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut at = 1;
    while at < bytes.len() {
        match (bytes[at] == bytes[0], bytes.get(at + 1) == Some(&bytes[0])) {
            (true, true) => at += 2,
            (true, false) => return at + 1,
            (false, _) => at += 1,
        }
    }
    bytes.len()
}

/// What a name or text token says, without its quotes.
pub fn unquote(token: &str) -> String {
    for quote in ["\"", "'"] {
        if let Some(inner) = token.strip_prefix(quote) {
            return inner.strip_suffix(quote).unwrap_or(inner).replace(&quote.repeat(2), quote);
        }
    }
    token.into()
}

/// A field's name as an expression.
pub fn quote_name(name: &str) -> String {
    let is_bare = name.starts_with(|c: char| c.is_alphabetic() || c == '_') && name.chars().all(is_word);
    if is_bare && !is_keyword(name) { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// Text as an expression.
pub fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// Text as a text setting that embeds no expression.
pub fn literal(text: &str) -> String {
    text.replace("${", "${'${'}")
}

/// Names joined by full stops, such as `orders.lines.sku`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrittenPath {
    /// Without their quotes.
    pub names: Vec<String>,
    pub spans: Vec<Range<usize>>,
}

impl WrittenPath {
    pub fn span(&self) -> Range<usize> {
        self.spans[0].start..self.spans[self.spans.len() - 1].end
    }
}

/// The paths in an expression, in order. Names of types, units and lambda parameters are passed over.
pub fn paths(text: &str) -> Vec<WrittenPath> {
    let all = tokens(text);
    let spelled = |index: usize| all.get(index).map_or("", |token| &text[token.span.clone()]);
    let is = |index: usize, word: &str| spelled(index).eq_ignore_ascii_case(word);
    // `name ->` starts a lambda after a comma, unless a key follows as in `x -> 'key'`.
    let starts_lambda = |index: usize| {
        is(index.wrapping_sub(1), ",")
            && is(index + 1, "->")
            && (index + 2..all.len()).any(|later| is(later, spelled(index)))
    };
    let parameters: Vec<&str> = (0..all.len()).filter(|index| starts_lambda(*index)).map(spelled).collect();
    let starts_path = |index: &usize| {
        let before = index.wrapping_sub(1);
        let is_unit = is(before, "(") && is(before.wrapping_sub(1), "extract");
        let is_type = is(before, "as") || is(before, "::") || spelled(index + 1).starts_with('\'');
        all[*index].kind == TokenKind::Name
            && !is(before, ".")
            && !is(index + 1, ":")
            && !is_unit
            && !is_type
            && !parameters.contains(&spelled(*index))
    };
    let path_at = |start: usize| {
        let is_name = |index: usize| {
            all.get(index).is_some_and(|token| matches!(token.kind, TokenKind::Name | TokenKind::Keyword))
        };
        let parts: Vec<usize> = (start..)
            .step_by(2)
            .take_while(|index| *index == start || (is(index - 1, ".") && is_name(*index)))
            .collect();
        WrittenPath {
            names: parts.iter().map(|index| unquote(spelled(*index))).collect(),
            spans: parts.iter().map(|index| all[*index].span.clone()).collect(),
        }
    };
    (0..all.len()).filter(starts_path).map(path_at).collect()
}

/// A stretch of a text setting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Plain(Range<usize>),
    /// What stands between `${` and `}`.
    Embedded(Range<usize>),
}

/// Splits a text setting at its `${...}`. One that is never closed stays plain.
pub fn pieces(text: &str) -> Vec<Piece> {
    let mut found = Vec::new();
    let mut start = 0;
    while let Some(open) = text[start..].find("${").map(|at| start + at) {
        let inner = &text[open + 2..];
        let mut depth = 0;
        let close = tokens(inner).into_iter().find(|token| {
            match &inner[token.span.clone()] {
                "{" => depth += 1,
                "}" => depth -= 1,
                _ => {}
            }
            depth < 0
        });
        let Some(close) = close.map(|token| open + 2 + token.span.start) else { break };
        found.extend([Piece::Plain(start..open), Piece::Embedded(open + 2..close)]);
        start = close + 1;
    }
    found.push(Piece::Plain(start..text.len()));
    found.retain(|piece| !matches!(piece, Piece::Plain(span) if span.is_empty()));
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_cover_half_typed_text() {
        let text = r#"upper("a""b") <> 'it''s' AND $é > 1.5 -- why
        'open"#;
        let spelled: Vec<&str> = tokens(text).into_iter().map(|token| &text[token.span]).collect();
        assert_eq!(
            spelled,
            ["upper", "(", r#""a""b""#, ")", "<>", "'it''s'", "AND", "$é", ">", "1.5", "-- why", "'open"]
        );
    }

    #[test]
    fn quoting_round_trips() {
        for name in ["plain", "order", "two words", "a\"b", "1st", "Köln"] {
            assert_eq!(unquote(&quote_name(name)), name);
        }
        assert_eq!(quote_name("order"), "\"order\"");
    }

    #[test]
    fn a_brace_in_quotes_does_not_close_an_expression() {
        assert_eq!(pieces("a${'}'}b${"), [Piece::Plain(0..1), Piece::Embedded(3..6), Piece::Plain(7..10)]);
    }
}
