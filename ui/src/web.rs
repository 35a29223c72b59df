//! The designer in a web page. The page carries the messages, as JSON text and in order.

use std::{cell::RefCell, collections::VecDeque, rc::Rc};

use wasm_bindgen::prelude::*;
use weft_model::message::{Event, Request};

use crate::{Designer, Host};

/// What the page has handed over since the last frame.
struct Link {
    send: js_sys::Function,
    has_file_dialogs: bool,
    events: RefCell<VecDeque<Event>>,
    context: RefCell<Option<egui::Context>>,
}

impl Host for Rc<Link> {
    fn has_file_dialogs(&self) -> bool {
        self.has_file_dialogs
    }

    fn send(&self, request: Request) {
        let text = serde_json::to_string(&request).expect("a request has text keys only");
        self.send.call1(&JsValue::NULL, &text.into()).expect_throw("the page takes every request");
    }

    fn receive(&self) -> Option<Event> {
        self.events.borrow_mut().pop_front()
    }
}

#[wasm_bindgen]
pub struct WebDesigner {
    runner: eframe::WebRunner,
    link: Rc<Link>,
}

#[wasm_bindgen]
impl WebDesigner {
    /// `send` is called with each request.
    #[wasm_bindgen(constructor)]
    pub fn new(send: js_sys::Function, has_file_dialogs: bool) -> Self {
        let link = Link { send, has_file_dialogs, events: RefCell::default(), context: RefCell::default() };
        Self { runner: eframe::WebRunner::new(), link: Rc::new(link) }
    }

    pub async fn start(&self, canvas: web_sys::HtmlCanvasElement) -> Result<(), JsValue> {
        let link = self.link.clone();
        let create: eframe::AppCreator = Box::new(move |creation| {
            link.context.replace(Some(creation.egui_ctx.clone()));
            Ok(Box::new(Page(Designer::new(&creation.egui_ctx, Box::new(link)))))
        });
        self.runner.start(canvas, eframe::WebOptions::default(), create).await
    }

    pub fn receive(&self, event: &str) -> Result<(), JsError> {
        self.link.events.borrow_mut().push_back(serde_json::from_str(event)?);
        self.link.context.borrow().iter().for_each(egui::Context::request_repaint);
        Ok(())
    }

    /// Sends the edits that are still held back. Call it before the page goes away.
    pub fn flush(&self) {
        if let Some(mut page) = self.runner.app_mut::<Page>() {
            page.0.flush();
        }
    }
}

struct Page(Designer);

impl eframe::App for Page {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        self.0.show(ui);
    }

    fn as_any_mut(&mut self) -> Option<&mut dyn std::any::Any> {
        Some(self)
    }
}
