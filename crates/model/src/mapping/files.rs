//! The files that a target writes: one for all its rows, or one for each.

use super::{
    Address, Sources, Target, TargetNode,
    matching::{plain, singular},
    spell,
};
use crate::{
    Project, Settings, Step,
    expression::{Piece, pieces},
    format::{Format, WriteOptions},
    steps::WriteFile,
};

impl Target {
    pub(super) fn new(name: &str, format: Format, structure: Option<&str>, project: &Project) -> Self {
        let declared = structure.and_then(|name| project.structures.get(name));
        let format = declared.and_then(|declared| declared.options.format).unwrap_or(format);
        let is_tree = matches!(format, Format::Json | Format::Xml);
        let document =
            is_tree && declared.is_some_and(|declared| !declared.root.list && declared.options.records.is_none());
        let write = WriteFile {
            path: format!("out/{name}.{}", format.extension()).as_str().into(),
            structure: structure.map(Into::into),
            options: WriteOptions { document, indent: is_tree, ..WriteOptions::default() },
            ..WriteFile::default()
        };
        let mut target = Self { write: Step::new("", write), rows: Vec::new() };
        let usual = if format == Format::Xml { "row" } else { "rows" };
        target.rows.push(TargetNode::named(target.guide(project).map_or(usual, |(_, node)| &node.name)));
        target
    }

    fn file_mut(&mut self) -> Option<&mut WriteFile> {
        if let Settings::WriteFile(file) = &mut self.write.settings { Some(file) } else { None }
    }

    /// Whether the last part of its path is worked out.
    pub fn has_name_mask(&self) -> bool {
        self.file().is_some_and(|file| mask_start(&file.path).is_some())
    }

    pub(super) fn set_one_file_each(&mut self, is_on: bool, sources: &Sources) {
        let is_tree = matches!(self.format(), Some(Format::Json | Format::Xml));
        let Some(file) = self.file_mut() else { return };
        file.options.document = is_on && is_tree;
        if is_on {
            self.add_name_mask(sources);
        } else if let Some(start) = mask_start(&file.path) {
            let (stem, end) = (file.path[..start].trim_end_matches(['_', '-']), file.path.rsplit('}').next());
            let stem = if stem.is_empty() || stem.ends_with('/') { format!("{stem}all") } else { stem.into() };
            file.path.0 = format!("{stem}{}", end.unwrap_or_default());
        }
        self.name_element();
    }

    /// Documents that come from a loop need names that tell them apart.
    pub(super) fn name_each_document(&mut self, sources: &Sources) {
        if self.file().is_some_and(|file| file.options.document) && self.rows.iter().any(|row| row.each.is_some()) {
            self.add_name_mask(sources);
        }
    }

    fn add_name_mask(&mut self, sources: &Sources) {
        let scope = self.scope(Some(&Address::default()), sources);
        let fields =
            scope.0.last().filter(|list| list.len() == 1).map(|list| sources.values_of(list)).unwrap_or_default();
        let id = fields.iter().find(|(path, field)| {
            path.len() == 2 && ["id".into(), singular(&path[0]) + "id"].contains(&plain(&field.name))
        });
        let key = id.map_or("row_number()".into(), |(path, _)| spell(path));
        let Some(file) = self.file_mut().filter(|file| mask_start(&file.path).is_none()) else { return };
        let name = file.path.rfind('/').map_or(0, |slash| slash + 1);
        let end = file.path[name..].find('.').map_or(file.path.len(), |dot| name + dot);
        file.path.0.insert_str(end, &format!("_${{{key}}}"));
    }

    /// In XML with no structure, the element of a row is named as its node is.
    pub(super) fn name_element(&mut self) {
        let name = self.rows.first().map(|row| row.name.clone()).filter(|name| !name.is_empty());
        let is_xml = self.format() == Some(Format::Xml) && name.is_some();
        let Some(file) = self.file_mut().filter(|file| is_xml && file.structure.is_none()) else { return };
        let options = &mut file.options;
        if options.document {
            (options.root_element, options.row_element) = (name, None);
        } else {
            options.root_element.take_if(|root| Some(&*root) == name.as_ref());
            options.row_element = name;
        }
    }
}

/// Where the first `${` after the last folder is.
fn mask_start(path: &str) -> Option<usize> {
    pieces(path).into_iter().fold(None, |start, piece| match piece {
        Piece::Plain(span) => start.filter(|_| !path[span].contains('/')),
        Piece::Embedded(span) => start.or(Some(span.start - 2)),
    })
}
