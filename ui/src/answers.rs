//! The session's answers to the questions that are on screen.

use std::{mem::discriminant, rc::Rc};

use weft_model::{
    Diagnostic,
    message::{Answer, Question},
};

struct Entry {
    question: Question,
    /// It stays while a newer one is on its way, so that nothing flickers.
    answer: Option<Rc<Result<Answer, Diagnostic>>>,
    is_sent: bool,
    is_wanted: bool,
}

#[derive(Default)]
pub struct Answers {
    entries: Vec<Entry>,
}

impl Answers {
    pub fn ask(&mut self, question: Question) -> Option<Rc<Result<Answer, Diagnostic>>> {
        let Some(entry) = self.entries.iter_mut().find(|entry| same_subject(&entry.question, &question)) else {
            self.entries.push(Entry { question, answer: None, is_sent: false, is_wanted: true });
            return None;
        };
        entry.is_sent &= entry.question == question;
        (entry.question, entry.is_wanted) = (question, true);
        entry.answer.clone()
    }

    pub fn receive(&mut self, question: &Question, answer: Result<Answer, Diagnostic>) {
        if let Some(entry) = self.entries.iter_mut().find(|entry| entry.question == *question) {
            entry.answer = Some(Rc::new(answer));
        }
    }

    /// Their answers may differ by now.
    pub fn ask_again(&mut self, is_stale: impl Fn(&Question) -> bool) {
        self.entries.iter_mut().filter(|entry| is_stale(&entry.question)).for_each(|entry| entry.is_sent = false);
    }

    /// Ends a frame: forgets what it did not ask, and gives the questions to send.
    pub fn take_unsent(&mut self) -> Vec<Question> {
        self.entries.retain_mut(|entry| std::mem::take(&mut entry.is_wanted));
        let unsent = |entry: &mut Entry| (!std::mem::replace(&mut entry.is_sent, true)).then(|| entry.question.clone());
        self.entries.iter_mut().filter_map(unsent).collect()
    }
}

fn same_subject(a: &Question, b: &Question) -> bool {
    match (a, b) {
        (Question::Value { step, setting, .. }, Question::Value { step: other_step, setting: other_setting, .. }) => {
            step == other_step && setting == other_setting
        }
        (Question::Document { step, .. }, Question::Document { step: other, .. }) => step == other,
        (Question::Structure(a), Question::Structure(b)) => discriminant(&**a) == discriminant(&**b),
        _ => a == b,
    }
}
