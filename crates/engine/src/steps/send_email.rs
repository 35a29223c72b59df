use std::io::{Read, Seek};

use arrow::{
    array::{RecordBatch, UInt32Array},
    compute::concat_batches,
    datatypes::SchemaRef,
};
use futures::{StreamExt, TryStreamExt, stream};
use indexmap::IndexMap;
use weft_connectors::email::{self, Email};
use weft_formats::write::{Target, Writer};
use weft_model::{Diagnostic, account::Purpose, steps::SendEmail};

use super::{Open, rows_or_one};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    expression::{
        lone_row,
        slots::{Slots, as_it_is, as_markup},
    },
    files::push_to_name,
    flow::{Batches, Flow, Input, Opened, Shape},
    rejects::{Failed, take_rows},
    sent::Sending,
    values::schema_of,
};

/// Few mail servers take more.
const MOST_ATTACHED_BYTES: u64 = 32 << 20;
/// No format makes this many bytes of rows small enough.
const MOST_ROW_BYTES: usize = 512 << 20;

impl Open for SendEmail {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let (input, is_known) = match rows_or_one(inputs) {
            Ok(input) => (input, true),
            Err(Shape::Empty) if self.even_if_empty => (Flow::of(schema_of([]), Vec::new()), false),
            Err(shape) => return Ok(Opened::without_rows(shape)),
        };
        context.rejects.declare(&input.schema);
        let mailer = match Mailer::new(self, &input.schema, context) {
            // Text that uses the row has nothing to say without one.
            Err(_) if !is_known => return Ok(Opened::without_rows(Shape::Empty)),
            mailer => mailer?,
        };
        Ok(Flow::later(input.schema.clone(), mailer.send_all(input)).into())
    }
}

struct Mailer {
    step: SendEmail,
    context: Context,
    /// The account, the three kinds of recipient, the subject, the body and the attachment's name.
    texts: [Slots; 7],
}

/// The account's name, and what it sends.
type Letter = (String, Email);

impl Mailer {
    fn new(step: SendEmail, schema: &SchemaRef, context: &Context) -> Result<Self, Diagnostic> {
        let slots = |text: &str, setting| context.slots(text, schema, setting);
        let texts = [
            slots(&step.account, "/account")?,
            slots(&step.to, "/to")?,
            slots(&step.cc, "/cc")?,
            slots(&step.bcc, "/bcc")?,
            slots(&step.subject, "/subject")?,
            slots(&step.body, "/body")?,
            slots(step.attachment.trim(), "/attachment")?,
        ];
        let mailer = Self { step, context: context.clone(), texts };
        if !mailer.uses_row() {
            mailer.letter(&lone_row())?;
        }
        Ok(mailer)
    }

    fn uses_row(&self) -> bool {
        self.texts.iter().any(Slots::uses_row)
    }

    fn target(&self, email: &Email) -> Target {
        Target { name: email.file_name.clone(), options: self.step.options.clone(), structure: None }
    }

    fn letter(&self, row: &RecordBatch) -> Result<Letter, Diagnostic> {
        let [account, to, cc, bcc, subject, body, attachment] = &self.texts;
        let addresses = |slots: &Slots| slots.optional(row, in_addresses).map(Option::unwrap_or_default);
        let email = Email {
            to: addresses(to)?,
            cc: addresses(cc)?,
            bcc: addresses(bcc)?,
            subject: subject.text(row, as_it_is)?,
            body: body.text(row, if self.step.html { as_markup } else { as_it_is })?,
            is_html: self.step.html,
            file_name: attachment.text(row, |name, value| {
                push_to_name(name, value);
                Ok(())
            })?,
        };
        email.check()?;
        if !email.file_name.is_empty() {
            self.target(&email).format().map_err(|problem| attachment.own(problem))?;
        }
        Ok((account.text(row, as_it_is)?, email))
    }

    /// Gives the rows whose email was sent. Every email is worked out before the first goes.
    async fn send_all(self, input: Flow) -> Result<Batches, Failure> {
        let held = self.context.stash.hold(input.batches).await?;
        if !self.uses_row() && self.step.attachment.trim().is_empty() && held.rows() > 0 {
            // One email, which does not need the rows.
            if let Err(problem) = self.send(&self.letter(&lone_row())?, &lone_row(), None).await? {
                let mut batches = held.replay();
                while let Some(rows) = batches.try_next().await? {
                    self.context
                        .reject(&rows, (0..rows.num_rows()).map(|row| (row, problem.clone())).collect())
                        .await?;
                }
                return Ok(stream::empty().boxed());
            }
            return Ok(held.replay());
        }
        if held.bytes() > MOST_ROW_BYTES {
            return Err(Failure::Failed(too_large()));
        }
        let rows = concat_batches(&input.schema, &held.load()?)?;
        let mut sent = Vec::new();
        for (letter, places) in self.letters(&rows).await? {
            let first = places.first().filter(|_| self.uses_row()).map(|place| u64::from(*place) + 1);
            let own = take_rows(&rows, &UInt32Array::from(places))?;
            match self.send(&letter, &own, first).await? {
                Ok(()) => sent.push(Ok(own)),
                Err(problem) if own.num_rows() == 0 => return Err(Failure::Failed(problem)),
                Err(problem) => {
                    self.context.reject(&own, (0..own.num_rows()).map(|row| (row, problem.clone())).collect()).await?
                }
            }
        }
        Ok(stream::iter(sent).boxed())
    }

