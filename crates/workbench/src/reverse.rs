//! Structures from samples and schemas, for the command line and the designer alike.

use std::{path::Path, sync::Arc};

use weft_engine::Job;
use weft_formats::{
    read::{Meter, Source, SourceFile},
    reverse::{self, Revised},
    schema,
};
use weft_model::{
    Asset, AssetId, Diagnostic, Place, Structure,
    reversing::{Recipe, Reversed},
};

use crate::disk;

/// Reads a saved structure, an XSD or a JSON Schema. `root` names the schema's element that documents start with.
pub fn read_structure(file: &Path, root: Option<&str>) -> Result<Structure, Diagnostic> {
    if schema::is_schema(file) {
        return schema::reverse(file, root);
    }
    let text = disk::read(file)?;
    Structure::from_json(&AssetId::structure(""), &String::from_utf8_lossy(&text)).map_err(|mut problem| {
        problem.place = Place { asset: None, file: Some(file.display().to_string()), ..problem.place.clone() };
        problem.advise("Name an XSD, a JSON Schema, or a structure such as `weft reverse --json` prints.")
    })
}

/// A recipe's files, with the schema apart from the samples.
#[derive(Default)]
pub(crate) struct Ingredients {
    pub schema: Option<SourceFile>,
    pub samples: Source,
    /// The recipe's entries that gave samples.
    masks: Vec<String>,
}

impl Ingredients {
    pub fn gather(job: &Job, recipe: &Recipe) -> Result<Self, Diagnostic> {
        let mut found = Self::default();
        found.samples.options = recipe.options.clone();
        for mask in &recipe.files {
            let files = weft_engine::find_files(job, mask)?;
            match &files[..] {
                [] => {
                    return Err(Diagnostic::error("no file is there").advise("Check the path or mask.").in_file(mask));
                }
                // Naming a format says that the file is data, however much it looks like a schema.
                [file] if recipe.options.format.is_none() && schema::is_schema(&file.path) => {
                    schema::require_local(&file.name)?;
                    if let Some(other) = found.schema.replace(file.clone()) {
                        let problem = Diagnostic::error(format!("both `{}` and `{mask}` are schemas", other.name));
                        return Err(problem.advise("Name only the main one. What it refers to is found beside it."));
                    }
                }
                _ => {
                    found.samples.files.extend(files);
                    found.masks.push(mask.clone());
                }
            }
        }
        Ok(found)
    }
}

/// The structure of samples or of a schema. The recipe's paths are relative to the job's folder, and become its origin.
pub fn reverse(job: &Job, recipe: &Recipe, meter: &Meter) -> Result<Reversed, Diagnostic> {
    let Ingredients { schema, samples, masks } = Ingredients::gather(job, recipe)?;
    let (mut structure, notes) = match &schema {
        Some(file) => {
            let mut structure = schema::reverse(&file.path, recipe.root.as_deref())?;
            structure.options = recipe.options.clone().or(structure.options);
            reverse::remember(&mut structure);
            (structure, Vec::new())
        }
        None => reverse::samples(&samples, meter).map(|reversed| (reversed.structure, reversed.notes))?,
    };
    (structure.origin.schema, structure.origin.samples) = (schema.map(|file| file.name), masks);
    Ok(Reversed { recipe: recipe.clone(), structure: Arc::new(structure), notes })
}

/// Reverses a structure's origin as it is today, and keeps what was edited since.
pub fn again(job: &Job, saved: &Structure, meter: &Meter) -> Result<Revised, Diagnostic> {
    let recipe = match &saved.origin.schema {
        Some(file) => {
            let roots = schema::roots(&job.folder.join(file))?;
            let root = roots.into_iter().find(|root| *root == saved.root.name);
            Recipe { files: vec![file.clone()], root, ..Recipe::default() }
        }
        None => Recipe { files: saved.origin.samples.clone(), options: saved.options.clone(), root: None },
    };
    let mut revised = reverse::again(saved, &reverse(job, &recipe, meter)?.structure);
    revised.structure.origin.samples.clone_from(&saved.origin.samples);
    Ok(revised)
}
