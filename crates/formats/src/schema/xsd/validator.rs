//! Validation, by the xsd-schema crate.

use std::{io::BufRead, path::Path};

use weft_model::Diagnostic;
use xsd_schema::{
    LocationRequest, SchemaResolver, SchemaSet, SchemaSetBuilder,
    validation::{
        SchemaValidator, ValidationError, ValidationFlags, ValidationSink, ValidationWarning, drive_quick_xml,
    },
};

use super::library::Library;
use crate::schema::{invalid_at, locate::locate};

self_cell::self_cell!(
    struct Compiled {
        owner: SchemaSet,
        #[covariant]
        dependent: SchemaValidator,
    }
);

pub(in crate::schema) struct Validator(Compiled);

impl Validator {
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        // The crate passes over a file that it cannot find, and then blames the names that were declared there.
        Library::open(path)?;
        let unusable = |error: &dyn std::fmt::Display| Diagnostic::error(format!("the schema is not valid: {error}"));
        let mut builder = SchemaSetBuilder::new();
        builder.set_location_rewriter(|request: &LocationRequest<'_>, _: &SchemaResolver| {
            let found = locate(Path::new(request.base_uri), request.location, &[]).ok();
            found.map(|path| path.to_string_lossy().into_owned())
        });
        let path = std::path::absolute(path).map_err(|error| unusable(&error))?;
        let compiled = builder.add("", &path.to_string_lossy()).and_then(SchemaSetBuilder::compile);
        let schemas = compiled.map_err(|error| unusable(&error))?.into_schema_set();
        Ok(Self(Compiled::new(schemas, |schemas| SchemaValidator::new(schemas, ValidationFlags::empty()))))
    }

    pub fn validate(&self, document: impl BufRead) -> Result<(), Diagnostic> {
        let mut faults = Faults::default();
        let mut run = self.0.borrow_dependent().start_run(&mut faults);
        let outcome = drive_quick_xml(document, &mut run, self.0.borrow_owner());
        drop(run);
        outcome.map_err(|error| Diagnostic::error(format!("the document is not well-formed XML: {error}")))?;
        match faults.first {
            Some(first) => Err(invalid_at(first.element_path().unwrap_or_default(), &first.message, faults.count)),
            None => Ok(()),
        }
    }
}

#[derive(Default)]
struct Faults {
    first: Option<ValidationError>,
    count: usize,
}

impl ValidationSink for &mut Faults {
    fn on_error(&mut self, error: ValidationError) {
        self.first.get_or_insert(error);
        self.count += 1;
    }

    fn on_warning(&mut self, _: ValidationWarning) {}
}
