//! The encodings that text is written in.

use encoding_rs::{EncoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use weft_model::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Charset {
    Utf8,
    Utf16 {
        big_endian: bool,
    },
    /// encoding_rs takes these two for windows-1252, as browsers do. Other programs would misread its `€`.
    Ascii,
    Latin1,
    Other(&'static Encoding),
}

impl Charset {
    pub fn named(label: &str) -> Result<Self, Diagnostic> {
        let label = label.trim().to_ascii_lowercase();
        match &*label {
            "ascii" | "us-ascii" => Ok(Self::Ascii),
            "iso-8859-1" | "iso8859-1" | "iso_8859-1" | "latin1" | "latin-1" => Ok(Self::Latin1),
            _ => Encoding::for_label_no_replacement(label.as_bytes()).map(Self::from).ok_or_else(|| {
                Diagnostic::error(format!("there is no encoding `{label}`"))
                    .advise("Use a name such as utf-8, utf-16, windows-1252, iso-8859-1 or shift_jis.")
            }),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "UTF-8",
            Self::Utf16 { .. } => "UTF-16",
            Self::Ascii => "US-ASCII",
            Self::Latin1 => "ISO-8859-1",
            Self::Other(encoding) => encoding.name(),
        }
    }

    /// UTF-16 cannot be read without its mark.
    pub fn byte_order_mark(self, wanted: bool) -> &'static str {
        if matches!(self, Self::Utf16 { .. }) || (wanted && self == Self::Utf8) { "\u{feff}" } else { "" }
    }

    /// Re-encodes the UTF-8 text from `start` on. With `references`, a character that the encoding lacks is written
    /// as XML's `&#8364;`.
    #[inline]
    pub fn encode_from(self, start: usize, out: &mut Vec<u8>, references: bool) -> Result<(), Diagnostic> {
        if self == Self::Utf8 || (!matches!(self, Self::Utf16 { .. }) && out[start..].is_ascii()) {
            return Ok(());
        }
        let utf8 = out.split_off(start);
        let mut rest = &*String::from_utf8_lossy(&utf8);
        while let Some((lacking, after)) = self.encode_until_lacking(rest, out) {
            if !references {
                return Err(Diagnostic::error(format!("{} has no character `{lacking}`", self.name()))
                    .advise("Write the file in utf-8, or replace the character first."));
            }
            out.extend_from_slice(format!("&#{};", u32::from(lacking)).as_bytes());
            rest = after;
        }
        Ok(())
    }

    pub fn holds(self, character: char) -> bool {
        self.encode_until_lacking(character.encode_utf8(&mut [0; 4]), &mut Vec::new()).is_none()
    }

    pub fn encode(self, text: &str) -> Result<Vec<u8>, Diagnostic> {
        let mut bytes = text.as_bytes().to_vec();
        self.encode_from(0, &mut bytes, false).map(|()| bytes)
    }

    pub fn decode(self, bytes: &[u8]) -> String {
        self.encoding().decode_with_bom_removal(bytes).0.into_owned()
    }

    /// The encoding that reads this charset.
    pub fn encoding(self) -> &'static Encoding {
        match self {
            Self::Utf8 => UTF_8,
            Self::Utf16 { big_endian: true } => UTF_16BE,
            Self::Utf16 { big_endian: false } => UTF_16LE,
            Self::Ascii | Self::Latin1 => encoding_rs::WINDOWS_1252,
            Self::Other(encoding) => encoding,
        }
    }

    /// Returns the first character that the encoding lacks, and the text after it.
    fn encode_until_lacking<'a>(self, text: &'a str, out: &mut Vec<u8>) -> Option<(char, &'a str)> {
        match self {
            Self::Utf8 => out.extend_from_slice(text.as_bytes()),
            Self::Utf16 { big_endian: true } => out.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
            Self::Utf16 { big_endian: false } => out.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Self::Ascii | Self::Latin1 => {
                let mut characters = text.chars();
                while let Some(character) = characters.next() {
                    match u8::try_from(character) {
                        Ok(byte) if byte.is_ascii() || self == Self::Latin1 => out.push(byte),
                        _ => return Some((character, characters.as_str())),
                    }
                }
            }
            Self::Other(encoding) => {
                let mut encoder = encoding.new_encoder();
                let start = out.len();
                out.resize(start + encoder.max_buffer_length_from_utf8_without_replacement(text.len())?, 0);
                let (result, read, written) =
                    encoder.encode_from_utf8_without_replacement(text, &mut out[start..], true);
                out.truncate(start + written);
                if let EncoderResult::Unmappable(character) = result {
                    return Some((character, &text[read..]));
                }
            }
        }
        None
    }
}

impl From<&'static Encoding> for Charset {
    fn from(encoding: &'static Encoding) -> Self {
        match encoding {
            _ if encoding == UTF_8 => Self::Utf8,
            _ if encoding == UTF_16LE || encoding == UTF_16BE => Self::Utf16 { big_endian: encoding == UTF_16BE },
            _ => Self::Other(encoding),
        }
    }
}
