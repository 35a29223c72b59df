//! Finds secrets in text, however they are spelled.

use std::{collections::VecDeque, ops::Range};

use base64::prelude::*;
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::SecretString;
use weft_model::Diagnostic;

const MASK: &[u8] = b"***";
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

    /// Leaves only what is safe to mask in data. A cursor may hold the key in Base64, and must come back whole.
    pub fn for_data(mut self, is_thorough: bool) -> Self {
        let encoded: Vec<String> = (0..3).map(|offset| within_base64(&self.secret, offset)).collect();
        let is_number = |spelling: &str| spelling.bytes().all(|byte| byte.is_ascii_digit());
        self.all.retain(|it| !encoded.contains(it) && (is_unmistakable(it) || (is_thorough && !is_number(it))));
        self
    }

    pub fn longest(&self) -> usize {
        self.all.first().map_or(0, String::len)
    }
}

/// The bytes with each of the secrets masked, or `None` if they hold none.
pub fn masked<'a>(text: &[u8], secrets: impl IntoIterator<Item = &'a Spellings>) -> Option<Vec<u8>> {
    let mut found = Vec::new();
    for spelling in secrets.into_iter().flat_map(|secret| &secret.all) {
        let places = memchr::memmem::find_iter(text, spelling).map(|start| start..start + spelling.len());
        found.extend(places.filter(|at| is_unmistakable(spelling) || stands_as_secret(text, at)));
    }
    found.first()?;
    found.sort_by_key(|at| at.start);
    let (mut masked, mut copied) = (Vec::new(), 0);
    for at in found {
        if at.start >= copied {
            masked.extend(text[copied..at.start].iter().chain(MASK));
        }
        copied = copied.max(at.end);
    }
    masked.extend(&text[copied..]);
    Some(masked)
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
fn stands_as_secret(text: &[u8], at: &Range<usize>) -> bool {
    let (before, word, after) = (&text[..at.start], &text[at.clone()], text.get(at.end));
    if before.last().into_iter().chain(after).any(u8::is_ascii_alphanumeric) {
        return false;
    }
    let is_plain = word.len() < 4 || word.iter().all(u8::is_ascii_alphabetic) || word.iter().all(u8::is_ascii_digit);
    let label = &before[..before.iter().rposition(|byte| !b" :=\"'".contains(byte)).map_or(0, |last| last + 1)];
    let ends_label =
        |known: &&str| label[label.len().saturating_sub(known.len())..].eq_ignore_ascii_case(known.as_bytes());
    !is_plain || LABELS.iter().any(ends_label) || (before.ends_with(b":") && after == Some(&b'@'))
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
    masked(text.as_bytes(), &*KNOWN.lock()).map_or_else(|| text.into(), |bytes| String::from_utf8_lossy(&bytes).into())
}

pub fn redact_problem(mut problem: Diagnostic) -> Diagnostic {
    problem.cause = redact(&problem.cause);
    problem.advice = problem.advice.as_deref().map(redact);
    problem.place.file = problem.place.file.as_deref().map(redact);
    problem
}
