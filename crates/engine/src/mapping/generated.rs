//! Generated keys: UUIDs made from what was read, and from where an item stands in it.
//!
//! So the same files give the same keys, and any other files give other keys, with no counter to keep between runs.

use std::{fmt::Write, io, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, AsArray, StringBuilder},
    datatypes::Int64Type,
};
use sha2::{Digest, Sha256};
use weft_formats::read::SourceFile;
use weft_model::Diagnostic;

use super::scope::Binding;

/// One for each source.
pub type Seeds = Vec<[u8; 32]>;

/// From the names and contents of the files.
pub fn seed_of_files(files: &[SourceFile]) -> Result<[u8; 32], Diagnostic> {
    let mut digest = Sha256::new();
    for file in files {
        digest.update(file.name.rsplit(['/', '\\']).next().unwrap_or_default());
        let mut add_content = || {
            let mut content = io::BufReader::with_capacity(1 << 16, file.open()?);
            loop {
                let length = io::BufRead::fill_buf(&mut content).inspect(|bytes| digest.update(bytes))?.len();
                if length == 0 {
                    return Ok(());
                }
                io::BufRead::consume(&mut content, length);
            }
        };
        add_content().map_err(|error: io::Error| {
            Diagnostic::error(format!("the file could not be read: {error}")).in_file(&file.name)
        })?;
    }
    Ok(digest.finalize().into())
}

/// For rows that come from no file.
pub fn seed_of_text(text: &str) -> [u8; 32] {
    Sha256::digest(text).into()
}

/// `holders` are the keys of the items that hold these, if any do.
pub fn keys_for(binding: &Binding, seeds: &Seeds, holders: Option<&ArrayRef>, positions: &ArrayRef) -> ArrayRef {
    let list = Sha256::new().chain_update(seeds[binding.source]).chain_update(binding.path.join("\0")).finalize();
    let mut keys = StringBuilder::with_capacity(positions.len(), positions.len() * 36);
    for (row, position) in positions.as_primitive::<Int64Type>().values().iter().enumerate() {
        let holder = holders.map_or("", |holders| holders.as_string::<i32>().value(row));
        let digest = Sha256::new()
            .chain_update(&list[..11])
            .chain_update(holder)
            .chain_update(position.to_le_bytes())
            .finalize();
        let bits = digest[..16].iter().fold(0, |bits: u128, byte| bits << 8 | u128::from(*byte));
        // Version 8, which is for UUIDs made in a way of one's own.
        let bits = bits & !(0xF << 76 | 0x3 << 62) | 0x8 << 76 | 0x2 << 62;
        let part = |shift: u32, digits: u32| (bits >> shift) as u64 & ((1 << (4 * digits)) - 1);
        let _ = write!(
            keys,
            "{:08x}-{:04x}-{:04x}-{:04x}-{:012x}",
            part(96, 8),
            part(80, 4),
            part(64, 4),
            part(48, 4),
            part(0, 12)
        );
        keys.append_value("");
    }
    Arc::new(keys.finish())
}
