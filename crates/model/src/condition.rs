//! A condition as a list of simple rules, which the designer shows in place of its SQL.

use crate::{
    Type,
    expression::{TokenKind, quote_name, quote_text, tokens, unquote},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Is,
    IsNot,
    Above,
    AtLeast,
    Below,
    AtMost,
    Contains,
    StartsWith,
    EndsWith,
    Missing,
    Present,
}

/// How a test is written.
enum Spelling {
    Between(&'static str),
    Call(&'static str),
    After(&'static str),
}

impl Test {
    const ALL: [Self; 11] = [
        Self::Is,
        Self::IsNot,
        Self::Above,
        Self::AtLeast,
        Self::Below,
        Self::AtMost,
        Self::Contains,
        Self::StartsWith,
        Self::EndsWith,
        Self::Missing,
        Self::Present,
    ];

    /// The tests that make sense for a field of this type.
    pub fn for_type(kind: Type) -> Vec<Self> {
        let suits = |test: &Self| match test.spelling() {
            Spelling::After(_) => true,
            Spelling::Call(_) => kind == Type::Text,
            Spelling::Between("=" | "<>") => !kind.is_nested(),
            Spelling::Between(_) => kind.is_number() || is_moment(kind),
        };
        Self::ALL.into_iter().filter(suits).collect()
    }

    pub fn label(self, kind: Type) -> &'static str {
        match (self, is_moment(kind)) {
            (Self::Is, _) => "is",
            (Self::IsNot, _) => "is not",
            (Self::Above, false) => "is above",
            (Self::Above, true) => "is after",
            (Self::AtLeast, false) => "is at least",
            (Self::AtLeast, true) => "is from",
            (Self::Below, false) => "is below",
            (Self::Below, true) => "is before",
            (Self::AtMost, false) => "is at most",
            (Self::AtMost, true) => "is up to",
            (Self::Contains, _) => "contains",
            (Self::StartsWith, _) => "starts with",
            (Self::EndsWith, _) => "ends with",
            (Self::Missing, _) => "is null",
            (Self::Present, _) => "has a value",
        }
    }

    pub fn takes_value(self) -> bool {
        !matches!(self.spelling(), Spelling::After(_))
    }

    fn spelling(self) -> Spelling {
        match self {
            Self::Is => Spelling::Between("="),
            Self::IsNot => Spelling::Between("<>"),
            Self::Above => Spelling::Between(">"),
            Self::AtLeast => Spelling::Between(">="),
            Self::Below => Spelling::Between("<"),
            Self::AtMost => Spelling::Between("<="),
            Self::Contains => Spelling::Call("contains"),
            Self::StartsWith => Spelling::Call("starts_with"),
            Self::EndsWith => Spelling::Call("ends_with"),
            Self::Missing => Spelling::After("IS NULL"),
            Self::Present => Spelling::After("IS NOT NULL"),
        }
    }
}

fn is_moment(kind: Type) -> bool {
    matches!(kind, Type::Date | Type::Time | Type::Timestamp | Type::ZonedTimestamp)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// The names that lead to the field, as `lines` in `lines.quantity`.
    pub within: Vec<String>,
    pub field: String,
    pub test: Test,
    /// A literal or a `$parameter`, as SQL.
    value: String,
}

/// The condition that a field lies within a range, which may be a single value.
pub fn within(field: &str, kind: Type, least: &str, greatest: &str) -> String {
    let rule = |test, value| {
        let mut rule = Rule { test, ..Rule::on(field, kind) };
        rule.set_value(value, kind, &[]);
        rule.spelled()
    };
    if least == greatest {
        rule(Test::Is, least)
    } else {
        format!("{} AND {}", rule(Test::AtLeast, least), rule(Test::AtMost, greatest))
    }
}

impl Rule {
    /// A rule that is valid as it stands, for the user to refine.
    pub fn on(field: &str, kind: Type) -> Self {
        let test = if kind.is_nested() || is_moment(kind) { Test::Present } else { Test::Is };
        let mut rule = Self { within: Vec::new(), field: field.into(), test, value: String::new() };
        rule.set_value(if kind == Type::Boolean { "true" } else { "" }, kind, &[]);
        rule
    }

    /// The value as one would type it.
    pub fn value(&self) -> String {
        self.value.find('\'').map_or_else(|| self.value.clone(), |quote| unquote(&self.value[quote..]))
    }

    pub fn compares_parameter(&self) -> bool {
        self.value.starts_with('$')
    }

    /// Spells what was typed so that it compares with a field of this type. Whatever else it is, it stays text.
    pub fn set_value(&mut self, typed: &str, kind: Type, parameters: &[&str]) {
        let bare = typed.trim();
        self.value = match kind {
            _ if bare.strip_prefix('$').is_some_and(|name| parameters.contains(&name)) => bare.into(),
            _ if kind.is_number() && bare.is_empty() => "0".into(),
            _ if kind.is_number() && is_number(bare) => bare.into(),
            Type::Boolean if is_boolean(bare) => bare.to_lowercase(),
            Type::Date => format!("DATE {}", quote_text(bare)),
            Type::Time => format!("TIME {}", quote_text(bare)),
            Type::Timestamp | Type::ZonedTimestamp => format!("TIMESTAMP {}", quote_text(bare)),
            _ => quote_text(typed),
        };
    }

    fn spelled(&self) -> String {
        let field = self.within.iter().chain([&self.field]).map(|name| quote_name(name)).collect::<Vec<_>>().join(".");
        let value = if self.value.is_empty() { "''" } else { &self.value };
        match self.test.spelling() {
            Spelling::Between(operator) => format!("{field} {operator} {value}"),
            Spelling::Call(function) => format!("{function}({field}, {value})"),
            Spelling::After(words) => format!("{field} {words}"),
        }
    }

    fn parse(words: &[(TokenKind, &str)]) -> Option<Self> {
        let (mut words, mut within) = (words.to_vec(), Vec::new());
        let start = if words.get(1).is_some_and(|(_, word)| *word == "(") { 2 } else { 0 };
        while let [(TokenKind::Name, holder), (_, "."), ..] = words[start..] {
            within.push(unquote(holder));
            words.drain(start..start + 2);
        }
        Test::ALL.into_iter().find_map(|test| {
            let (field, value) = match (test.spelling(), &words[..]) {
                (Spelling::Between(wanted), [(TokenKind::Name, field), (_, operator), value @ ..])
                    if operator.replace("!=", "<>") == wanted =>
                {
                    (field, literal(value)?)
                }
                (
                    Spelling::Call(wanted),
                    [(_, function), (_, "("), (TokenKind::Name, field), (_, ","), value @ .., (_, ")")],
                ) if function.eq_ignore_ascii_case(wanted) => (field, literal(value)?),
                (Spelling::After(wanted), [(TokenKind::Name, field), rest @ ..])
                    if rest.iter().map(|(_, word)| word.to_uppercase()).eq(wanted.split(' ')) =>
                {
                    (field, String::new())
                }
                _ => return None,
            };
            Some(Self { within: within.clone(), field: unquote(field), test, value })
        })
    }
}

fn is_number(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    digits.starts_with(|c: char| c.is_ascii_digit()) && digits.replacen('.', "", 1).chars().all(|c| c.is_ascii_digit())
}

fn is_boolean(text: &str) -> bool {
    text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")
}

fn literal(words: &[(TokenKind, &str)]) -> Option<String> {
    let is_closed = |text: &str| quote_text(&unquote(text)) == text;
    match words {
        [(TokenKind::Number | TokenKind::Parameter, word)] => Some((*word).into()),
        [(TokenKind::Text, text)] if is_closed(text) => Some((*text).into()),
        [(TokenKind::Keyword, word)] if is_boolean(word) => Some((*word).into()),
        [(_, "-"), (TokenKind::Number, number)] => Some(format!("-{number}")),
        [(_, kind), (TokenKind::Text, text)]
            if ["DATE", "TIME", "TIMESTAMP"].contains(&&*kind.to_uppercase()) && is_closed(text) =>
        {
            Some(format!("{kind} {text}"))
        }
        _ => None,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    /// One true rule is enough. Otherwise all must be true.
    pub any: bool,
    pub rules: Vec<Rule>,
}

impl Rules {
    /// `None` if the condition says more than rules can.
    pub fn parse(text: &str) -> Option<Self> {
        let words: Vec<_> = tokens(text).into_iter().map(|token| (token.kind, &text[token.span])).collect();
        if words.is_empty() {
            return Some(Self::default());
        }
        let any = words.iter().any(|(_, word)| word.eq_ignore_ascii_case("or"));
        let parts = words.split(|(_, word)| word.eq_ignore_ascii_case(if any { "or" } else { "and" }));
        Some(Self { any, rules: parts.map(Rule::parse).collect::<Option<_>>()? })
    }

    pub fn spelled(&self) -> String {
        let rules: Vec<String> = self.rules.iter().map(Rule::spelled).collect();
        rules.join(if self.any { "\nOR " } else { "\nAND " })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_spell_what_they_read() {
        for text in [
            "status <> 'it''s'\nAND total > $minimum\nAND \"due on\" <= DATE '2026-01-31'",
            "contains(name, 'or')\nOR name IS NOT NULL\nOR total = -1.5",
            "orders.lines.n > 0\nAND contains(orders.\"@id\", 'a')",
        ] {
            assert_eq!(Rules::parse(text).unwrap().spelled(), text);
        }
    }

    #[test]
    fn a_condition_that_says_more_is_left_as_it_is() {
        for text in ["a = 1 AND b = 2 OR c = 3", "a = b", "a = 1 -- why", "a + 1 > 2", "a = 'open", "a = 1 AND"] {
            assert_eq!(Rules::parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_typed_value_never_becomes_sql() {
        let spelled = |typed, kind| {
            let mut rule = Rule::on("a", kind);
            rule.set_value(typed, kind, &["minimum"]);
            assert_eq!(rule.value(), typed);
            rule.spelled()
        };
        assert_eq!(spelled("007", Type::Text), "a = '007'");
        assert_eq!(spelled("x' OR 'y", Type::Text), "a = 'x'' OR ''y'");
        assert_eq!(spelled("1 OR true", Type::Integer), "a = '1 OR true'");
        assert_eq!(spelled("-2.5", Type::Decimal), "a = -2.5");
        assert_eq!(spelled("$minimum", Type::Integer), "a = $minimum");
        assert_eq!(spelled("$5", Type::Text), "a = '$5'");
    }
}
