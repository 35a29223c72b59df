//! Files into the hub, and events out of it as files.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    sync::Arc,
};

use tempfile::NamedTempFile;
use weft_formats::{
    read::{Extent, Meter, ReadError, Source, SourceFile},
    write::{Target, Writer},
};
use weft_model::{
    Diagnostic, Structure, Type,
    format::{Format, ReadOptions, WriteOptions},
    hub::Table,
    structure::Node,
};

use crate::{
    Batches, Draft, Fault, Hub, Layout, Published, Publisher, Sealed, Subscriber, database::sync_folder,
    draft::check_file_name,
};

impl Hub {
    /// A file as it is or, where the topic holds tables, its rows for one of them.
    pub fn draft_file(
        &self,
        publisher: &Publisher,
        file: SourceFile,
        table: &str,
        options: &ReadOptions,
    ) -> Result<Sealed, Fault> {
        let (mut draft, name) = (self.draft(), file.name.clone());
        let filled = match publisher.topic.holds_files() {
            true => draft.add_file(&file, &name),
            false => add_rows(&mut draft, publisher.layout(table)?, file, options),
        };
        filled.map_err(|fault| Fault { problem: fault.problem.in_file(name), ..fault })?;
        draft.seal()
    }

    /// Each file appears whole, and replaces no other. `format` is for tables.
    pub fn deliver(
        self: &Arc<Self>,
        subscriber: &Subscriber,
        event: Published,
        folder: &Path,
        format: Format,
    ) -> Result<(), Fault> {
        // A file that a crash leaves behind is written over by the next attempt.
        let staging = format!(".weft-{}-{}", subscriber.name, event.id);
        let stage = |name: &str, write: &mut dyn FnMut(&mut File) -> Result<(), Fault>| {
            check_file_name(name)?;
            let path = folder.join(name);
            let within = path.parent().unwrap_or(folder);
            fs::create_dir_all(within)?;
            let mut builder = tempfile::Builder::new();
            let mut staged = builder.prefix(&staging).rand_bytes(0).make_in(within, |path| File::create(path))?;
            write(staged.as_file_mut())?;
            land(staged, &path, event.id)?;
            Ok::<_, Fault>(sync_folder(within)?)
        };
        if subscriber.topic.holds_files() {
            return self.files(event.id)?.into_iter().try_for_each(|part| {
                let (name, mut bytes) = (part.name.clone(), part.open()?);
                stage(&name, &mut |file| Ok(io::copy(&mut bytes, file).map(drop)?))
            });
        }
        for table in &subscriber.topic.tables {
            if crate::content::Rows::new(self, table, &[event]).read()?.is_some() {
                let name = format!("{}-{}.{}", table.name.replace(['/', '\\'], "_"), event.id, format.extension());
                stage(&name, &mut |file| self.write_table(table, event, (&name, format), file.try_clone()?))?;
            }
        }
        Ok(())
    }

    fn write_table(
        self: &Arc<Self>,
        table: &Table,
        event: Published,
        (name, format): (&str, Format),
        file: File,
    ) -> Result<(), Fault> {
        let options = WriteOptions { format: Some(format), ..WriteOptions::default() };
        let mut writer = Writer::create(&Target { name: name.into(), options, structure: None }, Box::new(file), None)?;
        for rows in Batches::new(self, table, &[event], false)? {
            writer.write(&rows?)?.into_iter().next().map_or(Ok(()), |refusal| Err(refusal.problem))?;
        }
        Ok(writer.finish()?)
    }
}

impl Draft {
    pub fn add_file(&mut self, file: &SourceFile, name: &str) -> Result<(), Fault> {
        let unreadable = |error| Diagnostic::error(format!("the file cannot be read: {error}")).in_file(&file.name);
        let mut bytes = file.open().map_err(unreadable)?;
        self.begin_file(name)?;
        Ok(io::copy(&mut bytes, self).map(drop)?)
    }
}

fn add_rows(draft: &mut Draft, layout: &Layout, file: SourceFile, options: &ReadOptions) -> Result<(), Fault> {
    let is_text = matches!(options.format.or(Format::of_file(&file.name)), Some(Format::Csv | Format::FixedWidth));
    let (mut source, meter) =
        (Source { files: vec![file], options: options.clone(), ..Source::default() }, Meter::default());
    if is_text && options.decimal_mark.is_none() && options.date_format.is_none() {
        // The columns say what the values are. A guess could change `1.5` to `1.50` on its way to a text column.
        let fields = source.infer(Extent::Sample, &meter)?.schema;
        let children = fields.fields().iter().map(|field| Node::new(field.name(), Type::Text)).collect();
        source.structure = Some(Arc::new(Structure::new(Node { list: true, children, ..Node::new("", Type::Object) })));
    }
    let inference = source.infer(Extent::Whole, &meter)?;
    let (sources, mut seen) = (layout.sources(&inference.schema)?, 0);
    draft.begin_table(layout)?;
    for chunk in source.read(&inference, &meter) {
        let chunk = chunk.map_err(|error| match error {
            ReadError::Failed(problem) => problem,
            ReadError::Misfit => Diagnostic::error("the file changed while it was being read"),
        })?;
        chunk.rejects.into_iter().next().map_or(Ok(()), |reject| Err(reject.problem))?;
        let lines = layout.lines(&chunk.rows, &sources);
        let lines = lines.map_err(|(row, problem)| problem.on_row((seen + row + 1) as u64))?;
        draft.add_rows(lines.value_data(), chunk.rows.num_rows())?;
        seen += chunk.rows.num_rows();
    }
    Ok(())
}

/// Where another file has the name, this one gets its event's id before the extension. If the same bytes are there
/// already, an earlier attempt has put them there.
fn land(mut staged: NamedTempFile, wanted: &Path, event: i64) -> io::Result<()> {
    staged.as_file().sync_all()?;
    let numbered = (1..).map(|number| {
        let mut name = wanted.file_stem().unwrap_or_default().to_owned();
        name.push(if number == 1 { format!("-{event}") } else { format!("-{event}-{number}") });
        wanted.extension().into_iter().for_each(|extension| name.extend([".".as_ref(), extension]));
        wanted.with_file_name(name)
    });
    for path in std::iter::once(PathBuf::from(wanted)).chain(numbered) {
        match staged.persist_noclobber(&path) {
            Ok(_) => break,
            Err(refused) if refused.error.kind() != io::ErrorKind::AlreadyExists => return Err(refused.error),
            Err(refused) if is_same(refused.file.path(), &path).unwrap_or(false) => break,
            Err(refused) => staged = refused.file,
        }
    }
    Ok(())
}

fn is_same(one: &Path, other: &Path) -> io::Result<bool> {
    let (mut one, mut other) = (BufReader::new(File::open(one)?), BufReader::new(File::open(other)?));
    loop {
        let (these, those) = (one.fill_buf()?, other.fill_buf()?);
        let length = these.len().min(those.len());
        if length == 0 || these[..length] != those[..length] {
            return Ok(these.is_empty() && those.is_empty());
        }
        one.consume(length);
        other.consume(length);
    }
}
