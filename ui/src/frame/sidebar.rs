//! The project's tree and the palette of steps, under one search box.

use egui::{
    Align2, DragAndDrop, Frame, Id, LayerId, Margin, Order, Popup, Rect, Response, Stroke, StrokeKind, Ui, vec2,
};
use egui_phosphor::regular as icon;
use weft_model::{
    AssetId, AssetKind, Diagnostic, Kind, Step,
    account::Purpose,
    change::AssetChange,
    field::free_name,
    steps::{CallTask, Consume, Family, Publish, RunMapping, RunPipeline},
};

use super::{full_title_of, title_of};
use crate::{
    account::System,
    action::{Placement, ProjectAction},
    canvas::DraggedStep,
    command::Command,
    form::DraggedField,
    theme::{asset_icon, colors, radius, size, space, step_icon, text},
    widgets::{
        IconButton, Input, Row, bar, caption, columns, label, menu, menu_divider, paint_leading_icon, paint_line,
        scrolled, text_width, with_state,
    },
    wording::first_sentence,
    workspace::Workspace,
};

#[derive(Clone, Default)]
struct Sidebar {
    search: String,
    /// The asset whose name is being typed, and whether its box has been given the keyboard.
    renaming: Option<(AssetId, bool)>,
    /// The accounts whose tables are shown.
    unfolded: Vec<String>,
}

pub fn show(ui: &mut Ui, workspace: &Workspace) {
    with_state(ui, Id::unique("sidebar state"), |ui, sidebar: &mut Sidebar| {
        ui.spacing_mut().item_spacing.y = 0.0;
        Frame::new().inner_margin(Margin { bottom: 0, ..Margin::from(space::M) }).show(ui, |ui| {
            columns(ui, &[1.0], size::ROW, |ui, column| match column {
                0 => sidebar.show_search(ui),
                _ => offer_new(ui, workspace),
            })
        });
        scrolled(ui, "sidebar", space::M, |ui| {
            for kind in AssetKind::ALL.into_iter().filter(|kind| kind.folder().is_some()).chain([AssetKind::Project]) {
                sidebar.show_assets(ui, workspace, kind);
            }
            sidebar.show_palette(ui, workspace);
        });
    });
}

impl Sidebar {
    fn matches(&self, text: &str) -> bool {
        text.to_lowercase().contains(&self.search.trim().to_lowercase())
    }

    fn show_search(&mut self, ui: &mut Ui) {
        let response = Input::new(Id::unique("search"), "Search")
            .hint("Search")
            .icon(icon::MAGNIFYING_GLASS)
            .edit(ui, &mut self.search);
        let inner = response.rect.shrink(space::S);
        if self.search.is_empty() {
            paint_line(
                ui.painter(),
                inner,
                Align2::RIGHT_CENTER,
                &Command::Find.shortcut(ui),
                text::small(),
                colors(ui).faint,
            );
        } else if IconButton::new(icon::X, "Clear the search")
            .small()
            .show_at(ui, inner.right_center() - vec2(space::S, 0.0), response.id.with("clear"))
            .clicked()
        {
            self.search.clear();
        }
    }

    fn show_assets(&mut self, ui: &mut Ui, workspace: &Workspace, kind: AssetKind) {
        let mut assets = workspace.project().assets(kind);
        assets.retain(|asset| {
            self.matches(title_of(asset)) || (kind == AssetKind::Account && self.unfolded.contains(&asset.name))
        });
        let new = Command::making(kind);
        let is_basic =
            matches!(kind, AssetKind::Pipeline | AssetKind::Mapping | AssetKind::Structure | AssetKind::Account);
        if assets.is_empty() && !(is_basic && self.search.is_empty()) {
            return;
        }
        heading(ui, kind.folder().unwrap_or(kind.word()), |ui| {
            let all = Command::RunTests;
            if kind == AssetKind::Test && IconButton::new(all.icon(), all.label()).small().show(ui).clicked() {
                workspace.act(all);
            }
            if let Some(command) =
                new.filter(|command| IconButton::new(icon::PLUS, command.label()).small().show(ui).clicked())
            {
                workspace.act(command);
            }
        });
        for asset in assets {
            match self.renaming.clone().filter(|(renamed, _)| *renamed == asset) {
                Some((_, has_keyboard)) => self.show_renaming(ui, workspace, asset, has_keyboard),
                None => self.show_asset(ui, workspace, asset),
            }
        }
        ui.add_space(space::S);
    }

