//! What a gesture asks for. Panels only draw and put actions in the [`Outbox`]; the designer applies them when the
//! frame has been drawn.

use std::cell::RefCell;

use egui::Pos2;
use weft_model::{
    AssetId, Definition, Diagnostic, Place, Port, Step, StepId, Wire,
    change::AssetChange,
    edit::Edit,
    message::{Answer, Launch, Question, Request},
};

use crate::{answers::Answers, command::Command, dialog::Dialog, dock::DockTab};

pub enum Action {
    Command(Command),
    Send(Request),
    Show(Dialog),
    Report(Diagnostic),
    /// Something to do in the open project.
    Project(Box<ProjectAction>),
}

pub enum ProjectAction {
    Edit {
        pipeline: String,
        edit: Edit,
    },
    /// Something to do in the active mapping.
    Mapping(crate::mapping::MappingAction),
    /// Puts in a whole asset, or removes one.
    Put(AssetChange),
    /// Adds a definition under this name, or a free one like it, and opens it.
    Define(AssetId, Definition),
    RenameAsset {
        asset: AssetId,
        to: String,
    },
    RenameVariable {
        from: String,
        to: String,
    },
    RenameEnvironment {
        from: String,
        to: String,
    },
    AddStep {
        step: Box<Step>,
        placement: Placement,
    },
    /// Adds a Read file for each of these absolute paths.
    AddReaders {
        paths: Vec<String>,
        placement: Placement,
    },
    Paste(String),
    Select(Selection),
    /// Shows this port's rows, in place of the selected step's first output.
    ShowPort(Port),
    ShowRow(usize),
    ShowDock(DockTab),
    Open(AssetId),
    Close(AssetId),
    Reveal(Place),
    RunAgain(Launch),
    RunTests {
        names: Vec<String>,
        update: bool,
    },
    SetEnvironment(Option<String>),
    /// Gives a parameter a value for this sitting. Empty text restores its default.
    SetValue {
        parameter: String,
        value: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub steps: Vec<StepId>,
    pub notes: Vec<usize>,
    pub wire: Option<Wire>,
}

impl Selection {
    pub fn of_step(step: &StepId) -> Self {
        Self { steps: vec![step.clone()], ..Self::default() }
    }

    pub fn only_step(&self) -> Option<&StepId> {
        self.steps.first().filter(|_| self.steps.len() == 1)
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Where a new step goes. With neither part, it follows the selection.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// The step's centre, on the canvas.
    pub at: Option<Pos2>,
    pub link: Option<Link>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    After(Port),
    Before(Port),
    Within(Wire),
}

#[derive(Default)]
pub struct Outbox {
    actions: RefCell<Vec<Action>>,
    pub answers: RefCell<Answers>,
}

impl Outbox {
    pub fn act(&self, action: impl Into<Action>) {
        self.actions.borrow_mut().push(action.into());
    }

    /// The answer if it has come, or else the last one on the same subject. Ask in every frame that needs it.
    pub fn ask(&self, question: Question) -> Option<std::rc::Rc<Result<Answer, Diagnostic>>> {
        self.answers.borrow_mut().ask(question)
    }

    pub fn take_actions(&self) -> Vec<Action> {
        self.actions.take()
    }
}

impl From<Command> for Action {
    fn from(command: Command) -> Self {
        Self::Command(command)
    }
}

impl From<Request> for Action {
    fn from(request: Request) -> Self {
        Self::Send(request)
    }
}

impl From<Dialog> for Action {
    fn from(dialog: Dialog) -> Self {
        Self::Show(dialog)
    }
}

impl From<ProjectAction> for Action {
    fn from(action: ProjectAction) -> Self {
        Self::Project(Box::new(action))
    }
}
