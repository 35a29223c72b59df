//! The reverse wizard: choose a file or schema, confirm the format, adjust the tree, name it.

use std::sync::Arc;

use egui::{Frame, Id, Label, Panel, Rect, RichText, ScrollArea, Stroke, StrokeKind, Ui, UiBuilder, vec2};
use egui_phosphor::regular as icon;
use weft_model::{
    AssetId, AssetKind, Severity, Structure,
    asset::is_valid_name,
    field::free_name,
    format::{Format, ReadOptions},
    reversing::{Finding, Glance, Inquiry, Recipe, Reversed},
};

use super::{
    Reply,
    editor::Editor,
    examples::Examples,
    node_form::title,
    revising::put,
    sample::{Sample, show_options, show_problems, show_reading},
    tab::show_files,
    tree::Tree,
};
use crate::{
    action::{Placement, ProjectAction},
    dialog::{Dialog, Purpose},
    theme::{colors, radius, size, space, text},
    widgets::{Button, Input, Item, Select, bar, empty_state, problem_card, prose, scrolled, stages, switch},
    wording::counted,
    workspace::Workspace,
};

const SETTINGS_WIDTH: f32 = 288.0;

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Stage {
    #[default]
    File,
    Format,
    Tree,
    Name,
}

const STAGES: [(Stage, &str); 4] =
    [(Stage::File, "File"), (Stage::Format, "Format"), (Stage::Tree, "Tree"), (Stage::Name, "Name")];

#[derive(Default)]
pub struct Wizard {
    stage: Stage,
    pub recipe: Recipe,
    /// What the recipe gave, with the user's edits.
    draft: Option<Reversed>,
    editor: Editor,
    /// A schema's tree, shown while its root is being chosen.
    outline: Tree,
    /// `None` until the last page proposes one.
    name: Option<String>,
    skips_reader: bool,
}

/// What the session has said so far.
struct Replies {
    glance: Reply,
    reversed: Reply,
    sample: Option<Sample>,
}

impl Replies {
    fn glance(&self) -> Option<&Glance> {
        match self.glance.finding()? {
            Finding::Glance(glance) => Some(glance),
            _ => None,
        }
    }
}

impl Wizard {
    /// At its first page, with more files than the recipe has.
    pub fn with_files(recipe: Recipe, files: impl IntoIterator<Item = String>) -> Box<Self> {
        let mut wizard = Box::new(Self { recipe, ..Self::default() });
        files.into_iter().for_each(|file| wizard.add_file(file));
        wizard
    }

    fn add_file(&mut self, file: String) {
        if !self.recipe.files.contains(&file) {
            self.recipe.files.push(file);
        }
    }

    pub fn is_under_way(&self) -> bool {
        self.stage > Stage::File
    }

    /// Tells whether it is done.
    pub fn show(&mut self, ui: &mut Ui, workspace: &Workspace) -> bool {
        let replies = self.inquire(workspace);
        stages(ui, "New structure", &STAGES.map(|(_, name)| name), self.stage as usize);
        ui.add_space(space::XS);
        let height = (ui.content_rect().height() - 200.0).clamp(280.0, 520.0);
        let (_, body) = ui.allocate_space(vec2(ui.available_width(), height));
        let (settings, data) = match self.stage {
            Stage::Tree => {
                let (data, settings) = body.split_left_right_at_x(body.right() - SETTINGS_WIDTH);
                (settings, data.with_max_x(data.right() - space::XL))
            }
            _ => (
                body.with_max_x(body.left() + SETTINGS_WIDTH),
                body.with_min_x(body.left() + SETTINGS_WIDTH + space::XL),
            ),
        };
        let mut is_done = false;
        // The margin keeps the controls' outlines and the scroll bar clear of each other.
        scrolled(&mut pane(ui, "settings", settings.expand(space::S)), self.stage as usize, space::S, |ui| match self
            .stage
        {
            Stage::File => is_done = self.show_file_settings(ui, workspace, &replies),
            Stage::Format => self.show_format_settings(ui, workspace, &replies),
            Stage::Tree => self.edit(|editor, structure| editor.show_node(ui, structure)),
            Stage::Name => self.show_name_settings(ui, workspace),
        });
        if self.stage == Stage::Tree {
            self.show_tree(&mut pane(ui, "tree", data), &replies);
        } else {
            self.show_data(&mut pane(ui, "data", data.shrink(1.0)), workspace, &replies);
            ui.painter().rect_stroke(data, radius::SMALL, Stroke::new(1.0, colors(ui).divider), StrokeKind::Inside);
        }
        ui.add_space(space::XS);
        self.show_footer(ui, workspace, &replies) || is_done
    }

