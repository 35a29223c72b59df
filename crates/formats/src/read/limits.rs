//! The limits of reading. Each is far above real use, and its refusal names it.

use weft_model::Diagnostic;

/// Objects, lists or elements within each other.
pub const DEPTH: usize = 256;
/// The bytes of text in one record, or in a document that has no list to be cut at.
pub const RECORD_BYTES: usize = 256 << 20;
/// What XML entities may expand to, beyond ten times the text that refers to them.
pub const ENTITY_BYTES: usize = 1 << 20;
/// XML namespace declarations in scope at once.
pub const NAMESPACES: usize = 1000;
/// A compressed file may always unpack to this size.
pub const UNPACKED_BYTES: u64 = 1 << 30;
/// Beyond [`UNPACKED_BYTES`], it may unpack to this many times its own size.
pub const UNPACKED_RATIO: u64 = 500;
/// The bytes of text in one sheet, where many cells may share one string.
pub const SHEET_BYTES: u64 = 4 << 30;

pub(super) fn sheet_too_large() -> Diagnostic {
    Diagnostic::error(format!("the sheet's text is larger than the limit of {} GiB", SHEET_BYTES >> 30))
        .advise("Read it a range at a time.")
}

pub(super) fn too_deep() -> Diagnostic {
    Diagnostic::error(format!("the nesting is deeper than the limit of {DEPTH} levels"))
        .advise("Check that the file is what you meant to read.")
}

pub(super) fn too_many_namespaces() -> Diagnostic {
    Diagnostic::error(format!("more namespaces are declared here than the limit of {NAMESPACES}"))
        .advise("Remove those that are not used.")
}

pub(super) fn record_too_large() -> Diagnostic {
    Diagnostic::error(format!("the record that starts here is larger than the limit of {} MiB", RECORD_BYTES >> 20))
        .advise("Look for a quote that is never closed, or set the record path to the list that holds the rows.")
}

pub(super) fn entities_too_large() -> Diagnostic {
    Diagnostic::error(format!("entities expand beyond the limit of {} MiB and ten times the text", ENTITY_BYTES >> 20))
        .advise("Write their text out in the document.")
}

pub(super) fn check_unpacked(unpacked: u64, packed: u64) -> Result<(), Diagnostic> {
    if unpacked <= UNPACKED_BYTES.max(packed.saturating_mul(UNPACKED_RATIO)) {
        return Ok(());
    }
    let limit = format!("{} GiB and {UNPACKED_RATIO} times its own size", UNPACKED_BYTES >> 30);
    Err(Diagnostic::error(format!("the file unpacks beyond the limit of {limit}"))
        .advise("If you trust the file, unpack it first."))
}