    fn show_asset(&mut self, ui: &mut Ui, workspace: &Workspace, asset: AssetId) {
        let is_broken = workspace.project().problem_of(&asset).is_some();
        let row = Row::new(title_of(&asset)).selected(workspace.active.as_ref() == Some(&asset));
        let row = if is_broken {
            row.icon(icon::WARNING).icon_color(colors(ui).error)
        } else if asset.kind == AssetKind::Test
            && let Some((glyph, color)) = crate::test::look_of(workspace, &asset.name, colors(ui))
        {
            row.icon(glyph).icon_color(color)
        } else if workspace.project().definition_problems(&asset).iter().any(Diagnostic::is_error) {
            row.icon(icon::WARNING).icon_color(colors(ui).warning)
        } else {
            row.icon(asset_icon(asset.kind))
        };
        let step = step_of(workspace, &asset);
        let response = if step.is_some() { row.draggable() } else { row }
            .spoken(format!("Open {}", full_title_of(&asset)))
            .show(ui);
        step.into_iter().for_each(|step| response.dnd_set_drag_payload(DraggedStep(step)));
        if response.clicked() {
            workspace.act(ProjectAction::Open(asset.clone()));
        }
        if !is_broken && asset.kind != AssetKind::Project {
            self.offer_changes(&response, workspace, &asset);
        }
        if asset.kind == AssetKind::Account
            && workspace.project().accounts_for(Purpose::Database).any(|name| name == asset.name)
        {
            self.offer_tables(ui, workspace, &asset.name, &response);
        }
    }

    fn offer_tables(&mut self, ui: &mut Ui, workspace: &Workspace, account: &str, row: &Response) {
        let is_unfolded = self.unfolded.iter().any(|name| name == account);
        let (glyph, verb) = if is_unfolded { (icon::CARET_DOWN, "Hide") } else { (icon::CARET_RIGHT, "Show") };
        let label = format!("{verb} the tables of {account}");
        if IconButton::new(glyph, &label)
            .small()
            .show_at(ui, row.rect.right_center() - vec2(space::M, 0.0), row.id.with("tables"))
            .clicked()
        {
            self.unfolded.retain(|name| name != account);
            self.unfolded.extend((!is_unfolded).then(|| account.to_owned()));
        }
        if let Some(system) = System::of(workspace, account).filter(|_| is_unfolded) {
            let indented = Frame::new().inner_margin(Margin { left: space::L as i8, ..Margin::ZERO });
            if let Some(table) = indented.show(ui, |ui| system.list_tables(ui, &self.search, None)).inner {
                workspace.act(ProjectAction::AddStep {
                    step: Box::new(system.reader(&table)),
                    placement: Placement::default(),
                });
            }
        }
    }