    fn inquire(&mut self, workspace: &Workspace) -> Replies {
        let has_files = !self.recipe.files.is_empty();
        let ask = |inquiry| if has_files { Reply::to(inquiry, workspace) } else { Reply::default() };
        let (glance, reversed) =
            (ask(Inquiry::Glance(self.recipe.clone())), ask(Inquiry::Reverse(self.recipe.clone())));
        match reversed.finding() {
            Some(Finding::Reversed(fresh)) if self.draft.as_ref().is_none_or(|draft| draft.recipe != fresh.recipe) => {
                (self.draft, self.editor, self.outline) = (Some(fresh.clone()), Editor::default(), Tree::default());
            }
            Some(_) => {}
            None => self.draft = None,
        }
        Replies {
            glance,
            reversed,
            sample: self.draft.as_ref().and_then(|draft| Sample::of(None, &draft.structure, workspace)),
        }
    }

    fn edit(&mut self, show: impl FnOnce(&mut Editor, &Structure) -> Option<Structure>) {
        if let Some(draft) = &mut self.draft
            && let Some(changed) = show(&mut self.editor, &draft.structure)
        {
            draft.structure = Arc::new(changed);
        }
    }

    fn browse(&self, workspace: &Workspace) {
        workspace.act(Dialog::pick(Purpose::Reverse(Box::new(self.recipe.clone())), &workspace.folder, ""));
    }

    /// Tells whether the user started an empty structure instead.
    fn show_file_settings(&mut self, ui: &mut Ui, workspace: &Workspace, replies: &Replies) -> bool {
        let advice =
            "Choose samples of your files, or an XSD or JSON Schema. More samples show more of what can occur.";
        prose(ui, advice, text::body(), colors(ui).weak);
        title(ui, &replies.glance().map_or("Files".into(), |glance| counted(glance.count as u64, "file")));
        if let Some(index) = show_files(ui, &self.recipe.files) {
            self.recipe.files.remove(index);
            self.recipe = Recipe { files: std::mem::take(&mut self.recipe.files), ..Recipe::default() };
        }
        let typed = Input::new(Id::unique("sample path"), "Path or mask")
            .hint("A path, or a mask such as in/*.xml")
            .settled(ui, "");
        if let Some(path) = typed.as_deref().map(|path| path.trim().trim_matches('"')).filter(|path| !path.is_empty()) {
            self.add_file(workspace.relative(path));
        }
        if Button::new("Browse…").icon(icon::FOLDER_OPEN).show(ui).clicked() {
            self.browse(workspace);
        }
        ui.add_space(space::S);
        let starts_empty =
            self.recipe.files.is_empty() && Button::link("Start with an empty structure").show(ui).clicked();
        if starts_empty {
            let name = free_structure_name(workspace, "structure");
            put(workspace, &name, Structure::empty());
            workspace.act(ProjectAction::Open(AssetId::structure(name)));
        }
        starts_empty
    }

