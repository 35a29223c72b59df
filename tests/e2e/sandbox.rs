//! A temporary folder in which to call the real `weft`.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::TempDir;
use weft_workbench::examples;

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The `weft` to test: this build's, unless `WEFT_TEST_PROGRAM` names another, such as an installed one.
pub fn program() -> PathBuf {
    std::env::var_os("WEFT_TEST_PROGRAM").map_or_else(|| env!("CARGO_BIN_EXE_weft").into(), PathBuf::from)
}

/// Gives up only when something hangs, however busy the machine is.
pub fn wait_for<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(180), "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| sandbox.write(path, text));
        sandbox
    }

    /// Holds the first example, in the folder `project`.
    pub fn with_example() -> Self {
        Self::with_project("first-steps")
    }

    pub fn with_project(example: &str) -> Self {
        let sandbox = Self::with(&[]);
        examples::unpack(example, &sandbox.path("project")).unwrap();
        sandbox
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    pub fn text(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.text(path)).unwrap()
    }

    /// Writes an asset of the folder `project`, such as `tasks/echo`.
    pub fn asset(&self, name: &str, mut asset: Value) {
        asset["version"] = 1.into();
        self.write(&format!("project/{name}.json"), asset.to_string());
    }

    /// Writes a pipeline of the folder `project`, whose steps are spelled as in a case.
    pub fn pipeline(&self, name: &str, steps: &str) {
        let job = crate::cases::job(self, steps);
        self.asset(&format!("pipelines/{name}"), serde_json::to_value(&job.project.pipelines["case"]).unwrap());
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) {
        assert!(self.text(path).contains(old), "{path} lacks {old}");
        self.write(path, self.text(path).replacen(old, new, 1));
    }

    /// Every file under a folder, hidden ones too, in order.
    pub fn files_in(&self, folder: &str) -> Vec<String> {
        let mut files = Vec::new();
        for entry in fs::read_dir(self.path(folder)).into_iter().flatten().flatten() {
            let name = entry.file_name().into_string().unwrap();
            if entry.path().is_dir() {
                files.extend(self.files_in(&format!("{folder}/{name}")).iter().map(|file| format!("{name}/{file}")));
            } else {
                files.push(name);
            }
        }
        files.sort();
        files
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.0.path()).env("WEFT_HOME", self.path("home"));
        command
    }

    /// Starts `weft` with the words of a line. Single quotes keep words together.
    pub fn start(&self, line: &str) -> std::process::Child {
        let words = line.split('\'').enumerate().flat_map(|(index, part)| match index % 2 {
            0 => part.split_whitespace().collect(),
            _ => vec![part],
        });
        let mut command = self.command(program());
        command.args(words).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn weft(&self, line: &str) -> Outcome {
        self.pipe("", line)
    }

    pub fn pipe(&self, stdin: &str, line: &str) -> Outcome {
        let mut child = self.start(line);
        // A call that is refused ends without reading.
        _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
        child.wait_with_output().unwrap().into()
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Outcome {
    /// Asserts the exit status, and that stderr holds each of the phrases.
    #[track_caller]
    pub fn ends(self, status: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.status, Some(status), "{self:?}");
        phrases.iter().for_each(|phrase| assert!(self.stderr.contains(phrase), "no `{phrase}` in {self:?}"));
        self
    }

    /// Asserts success, and gives stdout.
    #[track_caller]
    pub fn succeeds(self) -> String {
        self.ends(0, &[]).stdout
    }
}
