//! What the designer asks of its session, and what the session tells it. Paths travel as text, because the designer may
//! run in a browser.

use crate::lineage::Lineage;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{
    AssetId, Diagnostic, Port, Project, StepId, Test,
    change::AssetChange,
    form::TextKind,
    history::{RunPage, RunQuery},
    hub::report::{self, Order},
    preview::{Document, Evaluation, FunctionHelp, Page, Summary},
    probe::{Found, Probe},
    reversing::{Finding, Inquiry},
    run::{Progress, RunReport},
    schedule::Schedule,
    task::trial::{Served, Trial, Tried},
    test::TestResult,
};

/// The number of rows in a page of a preview.
pub const PAGE_ROWS: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// The designer's first message.
    Start,
    /// Opens a project's folder or an exported bundle.
    Open {
        path: String,
    },
    OpenExample {
        name: String,
    },
    /// Makes a project in a new folder within `parent`, or else within the user's own projects.
    Create {
        parent: Option<String>,
        name: String,
    },
    /// Unpacks a bundle into a new folder within `parent`, and opens it.
    Import {
        file: String,
        parent: String,
    },
    Export {
        file: String,
    },
    CloseProject,
    /// The session saves these as soon as changes pause.
    Change {
        revision: u64,
        changes: Vec<AssetChange>,
    },
    /// Reads the project's files again.
    Reload(Unsaved),
    /// Cancels any older preview.
    Preview {
        number: u64,
        launch: Launch,
    },
    Ask(Question),
    /// Keeps or forgets a step's rows, as the last preview has them.
    Pin {
        step: StepId,
        pinned: bool,
    },
    /// Forgets a watermark of the launch's environment.
    ResetWatermark {
        launch: Launch,
        name: String,
    },
    Run(Launch),
    Cancel,
    /// Runs these tests in turn. With `update`, one that differs comes back expecting what was found.
    Test {
        names: Vec<String>,
        update: bool,
    },
    /// Makes a test from the last preview.
    DraftTest,
    /// Looks among the system's fonts for these characters.
    FindFonts(Vec<char>),
    Remember(Preferences),
    /// Lets the open project use accounts, the network and files outside its folder.
    Trust,
    /// Puts a secret into this computer's keyring.
    StoreSecret {
        name: String,
        value: String,
    },
    /// Only for a host that has the system's file dialogs, which answers it with [`Event::Picked`].
    Pick {
        title: String,
        wanted: Wanted,
        folder: String,
    },
    /// The next preview asks web APIs again.
    ForgetReplies,
    /// Sends an HTTP step's first request, whatever its method, and pins the reply.
    SendOnce(StepId),
    /// Saves an HTTP step's previewed reply in the project.
    SampleReply(StepId),
    /// Each of these is for an environment.
    Serve(Option<String>, Serving),
    Hub(Option<String>, Order),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Serving {
    Start,
    Stop,
    /// Starts serving if nothing does.
    Try(Trial),
    /// Makes a token for this asset alone.
    Token(AssetId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Wanted {
    File,
    Folder,
    /// With the name that is proposed.
    NewFile(String),
}

/// What a reload does about changes that have not been saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unsaved {
    /// If there are any, nothing is reloaded.
    Wait,
    Discard,
    /// They replace what was changed outside.
    Keep,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Welcome(Welcome),
    /// `folder` is what its paths are relative to, and `location` is what to open to get it again.
    Opened {
        folder: String,
        location: String,
        project: Box<Project>,
        is_trusted: bool,
    },
    /// The open project, as its files now are.
    Reloaded(Box<Project>),
    Saved {
        revision: u64,
    },
    NotSaved(Diagnostic),
    /// The notes tell what a bundle cannot hold.
    Exported {
        file: String,
        notes: Vec<Diagnostic>,
    },
    Previewed {
        number: u64,
        summary: Summary,
    },
    Answered {
        question: Question,
        answer: Result<Answer, Diagnostic>,
    },
    Progressed(Progress),
    Finished {
        started_at: String,
        report: RunReport,
    },
    Tested(TestResult),
    /// The notes tell which rows the test leaves out.
    TestDrafted {
        test: Box<Test>,
        notes: Vec<Diagnostic>,
    },
    Font(Font),
    /// Sent by a host whose window takes dropped files itself.
    FilesDropped(Vec<String>),
    /// `None` if the dialog was cancelled.
    Picked(Option<String>),
    /// The name of a command that was chosen in the host's own menus.
    Menu(String),
    Trusted,
    /// Something outside the project has changed, so previews and answers may differ.
    Changed(Option<Diagnostic>),
    /// The path of a reply that has been saved.
    Sampled(String),
    Tried(Result<Tried, Diagnostic>),
    TokenMade {
        asset: AssetId,
        secret: String,
    },
    /// A request could not be met.
    Failed(Diagnostic),
}

/// A pipeline of the open project, with the values to preview or run it with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub pipeline: String,
    pub environment: Option<String>,
    pub parameters: IndexMap<String, String>,
}

