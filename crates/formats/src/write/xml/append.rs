//! Adds rows to the end of a document's root element.

use std::io::BufReader;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use quick_xml::{Reader, events::Event};
use weft_model::Diagnostic;

use super::Document;
use crate::write::{Existing, Sink, charset::Charset, existing::cannot_append, text::Frame};

/// What an existing document is like.
pub(super) struct Old {
    pub charset: Charset,
    /// Without its prefix, as is `last_child`.
    pub root: String,
    pub last_child: Option<String>,
    /// What stands between the angle brackets of the root's start tag.
    start_tag: String,
}

fn malformed(error: impl std::fmt::Display) -> Diagnostic {
    cannot_append(format!("it is not well-formed XML: {error}"))
}

pub(super) fn survey(existing: &Existing) -> Result<Old, Diagnostic> {
    let head = existing.head()?;
    let declared = match Reader::from_str(&String::from_utf8_lossy(&head)).read_event() {
        Ok(Event::Decl(declaration)) => declaration.encoding().and_then(Result::ok).map(|label| Charset::named(&label)),
        _ => None,
    };
    let charset =
        Encoding::for_bom(&head).map(|(marked, _)| Ok(marked.into())).or(declared).unwrap_or(Ok(Charset::Utf8))?;
    let text = DecodeReaderBytesBuilder::new().encoding(Some(charset.encoding())).build(existing.read_from(0)?);
    let mut reader = Reader::from_reader(BufReader::new(text));
    reader.config_mut().expand_empty_elements = true;
    let mut old = Old { charset, root: String::new(), last_child: None, start_tag: String::new() };
    let (mut buffer, mut depth) = (Vec::new(), 0_usize);
    loop {
        match reader.read_event_into(&mut buffer).map_err(malformed)? {
            Event::Start(tag) => {
                match depth {
                    0 => (old.root, old.start_tag) = (tag.local_name().as_ref().to_owned(), tag.to_string()),
                    1 => old.last_child = Some(tag.local_name().as_ref().to_owned()),
                    _ => {}
                }
                depth += 1;
            }
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Eof if depth > 0 || old.root.is_empty() => return Err(malformed("it ends too early")),
            Event::Eof => return Ok(old),
            _ => {}
        }
        buffer.clear();
    }
}

impl Old {
    /// Copies the document without its root's end tag. `own_tag` is how a new root would start.
    pub fn reopen(
        &self,
        document: &Document,
        own_tag: &str,
        file: &Existing,
        sink: &mut Sink,
    ) -> Result<Frame, Diagnostic> {
        if document.nesting.path.len() != 1 || document.nesting.has_outer_fields() {
            return Err(cannot_append("the rows are not simply the children of its root"));
        }
        if self.root != document.root {
            return Err(cannot_append(format!("its root is `{}` and not `{}`", self.root, document.root)));
        }

        if let Some(lacking) = own_tag.split(' ').skip(1).find(|declaration| !self.start_tag.contains(declaration)) {
            return Err(cannot_append(format!("its root lacks {lacking}")));
        }
        let name = self.start_tag.split_whitespace().next().unwrap_or_default();
        let end_tag = format!("</{name}>");
        let tail = self.charset.decode(&file.tail()?);
        let (kept, before) = match (tail.trim_end().strip_suffix(&end_tag), tail.trim_end().strip_suffix("/>")) {
            (Some(inside), _) => (inside.trim_end(), ""),
            (_, Some(start_tag)) => (start_tag, ">"),
            _ => return Err(cannot_append("something follows its root element")),
        };
        file.copy(file.length - self.charset.encode(&tail[kept.len()..])?.len() as u64, sink)?;
        Ok(Frame { before: before.into(), after: format!("\n{end_tag}\n"), ..Frame::default() })
    }
}
