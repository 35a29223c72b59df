// Starts the designer, and carries its messages over Tauri's IPC. Each message stays JSON text on the way, because
// JavaScript's numbers would lose digits.
const { invoke, Channel } = window.__TAURI__.core;

function fail(message) {
  const notice = document.querySelector("p");
  notice.textContent = message;
  notice.hidden = false;
}

// Two calls in flight could overtake each other, so each waits for the one before it.
let calls = Promise.resolve();
function call(command, values) {
  calls = calls
    .then(() => invoke(command, values))
    .catch((error) => fail(`The designer lost touch with the app. Start Weft again.\n\n${error}`));
}

async function start() {
  const module = await import("./pkg/weft_ui.js").catch(() => {
    throw "This build does not hold the designer. Build it with `cargo xtask app`.";
  });
  await module.default({ module_or_path: "pkg/weft_ui_bg.wasm" });
  const designer = new module.WebDesigner((request) => call("send", { request }));

  // A channel delivers in order.
  const signals = new Channel((signal) => {
    if (signal === "closing") {
      designer.flush();
      call("quit");
    } else {
      designer.receive(signal.event);
    }
  });
  call("connect", { signals });
  await designer.start(document.querySelector("canvas"));
}

addEventListener("error", (event) => fail(`The designer has stopped. Start Weft again.\n\n${event.message}`));
start().catch((error) => fail(`The designer could not start.\n\n${error}`));
