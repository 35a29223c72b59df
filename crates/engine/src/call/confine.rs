//! A file name built from data cannot leave its folder, also where the data reached a child as a parameter.

use weft_model::{
    Diagnostic,
    expression::{Piece, pieces},
};

use crate::{
    execution::Execution,
    expression::{Parameters, Template},
    files::{confine, is_mask},
    plan::Plan,
};

pub fn check_paths(plan: &Plan, parameters: &Parameters, context: &Execution) -> Result<(), Diagnostic> {
    for step in plan.steps.iter().filter(|step| !plan.pipeline.steps[&step.id].disabled) {
        for (pointer, text) in &step.paths {
            check_path(text, parameters, context).map_err(|problem| problem.in_setting(pointer).in_step(&step.id))?;
        }
    }
    Ok(())
}

fn check_path(text: &str, parameters: &Parameters, context: &Execution) -> Result<(), Diagnostic> {
    let pieces = pieces(text);
    let is_data =
        |piece: &Piece| matches!(piece, Piece::Embedded(span) if parameters.comes_from_rows(&text[span.clone()]));
    let Some(first) = pieces.iter().position(is_data) else { return Ok(()) };
    // A part that uses the child's own rows cannot be worked out yet. The step sees to that one.
    let spell = |piece: &Piece| match piece {
        Piece::Plain(span) => text[span.clone()].to_owned(),
        Piece::Embedded(span) => {
            Template::resolve(&format!("${{{}}}", &text[span.clone()]), parameters).unwrap_or_else(|_| "_".into())
        }
    };
    let parts: Vec<String> = pieces.iter().map(spell).collect();
    let path = parts.concat();
    let is_wild = pieces.iter().zip(&parts).any(|(piece, part)| is_data(piece) && is_mask(part));
    if is_wild && !context.sources.is_listed(&context.job.folder, &path) {
        let problem = Diagnostic::error("a name that comes from a row cannot be a mask");
        return Err(problem.advise("Put the `*` or `?` in the setting.").in_file(path));
    }
    confine(&parts[..first].concat(), &path, context)
}
