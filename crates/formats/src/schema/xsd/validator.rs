//! Validation, by the xsd-schema crate.

use std::{
    io::BufRead,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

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

// SAFETY: only the validator's reference to its schema set, which is not `Sync`, keeps the cell from being `Send`.
// The two move together, and no other reference to the set outlives a call of `validate`.
unsafe impl Send for Compiled where SchemaSet: Send {}

/// A compiled schema serves one thread at a time, so a thread that finds none idle compiles another.
pub(in crate::schema) struct Validator {
    path: PathBuf,
    idle: Mutex<Vec<Compiled>>,
}

impl Validator {
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        // The crate passes over a file that it cannot find, and then blames the names that were declared there.
        Library::open(path)?;
        Ok(Self { path: path.to_owned(), idle: Mutex::new(vec![Compiled::open(path)?]) })
    }

    pub fn validate(&self, document: impl BufRead) -> Result<(), Diagnostic> {
        let idle = self.idle().pop();
        let compiled = idle.map_or_else(|| Compiled::open(&self.path), Ok)?;
        let verdict = compiled.validate(document);
        self.idle().push(compiled);
        verdict
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Compiled>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Compiled {
    fn open(path: &Path) -> Result<Self, Diagnostic> {
        let unusable = |error: &dyn std::fmt::Display| Diagnostic::error(format!("the schema is not valid: {error}"));
        let mut builder = SchemaSetBuilder::new();
        builder.set_location_rewriter(|request: &LocationRequest<'_>, _: &SchemaResolver| {
            let found = locate(Path::new(request.base_uri), request.location, &[]).ok();
            found.map(|path| path.to_string_lossy().into_owned())
        });
        let path = std::path::absolute(path).map_err(|error| unusable(&error))?;
        let compiled = builder.add("", &path.to_string_lossy()).and_then(SchemaSetBuilder::compile);
        let schemas = compiled.map_err(|error| unusable(&error))?.into_schema_set();
        Ok(Self::new(schemas, |schemas| SchemaValidator::new(schemas, ValidationFlags::empty())))
    }

    fn validate(&self, document: impl BufRead) -> Result<(), Diagnostic> {
        let mut faults = Faults::default();
        let mut run = self.borrow_dependent().start_run(&mut faults);
        let outcome = drive_quick_xml(document, &mut run, self.borrow_owner());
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
