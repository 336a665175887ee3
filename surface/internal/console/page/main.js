// Connects to the surface that served the page, and keeps the page in step with it, across restarts too.

import { Panel } from "./action.js";
import * as api from "./api.js";
import { byId, el, setText } from "./dom.js";
import { addEvent, showHealth, showSnapshot } from "./watch.js";

// However many events come, the application is asked for its state no more often than this.
const REFRESH_EVERY_MS = 500;
const HEALTH_EVERY_MS = 2000;
const RECONNECT_AFTER_MS = 1000;

const filter = /** @type {HTMLInputElement} */ (byId("filter"));
const token = /** @type {HTMLInputElement} */ (byId("token"));

/** @type {api.Action[]} */
let actions = [];
/** Panels are kept, so that what was typed survives a look at another action. @type {Map<string, Panel>} */
const panels = new Map();
let question = "";

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
/** @param {api.Action} action */
const linkTo = (action) => `#${encodeURIComponent(action.id)}`;
/** @returns {api.Action | undefined} */
const chosen = () => actions.find((action) => linkTo(action) === location.hash) ?? actions[0];
const matching = () => actions.filter((action) => `${action.id} ${action.label}`.toLowerCase().includes(filter.value.toLowerCase()));

function drawActions() {
  const list = byId("actions");
  const focused = list.contains(document.activeElement) ? document.activeElement?.getAttribute("href") : undefined;
  const current = chosen();
  list.replaceChildren(...matching().map((action) => el("li", {},
    el("a", { href: linkTo(action), "aria-current": action === current && "true" },
      action.id, el("span", { class: "note" }, !action.enabled ? "disabled" : action.safetyClass === "read" ? "" : "writes")))));
  [...list.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
  if (!current) return byId("action").replaceChildren(el("p", { class: "note" }, "This surface has no actions now."));
  let panel = panels.get(current.id);
  if (!panel?.update(current)) panels.set(current.id, (panel = new Panel(current)));
  if (!panel.node.isConnected) byId("action").replaceChildren(panel.node);
}

/** @param {api.Action[]} next */
function setActions(next) {
  if (JSON.stringify(next) === JSON.stringify(actions) && byId("action").hasChildNodes()) return;
  actions = next;
  drawActions();
}

/** @param {api.Action | undefined} action */
function open(action) {
  if (!action) return;
  location.hash = linkTo(action);
  drawActions();
  panels.get(action.id)?.focus();
}

let stale = false;
let refreshing = false;

async function refresh() {
  stale = true;
  if (refreshing) return;
  for (refreshing = true; stale; await sleep(REFRESH_EVERY_MS)) {
    stale = false;
    const pause = await showSnapshot();
    byId("decision").hidden = !pause;
    setText(byId("question"), `The application is waiting: ${question || pause}`);
    await api.ask("actions").then((text) => setActions(JSON.parse(text).actions), () => {}); // the connection's badge tells of it
  }
  refreshing = false;
}

/**
 * @param {string} text
 * @param {string} tone
 */
function showConnection(text, tone) {
  setText(byId("connection"), text);
  byId("connection").className = `badge ${tone}`;
}

async function signIn() {
  showConnection("needs a token", "warn");
  setText(byId("token-error"), token.value && "That token was refused.");
  byId("sign-in").hidden = false;
  byId("links").hidden = true; // a link cannot carry the token
  token.focus();
  token.select();
  await new Promise((resolve) => byId("sign-in").addEventListener("submit", resolve, { once: true }));
  api.setToken(token.value.trim());
}

/** The attachment that the page follows, and the last of its events that the page has. */
let attachment = "";
/** @type {number | undefined} */
let lastEvent;

/** @param {AbortSignal} signal */
async function follow(signal) {
  const who = JSON.parse(await api.ask("announce"));
  byId("sign-in").hidden = true;
  if (attachment !== "" && attachment !== `${who.pid} ${who.attachedAtUtc}`) {
    addEvent("console", JSON.stringify({ message: "the application has restarted", severity: "warning" }));
    lastEvent = 0;
  }
  attachment = `${who.pid} ${who.attachedAtUtc}`;
  document.title = `${who.appTitle} console`;
  setText(byId("title"), who.appTitle);
  setText(byId("description"), who.description ?? "");
  const events = await api.events(lastEvent, signal);
  setActions(JSON.parse(await api.ask("document")).actions); // unlike the live list, it does not wait for a main loop
  showConnection("live", "good");
  void refresh();
  void showHealth();
  for await (const { name, data } of events) {
    const event = JSON.parse(data);
    lastEvent = event.sequence ?? event.to ?? lastEvent;
    if (name === "agent.decision") question = event.decisionLine;
    addEvent(name, data);
    void refresh();
  }
}

async function connect() {
  for (;;) {
    const stream = new AbortController();
    const error = await follow(stream.signal).catch((/** @type {unknown} */ error) => error);
    stream.abort();
    if (error instanceof api.Refusal && error.code === "unauthenticated") {
      await signIn();
    } else {
      showConnection("offline, retrying", "bad");
      await sleep(RECONNECT_AFTER_MS);
    }
  }
}

async function pollHealth() {
  for (;;) {
    await sleep(HEALTH_EVERY_MS);
    if (!document.hidden && byId("sign-in").hidden) await showHealth();
  }
}

addEventListener("hashchange", drawActions);
addEventListener("keydown", (event) => {
  if (event.key === "/" && !(event.target instanceof Element && event.target.matches("input, textarea, select"))) {
    event.preventDefault();
    filter.focus();
    filter.select();
  }
});
filter.addEventListener("input", drawActions);
filter.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault(); // or the same key would go on to submit the form that takes the focus
  const action = matching().find(({ id }) => id === filter.value) ?? matching()[0];
  if (action) filter.value = "";
  open(action);
});
byId("actions").addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  open(actions.find((action) => linkTo(action) === link?.getAttribute("href")));
});
byId("sign-in").addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => byId("events").replaceChildren());
byId("refresh").addEventListener("click", refresh);
byId("continue").addEventListener("click", async () => {
  const result = await api.ask("continue", "POST").then(JSON.parse, (error) => ({ ok: false, message: String(error) }));
  if (result.ok) question = "";
  else addEvent("console", JSON.stringify({ ok: false, actionId: "continue", message: result.message }));
  void refresh();
});

void connect();
void pollHealth();
