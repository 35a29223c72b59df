// Starts the designer in the desktop app or in a browser. Each message stays JSON text on its way, because JavaScript's
// numbers would lose digits.

// Unlike the page's own address, this one cannot hold a login, which fetch refuses.
const here = location.origin === "null" ? location.href : location.origin + location.pathname;

function fail(message) {
  const notice = document.querySelector("p");
  notice.textContent = message;
  notice.hidden = false;
}

function inApp(module, { invoke, Channel }) {
  // Two calls in flight could overtake each other, so each waits for the one before it.
  let calls = Promise.resolve();
  function call(command, values) {
    calls = calls
      .then(() => invoke(command, values))
      .catch((error) => fail(`The designer lost touch with the app. Start Weft again.\n\n${error}`));
  }
  const designer = new module.WebDesigner((request) => call("send", { request }), true);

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
  return designer;
}

async function inBrowser(module) {
  const socket = new WebSocket(new URL("session", here.replace(/^http/, "ws")));
  const designer = new module.WebDesigner((request) => socket.send(request), false);
  socket.onmessage = (message) => designer.receive(message.data);
  socket.onclose = () => fail("The designer lost touch with its server. Reload the page.");
  addEventListener("pagehide", () => designer.flush());

  // The server cannot reach a file of this computer, so it gets a copy.
  async function upload(file) {
    const reply = await fetch(new URL(`files/${encodeURIComponent(file.name)}`, here), { method: "PUT", body: file });
    const said = await reply.json();
    return reply.ok ? said : Promise.reject(said.error);
  }
  function take(event) {
    event.preventDefault();
    event.stopPropagation();
    Promise.all(Array.from(event.dataTransfer.files, upload)).then(
      (paths) => designer.receive(JSON.stringify({ FilesDropped: paths })),
      (error) => alert(`The file could not be copied to the server: ${error}`),
    );
  }
  addEventListener("drop", take, { capture: true });
  await new Promise((resolve) => (socket.onopen = resolve));
  return designer;
}

async function start() {
  const module = await import("./pkg/weft_ui.js").catch(() => {
    throw "This build does not hold the designer. Build it with `cargo xtask app`.";
  });
  await module.default({ module_or_path: new URL("pkg/weft_ui_bg.wasm", here) });
  const designer = await (window.__TAURI__ ? inApp(module, window.__TAURI__.core) : inBrowser(module));
  await designer.start(document.querySelector("canvas"));
}

addEventListener("error", (event) => fail(`The designer has stopped. Start it again.\n\n${event.message}`));
start().catch((error) => fail(`The designer could not start.\n\n${error}`));
