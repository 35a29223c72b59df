//! What the HTTP step offers beside its form.

use egui::{Id, Ui};
use egui_phosphor::regular as icon;
use serde_json::json;
use weft_model::{
    Account, AssetId, AssetKind, Diagnostic, Kind, Port, StepId,
    account::{Connection, Pasted},
    asset::safe_name,
    change::AssetChange,
    curl,
    edit::{Edit, SettingEdit},
    field::free_name,
    message::Request,
    pipeline::OUT,
    steps::{Http, http::Method},
};

use crate::{
    account::take_pasted,
    action::{Action, ProjectAction},
    theme::{space, text},
    widgets::{Button, Input, caption},
    workspace::Workspace,
};

pub fn show(ui: &mut Ui, workspace: &Workspace, id: &StepId, step: &Http) {
    ui.spacing_mut().item_spacing.y = space::XS;
    caption(ui, "Fill it in from curl");
    let input = Input::new(Id::unique(("curl", id)), "curl command")
        .hint("Paste a command, and press Enter")
        .icon(icon::TERMINAL)
        .font(text::value());
    if let Some(command) = input.settled(ui, "").filter(|command| !command.trim().is_empty()) {
        fill(workspace, id, &command).unwrap_or_else(|problem| workspace.act(Action::Report(problem)));
    }
    if step.method != Method::Get && Button::new("Send once and pin").icon(icon::PAPER_PLANE_TILT).show(ui).clicked() {
        workspace.act(Request::SendOnce(id.clone()));
    }
    let has_reply = workspace.rows_at(&Port::new(id.clone(), OUT)).is_some();
    if has_reply && Button::link("Reverse a structure from the reply").icon(icon::TREE_VIEW).show(ui).clicked() {
        workspace.act(Request::SampleReply(id.clone()));
    }
}

fn fill(workspace: &Workspace, id: &StepId, command: &str) -> Result<(), Diagnostic> {
    let (mut step, account) = curl::step_of(command)?;
    if let Some(Pasted { settings, secret }) = account {
        let host = safe_name(settings.url.rsplit('/').next().unwrap_or_default());
        let name = free_name(&host, |name| workspace.project().has_name(AssetKind::Account, name));
        let connection = take_pasted(workspace, Pasted { settings: Connection::Http(settings), secret });
        let account = Account { schema: AssetKind::Account.schema_link(), connection, ..Account::default() };
        step.account = Some(name.as_str().into());
        workspace.act(ProjectAction::Put(AssetChange::Definition(
            AssetId::new(AssetKind::Account, name),
            Some(account.into()),
        )));
    }
    let values = json!(step);
    let of_request = ["account", "method", "other_method", "url", "query", "headers", "body"];
    for setting in Kind::Http.form().settings.iter().filter(|setting| of_request.contains(&&*setting.key)) {
        workspace.edit(Edit::Configure {
            step: id.clone(),
            edit: SettingEdit::Set { pointer: format!("/{}", setting.key), value: values[&setting.key].clone() },
        });
    }
    Ok(())
}
