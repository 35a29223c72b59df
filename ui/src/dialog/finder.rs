//! Finding a step, a command or an asset by typing.

use egui::{Id, Ui};
use weft_model::{AssetId, AssetKind, Kind, Place, Step};

use crate::{
    action::{Action, Link, Outbox, Placement, ProjectAction},
    command::Command,
    frame::title_of,
    theme::{asset_icon, colors, step_icon},
    widgets::{Item, pick_list},
    wording::first_sentence,
    workspace::Workspace,
};

pub fn find_step(ui: &mut Ui, placement: &Placement, workspace: Option<&Workspace>, outbox: &Outbox) -> bool {
    let has_selection = placement.link.is_none() && workspace.is_some_and(|open| !open.selection.is_empty());
    let fits = |kind: &&Kind| match placement.link {
        None => true,
        Some(Link::Before(_)) => !kind.new_settings().outputs().is_empty(),
        Some(_) => !kind.about().inputs.is_empty(),
    };
    let mut kinds: Vec<Kind> = Kind::ALL.iter().filter(fits).copied().collect();
    if has_selection || matches!(placement.link, Some(Link::After(_) | Link::Within(_))) {
        kinds.sort_by_key(|kind| kind.about().family == weft_model::steps::Family::Source);
    }
    pick(ui, "Find a step", kinds.into_iter().map(|kind| adding(ui, kind, placement)).collect(), outbox)
}

pub fn find_command(ui: &mut Ui, workspace: Option<&Workspace>, outbox: &Outbox) -> bool {
    let can = |command: &&Command| {
        **command != Command::Find && workspace.map_or(command.is_global(), |open| open.can(**command))
    };
    let entry = |command: &Command| {
        (Item::new(command.label()).icon(command.icon()).detail(command.shortcut(ui)), (*command).into())
    };
    let mut entries: Vec<(Item, Action)> = Command::ALL.iter().filter(can).map(entry).collect();
    if let Some(workspace) = workspace {
        let opening = |asset: AssetId| {
            let item =
                Item::new(format!("Open {}", title_of(&asset))).icon(asset_icon(asset.kind)).detail(asset.kind.word());
            (item, ProjectAction::Open(asset).into())
        };
        entries.extend(AssetKind::ALL.into_iter().flat_map(|kind| workspace.project().assets(kind)).map(opening));
        for (id, step) in workspace.pipeline().iter().flat_map(|(_, pipeline)| &pipeline.steps) {
            let name = if step.name.is_empty() { &id.0 } else { &step.name };
            let item = Item::new(format!("Go to {name}"))
                .icon(step_icon(step.settings.kind()))
                .detail(step.settings.summary());
            entries.push((item, ProjectAction::Reveal(Place { step: Some(id.clone()), ..Place::default() }).into()));
        }
        let steps = Kind::ALL.iter().map(|kind| adding(ui, *kind, &Placement::default()));
        entries.extend(steps.map(|(item, action)| (Item { label: format!("Add {}", item.label), ..item }, action)));
    }
    pick(ui, "Find a command, a step or a pipeline", entries, outbox)
}

fn adding(ui: &Ui, kind: Kind, placement: &Placement) -> (Item, Action) {
    let about = kind.about();
    let item = Item::new(about.label).icon(step_icon(kind)).detail(first_sentence(&kind.form().description));
    let step = Box::new(Step::new(about.label, kind.new_settings()));
    let item = Item { color: Some(colors(ui).of_family(about.family)), ..item };
    (item, ProjectAction::AddStep { step, placement: placement.clone() }.into())
}

fn pick(ui: &mut Ui, hint: &str, entries: Vec<(Item, Action)>, outbox: &Outbox) -> bool {
    let (items, mut actions): (Vec<Item>, Vec<Action>) = entries.into_iter().unzip();
    pick_list(ui, Id::unique(hint), Some(hint), &items, None)
        .map(|index| outbox.act(actions.swap_remove(index)))
        .is_some()
}