/// Something that a panel needs in order to draw itself. Asking changes nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Question {
    /// [`PAGE_ROWS`] of the last preview's rows.
    Page {
        port: Port,
        offset: usize,
    },
    /// A setting's text, tried on one of the last preview's rows.
    Value {
        step: StepId,
        setting: String,
        kind: TextKind,
        text: String,
        row: usize,
    },
    /// One of the files that a step would write.
    Document {
        step: StepId,
        index: usize,
    },
    /// The sheets or record paths of the file that a step reads.
    Parts {
        step: StepId,
        kind: TextKind,
    },
    Folder {
        path: String,
    },
    Structure(Box<Inquiry>),
    Runs(RunQuery),
    System(Box<Probe>),
    Lineage {
        launch: Box<Launch>,
        port: Port,
        field: String,
    },
    /// An asset as git's last commit has it.
    Committed(AssetId),
    /// The next times of a schedule, as [`Answer::Parts`].
    Times(Schedule),
    /// Each of these is about an environment.
    Served(Option<String>),
    Hub(Option<String>, report::Inquiry),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Page(Page),
    Value(Evaluation),
    /// `None` if the step would write no file.
    Document(Option<Document>),
    Parts(Vec<String>),
    Folder(Folder),
    Structure(Finding),
    Runs(RunPage),
    System(Found),
    Lineage(Lineage),
    /// It holds that one asset, unless it is new.
    Committed(Box<Project>),
    Served(Option<Served>),
    Hub(report::Finding),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Folder {
    pub path: String,
    pub parent: Option<String>,
    /// Folders first, then by name.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub kind: EntryKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EntryKind {
    Folder,
    /// A folder that holds a project.
    Project,
    File {
        bytes: u64,
    },
}

/// What the designer knows before any project is open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Welcome {
    pub preferences: Preferences,
    pub examples: Vec<Example>,
    /// Folders that the file picker offers, by name. New projects go in the first.
    pub places: Vec<(String, String)>,
    pub functions: Vec<FunctionHelp>,
    /// A project is about to open, so the start screen would only flash by.
    pub opening: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Example {
    pub name: String,
    pub title: String,
    pub description: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    pub appearance: Appearance,
    /// In points, by the panel's name.
    pub panel_sizes: IndexMap<String, f32>,
    /// The folders of projects, the last opened first.
    pub recent: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Appearance {
    #[default]
    System,
    Light,
    Dark,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Font {
    pub name: String,
    /// The face's place in a collection.
    pub index: u32,
    #[serde(with = "as_base64")]
    pub bytes: Vec<u8>,
}

/// A font has megabytes, which as a JSON array would take seconds to read.
mod as_base64 {
    use base64::{Engine, prelude::BASE64_STANDARD};
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
