//! The account wizard: choose the system, fill it in, test it, and browse what is there.

use egui::{Id, Ui, UiBuilder, vec2};
use egui_phosphor::regular as icon;
use serde_json::json;
use weft_model::{
    Account, AssetId, AssetKind, Diagnostic, StepId,
    account::{Connection, Purpose},
    asset::is_valid_name,
    change::AssetChange,
    edit::{Edit, SettingEdit},
    field::free_name,
};

use super::{System, fix_of, take_pasted};
use crate::{
    action::ProjectAction,
    dialog::footer,
    form::FormView,
    theme::{colors, named_icon, size, space, text},
    widgets::{Button, Input, Row, caption, problem_card, scrolled, stages},
    workspace::Workspace,
};

const GROUPS: [(&str, &[Purpose]); 3] = [
    ("Databases", &[Purpose::Database]),
    ("File stores", &[Purpose::Files]),
    ("Services", &[Purpose::Http, Purpose::Email, Purpose::Weft, Purpose::Secrets]),
];

#[derive(Default)]
pub struct Wizard {
    /// Only systems that are good for this are offered.
    purpose: Option<Purpose>,
    /// The step's setting that is to name the account.
    setting: Option<(StepId, String)>,
    connection: Option<Connection>,
    name: String,
    /// The number of the test, on the last page.
    attempt: Option<u32>,
    attempts: u32,
    problem: Option<Diagnostic>,
}

impl Wizard {
    pub fn for_setting(purpose: Option<Purpose>, setting: Option<(StepId, String)>) -> Box<Self> {
        Box::new(Self { purpose, setting, ..Self::default() })
    }

    pub fn is_under_way(&self) -> bool {
        self.connection.is_some()
    }

    /// Tells whether it is done.
    pub fn show(&mut self, ui: &mut Ui, workspace: &Workspace) -> bool {
        let page = usize::from(self.connection.is_some()) + usize::from(self.attempt.is_some());
        stages(ui, "New account", &["System", "Details", "Test and browse"], page);
        ui.add_space(space::XS);
        let (_, body) =
            ui.allocate_space(vec2(ui.available_width(), (ui.content_rect().height() - 200.0).clamp(280.0, 480.0)));
        let mut inner = ui.new_child(UiBuilder::new().id_salt(page).max_rect(body));
        inner.shrink_clip_rect(body.expand(space::XS));
        match (self.connection.clone(), self.attempt) {
            (None, _) => scrolled(&mut inner, "systems", 0.0, |ui| self.show_systems(ui, workspace)),
            (Some(connection), None) => {
                scrolled(&mut inner, "details", space::XS, |ui| self.show_details(ui, workspace, &connection))
            }
            (Some(connection), Some(attempt)) => {
                let system = System { workspace, account: self.name.trim(), connection: &connection };
                match system.show_test(&mut inner, attempt) {
                    Some(Ok(())) => system.browse(&mut inner),
                    Some(Err(Some(problem))) => self.edit(
                        fix_of(&problem)
                            .zip(problem.place.setting.clone())
                            .map(|(value, pointer)| SettingEdit::Set { pointer, value }),
                    ),
                    _ => {}
                }
            }
        }
        self.show_footer(ui, workspace, page)
    }

    fn fits(&self, connection: &Connection) -> bool {
        self.purpose.is_none_or(|purpose| connection.about().purpose == purpose)
    }

    fn show_systems(&mut self, ui: &mut Ui, workspace: &Workspace) {
        self.offer_pasting(ui, workspace);
        ui.add_space(space::M);
        let all = Vec::from_iter(Connection::all().into_iter().filter(|connection| self.fits(connection)));
        let groups = GROUPS.map(|(title, purposes)| {
            (title, Vec::from_iter(all.iter().filter(|it| purposes.contains(&it.about().purpose))))
        });
        ui.columns(GROUPS.len(), |columns| {
            for (ui, (title, members)) in
                columns.iter_mut().zip(groups.iter().filter(|(_, members)| !members.is_empty()))
            {
                caption(ui, title);
                for connection in members {
                    if Row::new(connection.about().label)
                        .icon(named_icon(connection.about().icon))
                        .icon_color(colors(ui).accent)
                        .show(ui)
                        .clicked()
                    {
                        self.choose(Connection::clone(connection), workspace);
                    }
                }
            }
        });
    }

