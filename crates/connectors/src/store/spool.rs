//! What has been fetched lately, in one temporary file that has no name and never outgrows its limit.
//!
//! It is a ring. An address counts all the bytes ever put in it, and so tells whether they have been overwritten.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use parking_lot::Mutex;

const CAPACITY: u64 = 512 << 20;

static FILE: Mutex<Option<File>> = Mutex::new(None);
/// It changes only while the file is locked.
static END: AtomicU64 = AtomicU64::new(0);

pub(super) fn put(bytes: &[u8]) -> io::Result<u64> {
    let mut slot = FILE.lock();
    let file = match &mut *slot {
        Some(file) => file,
        none => none.insert(tempfile::tempfile()?),
    };
    let (end, length) = (END.load(Relaxed), bytes.len() as u64);
    let address = if end % CAPACITY + length > CAPACITY { end.next_multiple_of(CAPACITY) } else { end };
    END.store(address + length, Relaxed);
    file.seek(SeekFrom::Start(address % CAPACITY))?;
    file.write_all(bytes).map(|()| address)
}

pub(super) fn holds(address: u64) -> bool {
    END.load(Relaxed) <= address + CAPACITY
}

/// `false` if what was put at `address` has been overwritten.
pub(super) fn get(address: u64, offset: u64, buffer: &mut [u8]) -> io::Result<bool> {
    let mut slot = FILE.lock();
    let Some(file) = slot.as_mut().filter(|_| holds(address)) else { return Ok(false) };
    file.seek(SeekFrom::Start(address % CAPACITY + offset))?;
    file.read_exact(buffer).map(|()| true)
}