    fn show_format_settings(&mut self, ui: &mut Ui, workspace: &Workspace, replies: &Replies) {
        let Some(glance) = replies.glance() else { return };
        if !glance.roots.is_empty() {
            prose(ui, "A schema can describe several kinds of document.", text::body(), colors(ui).weak);
            title(ui, "A document starts with");
            let items: Vec<Item> = glance.roots.iter().map(Item::new).collect();
            let current = glance.roots.iter().position(|root| Some(root) == self.recipe.root.as_ref());
            if let Some(picked) = Select::new("Root", &items, current.or(Some(0))).show(ui) {
                self.recipe.root = Some(glance.roots[picked].clone());
            }
            return;
        }
        prose(ui, "If the rows look right, go on.", text::body(), colors(ui).weak);
        // The form shows what was worked out, but only what the user changes is held against the next file.
        let found = self.draft.as_ref().map(|draft| draft.structure.options.clone()).unwrap_or_default();
        let format = self.recipe.options.format.or(found.format).or(Format::of_file(&glance.name));
        let shown = ReadOptions { format, ..self.recipe.options.clone() };
        if let Some(mut options) = show_options(ui, workspace, &shown, format, &replies.glance) {
            options.format =
                options.format.filter(|_| options.format != format || self.recipe.options.format.is_some());
            self.recipe.options = options;
        }
    }

    fn show_name_settings(&mut self, ui: &mut Ui, workspace: &Workspace) {
        let Some(draft) = &mut self.draft else { return };
        let is_fresh = self.name.is_none();
        let name = self.name.get_or_insert_with(|| proposed_name(workspace, &draft.structure));
        let fault = name_fault(workspace, name);
        title(ui, "Name");
        Input::new(Id::unique("structure name"), "Structure name")
            .take_focus(is_fresh)
            .faulty(fault.is_some())
            .edit(ui, name);
        fault.into_iter().for_each(|fault| _ = prose(ui, fault, text::small(), colors(ui).error));
        title(ui, "Description");
        let input = Input::new(Id::unique("structure description"), "Structure description").lines(3);
        if let Some(typed) = input.live(ui, &draft.structure.description) {
            Arc::make_mut(&mut draft.structure).description = typed;
        }
        if can_read(workspace, &draft.structure) {
            self.skips_reader ^= switch(ui, "Add a step that reads it", !self.skips_reader).clicked();
        }
    }

    fn show_tree(&mut self, ui: &mut Ui, replies: &Replies) {
        let misfits =
            replies.sample.iter().flat_map(Sample::problems).filter(|problem| problem.severity > Severity::Note);
        let notes = self.draft.iter().flat_map(|draft| &draft.notes);
        let problems: Vec<_> = misfits.chain(notes).collect();
        // They go below the tree, so that it stays put while an edit makes and mends a misfit.
        Panel::bottom("notes")
            .frame(Frame::NONE)
            .resizable(false)
            .show_separator_line(false)
            .exact_size(if problems.is_empty() { 0.0 } else { 112.0 })
            .show(ui, |ui| {
                scrolled(ui, "notes", 0.0, |ui| {
                    ui.spacing_mut().item_spacing.y = space::XS;
                    problems.iter().for_each(|problem| _ = problem_card(ui, problem));
                })
            });
        let examples = replies.sample.as_ref().map(Sample::examples).unwrap_or_default();
        self.edit(|editor, structure| editor.show_tree(ui, structure, &examples));
    }

    /// The file as it is on the first page, and as it is read on the others.
    fn show_data(&mut self, ui: &mut Ui, workspace: &Workspace, replies: &Replies) {
        let excerpt = replies.glance().and_then(|glance| glance.excerpt.as_deref());
        let problem = replies.glance.problem().or(replies.reversed.problem());
        show_problems(ui, workspace, problem.as_slice(), 0.4);
        match (excerpt, &replies.sample, &self.draft) {
            _ if self.recipe.files.is_empty() => {
                let formats = "A table, a workbook, a JSON or XML file, or a schema.";
                if empty_state(
                    ui,
                    icon::FILE_ARROW_DOWN,
                    "Drop a file here",
                    formats,
                    Some(Button::primary("Choose a file…")),
                ) {
                    self.browse(workspace);
                }
            }
            (Some(excerpt), ..) if self.stage == Stage::File || problem.is_some() => show_excerpt(ui, excerpt),
            (_, Some(sample), _) => sample.show(ui, workspace),
            (_, None, Some(draft)) => self.outline.show(ui, &draft.structure, &Examples::default()),
            _ if problem.is_some() => {}
            _ => show_reading(ui),
        }
    }

