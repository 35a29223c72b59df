//! An event's content before it is published: in memory while it is small, and else in the file where it will stay.

use std::{
    fs,
    io::{self, Write},
    path::{Component, Path, PathBuf},
};

use tempfile::NamedTempFile;
use weft_model::Diagnostic;

use crate::{
    Fault, Hub, Layout,
    database::{CONTENTS, sync_folder},
};

/// The most that lies in the database itself.
const SMALL: usize = 256 << 10;

/// Tables or files, one after the other. Dropping it leaves nothing behind.
pub struct Draft {
    folder: PathBuf,
    content: Sealed,
}

/// A draft that is complete, and on disk unless it is small.
#[derive(Default)]
pub struct Sealed {
    pub(crate) stretches: Vec<Stretch>,
    pub(crate) bytes: u64,
    /// What is not in the file.
    pub(crate) memory: Vec<u8>,
    pub(crate) file: Option<NamedTempFile>,
}

pub(crate) struct Stretch {
    pub name: String,
    pub rows: Option<u64>,
    pub start: u64,
    pub bytes: u64,
}

impl Hub {
    pub fn draft(&self) -> Draft {
        Draft { folder: self.folder.join(CONTENTS), content: Sealed::default() }
    }
}

impl Draft {
    pub fn begin_table(&mut self, layout: &Layout) -> Result<(), Fault> {
        self.begin(layout.table.stored_name(), Some(0));
        Ok(self.write_all(layout.header.as_bytes())?)
    }

    /// Takes whole lines, as a [`Layout`] makes them.
    pub fn add_rows(&mut self, lines: &[u8], rows: usize) -> Result<(), Fault> {
        if let Some(count) = self.content.stretches.last_mut().and_then(|table| table.rows.as_mut()) {
            *count += rows as u64;
        }
        Ok(self.write_all(lines)?)
    }

    /// What is written next is this file's bytes.
    pub fn begin_file(&mut self, name: &str) -> Result<(), Fault> {
        check_file_name(name)?;
        self.begin(name, None);
        Ok(())
    }

    fn begin(&mut self, name: &str, rows: Option<u64>) {
        self.content.stretches.push(Stretch { name: name.into(), rows, start: self.content.bytes, bytes: 0 });
    }

    pub fn seal(mut self) -> Result<Sealed, Fault> {
        if self.content.file.is_some() {
            self.spill()?.sync_all()?;
            sync_folder(&self.folder)?;
            self.folder.parent().map(sync_folder).transpose()?;
        }
        Ok(self.content)
    }

    fn spill(&mut self) -> io::Result<&mut fs::File> {
        let file = match &mut self.content.file {
            Some(file) => file,
            none => none.insert(locked_file_in(&self.folder)?),
        };
        file.as_file_mut().write_all(&self.content.memory)?;
        self.content.memory.clear();
        Ok(file.as_file_mut())
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.content.memory.extend_from_slice(bytes);
        self.content.bytes += bytes.len() as u64;
        if let Some(stretch) = self.content.stretches.last_mut() {
            stretch.bytes += bytes.len() as u64;
        }
        if self.content.memory.len() > SMALL {
            self.spill()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sealed {
    /// A file counts as one row.
    pub fn rows(&self) -> u64 {
        self.stretches.iter().map(|stretch| stretch.rows.unwrap_or(1)).sum()
    }
}

/// The lock tells other processes that the file is in use. The system frees it however this one ends.
pub(crate) fn locked_file_in(folder: &Path) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder)?;
    let file = tempfile::Builder::new().prefix("").rand_bytes(20).make_in(folder, |path| fs::File::create_new(path))?;
    file.as_file().lock_shared()?;
    Ok(file)
}

pub(crate) fn is_locked(path: &Path) -> bool {
    match fs::File::open(path) {
        Ok(file) => file.try_lock().is_err(),
        Err(error) => error.kind() != io::ErrorKind::NotFound,
    }
}

pub(crate) fn name_of(file: &NamedTempFile) -> String {
    file.path().file_name().unwrap_or_default().to_string_lossy().into()
}

/// A file's name may have folders in it, but cannot lead out of the one that it is put in.
pub(crate) fn check_file_name(name: &str) -> Result<(), Diagnostic> {
    const LONGEST: usize = 255;
    let is_plain = |part: &str| !["", ".", ".."].contains(&part) && part.len() <= LONGEST;
    let stays_within = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    if stays_within && name.split('/').all(is_plain) && !name.contains(char::is_control) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{}` cannot be the name of a file", name.escape_debug()))
        .advise("Give a name such as `report.pdf` or `2025/report.pdf`."))
}