    fn offer_changes(&mut self, response: &Response, workspace: &Workspace, asset: &AssetId) {
        let mut renames = response.double_clicked();
        menu(Popup::context_menu(response), |ui| {
            let (project, name) = (workspace.project(), &asset.name);
            let put = |to: String, keep: bool| match asset.kind {
                AssetKind::Test => {
                    AssetChange::Test(to, project.tests.get(name).filter(|_| keep).cloned().map(Box::new))
                }
                AssetKind::Structure => {
                    AssetChange::Structure(to, project.structures.get(name).filter(|_| keep).cloned().map(Box::new))
                }
                AssetKind::Mapping => AssetChange::Mapping(to, project.mappings.get(name).filter(|_| keep).cloned()),
                AssetKind::Pipeline => AssetChange::Pipeline(to, project.pipelines.get(name).filter(|_| keep).cloned()),
                kind => AssetChange::Definition(AssetId::new(kind, to), project.definition(asset).filter(|_| keep)),
            };
            renames |= Row::new("Rename").icon(icon::PENCIL_SIMPLE).show(ui).clicked();
            if Row::new("Duplicate").icon(icon::COPY_SIMPLE).show(ui).clicked() {
                workspace
                    .act(ProjectAction::Put(put(free_name(name, |name| project.has_name(asset.kind, name)), true)));
            }
            if Row::new("Delete").icon(icon::TRASH).show(ui).clicked() {
                workspace.act(ProjectAction::Put(put(name.clone(), false)));
            }
        });
        if renames {
            self.renaming = Some((asset.clone(), false));
        }
    }

    fn show_renaming(&mut self, ui: &mut Ui, workspace: &Workspace, asset: AssetId, has_keyboard: bool) {
        let id = Id::unique("asset name");
        let input = Input::new(id, "New name").icon(asset_icon(asset.kind)).take_focus(!has_keyboard);
        if let Some(to) = input.settled(ui, &asset.name) {
            workspace.act(ProjectAction::RenameAsset { asset: asset.clone(), to: to.trim().into() });
        }
        self.renaming = ui.memory(|memory| memory.has_focus(id)).then_some((asset, true));
    }

    fn show_palette(&self, ui: &mut Ui, workspace: &Workspace) {
        heading(ui, "Steps", |_| {});
        let kinds: Vec<_> = Kind::ALL
            .iter()
            .filter(|kind| workspace.mapping().is_none() || kind.fits_mapping())
            .filter(|kind| self.matches(kind.about().label) || self.matches(&kind.form().description))
            .collect();
        if kinds.is_empty() {
            Row::new("No step matches").enabled(false).show(ui);
        }
        for (family, title) in FAMILIES {
            let members: Vec<Kind> =
                kinds.iter().map(|kind| **kind).filter(|kind| kind.about().family == family).collect();
            if !members.is_empty() {
                bar(
                    ui,
                    20.0,
                    |_| {},
                    |ui| {
                        ui.add_space(space::S);
                        label(ui, title, text::small(), colors(ui).faint);
                    },
                );
            }
            ui.scope(|ui| offer_steps(ui, workspace, &members));
        }
    }
}

/// Also offers the kinds whose sections are hidden while they are empty.
fn offer_new(ui: &mut Ui, workspace: &Workspace) {
    ui.add_space(2.0);
    let button = IconButton::new(icon::PLUS, "New").active(true).show(ui);
    menu(Popup::menu(&button), |ui| {
        for command in AssetKind::ALL.into_iter().filter_map(Command::making) {
            if matches!(command, Command::New(AssetKind::Account | AssetKind::Application)) {
                menu_divider(ui);
            }
            command.menu_row(ui, workspace);
        }
    });
}

/// The parts of the palette.
const FAMILIES: [(Family, &str); 5] = [
    (Family::Source, "Read"),
    (Family::Target, "Write"),
    (Family::Transform, "Transform"),
    (Family::Analysis, "Analyse"),
    (Family::Flow, "Flow"),
];

/// In two columns. A name that needs more room comes after those, on a line of its own.
fn offer_steps(ui: &mut Ui, workspace: &Workspace, kinds: &[Kind]) {
    let room = ui.available_width() / 2.0 - size::ICON - 3.0 * space::S;
    let (short, long): (Vec<Kind>, Vec<Kind>) =
        kinds.iter().partition(|kind| text_width(ui, kind.about().label, text::body()) <= room);
    ui.spacing_mut().item_spacing.x = 0.0;
    for pair in short.chunks(2) {
        ui.columns(2, |columns| columns.iter_mut().zip(pair).for_each(|(ui, kind)| offer_step(ui, workspace, *kind)));
    }
    long.into_iter().for_each(|kind| offer_step(ui, workspace, kind));
}