    /// The text is not kept, since it may hold a password.
    fn offer_pasting(&mut self, ui: &mut Ui, workspace: &Workspace) {
        let input = Input::new(Id::unique("connection string"), "Connection string")
            .icon(icon::CLIPBOARD_TEXT)
            .font(text::value());
        if let Some(text) = input
            .hint("Paste a connection string or a URL, and press Enter")
            .settled(ui, "")
            .filter(|text| !text.trim().is_empty())
        {
            let is_chosen = |connection: &Connection| {
                self.connection.as_ref().is_none_or(|chosen| chosen.about().label == connection.about().label)
            };
            let read = Connection::parse(&text)
                .into_iter()
                .find(|read| self.fits(&read.settings) && is_chosen(&read.settings));
            self.problem = read.is_none().then(|| {
                Diagnostic::error("this is no connection string that Weft knows").advise("Fill in the details instead.")
            });
            read.into_iter().for_each(|read| self.choose(take_pasted(workspace, read), workspace));
        }
        self.problem.iter().for_each(|problem| _ = problem_card(ui, problem));
    }

    fn choose(&mut self, connection: Connection, workspace: &Workspace) {
        if self.connection.is_none() {
            let word = json!(connection)["system"].as_str().unwrap_or_default().to_owned();
            self.name = free_name(&word, |name| workspace.project().has_name(AssetKind::Account, name));
        }
        (self.connection, self.problem) = (Some(connection), None);
    }

    fn show_details(&mut self, ui: &mut Ui, workspace: &Workspace, connection: &Connection) {
        ui.columns(2, |columns| {
            let [form, side] = columns else { return };
            form.spacing_mut().item_spacing.y = space::M;
            let values = json!(connection);
            self.edit(FormView::new(workspace, Id::unique("new account"), connection.form(), &values).show(form));
            egui::Frame::new().inner_margin(egui::Margin { left: space::XL as i8, ..egui::Margin::ZERO }).show(
                side,
                |ui| {
                    caption(ui, "Its name in the project");
                    Input::new(Id::unique("account name"), "Account name")
                        .faulty(!self.is_named(workspace))
                        .edit(ui, &mut self.name);
                    ui.add_space(space::M);
                    caption(ui, "Or fill it in from");
                    self.offer_pasting(ui, workspace);
                    crate::widgets::prose(ui, &connection.form().description, text::body(), colors(ui).weak);
                },
            );
        });
    }

    fn edit(&mut self, edits: impl IntoIterator<Item = SettingEdit>) {
        let mut values = json!(self.connection);
        edits.into_iter().for_each(|edit| edit.apply(&mut values, &mut Default::default()));
        self.connection = serde_json::from_value(values).ok().or(self.connection.take());
    }

    fn is_named(&self, workspace: &Workspace) -> bool {
        is_valid_name(self.name.trim()) && !workspace.project().has_name(AssetKind::Account, self.name.trim())
    }

    fn show_footer(&mut self, ui: &mut Ui, workspace: &Workspace, page: usize) -> bool {
        let is_filled = self
            .connection
            .as_ref()
            .is_some_and(|it| workspace.project().form_problems(it.form(), &json!(it)).is_empty());
        let (mut goes_back, mut tests) = (false, false);
        let answer = footer(ui, if page == 2 { "Save" } else { "Test" }, is_filled && self.is_named(workspace), |ui| {
            goes_back = page > 0 && Button::new("Back").icon(icon::ARROW_LEFT).show(ui).clicked();
            tests = page == 2 && Button::link("Test again").show(ui).clicked();
            ui.set_min_height(size::CONTROL);
        });
        if tests || (answer == Some(true) && page == 1) {
            self.attempts += 1;
            self.attempt = Some(self.attempts);
        } else if goes_back && self.attempt.take().is_none() {
            self.connection = None;
        } else if let (Some(true), Some(connection)) = (answer, self.connection.clone()) {
            let (name, account) = (
                self.name.trim(),
                Account { schema: AssetKind::Account.schema_link(), connection, ..Account::default() },
            );
            workspace.act(ProjectAction::Put(AssetChange::Definition(
                AssetId::new(AssetKind::Account, name),
                Some(account.into()),
            )));
            if let Some((step, pointer)) = self.setting.take() {
                workspace.edit(Edit::Configure { step, edit: SettingEdit::Set { pointer, value: name.into() } });
            }
            return true;
        }
        answer == Some(false)
    }
}