    /// Each email, with the places of its rows. A row that gives none is rejected.
    async fn letters(&self, rows: &RecordBatch) -> Result<IndexMap<Letter, Vec<u32>>, Failure> {
        let (mut letters, mut failed) = (IndexMap::<Letter, Vec<u32>>::new(), Failed::new());
        if !self.uses_row() {
            let is_due = rows.num_rows() > 0 || self.step.even_if_empty;
            letters.extend(is_due.then_some((self.letter(&lone_row())?, (0..rows.num_rows() as u32).collect())));
            return Ok(letters);
        }
        for place in 0..rows.num_rows() {
            match self.letter(&rows.slice(place, 1)) {
                Ok(letter) => letters.entry(letter).or_default().push(place as u32),
                Err(problem) => failed.push((place, problem.on_row(place as u64 + 1))),
            }
        }
        self.context.reject(rows, failed).await.map(|()| letters)
    }

    /// The inner error is this email's alone.
    async fn send(
        &self,
        (account, email): &Letter,
        rows: &RecordBatch,
        row: Option<u64>,
    ) -> Result<Result<(), Diagnostic>, Failure> {
        let context = &self.context;
        if context.mode != Mode::Run {
            let (to, subject) = (&email.to, &email.subject);
            let note = || Diagnostic::note(format!("a preview sends no email. A run would send \"{subject}\" to {to}"));
            row.is_none_or(|row| row == 1).then(note).into_iter().for_each(|note| context.note(note));
            return Ok(Ok(()));
        }
        let (target, own) = (self.target(email), rows.clone());
        let attached = tokio::task::spawn_blocking(move || attachment(&target, &own)).await?;
        let (access, attached) = match (context.account(account, Purpose::Email), attached) {
            (Ok(access), Ok(attached)) => (access, attached),
            (Err(problem), _) | (_, Err(problem)) => return Ok(Err(problem)),
        };
        let (access, attached) = (&access, &attached);
        let attempt = |is_last: bool| async move {
            let what = || format!("\"{}\" to {}", email.subject.escape_debug(), email.to);
            let receipt = context.sending(Sending { noun: "email", what: &what, row, has_effects: true });
            let Err(failed) = email::send(access, email, attached).await else {
                receipt.answered("accepted");
                return Ok(Ok(()));
            };
            if !failed.was_sent {
                receipt.withdraw();
            }
            let problem = failed.problem.at(weft_model::Place { row, ..Default::default() });
            if failed.is_passing && !is_last { Err(Failure::Failed(problem)) } else { Ok(Err(problem)) }
        };
        context.retrying(&context.step, attempt).await
    }
}

/// A value within other text is one name or address, and cannot bring further recipients.
fn in_addresses(text: &mut String, value: &str) -> Result<(), Diagnostic> {
    if value.contains([',', ';', '<', '>', '"']) {
        let problem = Diagnostic::error(format!("`{}` cannot be a part of an address", value.escape_debug()));
        return Err(problem.advise("To take a list of addresses from a value, let it be the whole setting."));
    }
    as_it_is(text, value)
}

fn too_large() -> Diagnostic {
    Diagnostic::error(format!(
        "the rows are too many for an email, whose attachment may have {} MiB",
        MOST_ATTACHED_BYTES >> 20
    ))
    .advise("Write them to a file, and send where it is.")
}

fn attachment(target: &Target, rows: &RecordBatch) -> Result<Vec<u8>, Diagnostic> {
    if target.name.is_empty() {
        return Ok(Vec::new());
    }
    let no_room = |error| Diagnostic::error(format!("the attachment cannot be put aside on disk: {error}"));
    let mut file = tempfile::tempfile().map_err(no_room)?;
    let mut writer = Writer::create(target, Box::new(file.try_clone().map_err(no_room)?), None)?;
    if let Some(refusal) = writer.write(rows)?.into_iter().next() {
        return Err(refusal.problem.in_file(&target.name));
    }
    writer.finish()?;
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.take(MOST_ATTACHED_BYTES + 1).read_to_end(&mut bytes)).map_err(no_room)?;
    if bytes.len() as u64 > MOST_ATTACHED_BYTES { Err(too_large()) } else { Ok(bytes) }
}