fn offer_step(ui: &mut Ui, workspace: &Workspace, kind: Kind) {
    let about = kind.about();
    let row = Row::new(about.label).icon(step_icon(kind)).icon_color(colors(ui).of_family(about.family));
    let response = row.spoken(format!("Add {}", about.label)).draggable().show(ui);
    let step = || Step::new(about.label, kind.new_settings());
    if response.drag_started() {
        response.dnd_set_drag_payload(DraggedStep(step()));
    }
    if response.on_hover_text(first_sentence(&kind.form().description)).clicked() {
        workspace.act(ProjectAction::AddStep { step: Box::new(step()), placement: Placement::default() });
    }
}

fn heading(ui: &mut Ui, title: &str, end: impl FnOnce(&mut Ui)) {
    bar(ui, size::SMALL_CONTROL, end, |ui| {
        ui.add_space(space::S);
        caption(ui, title);
    });
}

/// The step that dragging an asset to the canvas gives.
fn step_of(workspace: &Workspace, asset: &AssetId) -> Option<Step> {
    if let Some(mapping) = workspace.project().mappings.get(&asset.name).filter(|_| asset.kind == AssetKind::Mapping) {
        return Some(Step::new(&asset.name, RunMapping::of(&asset.name, mapping)));
    }
    if let Some(child) = workspace.project().pipelines.get(&asset.name).filter(|_| asset.kind == AssetKind::Pipeline) {
        return Some(Step::new(&asset.name, RunPipeline::of(&asset.name, child)));
    }
    let name = || asset.name.as_str();
    match asset.kind {
        AssetKind::Task => return Some(Step::new(name(), CallTask { task: name().into(), ..CallTask::default() })),
        AssetKind::Publication => {
            return Some(Step::new(name(), Publish { publication: name().into(), ..Publish::default() }));
        }
        AssetKind::Subscription => {
            return Some(Step::new(name(), Consume { subscription: name().into(), ..Consume::default() }));
        }
        _ => {}
    }
    let structure = workspace.project().structures.get(&asset.name).filter(|_| asset.kind == AssetKind::Structure)?;
    Some(structure.reader(&asset.name))
}

/// Shows at the pointer what is being dragged from one panel to another.
pub fn paint_dragged(ui: &Ui) {
    let colors = colors(ui);
    let step = DragAndDrop::payload::<DraggedStep>(ui).map(|dragged| {
        let kind = dragged.0.settings.kind();
        (dragged.0.name.clone(), step_icon(kind), colors.of_family(kind.about().family))
    });
    let field =
        || DragAndDrop::payload::<DraggedField>(ui).map(|field| (field.expression(), icon::TEXTBOX, colors.accent));
    let Some(((name, glyph, color), pointer)) = step.or_else(field).zip(ui.pointer_latest_pos()) else { return };
    let painter = ui.layer_painter(LayerId::new(Order::Tooltip, Id::unique("dragged")));
    let width = text_width(ui, &name, text::strong()) + size::ICON + 2.0 * space::M + 6.0;
    let rect = Rect::from_min_size(pointer + vec2(space::S, space::S), vec2(width, size::CONTROL));
    painter.add(colors.card_shadow().as_shape(rect, radius::CONTROL));
    painter.rect(rect, radius::CONTROL, colors.raised, Stroke::new(1.0, color), StrokeKind::Inside);
    let words = paint_leading_icon(&painter, rect.shrink2(vec2(space::M, 0.0)), glyph, color);
    paint_line(&painter, words, Align2::LEFT_CENTER, &name, text::strong(), colors.text);
}
