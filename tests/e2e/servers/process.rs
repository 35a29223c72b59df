//! A server's process, which cannot outlive the tests.

use std::{
    fs::{self, File},
    io::Write,
    net::TcpListener,
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicU32, Ordering},
};

use tempfile::TempDir;

use super::write_certificates;
use crate::sandbox::wait_for;

/// Stops a process group once its input has a line. If the input ends without one, the tests are gone, and it
/// removes the folder as well.
const GUARD: &str = r#"read -r line; gone=$?; kill -s "$1" -- "-$2"; [ $gone = 0 ] || { sleep 2; rm -rf "$3"; }"#;

pub struct Server {
    pub port: u16,
    process: Child,
    guard: Child,
    folder: TempDir,
}

impl Server {
    /// Runs what `prepare` gives for a folder and a port, until it prints `ready`. The folder holds certificates.
    pub(super) fn start(ready: &str, stop_signal: &str, prepare: impl Fn(&Path, u16) -> Command) -> Self {
        let mut log = String::new();
        // Another process may take the port before the server does.
        for _ in 0..3 {
            let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
            write_certificates(folder.path());
            let mut command = prepare(folder.path(), port);
            let output = File::create(folder.path().join("log")).unwrap();
            command.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
            let process = command.current_dir(&folder).process_group(0).spawn();
            let process = process.unwrap_or_else(|error| panic!("run `cargo xtask servers`: {command:?}: {error}"));

            let mut guard = Command::new("sh");
            guard.args(["-c", GUARD, "guard", stop_signal, &process.id().to_string()]).arg(folder.path());
            guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
            let mut server = Self { port, process, guard: guard.spawn().unwrap(), folder };
            let is_ready = wait_for(ready, || match server.process.try_wait().unwrap() {
                Some(_) => Some(false),
                None => server.log().contains(ready).then_some(true),
            });
            if is_ready {
                return server;
            }
            log = server.log();
        }
        panic!("the server did not start:\n{log}");
    }

    /// A path in the server's own folder.
    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    /// The authority that signed the server's certificate.
    pub fn ca_file(&self) -> PathBuf {
        self.path("ca.pem")
    }

    /// What it has printed so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.path("log")).unwrap()).into()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.guard.stdin.take().map(|mut input| input.write_all(b"\n"));
        _ = (self.guard.wait(), self.process.wait());
    }
}

/// It lies below the ports that the system gives to clients, and this process is given each only once.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || 12_000 + ((std::process::id() % 200 * 100 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 20_000) as u16;
    std::iter::repeat_with(next).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

/// A program that xtask has put in the cache folder.
pub fn installed(program: &str) -> Command {
    Command::new(dirs::cache_dir().unwrap().join("weft/servers").join(program))
}

pub fn is_root() -> bool {
    fs::metadata("/proc/self").unwrap().uid() == 0
}

/// Runs a command that prepares a server, and gives what it prints.
pub fn finish(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("run `cargo xtask servers`: {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().into()
}

/// A command with the words of a line as its arguments.
pub fn with_words(mut command: Command, line: &str) -> Command {
    command.args(line.split_whitespace());
    command
}
