//! Everything that has a name in a menu, in the command finder or on the keyboard.

use egui::{Context, Key, KeyboardShortcut, Modifiers, Ui};
use egui_phosphor::regular as icon;
use weft_model::{AssetKind, message::Appearance};

use crate::{
    theme::asset_icon,
    widgets::{IconButton, Row},
    workspace::Workspace,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Run,
    Cancel,
    SaveAsTest,
    RunTests,
    AddStep,
    AddReader,
    AddNote,
    Undo,
    Redo,
    Cut,
    Copy,
    Duplicate,
    Delete,
    Rename,
    ToggleDisabled,
    TogglePinned,
    Extract,
    SelectAll,
    Tidy,
    ZoomToFit,
    ZoomIn,
    ZoomOut,
    ActualSize,
    RefreshPreview,
    Parameters,
    Variables,
    AutoMap,
    Expose,
    Schedule,
    NewPipeline,
    NewMapping,
    NewStructure,
    /// A definition of this kind.
    New(AssetKind),
    NewProject,
    OpenProject,
    Import,
    Export,
    CloseProject,
    Appear(Appearance),
    Find,
}

impl Command {
    pub const ALL: &[Self] = &[
        Self::Run,
        Self::Cancel,
        Self::SaveAsTest,
        Self::RunTests,
        Self::AddStep,
        Self::AddReader,
        Self::AddNote,
        // Before Undo, whose shortcut would also match with Shift held.
        Self::Redo,
        Self::Undo,
        Self::Cut,
        Self::Copy,
        Self::Duplicate,
        Self::Delete,
        Self::Rename,
        Self::ToggleDisabled,
        Self::TogglePinned,
        Self::Extract,
        Self::SelectAll,
        Self::Tidy,
        Self::ZoomToFit,
        Self::ZoomIn,
        Self::ZoomOut,
        Self::ActualSize,
        Self::RefreshPreview,
        Self::Parameters,
        Self::Variables,
        Self::AutoMap,
        Self::Expose,
        Self::Schedule,
        Self::NewPipeline,
        Self::NewMapping,
        Self::NewStructure,
        Self::New(AssetKind::Account),
        Self::New(AssetKind::Task),
        Self::New(AssetKind::Application),
        Self::New(AssetKind::Topic),
        Self::New(AssetKind::Publication),
        Self::New(AssetKind::Subscription),
        Self::NewProject,
        Self::OpenProject,
        Self::Import,
        Self::Export,
        Self::CloseProject,
        Self::Appear(Appearance::System),
        Self::Appear(Appearance::Light),
        Self::Appear(Appearance::Dark),
        Self::Find,
    ];

    fn about(self) -> (&'static str, &'static str, Option<(Modifiers, Key)>) {
        let (plain, command) = (|key| Some((Modifiers::NONE, key)), |key| Some((Modifiers::COMMAND, key)));
        match self {
            Self::Run => ("Run", icon::PLAY, command(Key::Enter)),
            Self::Cancel => ("Cancel the run", icon::STOP, command(Key::Period)),
            Self::SaveAsTest => ("Save as test", icon::FLASK, None),
            Self::RunTests => ("Run all tests", icon::PLAY, None),
            Self::AddStep => ("Add a step", icon::PLUS, plain(Key::Tab)),
            Self::AddReader => ("Read a file…", icon::FILE_ARROW_DOWN, None),
            Self::AddNote => ("Add a note", icon::NOTE, plain(Key::N)),
            Self::Undo => ("Undo", icon::ARROW_U_UP_LEFT, command(Key::Z)),
            Self::Redo => ("Redo", icon::ARROW_U_UP_RIGHT, Some((Modifiers::COMMAND | Modifiers::SHIFT, Key::Z))),
            Self::Cut => ("Cut", icon::SCISSORS, command(Key::X)),
            Self::Copy => ("Copy", icon::COPY, command(Key::C)),
            Self::Duplicate => ("Duplicate", icon::COPY_SIMPLE, command(Key::D)),
            Self::Delete => ("Delete", icon::TRASH, plain(Key::Delete)),
            Self::Rename => ("Rename", icon::PENCIL_SIMPLE, plain(Key::F2)),
            Self::ToggleDisabled => ("Disable or enable", icon::POWER, plain(Key::D)),
            Self::TogglePinned => ("Pin or unpin the rows", icon::PUSH_PIN, plain(Key::P)),
            Self::Extract => ("Extract into a pipeline", icon::PACKAGE, command(Key::G)),
            Self::SelectAll => ("Select all", icon::SELECTION_ALL, command(Key::A)),
            Self::Tidy => ("Tidy the layout", icon::MAGIC_WAND, plain(Key::T)),
            Self::ZoomToFit => ("Zoom to fit", icon::CORNERS_OUT, plain(Key::Num1)),
            Self::ZoomIn => ("Zoom in", icon::PLUS, plain(Key::Plus)),
            Self::ZoomOut => ("Zoom out", icon::MINUS, plain(Key::Minus)),
            Self::ActualSize => ("Zoom to 100%", icon::MAGNIFYING_GLASS, plain(Key::Num0)),
            Self::RefreshPreview => ("Refresh the preview", icon::ARROW_CLOCKWISE, plain(Key::F5)),
            Self::Parameters => ("Parameters", icon::SLIDERS_HORIZONTAL, None),
            Self::Variables => ("Variables and environments", icon::STACK, None),
            Self::NewPipeline => ("New pipeline", icon::FLOW_ARROW, None),
            Self::Expose => ("Expose as API", icon::GLOBE, None),
            Self::Schedule => ("Run on a schedule", icon::CLOCK, None),
            Self::AutoMap => ("Auto-map", icon::MAGIC_WAND, None),
            Self::NewMapping => ("New mapping", icon::GRAPH, None),
            Self::NewStructure => ("New structure: reverse a file…", icon::TREE_VIEW, None),
            Self::New(kind) => (new_label(kind), asset_icon(kind), None),
            Self::NewProject => ("New project…", icon::FOLDER_PLUS, command(Key::N)),
            Self::OpenProject => ("Open a project…", icon::FOLDER_OPEN, command(Key::O)),
            Self::Import => ("Import a bundle…", icon::DOWNLOAD_SIMPLE, None),
            Self::Export => ("Export as a bundle…", icon::EXPORT, None),
            Self::CloseProject => ("Close the project", icon::X, None),
            Self::Appear(Appearance::System) => ("Light or dark, as the system", icon::CIRCLE_HALF, None),
            Self::Appear(Appearance::Light) => ("Light", icon::SUN, None),
            Self::Appear(Appearance::Dark) => ("Dark", icon::MOON, None),
            Self::Find => ("Find a command", icon::COMMAND, command(Key::K)),
        }
    }

