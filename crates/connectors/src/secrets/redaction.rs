//! Finds secrets in text, however they are spelled.

use std::{collections::VecDeque, ops::Range};

use base64::prelude::*;
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::SecretString;
use weft_model::Diagnostic;

const MASK: &str = "***";
/// Every use of a secret renews its place, so only those that are long out of use, such as old tokens, drop out.
const MOST_KNOWN: usize = 512;
const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const LABELS: [&str; 7] = ["password", "pwd", "pass", "secret", "token", "key", "bearer"];

/// The secrets that this process has used, the latest first.
static KNOWN: Mutex<VecDeque<Spellings>> = Mutex::new(VecDeque::new());

/// The ways in which a server may echo one secret: as it is, and escaped for a URL, JSON, XML or Base64.
pub struct Spellings {
    secret: String,
    all: Vec<String>,
}

impl Spellings {
    pub fn of(secret: &str) -> Self {
        let quoted = serde_json::Value::from(secret).to_string();
        let json = &quoted[1..quoted.len() - 1];
        let escaped = utf8_percent_encode(secret, UNRESERVED).to_string();
        let ascii_json = json.encode_utf16().map(|unit| match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        });
        let mut all = vec![
            secret.into(),
            json.into(),
            json.replace('/', "\\/"),
            ascii_json.collect(),
            secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
            url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
            escaped.replace("%2F", "/"),
            escaped,
        ];
        all.extend((0..3).map(|offset| within_base64(secret, offset)).filter(|spelling| spelling.len() >= 10));
        all.retain(|spelling| !spelling.is_empty());
        all.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        all.dedup();
        Self { secret: secret.into(), all }
    }

    /// The spellings that no ordinary text holds by chance, the longest first.
    pub fn unmistakable(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(String::as_str).filter(|spelling| is_unmistakable(spelling))
    }

    fn find(&self, text: &str, found: &mut Vec<Range<usize>>) {
        for spelling in &self.all {
            let places = text.match_indices(spelling).map(|(start, _)| start..start + spelling.len());
            found.extend(places.filter(|at| is_unmistakable(spelling) || stands_as_secret(text, at)));
        }
    }
}

/// The Base64 characters that depend on the secret alone, when `offset` bytes of a group come before it.
fn within_base64(secret: &str, offset: usize) -> String {
    let bytes = [&[0; 2][..offset], secret.as_bytes()].concat();
    BASE64_STANDARD.encode(&bytes).get((offset * 4).div_ceil(3)..bytes.len() * 4 / 3).unwrap_or_default().into()
}

fn is_unmistakable(spelling: &str) -> bool {
    let least = match spelling {
        _ if spelling.bytes().all(|byte| byte.is_ascii_digit()) => 16,
        _ if spelling.chars().all(char::is_alphabetic) => 12,
        _ => 8,
    };
    spelling.len() >= least
}

/// Masking every `test` or `1` would garble a message, and give the password away. So a short secret counts only as a
/// whole word, and a plain word or number only after a label or in a URL's login.
fn stands_as_secret(text: &str, at: &Range<usize>) -> bool {
    let (before, word, after) = (&text[..at.start], &text[at.clone()], &text[at.end..]);
    if before.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric) {
        return false;
    }
    let is_plain = word.len() < 4 || word.chars().all(char::is_alphabetic) || word.chars().all(char::is_numeric);
    let label = before.trim_end_matches([' ', ':', '=', '"', '\'']).as_bytes();
    let ends_label =
        |known: &&str| label[label.len().saturating_sub(known.len())..].eq_ignore_ascii_case(known.as_bytes());
    !is_plain || LABELS.iter().any(ends_label) || (before.ends_with(':') && after.starts_with('@'))
}

/// Keeps a value, such as a token that a secret has bought, out of every later message.
pub fn conceal(value: String) -> SecretString {
    let mut known = KNOWN.lock();
    let place = known.iter().position(|known| known.secret == value);
    let spellings = place.and_then(|place| known.remove(place)).unwrap_or_else(|| Spellings::of(&value));
    known.push_front(spellings);
    known.truncate(MOST_KNOWN);
    value.into()
}

pub fn redact(text: &str) -> String {
    let mut found = Vec::new();
    KNOWN.lock().iter().for_each(|spellings| spellings.find(text, &mut found));
    found.sort_by_key(|at| at.start);
    let (mut redacted, mut copied) = (String::new(), 0);
    for at in found {
        if at.start >= copied {
            redacted.extend([&text[copied..at.start], MASK]);
        }
        copied = copied.max(at.end);
    }
    redacted + &text[copied..]
}

pub fn redact_problem(mut problem: Diagnostic) -> Diagnostic {
    problem.cause = redact(&problem.cause);
    problem.advice = problem.advice.as_deref().map(redact);
    problem.place.file = problem.place.file.as_deref().map(redact);
    problem
}
