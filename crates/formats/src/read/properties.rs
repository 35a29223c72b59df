//! Fields that tell where each row came from.

use std::{path::Path, sync::Arc};

use arrow::{
    array::{ArrayRef, Int64Array, StringArray, TimestampMicrosecondArray},
    datatypes::{DataType, Field, Fields},
};
use chrono::{DateTime, Utc};
use weft_model::{field::free_name, format::Property};

use super::SourceFile;
use crate::types;

/// `fields`, and after them one for each property.
pub fn with_fields(fields: &Fields, properties: &[Property]) -> Fields {
    let mut all = fields.to_vec();
    for property in properties {
        let (name, data_type) = match property {
            Property::FileName => ("file_name", types::TEXT),
            Property::FilePath => ("file_path", types::TEXT),
            Property::FileFolder => ("file_folder", types::TEXT),
            Property::FileSize => ("file_size", DataType::Int64),
            Property::FileModified => ("file_modified", types::zoned_timestamp()),
            Property::FileNumber => ("file_number", DataType::Int64),
            Property::NodeName => ("node_name", types::TEXT),
            Property::NodePosition => ("node_position", DataType::Int64),
        };
        let name = free_name(name, |name| all.iter().any(|field| field.name() == name));
        all.push(Arc::new(Field::new(name, data_type, true)));
    }
    all.into()
}

/// Where some rows came from.
pub struct Provenance<'p> {
    pub files: &'p [SourceFile],
    pub file_of_row: Vec<usize>,
    pub names: ArrayRef,
    pub positions: Int64Array,
}

impl Provenance<'_> {
    pub fn column(&self, property: Property) -> ArrayRef {
        let text =
            |path: Option<&Path>| path.map(|path| path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
        let path = |file: usize| Path::new(&self.files[file].name);
        let stamp = |file: usize| self.files[file].stamp();
        match property {
            Property::FileName => {
                Arc::new(self.each::<_, StringArray>(|file| text(path(file).file_name().map(Path::new))))
            }
            Property::FilePath => Arc::new(self.each::<_, StringArray>(|file| text(Some(path(file))))),
            Property::FileFolder => Arc::new(self.each::<_, StringArray>(|file| text(path(file).parent()))),
            Property::FileSize => Arc::new(self.each::<_, Int64Array>(|file| Some(stamp(file)?.size as i64))),
            Property::FileModified => {
                let modified = |file| Some(DateTime::<Utc>::from(stamp(file)?.modified?).timestamp_micros());
                Arc::new(self.each::<_, TimestampMicrosecondArray>(modified).with_data_type(types::zoned_timestamp()))
            }
            Property::FileNumber => Arc::new(self.each::<_, Int64Array>(|file| Some(file as i64 + 1))),
            Property::NodeName => self.names.clone(),
            Property::NodePosition => Arc::new(self.positions.clone()),
        }
    }

    /// Asks once for each file.
    fn each<T: Clone, A: FromIterator<Option<T>>>(&self, of_file: impl Fn(usize) -> Option<T>) -> A {
        let runs = self.file_of_row.chunk_by(|a, b| a == b);
        let values: Vec<Option<T>> = runs.flat_map(|run| std::iter::repeat_n(of_file(run[0]), run.len())).collect();
        values.into_iter().collect()
    }
}