    /// The command that makes an asset of this kind from nothing.
    pub fn making(kind: AssetKind) -> Option<Self> {
        match kind {
            AssetKind::Project | AssetKind::Test => None,
            AssetKind::Pipeline => Some(Self::NewPipeline),
            AssetKind::Mapping => Some(Self::NewMapping),
            AssetKind::Structure => Some(Self::NewStructure),
            _ => Some(Self::New(kind)),
        }
    }

    pub fn label(self) -> &'static str {
        self.about().0
    }

    pub fn icon(self) -> &'static str {
        self.about().1
    }

    pub fn shortcut(self, ctx: &Context) -> String {
        let spelled = |(modifiers, key)| ctx.format_shortcut(&KeyboardShortcut::new(modifiers, key));
        self.about().2.map(spelled).unwrap_or_default()
    }

    /// Whether it works with no project open.
    pub fn is_global(self) -> bool {
        matches!(self, Self::NewProject | Self::OpenProject | Self::Import | Self::Appear(_) | Self::Find)
    }

    /// The commands whose keys were pressed in this frame.
    pub fn pressed(ctx: &Context) -> Vec<Self> {
        let (is_typing, has_focus) = (ctx.text_edit_focused(), ctx.memory(|memory| memory.focused().is_some()));
        let is_free = |command: Self, modifiers: Modifiers| match command {
            // Tab moves on from a control that has the keyboard, and Shift+Tab always reaches one.
            Self::AddStep => !has_focus && !ctx.input(|input| input.modifiers.shift),
            Self::Cut | Self::Copy | Self::SelectAll => !is_typing,
            _ => modifiers.command || !is_typing,
        };
        let is_pressed = |command: &Self| {
            let keys = command.about().2.filter(|(modifiers, _)| is_free(*command, *modifiers));
            keys.is_some_and(|(modifiers, key)| ctx.input_mut(|input| command.consume(input, modifiers, key)))
        };
        Self::ALL.iter().copied().filter(is_pressed).collect()
    }

    fn consume(self, input: &mut egui::InputState, modifiers: Modifiers, key: Key) -> bool {
        input.consume_key(modifiers, key)
            || match self {
                Self::Cut => input.events.contains(&egui::Event::Cut),
                Self::Copy => input.events.contains(&egui::Event::Copy),
                Self::Delete => input.consume_key(modifiers, Key::Backspace),
                Self::Redo => input.consume_key(Modifiers::COMMAND, Key::Y),
                Self::ZoomIn => input.consume_key(modifiers, Key::Equals),
                _ => false,
            }
    }

    pub fn menu_row(self, ui: &mut Ui, workspace: &Workspace) {
        let shortcut = self.shortcut(ui);
        if Row::new(self.label()).icon(self.icon()).detail(&shortcut).enabled(workspace.can(self)).show(ui).clicked() {
            workspace.act(self);
        }
    }

    pub fn icon_button(self, ui: &mut Ui, workspace: &Workspace, active: bool) {
        if IconButton::new(self.icon(), self.label()).enabled(workspace.can(self)).active(active).show(ui).clicked() {
            workspace.act(self);
        }
    }
}

fn new_label(kind: AssetKind) -> &'static str {
    match kind {
        AssetKind::Account => "New account…",
        AssetKind::Task => "New task",
        AssetKind::Application => "New application",
        AssetKind::Topic => "New topic",
        AssetKind::Publication => "New publication",
        _ => "New subscription",
    }
}
