//! A step's previewed rows, kept on disk, so that the steps after it can be drawn without its source. Runs ignore them.

use std::{
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use arrow::{
    error::ArrowError,
    ipc::{reader::StreamReader, writer::StreamWriter},
};
use weft_model::{Diagnostic, StepId};

use super::{Captured, Preview};
use crate::{files::push_to_name, flow::Shape};

const SAMPLED: &str = "sampled";

fn entry(folder: &Path, name: &str) -> PathBuf {
    let mut safe = String::new();
    push_to_name(&mut safe, name);
    folder.join(safe)
}

fn port_file(folder: &Path, port: &str) -> PathBuf {
    entry(folder, &format!("{port}.arrows"))
}

impl Preview {
    /// Keeps the step's rows in the folder `pins`.
    pub fn pin(&self, step: &StepId, pins: &Path) -> Result<(), Diagnostic> {
        let folder = entry(pins, &step.0);
        let ports = self.ports.iter().filter(|(port, _)| port.step == *step);
        let Some(ports) = ports
            .map(|(port, captured)| Some((port, captured.rows.as_ref()?, captured.sampled)))
            .collect::<Option<Vec<_>>>()
        else {
            return Err(Diagnostic::error("this step has no rows to pin")
                .advise("Mend its problems first.")
                .in_step(step));
        };
        let write = || {
            fs::create_dir_all(&folder)?;
            for (port, rows, sampled) in &ports {
                let mut writer =
                    StreamWriter::try_new_buffered(File::create(port_file(&folder, &port.name))?, rows.schema_ref())?;
                writer.write(rows)?;
                writer.finish()?;
                if *sampled {
                    File::create(folder.join(SAMPLED))?;
                }
            }
            Ok::<_, ArrowError>(())
        };
        write().map_err(|error| {
            Diagnostic::error(format!("the rows could not be pinned: {error}")).in_file(folder.display())
        })
    }
}

pub fn unpin(step: &StepId, pins: &Path) -> Result<(), Diagnostic> {
    match fs::remove_dir_all(entry(pins, &step.0)) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(Diagnostic::error(format!("the pin could not be removed: {error}")))
        }
        _ => Ok(()),
    }
}

/// The pinned rows of each port, if all of them are there.
pub(super) fn load(step: &StepId, ports: &[String], pins: &Path) -> Option<Vec<Captured>> {
    let folder = entry(pins, &step.0);
    let load = |port: &String| {
        let rows =
            StreamReader::try_new_buffered(File::open(port_file(&folder, port)).ok()?, None).ok()?.next()?.ok()?;
        let shape = if rows.num_columns() == 0 { Shape::Empty } else { Shape::Known(rows.schema()) };
        Some(Captured::new(shape, Some(rows), folder.join(SAMPLED).exists()))
    };
    ports.iter().map(load).collect()
}
