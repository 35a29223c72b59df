//! Accounts: the wizard, and testing and browsing what one leads to.

mod browse;
mod wizard;

use std::hash::{BuildHasher, RandomState};

use egui::{Id, Ui};
use egui_phosphor::regular as icon;
use weft_model::{
    AssetId, Diagnostic, Step,
    account::{Connection, Pasted, Secret},
    expression::literal,
    form,
    message::{Answer, Question, Request},
    probe::{Found, Probe, Subject},
    steps::ReadTable,
};

pub use self::wizard::Wizard;
use crate::{
    theme::{colors, named_icon, size, space, text},
    widgets::{Button, bar, card, icon_label, problem_card, prose, short_label, with_state},
    workspace::Workspace,
};

/// What an account leads to in the current environment.
pub struct System<'a> {
    workspace: &'a Workspace,
    account: &'a str,
    connection: &'a Connection,
}

impl<'a> System<'a> {
    pub fn of(workspace: &'a Workspace, account: &'a str) -> Option<Self> {
        Some(Self {
            workspace,
            account,
            connection: workspace.project().connection(account, workspace.environment()).ok()?,
        })
    }

    /// `None` until it has answered.
    pub fn ask(&self, subject: Subject) -> Option<Result<Found, Diagnostic>> {
        let probe = Probe {
            account: self.account.into(),
            connection: self.connection.clone(),
            environment: self.workspace.named_environment(),
            subject,
        };
        match &*self.workspace.outbox.ask(Question::System(Box::new(probe)))? {
            Ok(Answer::System(found)) => Some(Ok(found.clone())),
            Ok(_) => None,
            Err(problem) => Some(Err(problem.clone())),
        }
    }

    pub fn reader(&self, table: &str) -> Step {
        let read = ReadTable {
            account: literal(self.account).as_str().into(),
            table: literal(table).as_str().into(),
            ..ReadTable::default()
        };
        Step::new(weft_model::catalogue::TableId::parse(table).name, read)
    }

    /// Gives what the test found, once it has.
    fn show_test(&self, ui: &mut Ui, attempt: u32) -> Option<Result<(), Option<Diagnostic>>> {
        let said = |ui: &mut Ui, glyph, color, words: &str| {
            card(ui, |ui| {
                bar(
                    ui,
                    size::SMALL_CONTROL,
                    |_| {},
                    |ui| {
                        icon_label(ui, glyph, color);
                        short_label(ui, words, text::body(), colors(ui).text);
                    },
                )
            });
        };
        match self.ask(Subject::Test(attempt)) {
            Some(Ok(Found::Tested(words))) => {
                said(
                    ui,
                    icon::CHECK_CIRCLE,
                    colors(ui).good,
                    &if words.ends_with('.') { words } else { format!("Connected to {words}.") },
                );
                Some(Ok(()))
            }
            Some(Err(problem)) => Some(Err(problem_card(ui, &problem).then_some(problem))),
            _ => {
                said(ui, icon::DOTS_THREE, colors(ui).weak, "Connecting…");
                None
            }
        }
    }
}

/// The room beside an account's form. Nothing is sent to a host whose name is only half typed.
pub fn show(ui: &mut Ui, workspace: &Workspace, id: &AssetId) {
    let Some(system) = System::of(workspace, &id.name) else { return };
    egui::Frame::new().inner_margin(space::L).show(ui, |ui| {
        with_state(ui, Id::unique(("tested", id)), |ui, (attempt, tested): &mut (u32, Option<Connection>)| {
            let test = |ui: &mut Ui| {
                if Button::primary("Test and browse").icon(icon::PLUG).show(ui).clicked() {
                    (*attempt, *tested) = (*attempt + 1, Some(system.connection.clone()));
                }
            };
            bar(ui, size::CONTROL, test, |ui| {
                icon_label(ui, named_icon(system.connection.about().icon), colors(ui).accent);
                short_label(ui, system.connection.about().label, text::strong(), colors(ui).text);
                short_label(ui, &system.connection.summary(), text::body(), colors(ui).weak);
            });
            if tested.as_ref() != Some(system.connection) {
                prose(ui, "A test signs in, and says what is wrong if it cannot.", text::body(), colors(ui).weak);
                return;
            }
            match system.show_test(ui, *attempt) {
                Some(Ok(())) => system.browse(ui),
                Some(Err(Some(problem))) => {
                    let pointer = format!("/connection{}", problem.place.setting.as_deref().unwrap_or_default());
                    let edits = fix_of(&problem).map(|value| weft_model::edit::SettingEdit::Set { pointer, value });
                    crate::definition::edit(workspace, id, edits.into_iter().collect());
                }
                _ => {}
            }
        });
    });
}

/// Such as the host key that an SFTP server has shown.
fn fix_of(problem: &Diagnostic) -> Option<serde_json::Value> {
    if let Some(weft_model::diagnostic::Fix::Replace(text)) = &problem.fix { Some(text.as_str().into()) } else { None }
}

/// All projects share the keyring, so no name is used twice.
pub fn new_secret_name(workspace: &Workspace, what: &str) -> String {
    let name = &workspace.project().manifest.name;
    format!("{name} {what} {:06x}", RandomState::new().hash_one((&workspace.folder, what)) & 0xFF_FFFF)
}

/// The connection, with its secret put into the keyring.
pub fn take_pasted(workspace: &Workspace, Pasted { settings, secret }: Pasted<Connection>) -> Connection {
    let Some((pointer, value)) = secret else { return settings };
    let (name, mut values) = (new_secret_name(workspace, &settings.summary()), serde_json::json!(settings));
    form::set(&mut values, &pointer, serde_json::json!(Secret::Keyring { name: name.clone() }));
    workspace.act(Request::StoreSecret { name, value });
    serde_json::from_value(values).unwrap_or(settings)
}
