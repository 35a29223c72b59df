//! Asks the user's own git.

use std::process::Command;

use weft_engine::Job;
use weft_model::{AssetId, Diagnostic, Project};

/// A project that holds the asset as the last commit has it, or nothing if that lacks it.
pub fn committed(job: &Job, asset: &AssetId) -> Result<Project, Diagnostic> {
    // A repository's own settings can make git run any program.
    job.require_trust()?;
    let git = |arguments: &[&str]| {
        let output = Command::new("git").args(arguments).current_dir(&job.folder).output();
        let output =
            output.map_err(|error| Diagnostic::error(format!("git cannot be run: {error}")).advise("Install it."))?;
        Ok::<_, Diagnostic>(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned()))
    };
    let no_commit = || {
        Diagnostic::note("git has no commit of this project").advise("Make one, and what changes after it shows here.")
    };
    git(&["rev-parse", "--verify", "HEAD"])?.ok_or_else(no_commit)?;
    let mut project = Project::new("");
    if let Some(text) = git(&["cat-file", "blob", &format!("HEAD:./{}", asset.path())])? {
        project.load(asset.clone(), &text);
    }
    project.problem_of(asset).cloned().map_or(Ok(project), Err)
}