    fn show_footer(&mut self, ui: &mut Ui, workspace: &Workspace, replies: &Replies) -> bool {
        let is_current = self.draft.as_ref().is_some_and(|draft| draft.recipe == self.recipe);
        let can_go_on = match self.stage {
            // A file that cannot be parsed may only need an option of the next page.
            Stage::File => replies.glance().is_some(),
            Stage::Format | Stage::Tree => is_current,
            Stage::Name => is_current && self.name.as_ref().is_some_and(|name| name_fault(workspace, name).is_none()),
        };
        let (at, mut goes_on, mut goes_back, mut cancels) = (self.stage as usize, false, false, false);
        let onward = |ui: &mut Ui| {
            let word = if self.stage == Stage::Name { "Create" } else { "Next" };
            goes_on = Button::primary(word).enabled(can_go_on).show(ui).clicked();
            goes_back = Button::new("Back").enabled(at > 0).show(ui).clicked();
        };
        bar(ui, size::CONTROL, onward, |ui| cancels = Button::new("Cancel").show(ui).clicked());
        match STAGES.get(at + usize::from(goes_on) - usize::from(goes_back)) {
            Some((stage, _)) => self.stage = *stage,
            None => self.create(workspace),
        }
        cancels || (goes_on && at == Stage::Name as usize)
    }

    fn create(&self, workspace: &Workspace) {
        let Some((draft, name)) = self.draft.as_ref().zip(self.name.as_deref().map(str::trim)) else { return };
        put(workspace, name, (*draft.structure).clone());
        if !self.skips_reader && can_read(workspace, &draft.structure) {
            let step = Box::new(draft.structure.reader(name));
            workspace.act(ProjectAction::AddStep { step, placement: Placement::default() });
        } else {
            workspace.act(ProjectAction::Open(AssetId::structure(name)));
        }
    }
}

fn can_read(workspace: &Workspace, structure: &Structure) -> bool {
    workspace.pipeline().is_some() && !structure.origin.samples.is_empty()
}

fn pane(ui: &mut Ui, name: &str, rect: Rect) -> Ui {
    let mut pane = ui.new_child(UiBuilder::new().id_salt(name).max_rect(rect));
    pane.shrink_clip_rect(rect);
    pane
}

fn show_excerpt(ui: &mut Ui, excerpt: &str) {
    const LONG_LINE: usize = 300;
    ui.painter().rect_filled(ui.available_rect_before_wrap(), 0.0, colors(ui).recess);
    let text = RichText::new(excerpt.replace('\r', "")).font(text::value()).color(colors(ui).text);
    // Long lines are wrapped, while a table's stay lines.
    let wraps = excerpt.len() > LONG_LINE * excerpt.lines().count();
    let label = if wraps { Label::new(text).wrap() } else { Label::new(text).extend() };
    let area = ScrollArea::new([!wraps, true]).id_salt("excerpt").auto_shrink(false);
    area.content_margin(space::M).show(ui, |ui| ui.add(label));
}

fn free_structure_name(workspace: &Workspace, wanted: &str) -> String {
    free_name(wanted, |name| workspace.project().has_name(AssetKind::Structure, name))
}

/// An XML document's root, or else the file's name up to its first dot or wildcard, or else its folder's.
fn proposed_name(workspace: &Workspace, structure: &Structure) -> String {
    let path = structure.origin.schema.as_ref().or(structure.origin.samples.first()).map_or("", String::as_str);
    let stems = path.rsplit('/').filter_map(|part| part.split(['.', '*', '?']).next());
    let root = (structure.options.format == Some(Format::Xml)).then_some(&*structure.root.name);
    let mut names = root.into_iter().chain(stems.map(|stem| stem.trim_end_matches(['_', '-', ' '])));
    free_structure_name(workspace, names.find(|name| is_valid_name(name)).unwrap_or("structure"))
}

fn name_fault(workspace: &Workspace, name: &str) -> Option<&'static str> {
    match name.trim() {
        "" => Some("Give it a name."),
        name if !is_valid_name(name) => Some(r#"A name cannot start with a dot, or hold < > : " / \ | ? or *."#),
        name => workspace.project().has_name(AssetKind::Structure, name).then_some("Another structure has this name."),
    }
}
